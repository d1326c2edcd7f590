"""Cutting an archive's ``coefficients.bin`` as its ``configuration.json`` says."""

from __future__ import annotations

from math import prod

from ndcore._core.dtypes import Array
from ndcore._core.layout import Shape
from ndcore._files.formats.archive import require_ordinary_inflation
from ndcore._files.formats.array_stream import next_array
from ndcore._files.formats.dl4j.layers import Parameter
from ndcore._files.formats.dl4j.network import network_parameters
from ndcore._files.formats.dl4j.settings import MAX_BYTES, parse, shown
from ndcore._files.formats.zips import Zip
from ndcore._files.source import Source
from ndcore._ops.converting import convert

_CONFIGURATION, _COEFFICIENTS = "configuration.json", "coefficients.bin"


def read_parameters(source: Source) -> dict[str, Array]:
    if source.peek(2) != b"PK":
        raise source.error("is not a zip, so not a DL4J model archive")
    archive = Zip(source)
    for name in (_CONFIGURATION, _COEFFICIENTS):
        if name not in archive.members:
            raise source.error(f"a zip without {name} is not a DL4J model archive")
    require_ordinary_inflation(archive, (_CONFIGURATION, _COEFFICIENTS))
    with archive.member(_CONFIGURATION) as member:
        parameters = _described_by(member)
    with archive.member(_COEFFICIENTS) as member:
        return _cut_from(member, parameters)


def _described_by(member: Source) -> list[Parameter]:
    size = member.remaining or 0
    if size > MAX_BYTES:
        raise member.error(f"has {size} bytes, above the limit of {MAX_BYTES}")
    return network_parameters(parse(member.read(size, "the configuration"), member.name))


def _cut_from(member: Source, parameters: list[Parameter]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    if not member.peek(1):  # as a model without parameters is saved
        _require_fit(member, parameters, (0,))
        return arrays
    for _, vector in next_array(member, "coefficients"):
        _require_fit(member, parameters, vector.shape)
        arrays = _cut(vector.load(), parameters)
    member.require_end()
    return arrays


def _require_fit(member: Source, parameters: list[Parameter], shape: Shape) -> None:
    if len(shape) > 2 or (len(shape) == 2 and 1 not in shape and 0 not in shape):
        raise member.error(f"must hold a vector, got shape {shape}")
    stored, needed, first_beyond = prod(shape), 0, ""
    for parameter in parameters:
        needed += prod(parameter.shape)
        if needed > stored and not first_beyond:
            first_beyond = f"; it ends before {shown(parameter.name)} does"
    if needed != stored:
        raise member.error(
            f"has {stored} values, but the sizes of the layers add up to {needed}{first_beyond}"
        )


def _cut(vector: Array, parameters: list[Parameter]) -> dict[str, Array]:
    """Views of separate parts of the vector, so that the model is never in memory twice."""
    values, start, arrays = vector.reshape(-1), 0, {}
    for name, shape, form in parameters:
        part = values[start : start + prod(shape)]
        start += part.size
        if form == "F":
            # Some writers of other formats take an array's memory to be in C order.
            part[:] = convert(part.reshape(shape, order="F"), order="c").reshape(-1)
        arrays[name] = part.reshape((1, *shape) if form == "vector" and vector.ndim == 2 else shape)
    return arrays

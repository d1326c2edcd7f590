"""safetensors: a little-endian uint64, a JSON header of that length, and the tensors' bytes."""

from __future__ import annotations

import json
import reprlib
import struct
from collections.abc import Mapping
from math import gcd
from typing import Any, NamedTuple

from ndcore._core.dtypes import BYTE, FLOAT4_PAIR, TABLE, as_dtype, row_of
from ndcore._core.errors import ArgumentError, DTypeError
from ndcore._core.layout import Layout
from ndcore._files.blockwise import Advance, Tensor, Writer, write_tensor
from ndcore._files.entries import Contents, Entries, dense_layout, entry_at, require_shape
from ndcore._files.sink import Sink
from ndcore._files.source import Source

SAFETENSORS = ".safetensors"
MAX_HEADER_BYTES = 100_000_000  # the format's own limit

_METADATA = "__metadata__"
# The format has no int4, so a key of the metadata marks each uint8 tensor that holds it.
_PACKED_PREFIX = "ndcore.packed."
_ROWS = {row.safetensors: row for row in TABLE.values() if row.safetensors}
_FLOAT4 = TABLE["float4_e2m1fn"]
_ALIGNMENT = 8


class _Described(NamedTuple):
    start: int
    stop: int
    name: str
    layout: Layout
    packed: str | None


def is_safetensors(head: bytes) -> bool:
    """No other format has these zeros, though the length before them may spell ``PK`` or ``{``."""
    return head[4:8] == bytes(4) and head[8:].lstrip().startswith(b"{")


def safetensors_contents(source: Source) -> Contents:
    what = "the safetensors header"
    length = source.number("<Q", what)
    if length > MAX_HEADER_BYTES:
        raise source.error(f"{what} has {length} bytes, above the limit of {MAX_HEADER_BYTES}")
    header = json_object(source, source.read(length, what), what)
    metadata = header.pop(_METADATA, None)
    if metadata is None:
        metadata = {}
    if type(metadata) is not dict or any(type(value) is not str for value in metadata.values()):
        raise source.error(f"{what} is damaged: its metadata must map names to strings")
    tensors = [_described(source, name, fields, metadata) for name, fields in header.items()]
    in_turn = sorted(tensors, key=lambda tensor: tensor[:2])
    size = _data_size(source, in_turn)
    base = source.position

    def entries() -> Entries:
        for start, _, name, layout, packed in tensors if source.seekable else in_turn:
            yield name, entry_at(source, base + start, layout, layout.size)._replace(packed=packed)
        source.skip_to(base + size, "the data")
        source.require_end()

    return Contents(SAFETENSORS, entries(), metadata)


def json_object(source: Source, text: bytes, what: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if key in fields:
                raise ValueError(f"{reprlib.repr(key)} occurs twice")
            fields[key] = value
        return fields

    try:
        document = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise source.error(f"{what} is damaged: {error}") from error
    if type(document) is not dict:
        raise source.error(f"{what} is damaged: it is no JSON object")
    return document


def _described(source: Source, name: str, fields: Any, metadata: dict[str, str]) -> _Described:
    what = f"tensor {name[:200]!r}"
    match fields:
        case {"dtype": str(code), "shape": [*shape], "data_offsets": [start, stop]} if all(
            type(number) is int and 0 <= number < 2**64 for number in (*shape, start, stop)
        ):
            pass
        case _:
            raise source.error(
                f"the safetensors header is damaged: {what} needs a dtype, and a shape and two "
                f"data_offsets that are whole numbers from 0; got {reprlib.repr(fields)}"
            )
    if code not in _ROWS:
        raise source.error(f"{what} has the unknown or unsupported dtype {code[:40]!r}")
    row, packed = _ROWS[code], None
    if row.bits == 4:
        if not shape or shape[-1] % 2:
            raise source.error(f"{what} is of 4 bits, so its last axis must be even")
        shape[-1] //= 2
        packed = row.name
    elif row.name == "uint8" and shape and metadata.get(_PACKED_PREFIX + name) == "int4":
        packed = metadata.pop(_PACKED_PREFIX + name)
    dtype = BYTE if packed else as_dtype(row.name)
    require_shape(source, tuple(shape), dtype)
    layout = dense_layout(tuple(shape), dtype.newbyteorder("<"))
    if stop - start != layout.size * dtype.itemsize:
        raise source.error(
            f"{what} needs {layout.size * dtype.itemsize} bytes, "
            f"but its offsets are {start} and {stop}"
        )
    return _Described(start, stop, name, layout, packed)


def _data_size(source: Source, in_turn: list[_Described]) -> int:
    end, previous = 0, ""
    for start, stop, name, *_ in in_turn:
        if source.remaining is not None and stop > source.remaining:
            raise source.error(
                f"truncated, or offsets out of range: tensor {name[:200]!r} ends at byte {stop} "
                f"of the data, which has {source.remaining}"
            )
        if start < end:
            raise source.error(f"the offsets of {previous[:200]!r} and {name[:200]!r} overlap")
        if start > end:
            raise source.error(f"the offsets leave a gap before tensor {name[:200]!r}")
        end, previous = stop, name
    if source.remaining not in (None, end):
        raise source.error(f"unexpected bytes follow the data, from byte {source.position + end}")
    return end


def safetensors_writer(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Writer:
    if _METADATA in tensors:
        raise ArgumentError(f"safetensors reserves the name {_METADATA}")
    # No gaps are allowed, so a tensor is aligned only if those of odd sizes come after it.
    in_turn = sorted(tensors, key=lambda name: -gcd(tensors[name].nbytes, _ALIGNMENT))
    fields = {name: _fields(name, tensor) for name, tensor in tensors.items()}
    end = 0
    for name in in_turn:
        fields[name]["data_offsets"] = [end, end := end + tensors[name].nbytes]
    marks = {_PACKED_PREFIX + name: "int4" for name, x in tensors.items() if x.packed == "int4"}
    document = {_METADATA: {**metadata, **marks}, **fields} if metadata or marks else fields
    header = json.dumps(document, separators=(",", ":")).encode()
    header += b" " * (-len(header) % _ALIGNMENT)
    if len(header) > MAX_HEADER_BYTES:
        raise ArgumentError(f"these tensors need a header above {MAX_HEADER_BYTES} bytes")

    def write(sink: Sink, advance: Advance) -> None:
        sink.write(struct.pack("<Q", len(header)) + header)
        for name in in_turn:
            write_tensor(tensors[name], sink, tensors[name].dtype.newbyteorder("<"), advance)

    return write


def _fields(name: str, tensor: Tensor) -> dict[str, object]:
    if tensor.shape and (tensor.packed == _FLOAT4.name or tensor.dtype == FLOAT4_PAIR):
        return {"dtype": _FLOAT4.safetensors, "shape": [*tensor.shape[:-1], 2 * tensor.shape[-1]]}
    row = row_of(tensor.dtype)
    if row is None or row.safetensors is None or row.bits < 8:
        raise DTypeError(f"safetensors cannot record dtype {tensor.dtype}, which {name!r} has")
    return {"dtype": row.safetensors, "shape": tensor.shape}

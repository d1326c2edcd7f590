"""safetensors: a little-endian uint64, a JSON header of that length, and the tensors' bytes."""

from __future__ import annotations

import json
import re
import reprlib
import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import gcd, prod
from operator import add
from typing import Any, NamedTuple, TypeAlias

from ndcore._core.dtypes import BYTE, FLOAT4_PAIR, TABLE, DType, as_dtype, row_of
from ndcore._core.errors import ArgumentError, DTypeError, NdcoreError
from ndcore._core.layout import Shape, check_shape
from ndcore._files import stored
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.sink import Sink
from ndcore._files.source import Source, file_error, open_source, require_unicode
from ndcore._files.stored import Contents, Encoded, Entries, RandomAccess, Stored
from ndcore._files.writing import Advance, Writer, write_tensor

SAFETENSORS = ".safetensors"
INDEX_NAME = re.compile(r"\.safetensors\.index(?P<variant>(\.[\w-]+)?)\.json\Z", re.IGNORECASE)
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
FOR_PYTORCH = {"format": "pt"}  # accelerate refuses metadata that names no format.

_WHAT = "the safetensors header"
_METADATA = "__metadata__"
# The format has neither int4 nor blocks, so for each such tensor a key of the metadata says it.
_MARKS = _PACKED_PREFIX, _BLOCK_PREFIX = "ndcore.packed.", "ndcore.block."
_ROWS = {row.safetensors: row for row in TABLE.values() if row.safetensors}
_FLOAT4 = TABLE["float4_e2m1fn"]
_ALIGNMENT = 8
_SHORT_HEADER_BYTES = 8192

# An object is read as the tuple of its pairs, in which a repeated key can still be seen.
_pairs = json.JSONDecoder(object_pairs_hook=tuple).decode
_to_json = json.JSONEncoder(separators=(",", ":")).encode

# A tensor as every usual writer spells it.
_COMPACT = re.compile(
    r'"([^"]*+)":\{"dtype":("[A-Z0-9_]++","shape":\[[0-9,]{0,700}+\]),'
    r'"data_offsets":\[([0-9]{1,19}+,[0-9]{1,19}+)\]\}'
)


class _Kind(NamedTuple):
    """What a dtype and a shape in the header come to. A model has few of them."""

    shape: Shape
    dtype: DType
    nbytes: int
    packed: str | None = None
    unpacked_shape: Shape | None = None
    block: Shape | None = None


class _Table(NamedTuple):
    """A header that has been checked."""

    metadata: dict[str, str]
    rows: dict[str, int]  # These are the tensors' places in the next two lists.
    kinds: list[_Kind]
    starts: list[int]
    nbytes: int


# These are the metadata as it was parsed, and the tensors' names, kinds, starts and stops.
_Columns: TypeAlias = tuple[Any, list[str], list[_Kind], list[int], list[int]]


def is_safetensors(head: bytes) -> bool:
    """No other format has these zeros, though the length before them may spell ``PK`` or ``{``."""
    return head[4:8] == bytes(4) and head[8:].lstrip().startswith(b"{")


def is_index_name(path: str) -> bool:
    return path[-5:].lower() == ".json" and INDEX_NAME.search(path) is not None


class Header(Mapping[str, LazyTensor]):
    """All of it is checked at once, and a tensor is made when it is asked for."""

    def __init__(self, source: Source, file: RandomAccess | None = None) -> None:
        """The tensors are read from ``file``, or else from the source."""
        length = source.number("<Q", _WHAT)
        if length > MAX_HEADER_BYTES:
            raise source.error(f"{_WHAT} has {length} bytes, above the limit of {MAX_HEADER_BYTES}")
        content = source.read(length, _WHAT)
        try:
            table = (_remembered_table if length <= _SHORT_HEADER_BYTES else _table)(content)
        except NdcoreError as error:
            raise source.error(str(error)) from None
        except (ValueError, RecursionError) as error:
            raise source.error(f"{_WHAT} is damaged: {error}") from error
        self.metadata, self._rows, self._kinds, self._starts, nbytes = table
        self._base, self.end = source.position, source.position + nbytes
        if source.remaining not in (None, nbytes):
            source.require(nbytes, "the data that the offsets describe")
            raise source.error(f"unexpected bytes follow the data, from byte {self.end}")
        self._pipe = None if source.seekable else source
        self._file = file or source

    def __getitem__(self, name: str) -> LazyTensor:
        row = self._rows[name]
        shape, dtype, _, packed, unpacked_shape, block = self._kinds[row]
        start = self._base + self._starts[row]
        tensor: LazyTensor
        if self._pipe is None:
            tensor = Stored(self._file, start, shape, dtype)
        else:
            layout = stored.dense_layout(shape, dtype)
            tensor = Encoded(self._pipe, start, layout, layout.size)
        if packed or block:
            tensor.packed, tensor.unpacked_shape, tensor.block = packed, unpacked_shape, block
        return tensor

    def __iter__(self) -> Iterator[str]:
        if self._pipe is None:
            return iter(self._rows)
        return iter(sorted(self._rows, key=lambda name: self._starts[self._rows[name]]))

    def __len__(self) -> int:
        return len(self._rows)


def safetensors_contents(source: Source) -> Contents:
    header = Header(source)

    def entries() -> Entries:
        yield from header.items()
        source.skip_to(header.end, "the data")
        source.require_end()

    return Contents(SAFETENSORS, entries(), header.metadata)


def _table(header: bytes) -> _Table:
    text = header.decode()
    pairs, names, kinds, starts, stops = _compact_columns(text) or _json_columns(text)
    rows, end = _unique(names, range(len(names))), _checked_end(names, kinds, starts, stops)
    pairs = () if pairs is None else pairs
    if type(pairs) is not tuple or any(type(value) is not str for _, value in pairs):
        raise ValueError("its metadata must map names to strings")
    metadata = _fields(pairs)
    for key in [key for key in metadata if key.startswith(_MARKS)]:
        if (marked := rows.get(key.split(".", 2)[2])) is not None:
            kinds[marked] = _with_mark(kinds[marked], key, metadata.pop(key))
    return _Table(metadata, rows, kinds, starts, end)


def _checked_end(names: list[str], kinds: list[_Kind], starts: list[int], stops: list[int]) -> int:
    """The tensors must fill the data, with no gap and no overlap."""
    bounds = list(accumulate([kind.nbytes for kind in kinds], initial=0))
    if starts == bounds[:-1] and stops == bounds[1:]:  # Most writers list them as they lie.
        return bounds[-1]
    end = 0
    # By their middles, an empty tensor comes before one that starts at the same offset.
    for row in sorted(range(len(names)), key=list(map(add, starts, stops)).__getitem__):
        start, stop, nbytes = starts[row], stops[row], kinds[row].nbytes
        if stop - start != nbytes:
            cause = f"needs {nbytes} bytes, but its offsets are {start} and {stop}"
            raise ValueError(f"{_shown(names[row])} {cause}")
        if start < end:
            previous = names[stops.index(end)]
            raise ValueError(f"the offsets of {previous[:200]!r} and {names[row][:200]!r} overlap")
        if start > end:
            raise ValueError(f"the offsets leave a gap before {_shown(names[row])}")
        end = stop
    return end


def _with_mark(kind: _Kind, key: str, value: str) -> _Kind:
    if key.startswith(_BLOCK_PREFIX):
        return kind._replace(block=stored.recorded_block(value, len(kind.shape)))
    is_bytes = kind.dtype == BYTE and kind.shape and not kind.packed
    return kind._replace(packed=value) if is_bytes and value == "int4" else kind


# A data set of small files repeats a few headers, and a loader opens one file again and again.
_remembered_table = lru_cache(maxsize=64)(_table)


def _compact_columns(text: str) -> _Columns | None:
    """Reads the usual header at twice the speed of ``json``. None leaves a header to that."""
    parts = _COMPACT.split(text)
    names, spelled, between = parts[1::4], parts[2::4], parts[4:-1:4]
    if not names or between.count(",") < len(between) or parts[-1].rstrip(" ") != "}":
        return None
    if "\\" in (letters := "".join(names)) or not letters.isprintable():
        return None
    try:
        # With a stand-in for the tensors, what surrounds them must be a whole header.
        *before, last = _pairs(parts[0] + '"":0}')
        kinds, offsets = list(map(_spelled_kind, spelled)), _pairs(f"[{','.join(parts[3::4])}]")
    except (ValueError, RecursionError):
        return None
    if last[0] or [key for key, _ in before] not in ([], [_METADATA]) or _METADATA in names:
        return None
    return dict(before).get(_METADATA), names, kinds, offsets[::2], offsets[1::2]


@lru_cache(maxsize=1024)
def _spelled_kind(text: str) -> _Kind:
    fields = json.loads(f'{{"dtype":{text}}}')
    return _kind(fields["dtype"], tuple(fields["shape"]))


def _json_columns(text: str) -> _Columns:
    header = _fields(_pairs(text))
    metadata, kinds, starts, stops = header.pop(_METADATA, None), [], [], []
    for name, value in header.items():
        match fields := _fields(value) if type(value) is tuple else value:
            case {"dtype": str(code), "shape": list(shape), "data_offsets": [start, stop]} if all(
                type(number) is int and 0 <= number < 2**64 for number in (*shape, start, stop)
            ):
                starts.append(start)
                stops.append(stop)
            case _:
                raise ValueError(
                    f"{_shown(name)} needs a dtype, and a shape and two data_offsets that are "
                    f"whole numbers from 0; got {reprlib.repr(fields)}"
                )
        try:
            kinds.append(_kind(code, tuple(shape)))
        except ValueError as error:
            raise ArgumentError(f"{_shown(name)}: {error}") from None
    return metadata, list(header), kinds, starts, stops


def _shown(name: str) -> str:
    return f"tensor {name[:200]!r}"


def _fields(pairs: Any) -> dict[str, Any]:
    return _unique([key for key, _ in pairs], [value for _, value in pairs])


def _unique(keys: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    if len(fields := dict(zip(keys, values, strict=True))) < len(keys):
        raise ValueError(f"{reprlib.repr(Counter(keys).most_common(1)[0][0])} occurs twice")
    return fields


def _kind(code: str, shape: Shape) -> _Kind:
    if code not in _ROWS:
        raise ValueError(f"has the unknown or unsupported dtype {code[:40]!r}")
    row = _ROWS[code]
    dtype = BYTE if row.bits == 4 else as_dtype(row.name)
    check_shape(shape, dtype.itemsize)
    if row.bits != 4:
        return _Kind(shape, _little_endian(dtype), prod(shape) * dtype.itemsize)
    nbytes, rest = divmod(prod(shape), 2)
    if rest:
        raise ValueError("is of 4 bits, so it needs an even number of elements")
    if shape[-1] % 2:
        return _Kind((nbytes,), dtype, nbytes, row.name, shape)
    return _Kind((*shape[:-1], shape[-1] // 2), dtype, nbytes, row.name)


def _little_endian(dtype: DType) -> DType:
    little = dtype.newbyteorder("<")
    return dtype if dtype == little else little


def json_file(path: str) -> dict[str, Any]:
    """An index or a config."""
    with open_source(path) as source:
        if source.remaining is None or source.remaining > MAX_HEADER_BYTES:
            raise source.error(f"must be a file of at most {MAX_HEADER_BYTES} bytes")
        content = source.read(source.remaining, "the JSON")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise file_error(path, f"the JSON is damaged: {error}") from error
    if type(document) is not dict:
        raise file_error(path, "is no JSON object")
    return document


def safetensors_writer(tensors: Mapping[str, LazyTensor], metadata: Mapping[str, str]) -> Writer:
    if _METADATA in tensors:
        raise ArgumentError(f"safetensors reserves the name {_METADATA}")
    require_unicode([*tensors, *metadata, *metadata.values()])
    if marks := dict(_marks(tensors)):
        metadata = {**FOR_PYTORCH, **metadata, **marks}
    header = _header(tensors, metadata)

    def write(sink: Sink, advance: Advance) -> None:
        sink.write(struct.pack("<Q", len(header)))
        sink.write(memoryview(header))
        for tensor in sorted(tensors.values(), key=_turn):
            write_tensor(tensor, sink, _little_endian(tensor.dtype), "c", advance)

    return write


def _turn(tensor: LazyTensor) -> int:
    """No gaps are allowed, so a tensor is aligned only if those of odd sizes come after it."""
    return _ALIGNMENT // gcd(tensor.nbytes, _ALIGNMENT)


def _header(tensors: Mapping[str, LazyTensor], metadata: Mapping[str, str]) -> bytearray:
    sizes = [0] * (_ALIGNMENT + 1)
    for tensor in tensors.values():
        sizes[_turn(tensor)] += tensor.nbytes
    next_start = list(accumulate(sizes, initial=0))
    header = bytearray(b"{")
    if metadata:
        header += f'"{_METADATA}":{_to_json(dict(metadata))},'.encode()
    for name, tensor in tensors.items():
        kind = _spelling(tensor.shape, tensor.dtype, tensor.packed, tensor.unpacked_shape)
        if kind is None:
            raise DTypeError(f"safetensors cannot record dtype {tensor.dtype}, which {name!r} has")
        start = next_start[turn := _turn(tensor)]
        next_start[turn] = stop = start + tensor.nbytes
        header += f'{_to_json(name)}:{{{kind},"data_offsets":[{start},{stop}]}},'.encode()
    header[max(len(header) - 1, 1) :] = b"}"  # This takes the place of the last comma.
    header += b" " * (-len(header) % _ALIGNMENT)
    if len(header) > MAX_HEADER_BYTES:
        raise ArgumentError(f"these tensors need a header above {MAX_HEADER_BYTES} bytes")
    return header


def _marks(tensors: Mapping[str, LazyTensor]) -> Iterator[tuple[str, str]]:
    for name, tensor in tensors.items():
        if tensor.packed == "int4":
            yield _PACKED_PREFIX + name, tensor.packed
        if tensor.block:
            yield _BLOCK_PREFIX + name, ",".join(map(str, tensor.block))


@lru_cache(maxsize=1024)
def _spelling(
    shape: Shape, dtype: DType, packed: str | None, unpacked_shape: Shape | None
) -> str | None:
    row = row_of(dtype)
    if shape and (packed == _FLOAT4.name or dtype == FLOAT4_PAIR):
        row, shape = _FLOAT4, unpacked_shape or (*shape[:-1], 2 * shape[-1])
    elif row is None or row.safetensors is None or row.bits < 8:
        return None
    return f'"dtype":"{row.safetensors}","shape":[{",".join(map(str, shape))}]'

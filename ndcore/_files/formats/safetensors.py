"""safetensors: a little-endian uint64, a JSON header of that length, and the tensors' bytes."""

from __future__ import annotations

import json
import re
import reprlib
import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from math import gcd, prod
from operator import sub
from typing import Any, NamedTuple, NoReturn

from ndcore._core.dtypes import BYTE, FLOAT4_PAIR, TABLE, DType, as_dtype, row_of
from ndcore._core.errors import ArgumentError, DTypeError, NdcoreError
from ndcore._core.layout import Shape, check_shape
from ndcore._files.lazy_tensor import LazyTensor
from ndcore._files.sink import Sink
from ndcore._files.source import Source, file_error, open_source, require_unicode
from ndcore._files.stored import Contents, Entries, RandomAccess, Stored, dense_layout, tensor_at
from ndcore._files.writing import Advance, Writer, write_tensor

SAFETENSORS = ".safetensors"
INDEX_NAME = re.compile(r"\.safetensors\.index(?P<variant>(\.[\w-]+)?)\.json\Z", re.IGNORECASE)
MAX_HEADER_BYTES = 100_000_000  # the format's own limit
FOR_PYTORCH = {"format": "pt"}  # accelerate refuses metadata that names no format.

_WHAT = "the safetensors header"
_METADATA = "__metadata__"
# The format has neither int4 nor blocks, so for each such tensor a key of the metadata says it.
_MARKS = _PACKED_PREFIX, _BLOCK_PREFIX = "ndcore.packed.", "ndcore.block."
_BLOCK = re.compile(r"[1-9][0-9]{0,18}(,[1-9][0-9]{0,18})*")
_ROWS = {row.safetensors: row for row in TABLE.values() if row.safetensors}
_FLOAT4 = TABLE["float4_e2m1fn"]
# No gaps are allowed, so a tensor is aligned only if those of odd sizes come after it.
_ALIGNMENTS = (8, 4, 2, 1)

# An object is read as the tuple of its pairs, in which a repeated key can still be seen.
_pairs = json.JSONDecoder(object_pairs_hook=tuple).decode
_to_json = json.JSONEncoder(separators=(",", ":")).encode

# A tensor as every usual writer spells it.
_COMPACT = re.compile(
    r'"([^"\\\x00-\x1f]*+)":\{"dtype":("[A-Z0-9_]++","shape":\[[0-9,]{0,700}+\]),'
    r'"data_offsets":\[(0|[1-9][0-9]{0,18}+),(0|[1-9][0-9]{0,18}+)\]\}'
)


class _Kind(NamedTuple):
    """What a dtype and a shape in the header come to. A model has few of them."""

    shape: Shape
    dtype: DType
    nbytes: int
    packed: str | None = None
    unpacked_shape: Shape | None = None


class _Columns(NamedTuple):
    metadata: Any
    names: list[str]
    kinds: list[_Kind]
    starts: list[int]
    stops: list[int]


class _Spelling(NamedTuple):
    """How tensors of one dtype and shape are written."""

    text: str
    dtype: DType
    nbytes: int
    alignment: int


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
        try:
            text = source.read(length, _WHAT).decode()
            columns = _compact_columns(text) or _json_columns(source, text)
            self._rows = _numbered(columns.names)
            metadata = _checked_metadata(columns.metadata)
        except NdcoreError:
            raise
        except (ValueError, RecursionError) as error:
            raise source.error(f"{_WHAT} is damaged: {error}") from error
        own = [key for key in metadata if key.startswith(_MARKS) and self._is_mark(key)]
        self._marks, self.metadata = {key: metadata.pop(key) for key in own}, metadata
        self._kinds, self._starts = columns.kinds, columns.starts
        self._base, self.end = source.position, source.position + _data_size(source, columns)
        self._pipe = None if source.seekable else source
        self._file = file or source

    def _is_mark(self, key: str) -> bool:
        return any(key.removeprefix(prefix) in self._rows for prefix in _MARKS if prefix in key)

    def __getitem__(self, name: str) -> LazyTensor:
        row = self._rows[name]
        shape, dtype, _, packed, unpacked_shape = self._kinds[row]
        start = self._base + self._starts[row]
        tensor: LazyTensor
        if self._pipe is None:
            tensor = Stored(self._file, start, shape, dtype)
        else:
            tensor = tensor_at(self._pipe, start, dense_layout(shape, dtype), prod(shape))
        if packed:
            tensor.packed, tensor.unpacked_shape = packed, unpacked_shape
        if self._marks:
            self._apply_marks(name, tensor)
        return tensor

    def _apply_marks(self, name: str, tensor: LazyTensor) -> None:
        is_bytes = tensor.dtype == BYTE and tensor.shape and not tensor.packed
        if is_bytes and self._marks.get(_PACKED_PREFIX + name) == "int4":
            tensor.packed = "int4"
        if _BLOCK.fullmatch(block := self._marks.get(_BLOCK_PREFIX + name, "")):
            lengths = tuple(map(int, block.split(",")))
            tensor.block = lengths if len(lengths) == tensor.ndim else None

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


def _compact_columns(text: str) -> _Columns | None:
    """Reads the usual header at twice the speed of ``json``. None leaves a header to that."""
    parts = _COMPACT.split(text)
    names, spelled, between = parts[1::5], parts[2::5], parts[5:-1:5]
    if not names or between.count(",") < len(between) or parts[-1].rstrip(" ") != "}":
        return None
    try:
        # With a stand-in for the tensors, what surrounds them must be a whole header.
        *before, last = (("", 0),) if parts[0] == "{" else _pairs(parts[0] + '"":0}')
        kinds = list(map(_spelled_kind, spelled))
    except (ValueError, RecursionError):
        return None
    if last[0] or [key for key, _ in before] not in ([], [_METADATA]) or _METADATA in names:
        return None
    starts, stops = list(map(int, parts[3::5])), list(map(int, parts[4::5]))
    return _Columns(dict(before).get(_METADATA), names, kinds, starts, stops)


@lru_cache(maxsize=1024)
def _spelled_kind(text: str) -> _Kind:
    fields = json.loads(f'{{"dtype":{text}}}')
    return _kind(fields["dtype"], tuple(fields["shape"]))


def _json_columns(source: Source, text: str) -> _Columns:
    header = _fields_of(_pairs(text))
    columns = _Columns(header.pop(_METADATA, None), list(header), [], [], [])
    for name, value in header.items():
        what = f"tensor {name[:200]!r}"
        match fields := _fields_of(value) if type(value) is tuple else value:
            case {"dtype": str(code), "shape": list(shape), "data_offsets": [start, stop]} if all(
                type(number) is int and 0 <= number < 2**64 for number in (*shape, start, stop)
            ):
                pass
            case _:
                raise ValueError(
                    f"{what} needs a dtype, and a shape and two data_offsets that are whole "
                    f"numbers from 0; got {reprlib.repr(fields)}"
                )
        try:
            columns.kinds.append(_kind(code, tuple(shape)))
        except ValueError as error:
            raise source.error(f"{what}: {error}") from None
        columns.starts.append(start)
        columns.stops.append(stop)
    return columns


def _fields_of(pairs: Any) -> dict[str, Any]:
    if type(pairs) is not tuple:
        raise ValueError("it is no JSON object")
    if len(fields := dict(pairs)) < len(pairs):
        _refuse_repeat([key for key, _ in pairs])
    return fields


def _numbered(names: list[str]) -> dict[str, int]:
    if len(rows := dict(zip(names, range(len(names)), strict=True))) < len(names):
        _refuse_repeat(names)
    return rows


def _refuse_repeat(keys: Sequence[str]) -> NoReturn:
    raise ValueError(f"{reprlib.repr(Counter(keys).most_common(1)[0][0])} occurs twice")


def _checked_metadata(pairs: Any) -> dict[str, str]:
    if pairs is None:
        return {}
    if type(pairs) is not tuple or any(type(value) is not str for _, value in pairs):
        raise ValueError("its metadata must map names to strings")
    return _fields_of(pairs)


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


def _data_size(source: Source, columns: _Columns) -> int:
    """The tensors must have their sizes, and fill the data. Only a fault is sought one by one."""
    _, names, kinds, starts, stops = columns
    *edges, end = [0, *sorted(stops)]
    has_sizes = list(map(sub, stops, starts)) == [kind.nbytes for kind in kinds]
    if has_sizes and sorted(starts) == edges and source.remaining in (None, end):
        return end
    end, previous = 0, ""
    for start, stop, name, kind in sorted(zip(starts, stops, names, kinds, strict=True)):
        what = f"tensor {name[:200]!r}"
        if stop - start != kind.nbytes:
            raise source.error(
                f"{what} needs {kind.nbytes} bytes, but its offsets are {start} and {stop}"
            )
        if source.remaining is not None and stop > source.remaining:
            raise source.error(
                f"truncated, or offsets out of range: {what} ends at byte {stop} of the data, "
                f"which has {source.remaining}"
            )
        if start < end:
            raise source.error(f"the offsets of {previous[:200]!r} and {name[:200]!r} overlap")
        if start > end:
            raise source.error(f"the offsets leave a gap before {what}")
        end, previous = stop, name
    raise source.error(f"unexpected bytes follow the data, from byte {source.position + end}")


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
    spellings = [_spelling_of(name, tensor) for name, tensor in tensors.items()]
    if marks := dict(_marks(tensors)):
        metadata = {**FOR_PYTORCH, **metadata, **marks}
    header = _header(tensors, spellings, metadata)

    def write(sink: Sink, advance: Advance) -> None:
        sink.write(struct.pack("<Q", len(header)))
        sink.write(memoryview(header))
        for alignment in _ALIGNMENTS:
            for tensor, spelling in zip(tensors.values(), spellings, strict=True):
                if spelling.alignment == alignment:
                    write_tensor(tensor, sink, spelling.dtype, "c", advance)

    return write


def _header(
    names: Iterable[str], spellings: list[_Spelling], metadata: Mapping[str, str]
) -> bytearray:
    sizes = dict.fromkeys(_ALIGNMENTS, 0)
    for spelling in spellings:
        sizes[spelling.alignment] += spelling.nbytes
    next_start = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    header = bytearray(b"{")
    if metadata:
        header += f'"{_METADATA}":{_to_json(dict(metadata))},'.encode()
    for name, (text, _, nbytes, alignment) in zip(names, spellings, strict=True):
        start = next_start[alignment]
        next_start[alignment] = stop = start + nbytes
        header += f'{_to_json(name)}:{{{text},"data_offsets":[{start},{stop}]}},'.encode()
    header[max(len(header) - 1, 1) :] = b"}"  # This takes the place of the last comma.
    header += b" " * (-len(header) % _ALIGNMENTS[0])
    if len(header) > MAX_HEADER_BYTES:
        raise ArgumentError(f"these tensors need a header above {MAX_HEADER_BYTES} bytes")
    return header


def _marks(tensors: Mapping[str, LazyTensor]) -> Iterator[tuple[str, str]]:
    for name, tensor in tensors.items():
        if tensor.packed == "int4":
            yield _PACKED_PREFIX + name, tensor.packed
        if tensor.block:
            yield _BLOCK_PREFIX + name, ",".join(map(str, tensor.block))


def _spelling_of(name: str, tensor: LazyTensor) -> _Spelling:
    spelling = _spelling(tensor.shape, tensor.dtype, tensor.packed, tensor.unpacked_shape)
    if spelling is None:
        raise DTypeError(f"safetensors cannot record dtype {tensor.dtype}, which {name!r} has")
    return spelling


@lru_cache(maxsize=1024)
def _spelling(
    shape: Shape, dtype: DType, packed: str | None, unpacked_shape: Shape | None
) -> _Spelling | None:
    nbytes, row = prod(shape) * dtype.itemsize, row_of(dtype)
    if shape and (packed == _FLOAT4.name or dtype == FLOAT4_PAIR):
        row, shape = _FLOAT4, unpacked_shape or (*shape[:-1], 2 * shape[-1])
    elif row is None or row.safetensors is None or row.bits < 8:
        return None
    text = f'"dtype":"{row.safetensors}","shape":[{",".join(map(str, shape))}]'
    return _Spelling(text, _little_endian(dtype), nbytes, gcd(nbytes, _ALIGNMENTS[0]))

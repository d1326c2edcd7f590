"""Volumes in files, which need not fit in memory."""

import tempfile
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from harness import Case, Library, Run, scratch_folder, settings, table, values

from ndcore._core.blocks import boxes

da, h5py, zarr = map(Library, ("dask.array", "h5py", "zarr"))
SCALE, WIDTHS, AXES = np.float32(1 / 65535), [(4, 4), (4, 4), (4, 4), (0, 0)], (3, 0, 1, 2)


def new_store(library: str, shape: Any, dtype: str, chunks: Any) -> Any:
    path = tempfile.mkdtemp(dir=scratch_folder())
    if library == "zarr":
        return zarr.create_array(path, shape=shape, dtype=dtype, chunks=chunks, compressors=None)
    return h5py.File(f"{path}/volume.h5", "w").create_dataset("x", shape, dtype, chunks=chunks)


@cache
def source(library: str, shape: tuple[int, ...], chunks: tuple[int, ...]) -> Any:
    store = new_store(library, shape, "uint16", chunks)
    for start in range(0, shape[0], chunks[0]):
        store[start : start + chunks[0]] = values((chunks[0], *shape[1:]), "u2")
    return store


def stored(lazy: Any) -> Run:
    lazy = lazy.rechunk((3, 66, 260, 260))
    target = new_store("zarr", lazy.shape, "f4", lazy.chunksize)
    return lambda: da.store(lazy, target, lock=False) or target


def read_and_write(x: Any, out: Any) -> None:
    for box in boxes(x.shape, (*x.chunks[:2], x.shape[2])):
        x[box]
    block = np.ones((out.shape[0], *out.chunks[1:]), out.dtype)
    for box in boxes(out.shape, block.shape):
        out[box] = block


@table("s", shows_memory=True)
def stores() -> Iterator[Case]:
    """Dask and stores, from uint16."""
    shape = (64 if settings.quick else 256, 512, 512, 3)
    yield Case(
        f"Zarr to Zarr through Dask: convert, pad and permute of {shape}",
        f"x = da.from_zarr(source('zarr', {shape}, (64, 256, 256, 3)))",
        "x = nd.pad(nd.convert(x, None, 'float32', scale=SCALE), WIDTHS, 'reflect')"
        "; call = stored(nd.permute(x, AXES)); call()",
        {"Dask alone": "x = da.pad(x.astype('f4') * SCALE, WIDTHS, 'reflect')"
         "; call = stored(x.transpose(AXES)); call()"},
        needs=("zarr",),
    )  # fmt: skip
    shape = (64, 512, 1024) if settings.quick else (1024, 1024, 2048)
    yield Case(
        f"HDF5 to HDF5: transpose and scale of {shape} to float16",
        f"x = source('h5py', {shape}, (32, 128, 128))"
        "; out = new_store('h5py', x.shape[::-1], 'f2', x.chunks[::-1])",
        "nd.convert(x, (2, 1, 0), scale=SCALE, out=out)",
        yardsticks={"Reading and writing alone": "read_and_write(x, out)"},
        expected="(x[..., -8:].T * SCALE).astype('float16')",
        read=lambda result: result[-8:],  # The whole need not fit in memory.
        needs=("h5py",),
    )

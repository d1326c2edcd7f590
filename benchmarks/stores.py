"""Work on volumes that are larger than memory.

python benchmarks/stores.py chain FOLDER     Zarr to Zarr, beside Dask alone
python benchmarks/stores.py volume FOLDER    4 GB under a cap of 1 GB, beside the I/O alone
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ndcore as nd

CAP_BYTES = 1 << 30
SCALE, WIDTHS, AXES = np.float32(1 / 65535), [(4, 4), (4, 4), (4, 4), (0, 0)], (3, 0, 1, 2)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def fill(store: Any) -> None:
    depth = store.chunks[0]
    slab = np.random.default_rng(0).integers(0, 65536, (depth, *store.shape[1:]), "uint16")
    for start in range(0, store.shape[0], depth):
        store[start : start + depth] = slab + start


def chain(folder: Path) -> None:
    import dask.array as da
    import zarr

    plain = {"compressors": None, "overwrite": True}
    source = zarr.create_array(
        folder / "in", shape=(256, 512, 512, 3), dtype="uint16", chunks=(64, 256, 256, 3), **plain
    )
    fill(source)
    x = da.from_zarr(source)
    forms = {
        "ndcore": nd.permute(
            nd.pad(nd.convert(x, None, "float32", scale=SCALE), WIDTHS, "reflect"), AXES
        ),
        "Dask alone": da.pad(x.astype("float32") * SCALE, WIDTHS, "reflect").transpose(AXES),
    }
    for name, result in forms.items():
        result = result.rechunk((3, 66, 260, 260))
        target = zarr.create_array(
            folder / name, shape=result.shape, dtype="float32", chunks=result.chunksize, **plain
        )
        taken = seconds(lambda: da.store(result, target, lock=False), 3)  # noqa: B023
        print(f"{name}: {taken:.2f} s, {len(result.__dask_graph__())} tasks")
    assert da.equal(*(da.from_zarr(folder / name) for name in forms)).all().compute()


def volume(folder: Path) -> None:
    import h5py

    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    shape, chunks = (1024, 1024, 2048), (32, 128, 128)
    with h5py.File(folder / "volume.h5", "w") as file:
        source = file.create_dataset("in", shape, "uint16", chunks=chunks)
        fill(source)
        results = [
            file.create_dataset(name, shape[::-1], "float16", chunks=chunks[::-1]) for name in "ab"
        ]

        def read_and_write() -> None:
            block = np.ones((2048, 128, 32), "float16")
            for z in range(0, 1024, 32):
                for y in range(0, 1024, 128):
                    source[z : z + 32, y : y + 128]
                    results[1][:, y : y + 128, z : z + 32] = block

        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        ours = seconds(lambda: nd.convert(source, (2, 1, 0), scale=SCALE, out=results[0]))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"convert: {ours:.1f} s; peak {peak >> 10} MB, and {before >> 10} MB before")
        print(f"reading and writing alone: {seconds(read_and_write):.1f} s")
        expected = (source[-40:, 5].T * SCALE).astype("float16")
        assert np.array_equal(results[0][:, 5, -40:], expected)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as scratch:
        {"chain": chain, "volume": volume}[sys.argv[1]](Path(scratch))

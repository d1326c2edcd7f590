"""What is measured, beside the workloads of ``ndcore bench``."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import ndcore
from ndcore._cli.workloads import Workload

# The same kinds of work in other shapes, dtypes and channel counts.
OTHER_WORKLOADS = [
    Workload("wide matrix f32", "f4", (1531, 9001), (1, 0)),
    Workload("matrix f64", "f8", (2048, 4096), (1, 0)),
    Workload("odd weights 16-bit", "f2", (5003, 7001), (1, 0)),
    Workload("batch of matrices u8", "u1", (9, 3000, 2500), (0, 2, 1)),
    Workload("volume f32", "f4", (240, 320, 155), (2, 1, 0)),
    Workload("NHWC to NCHW f16", "f2", (16, 112, 112, 96), (0, 3, 1, 2)),
    Workload("CHW to HWC", "u1", (3, 2160, 3840), (1, 2, 0)),
    Workload("RGBA to planes u16", "u2", (1500, 2000, 4), (2, 0, 1)),
    Workload("BGR to RGB f32", "f4", (1200, 1600, 3), flipped=True),
    Workload("image transposed", "u1", (2160, 3840, 3), (1, 0, 2)),
    Workload("patches of 16 u8", "u1", (64, 3, 28, 16, 28, 16), (0, 2, 4, 1, 3, 5)),
    Workload("heads f16", "f2", (4, 2048, 24, 80), (0, 2, 1, 3)),
    Workload("rank 5 f64", "f8", (20, 28, 18, 26, 22), (4, 2, 0, 3, 1)),
    Workload("14 channels i16", "i2", (1500000, 14), (1, 0)),
    Workload("batch of images", "u1", (32, 256, 256, 3), (0, 3, 1, 2), "float16", scale=1 / 255),
    Workload("13 bands", "u2", (1000, 1000, 13), (2, 0, 1), "float32", per_channel=True),
    Workload("sound out", "f4", (6, 3000000), (1, 0), "int16", scale=32767, rounding="nearest"),
    Workload("seismic", ">f4", (6000, 1501), (1, 0), "float32"),
]

# The sizes of inference and data loading.
CACHED_WORKLOADS = [
    Workload("image 224", "u1", (224, 224, 3), (2, 0, 1), "float32", per_channel=True),
    Workload(
        "image 640, BGR", "u1", (640, 640, 3), (2, 0, 1), "float32", flipped=True, per_channel=True
    ),
    Workload("image to half", "u1", (512, 512, 3), (2, 0, 1), "float16", per_channel=True),
    Workload("frame out", "f4", (3, 512, 512), (1, 2, 0), "uint8", scale=255, rounding="nearest"),
    Workload("planes", "u1", (480, 640, 3), (2, 0, 1)),
    Workload("pixels", "u1", (3, 480, 640), (1, 2, 0)),
    Workload("BGR to RGB", "u1", (480, 640, 3), flipped=True),
    Workload("sound in", "i2", (48000, 2), (1, 0), "float32", scale=2.0**-15),
    Workload("sound out", "f4", (2, 48000), (1, 0), "int16", scale=32767, rounding="nearest"),
    Workload(
        "patches from pixels",
        "u1",
        (16, 14, 16, 14, 3),
        (0, 2, 4, 1, 3),
        "float32",
        per_channel=True,
        channel_axis=2,
    ),
    Workload("patches from planes", "f4", (3, 14, 16, 14, 16), (1, 3, 2, 4, 0)),
    Workload("matrix", "f4", (512, 384), (1, 0)),
]

CACHED_MATRICES = [
    Workload(f"{np.dtype(dtype)} {rows} x {columns}", dtype, (rows, columns), (1, 0))
    for dtype in ("u1", "u2", "f4", "f8")
    for rows, columns in ((200, 150), (256, 256), (501, 703), (1000, 600), (1024, 1024))
]


class Case(NamedTuple):
    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]


def _values(shape: Any, dtype: Any = "f4") -> np.ndarray:
    return np.random.default_rng(0).random(shape, "f4").astype(dtype)


def _tensor(array: np.ndarray) -> Any:
    import torch

    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view("i2")).view(torch.bfloat16)
    return torch.from_numpy(array)


def _case(
    name: str,
    arrays: list[np.ndarray],
    ours: Callable[..., Any],
    with_numpy: Callable[..., Any],
    with_torch: Callable[..., Any],
    *,
    into: bool = True,
) -> Case:
    """Each function takes ``out`` and then the arrays. Where a peer has no ``out``, none has."""
    outs = [np.ones_like(ours(None, *arrays)) if into else None for _ in range(3)]
    peers = {"NumPy": partial(with_numpy, outs[1], *arrays)}
    if find_spec("torch"):
        peers["PyTorch"] = partial(with_torch, into and _tensor(outs[2]), *map(_tensor, arrays))
    return Case(name, partial(ours, outs[0], *arrays), peers)


def _assigned(out: np.ndarray, values: Any) -> np.ndarray:
    np.copyto(out, values, casting="unsafe")
    return out


def _cast_case(nd: ModuleType, source: str, target: str) -> Case:
    return _case(
        f"cast {source} to {target}",
        [_values(16 << 20, source)],
        lambda out, x: nd.cast(x, target, out=out),
        _assigned,
        lambda out, x: out.copy_(x),
    )


def _join_case(nd: ModuleType, name: str, arrays: list[np.ndarray], op: str, axis: int) -> Case:
    def with_torch(out: Any, *tensors: Any) -> Any:
        import torch

        return getattr(torch, op)(tensors, axis, out=out)

    return _case(
        name,
        arrays,
        lambda out, *xs: getattr(nd, op)(xs, axis, out=out),
        lambda out, *xs: getattr(np, op)(xs, axis, out=out),
        with_torch,
    )


def _torch_pad(_: Any, x: Any) -> Any:
    import torch

    return torch.nn.functional.pad(x[None], (8,) * 6, "reflect")[0]


def _torch_gather(out: Any, x: Any, rows: Any) -> Any:
    import torch

    return torch.index_select(x, 0, rows, out=out)


def bulk_cases(nd: ModuleType = ndcore) -> Iterator[Case]:
    flat = [_values(16 << 20)]
    yield _case(
        "linear_copy 64 MB",
        flat,
        lambda out, x: nd.linear_copy(x, out=out),
        _assigned,
        lambda out, x: out.copy_(x),
    )
    yield _case(
        "zeros_as 64 MB",
        flat,
        lambda out, x: nd.zeros_as(x, out=out),
        lambda out, x: _assigned(out, 0),
        lambda out, x: out.zero_(),
    )
    for half in ("float16", "bfloat16"):
        yield _cast_case(nd, "float32", half)
        yield _cast_case(nd, half, "float32")
    yield _cast_case(nd, "float64", "float32")
    yield _cast_case(nd, "float32", "uint8")
    frames = [(255 * _values((3, 720, 1280))).astype("u1") for _ in range(32)]
    yield _join_case(nd, "stack 32 frames", frames, "stack", 0)
    yield _join_case(
        nd, "concat 3 columns", [_values((2000000, 1)) + k for k in range(3)], "concat", 1
    )
    vectors = [row.copy() for row in _values((10000, 22))]
    yield _join_case(nd, "concat 10,000 vectors", vectors, "concat", 0)
    volume = [_values((300, 300, 100))]
    yield _case(
        "pad, reflect",
        volume,
        lambda _, x: nd.pad(x, 8, "reflect"),
        lambda _, x: np.pad(x, 8, "reflect"),
        _torch_pad,
        into=False,
    )
    matrix = [_values((2000, 2000))]
    yield _case(
        "tile 2 x 2",
        matrix,
        lambda _, x: nd.tile(x, (2, 2)),
        lambda _, x: np.tile(x, (2, 2)),
        lambda _, x: x.repeat(2, 2),
        into=False,
    )
    yield _case(
        "repeat by 2",
        volume,
        lambda _, x: nd.repeat(x, 2, -1),
        lambda _, x: np.repeat(x, 2, -1),
        lambda _, x: x.repeat_interleave(2, -1),
        into=False,
    )
    yield _case(
        "roll",
        volume,
        lambda _, x: nd.roll(x, (5, 7), (0, 1)),
        lambda _, x: np.roll(x, (5, 7), (0, 1)),
        lambda _, x: x.roll((5, 7), (0, 1)),
        into=False,
    )
    yield _case(
        "gather 20,000 rows",
        [_values((70000, 784)), np.random.default_rng(0).integers(70000, size=20000)],
        lambda out, x, rows: nd.gather(x, rows, out=out),
        # Any other mode makes NumPy copy through a buffer.
        lambda out, x, rows: np.take(x, rows, 0, out, "clip"),
        _torch_gather,
    )


def other_op_cases(nd: ModuleType = ndcore) -> Iterator[Case]:
    """The ops that the bulk cases leave out, with fresh results."""
    x, plane = _values((8, 128, 128, 16)), _values((128, 128, 16))
    shape, flat, turned = np.array(x.shape), (1024, 2048), x.T
    coordinates = np.random.default_rng(0).integers(8, size=(100_000, 3))

    def blocks(split: tuple[int, ...], axes: tuple[int, ...], joined: tuple[int, ...]) -> Any:
        return lambda: x.reshape(split).transpose(axes).reshape(joined)

    def spread() -> np.ndarray:
        return np.broadcast_to(plane, x.shape).copy()

    def reshaped() -> np.ndarray:
        return x.reshape(flat).copy()

    def parts(places: Any) -> Any:
        return lambda: [part.copy() for part in np.split(x, places, 3)]

    by_twos = (8, 64, 2, 64, 2, 16)
    for ours, args, theirs in [
        (nd.shapes_of, ([x, x],), lambda: [np.array(x.shape), np.array(x.shape)]),
        (nd.rank, (x,), lambda: np.array(x.ndim)),
        (nd.size, (x,), lambda: np.array(x.size)),
        (nd.size_at, (x, -1), lambda: np.array(x.shape[-1])),
        (nd.evaluate_reduction_shape, (shape, 1), lambda: np.delete(shape, 1)),
        (nd.broadcast_dynamic_shape, (shape, shape), lambda: np.broadcast_shapes(shape, shape)),
        (nd.test_scalar, (x,), lambda: np.full((1, 1), x.item(0) + 2, x.dtype)),
        (nd.set_shape, (x, flat), reshaped),
        (nd.reshape, (x, flat), reshaped),
        (nd.reshapeas, (x, x.reshape(flat)), reshaped),
        (nd.flatten_2d, (x, 2), reshaped),
        (nd.reshape_no_copy, (x, flat), lambda: x.reshape(flat)),
        (nd.expand_dims, (x, 0), lambda: x[None].copy()),
        (nd.squeeze, (x[None],), x.copy),
        (nd.flatten, (x, "F"), lambda: x.flatten("F")),
        (nd.order, (x, "F"), lambda: x.copy("F")),
        (nd.permute, (x, (0, 3, 1, 2)), lambda: x.transpose(0, 3, 1, 2).copy()),
        (nd.ascontiguousarray, (turned,), lambda: np.ascontiguousarray(turned)),
        (nd.asfortranarray, (x,), lambda: np.asfortranarray(x)),
        (nd.broadcast_to, (plane, x.shape), spread),
        (nd.tile_to_shape, (plane, x.shape), spread),
        (nd.assign, (x, plane), spread),
        (nd.create, (x.shape, "f4"), lambda: np.zeros(x.shape, "f4")),
        (nd.ones_as, (x,), lambda: np.ones_like(x)),
        (nd.fill, (x.shape, 3, "f4"), lambda: np.full(x.shape, 3, "f4")),
        (nd.fill_as, (x, 3), lambda: np.full_like(x, 3)),
        (nd.identity, (x,), x.copy),
        (nd.bitcast, (x, "u4"), lambda: x.view("u4").copy()),
        (nd.unstack, (x, 3), lambda: [x[..., k].copy() for k in range(16)]),
        (nd.split, (x, 4, 3), parts(4)),
        (nd.split_v, (x, (8, 8), 3), parts([8])),
        (nd.mirror_pad, (x, 2), lambda: np.pad(x, 2, "reflect")),
        (nd.reverse, (x, 2), lambda: x[:, :, ::-1].copy()),
        (nd.slice, (x, (0, 8, 8, 0), (8, 99, 99, 16)), lambda: x[:, 8:107, 8:107].copy()),
        (nd.strided_slice, (x, (0, 0, 0), (8, 128, 128), (1, 2, 2)), lambda: x[:, ::2, ::2].copy()),
        (nd.gather_nd, (x, coordinates), lambda: x[tuple(coordinates.T)]),
        (nd.space_to_depth, (x, 2), blocks(by_twos, (0, 1, 3, 2, 4, 5), (8, 64, 64, 64))),
        (
            nd.depth_to_space,
            (x, 2),
            blocks((8, 128, 128, 2, 2, 4), (0, 1, 3, 2, 4, 5), (8, 256, 256, 4)),
        ),
        (nd.space_to_batch_nd, (x, (2, 2)), blocks(by_twos, (2, 4, 0, 1, 3, 5), (32, 64, 64, 16))),
        (
            nd.batch_to_space_nd,
            (x, (2, 2)),
            blocks((2, 2, 2, 128, 128, 16), (2, 3, 0, 4, 1, 5), (2, 256, 256, 16)),
        ),
    ]:
        yield Case(ours.__name__, partial(ours, *args), {"NumPy": theirs})


def core_cases(nd: ModuleType = ndcore) -> Iterator[Case]:
    x, source = _values((1000, 1000)).T, _values(1 << 22)
    indices, values = np.random.default_rng(0).permutation(x.size), _values(x.size)
    a, written, target = nd.asarray(x), nd.asarray(x.copy("F")), np.ones_like(source)
    expected, buffers = x.copy("F"), (nd.DataBuffer(target), nd.DataBuffer(source))
    for name, ours, theirs in [
        (
            "memcpy",
            lambda: (nd.DataBuffer.memcpy(*buffers), target)[1],
            lambda: _assigned(target, source),
        ),
        ("batched e", lambda: a.e(indices), lambda: x.flat[indices]),
        (
            "batched p",
            lambda: (written.p(indices, values), written)[1],
            lambda: (expected.flat.__setitem__(indices, values), expected)[1],
        ),
        ("p", lambda: written.p(5, 0.5) or 0, lambda: expected.__setitem__((0, 5), 0.5) or 0),
        # No reference is kept, so each call builds it anew.
        ("shape info", lambda: nd.ShapeInfo((8, 3), "f4").shape, lambda: np.empty((8, 3)).shape),
    ]:
        yield Case(name, ours, {"NumPy": theirs})


def small_cases(nd: ModuleType = ndcore) -> Iterator[Case]:
    x, rows = _values((4, 8)), np.array([3, 1])
    a = nd.asarray(x)
    for name, ours, theirs in [
        ("zeros_like", lambda: nd.zeros_like(x), lambda: np.zeros_like(x)),
        ("shape_of", lambda: nd.shape_of(x), lambda: np.array(x.shape)),
        ("transposed copy", lambda: nd.transpose(x), lambda: x.T.copy()),
        ("concat", lambda: nd.concat([x, x]), lambda: np.concatenate([x, x])),
        ("stack", lambda: nd.stack([x, x]), lambda: np.stack([x, x])),
        ("pad", lambda: nd.pad(x, 1), lambda: np.pad(x, 1)),
        ("tile", lambda: nd.tile(x, (2, 2)), lambda: np.tile(x, (2, 2))),
        ("roll", lambda: nd.roll(x, 1, 1), lambda: np.roll(x, 1, 1)),
        ("gather", lambda: nd.gather(x, rows), lambda: np.take(x, rows, 0)),
        ("e", lambda: a.e(5), lambda: x.item(5)),
    ]:
        yield Case(name, ours, {"NumPy": theirs})

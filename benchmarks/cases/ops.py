"""The named functions: on a few elements, in bulk, off their main paths, and the rest once."""

from collections.abc import Iterator

import numpy as np
from harness import Case, table

SHAPE, FLAT, BY_TWOS = (8, 128, 128, 16), (1024, 2048), (8, 64, 2, 64, 2, 16)
RECORD = np.dtype([("time", ">i8"), ("value", ">f4"), ("flag", ">i2")])
RESHAPED, SPREAD = "x.reshape(FLAT).copy()", "np.broadcast_to(plane, SHAPE).copy()"

# ndcore's calls, each with NumPy's spelling.
SMALL = {
    "zeros_like(x)": "np.zeros_like(x)",
    "shape_of(x)": "np.array(x.shape)",
    "transpose(x)": "x.T.copy()",
    "concat([x, x])": "np.concatenate([x, x])",
    "stack([x, x])": "np.stack([x, x])",
    "pad(x, 1)": "np.pad(x, 1)",
    "tile(x, (2, 2))": "np.tile(x, (2, 2))",
    "roll(x, 1, 1)": "np.roll(x, 1, 1)",
    "gather(x, two_rows)": "np.take(x, two_rows, 0)",
}
OTHERS = {
    "shapes_of([x, x])": "[np.array(x.shape), np.array(x.shape)]",
    "rank(x)": "np.array(x.ndim)",
    "size(x)": "np.array(x.size)",
    "evaluate_reduction_shape(shape, 1)": "np.delete(shape, 1)",
    "broadcast_dynamic_shape(shape, shape)": "np.broadcast_shapes(shape, shape)",
    "set_shape(x, FLAT)": RESHAPED,
    "reshape(x, FLAT)": RESHAPED,
    "reshapeas(x, x.reshape(FLAT))": RESHAPED,
    "flatten_2d(x, 2)": RESHAPED,
    "reshape_no_copy(x, FLAT)": "x.reshape(FLAT)",
    "expand_dims(x, 0)": "x[None].copy()",
    "squeeze(x[None])": "x.copy()",
    "flatten(x, 'F')": "x.flatten('F')",
    "order(x, 'F')": "x.copy('F')",
    "permute(x, (0, 3, 1, 2))": "x.transpose(0, 3, 1, 2).copy()",
    "ascontiguousarray(x.T)": "np.ascontiguousarray(x.T)",
    "asfortranarray(x)": "np.asfortranarray(x)",
    "broadcast_to(plane, SHAPE)": SPREAD,
    "tile_to_shape(plane, SHAPE)": SPREAD,
    "assign(x, plane)": SPREAD,
    "create(SHAPE, 'f4')": "np.zeros(SHAPE, 'f4')",
    "ones_as(x)": "np.ones_like(x)",
    "fill(SHAPE, 3, 'f4')": "np.full(SHAPE, 3, 'f4')",
    "fill_as(x, 3)": "np.full_like(x, 3)",
    "identity(x)": "x.copy()",
    "bitcast(x, 'u4')": "x.view('u4').copy()",
    "unstack(x, 3)": "[x[..., k].copy() for k in range(16)]",
    "split(x, 4, 3)": "[part.copy() for part in np.split(x, 4, 3)]",
    "split_v(x, (8, 8), 3)": "[part.copy() for part in np.split(x, [8], 3)]",
    "mirror_pad(x, 2)": "np.pad(x, 2, 'reflect')",
    "reverse(x, 2)": "x[:, :, ::-1].copy()",
    "slice(x, (0, 8, 8, 0), (8, 99, 99, 16))": "x[:, 8:107, 8:107].copy()",
    "strided_slice(x, (0, 0, 0), (8, 128, 128), (1, 2, 2))": "x[:, ::2, ::2].copy()",
    "gather_nd(x, points)": "x[tuple(points.T)]",
    "space_to_depth(x, 2)": "x.reshape(BY_TWOS).swapaxes(2, 3).reshape(8, 64, 64, 64)",
    "depth_to_space(x, 2)": "x.reshape(8, 128, 128, 2, 8).swapaxes(2, 3).reshape(8, 256, 256, 4)",
    "space_to_batch_nd(x, (2, 2))": "x.reshape(BY_TWOS).transpose(2, 4, 0, 1, 3, 5)"
    ".reshape(32, 64, 64, 16)",
    "batch_to_space_nd(x, (2, 2))": "x.reshape(2, 2, 2, 128, 128, 16).transpose(2, 3, 0, 4, 1, 5)"
    ".reshape(2, 256, 256, 16)",
}


@table("µs")
def small() -> Iterator[Case]:
    """Small calls on float32 (4, 8), in a layout that repeats."""
    setup = "x, two_rows = values((4, 8)), np.array([3, 1])"
    return (Case(call, setup, f"nd.{call}", numpy) for call, numpy in SMALL.items())


@table("µs", shows_only_losses=True)
def other_ops() -> Iterator[Case]:
    """The other ops, with fresh results, on float32 (8, 128, 128, 16)."""
    setup = "x, shape, points = values(SHAPE), np.array(SHAPE), integers(0, 8, (100_000, 3))"
    return (Case(k, f"{setup}; plane = x[0]", f"nd.{k}", numpy) for k, numpy in OTHERS.items())


def _bulk(name: str, out: str, x: str, ours: str, numpy: str, torch: str) -> Case:
    peers = {"NumPy": numpy, "PyTorch": f"out, x = tensor([out, x]); {torch}"}
    return Case(name, f"x = {x}; out = {out}", ours, peers)


@table("ms", "2 threads")
def bulk() -> Iterator[Case]:
    """Bulk ops, into out where every peer has one."""
    flat, copy = ("np.ones_like(x)", "values(16 << 20)"), "np.copyto(out, x, 'unsafe')"
    yield _bulk("linear_copy of 64 MB", *flat, "nd.linear_copy(x, out=out)", copy, "out.copy_(x)")
    yield _bulk("zeros_as of 64 MB", *flat, "nd.zeros_as(x, out=out)", "out.fill(0)", "out.zero_()")
    casts = [("float32", target) for target in ("float16", "bfloat16", "uint8")]
    for old, new in casts + [(source, "float32") for source in ("float16", "bfloat16", "float64")]:
        arrays = f"np.ones(x.shape, '{new}')", f"values(16 << 20, '{old}')"
        yield _bulk(
            f"cast of 16M {old} to {new}", *arrays, "nd.cast(x, out=out)", copy, "out.copy_(x)"
        )
    for op, count, shape, dtype, axis in (
        ("stack", 32, (3, 720, 1280), "uint8", 0),
        ("concat", 3, (2_000_000, 1), "float32", 1),
        ("concat", 10_000, (22,), "float32", 0),
    ):
        name, parts = f"{op} of {count:,} {dtype} {shape} on axis {axis}", f"range({count})"
        arrays = (
            f"np.ones_like(np.{op}(x, {axis}))",
            f"[values({shape}, '{dtype}') for _ in {parts}]",
        )
        calls = [f"{library}.{op}(x, {axis}, out=out)" for library in ("nd", "np", "torch")]
        yield _bulk(name, *arrays, *calls)
    volume = (300, 300, 100)
    for call, shape, torch in (
        ("pad(x, 8, 'reflect')", volume, "torch.nn.functional.pad(x[None], [8] * 6, 'reflect')[0]"),
        ("tile(x, (2, 2))", (2000, 2000), "x.repeat(2, 2)"),
        ("repeat(x, 2, -1)", volume, "x.repeat_interleave(2, -1)"),
        ("roll(x, (5, 7), (0, 1))", volume, "x.roll((5, 7), (0, 1))"),
    ):
        yield _bulk(
            f"{call} of float32 {shape}", "x", f"values({shape})", f"nd.{call}", f"np.{call}", torch
        )
    yield _bulk(
        "gather of 20,000 rows of float32 (70000, 784)",
        *("np.ones((20_000, 784), 'f4')", "values((70_000, 784)); k = integers(0, 70_000, 20_000)"),
        "nd.gather(x, k, out=out)",
        "np.take(x, k, 0, out, 'clip')",  # Any other mode makes NumPy copy through a buffer.
        "k = tensor(k); torch.index_select(x, 0, k, out=out)",
    )


def _permute(shape: tuple[int, ...], dtype: str, axes: tuple[int, ...], opencv: str = "") -> Case:
    setup = f"x = integers(0, 120, {shape}, {dtype}); view = x.transpose{axes}"
    setup += "; out = np.ones(view.shape, x.dtype.newbyteorder('='))"
    ours, peers = f"nd.permute(x, {axes}, out=out)", {"NumPy": "out[:] = view", "OpenCV": opencv}
    return Case(f"permute of {dtype} {shape} by {axes}", setup, ours, peers)


@table("µs", shows_only_losses=True)
def cliffs() -> Iterator[Case]:
    """Awkward fills, repeats, factors and byte orders."""
    for dtype in ("u1", ">f4"):
        setup = f"x, n = values(2000, '{dtype}'), integers(100, 1000, 2000)"
        yield Case(
            f"repeat of 2,000 {dtype} by 100 to 1,000", setup, "nd.repeat(x, n)", "x.repeat(n)"
        )
    for dtype, n in (("u1", 33), ("u1", 1000), ("i2", 100), ("f4", 40), ("f4", 300)):
        words = f"of {dtype} ({10**6 // n}, 1) to {n} columns"
        setup = f"x = values(({10**6 // n}, 1), '{dtype}'); out = np.ones((len(x), {n}), x.dtype)"
        yield Case(f"repeat {words}", setup, f"nd.repeat(x, {n}, 1)", f"x.repeat({n}, 1)")
        yield Case(
            f"broadcast {words}", setup, "nd.broadcast_to(x, out.shape, out=out)", "out[:] = x"
        )
    for dtype in ("u1", "f4"):
        setup = f"out = np.ones((1000, 500), '{dtype}')"
        yield Case(
            f"fill of {dtype} (1000, 500)", setup, "nd.fill_as(out, 7, out=out)", "out[:] = 7"
        )
    for dtype, index in (("u1", "u1"), ("f4", "u1"), ("f4", "i8"), (">f4", "i8")):
        setup = f"x, k = values(256, '{dtype}'), values((720, 1280), '{index}')"
        peers = {"NumPy": "x.take(k)", "OpenCV": "cv2.LUT(k, x)" * (index == "u1")}
        yield Case(f"gather of 256 {dtype} by {index} (720, 1280)", setup, "nd.gather(x, k)", peers)
    scaled = "nd.convert(x, scale=scale, out=out)", "np.multiply(x, scale, out=out)"
    for dtype, *shape in (
        ("u1", 480, 640, 3),
        ("f4", 480, 640, 4),
        ("i1", 1024, 32, 32),
        ("i1", 1024, 8, 128),
    ):
        setup = f"x, out = values({shape}, '{dtype}'), np.ones({shape}, 'f4')"
        setup += f"; scale = values({[*shape[:2], 1]})"
        yield Case(f"scale of {dtype} {tuple(shape)}, by a factor for each row", setup, *scaled)
    setup = "out = x = values((1000, 1000)); scale = np.float32(1)"
    yield Case("scale of f4 (1000, 1000) in place", setup, *scaled)
    for dtype in ("RECORD", "'>M8[s]'", "'>c8'", "'>c16'"):
        yield _permute((500, 400), dtype, (1, 0))
    setup = "x = values((1080, 1920, 3), 'u1'); out = np.ones_like(x)"
    peers = {"NumPy": "out[:] = x[:, ::-1]", "OpenCV": "cv2.flip(x, 1, out)"}
    yield Case("reverse of u1 (1080, 1920, 3), axis 1", setup, "nd.reverse(x, 1, out=out)", peers)
    for dtype, channels in (("'u1'", 3), ("'u1'", 4), ("'u2'", 3), ("'u2'", 4)):
        yield _permute((1080, 1920, channels), dtype, (2, 0, 1), "cv2.split(x, list(out))")
        yield _permute((channels, 1080, 1920), dtype, (1, 2, 0), "cv2.merge(list(x), out)")

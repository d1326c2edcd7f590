"""memcpy, e and p, shape info and the founding ops, and the ways of calling an op."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from harness import Case, table

F4, HALF, WIDTHS, EXTENTS = np.dtype("f4"), np.float16(1.5), np.full((2, 2), 2), count(1)
SMALL = "out = x = values((4, 8)); a = nd.asarray(x)"
# Calls on SMALL, each with NumPy's nearest.
ELEMENTS = {
    "a.e(5)": "x.item(5)",
    "a[1].e(2)": "x[1].item(2)",
    "a[1].p(2, 1.0)": "x[1][2] = 1.0",
    "a.p(1, 2, HALF)": "x[1, 2] = HALF",
}
FOUNDING_OPS = {
    "nd.linear_copy(x, (8, 4))": "x.reshape(8, 4).copy()",
    "nd.set_shape(x, (8, 4))": "x.reshape(8, 4).copy()",
    "nd.set_shape(a, (8, 4), inplace=True)": "x.reshape(8, 4)",
    "nd.shape_of(x)": "np.array(x.shape)",
    "nd.size_at(x, -1)": "np.array(x.shape[-1])",
    "nd.test_scalar(x)": "np.full((1, 1), x.item(0) + 2, F4)",
    "nd.zeros_as(x)": "np.zeros_like(x)",
}
# The arguments of execute and infer, the named function and NumPy's spelling.
REGISTERED = [
    ("'zeros_as', [x]", "nd.zeros_as(x)", "np.zeros_like(x)"),
    ("'permute', [x], iargs=[1, 0]", "nd.permute(x, (1, 0))", "x.T.copy()"),
    ("'pad', [x, WIDTHS], iargs=[0]", "nd.pad(x, 2)", "np.pad(x, 2)"),
    ("'concat', [x, x], iargs=[0]", "nd.concat([x, x])", "np.concatenate([x, x])"),
]


def shape(result: Any) -> Any:
    return result.shape


def custom(nd: Any, name: str, body: Any, **options: Any) -> str:
    if name not in nd.registry:
        nd.custom_op(name, **options)(body)
    return name


def write_token(inputs: Any, outputs: Any, args: Any) -> None:
    outputs[0][:, args.iargs[0]] = inputs[1]


@table("µs", "Python backend")
def core() -> Iterator[Case]:
    """The core and the six founding ops, on float32."""
    made, empty = "nd.ShapeInfo((8, 3), F4)", "np.empty((8, 3), F4)"
    yield Case("ShapeInfo of (8, 3), interned", "", f"kept = {made}; {made}", empty, read=shape)
    made, empty = (call.replace("8, 3", "next(EXTENTS), 0") for call in (made, empty))
    yield Case("ShapeInfo of (n, 0), new", "", made, empty, read=lambda result: result.shape[1:])
    for size in (50, 16 << 20):
        setup = f"out, x = np.ones({size}, F4), values({size}); a, b = map(nd.DataBuffer, (out, x))"
        words = f"memcpy of {4 * size:,} bytes"
        yield Case(words, setup, "nd.DataBuffer.memcpy(a, b)", "np.copyto(out, x)")
    yield from (Case(f"{ours} of (4, 8)", SMALL, ours, numpy) for ours, numpy in ELEMENTS.items())
    for size, side, view in ((20, 10, ""), (10**6, 1000, ""), (10**6, 1000, ".T")):
        words = f"of {size:,} indices in ({side}, {side}){view}"
        setup = f"out = x = values(({side}, {side})){view}; a, new = nd.asarray(x), values({size})"
        setup += f"; k = np.random.default_rng(0).permutation(x.size)[:{size}]"
        yield Case(f"e {words}", setup, "a.e(k)", "x.flat[k]" if view else "x.take(k)")
        yield Case(
            f"p {words}", setup, "a.p(k, new)", "x.flat[k] = new" if view else "x.put(k, new)"
        )
    for ours, numpy in FOUNDING_OPS.items():
        yield Case(f"{ours.removeprefix('nd.')} of (4, 8)", SMALL, ours, numpy)


@table("µs", "Python backend")
def core_registry() -> Iterator[Case]:
    """execute, infer and custom ops, on float32 (4, 8) unless stated."""
    for arguments, named, numpy in REGISTERED:
        shared = (numpy, {"Named function": named})
        yield Case(f"execute({arguments})", SMALL, f"nd.execute({arguments})[0]", *shared)
        yield Case(f"infer({arguments})", SMALL, f"nd.infer({arguments})[0]", *shared, read=shape)
    ours = "op = custom(nd, 'nothing', lambda *_: None); nd.execute(op, [x])[0]"
    yield Case("an empty custom op", SMALL, ours, "np.zeros_like(x)")
    setup = "out, token = values((32, 4096, 128)), values((32, 128))"
    ours = "op = custom(nd, 'write_token', write_token, inputs=2, iargs=1, updates=True)"
    ours += "; nd.execute(op, [out, token], iargs=[7], inplace=True)[0]"
    yield Case(
        "a custom op that updates a token of (32, 4096, 128)", setup, ours, "out[:, 7] = token"
    )


@table("ns")
def elements() -> Iterator[Case]:
    """Single elements and rows of a (100, 100) NDArray."""
    calls = {"a.e(31, 47)": "x[31, 47]", "a.e(31)": "x.item(31)", "a.p(3, 4, v)": "x[3, 4] = v"}
    calls |= {"row.p(31, v)": "line[31] = v", "row[31] = v": "line[31] = v"}
    calls |= {f"a{rest}": f"x{rest}" for rest in ("[3, 4] = v", "[31] = v", "[31] = line")}
    for dtype, value in (("float32", 1.5), ("int64", 7), ("uint8", 7)):
        setup = f"out = x = values((100, 100), '{dtype}'); line, v = x[0], {value}"
        setup += "; a, row = nd.asarray(x), nd.asarray(line)"
        yield from (Case(f"{ours}, {dtype}", setup, ours, numpy) for ours, numpy in calls.items())


@table("µs")
def ways_in() -> Iterator[Case]:
    """Each kind of array, and execute, on new shapes of float32 up to (16, 16)."""
    setup = "x = values((between(4, 16), between(4, 16)))"
    for arguments, named, numpy in REGISTERED[1:]:
        for way, ours, *needs in (
            ("ndarray", named),
            ("NDArray", f"x = nd.asarray(x); {named}"),
            ("tensor", f"x = tensor(x); {named}", "torch"),
            ("execute", f"nd.execute({arguments})[0]"),
        ):
            yield Case(f"{named}, {way}", setup, ours, numpy, new_shapes=200, needs=needs)

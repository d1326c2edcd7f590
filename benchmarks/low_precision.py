"""Float8 casts and block formats on 16M elements, in copy times, as a Markdown table.

Casts and dequantising write to a ready output where the library can; quantising makes new results.
Peers that are not installed are left out.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from time import perf_counter
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import ndcore as nd
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._core.dtypes import TABLE, Array

SIDE = 4096
E4M3, FLOAT4, E8M0 = "float8_e4m3fn", "float4_e2m1fn", "float8_e8m0fnu"
Run = Callable[[], Any]


class Format(NamedTuple):
    dtype: str
    block: tuple[int, int]
    scale_dtype: str = "float32"

    @property
    def packed(self) -> str | None:
        return self.dtype if TABLE[self.dtype].bits == 4 else None

    def split(self, x: Any) -> Any:
        """With axes 1 and 3 inside a block."""
        rows, columns = self.block
        return x.reshape(SIDE // rows, rows, SIDE // columns, columns)


FORMATS = {
    "e4m3fn, 128 x 128": Format(E4M3, (128, 128)),
    "int8, rows": Format("int8", (1, SIDE)),
    "MXFP8": Format(E4M3, (1, 32), E8M0),
    "MXFP4": Format(FLOAT4, (1, 32), E8M0),
    "int4, 1 x 128": Format("int4", (1, 128)),
}
CASTS = [("float32", E4M3), ("bfloat16", E4M3), ("float16", "float8_e5m2")]
CASTS += [(E4M3, "bfloat16"), (E4M3, "float32"), ("float8_e5m2", "float16")]


# ---- Each job for NumPy and for JAX, whose interfaces agree


def cast(xp: Any, dtype: str, x: Any) -> Any:
    return x.astype(dtype)


def dequantize(xp: Any, form: Format, q: Any, scales: Any) -> Any:
    if form.packed:
        values = np.arange(16, dtype="u1").view(form.dtype).astype("f4")
        q = xp.asarray(values)[xp.stack([q & 15, q >> 4], -1)]
    product = form.split(q.astype("f4")) * scales.astype("f4")[:, None, :, None]
    return product.astype(ml_dtypes.bfloat16).reshape(SIDE, SIDE)


def quantize(xp: Any, form: Format, x: Any) -> Any:
    blocks, largest = form.split(x.astype("f4")), TABLE[form.dtype].largest
    a = abs(blocks).max((1, 3), keepdims=True)
    if form.scale_dtype == E8M0:
        scales = xp.ldexp(xp.ones_like(a), xp.frexp(a)[1] - np.frexp(largest)[1])
    else:
        scales = a / largest
    ratios = xp.clip(blocks / scales, -largest, largest).reshape(SIDE, SIDE)
    q = xp.rint(ratios).astype("i1") if "int" in form.dtype else ratios.astype(form.dtype)
    if form.packed:
        q = q.view("u1") if xp is np or q.dtype == "i1" else q.view(ml_dtypes.uint4).astype("u1")
        q = q[:, ::2] & 15 | q[:, 1::2] << 4
    return q, scales.astype(form.scale_dtype)


def with_jax(job: Callable[..., Any], option: Any, inputs: list[Array], out: Array | None) -> Run:
    """It takes its thread count from the process's affinity, and reuses a donated output."""
    import jax

    arrays, function = list(map(jax.numpy.array, inputs)), partial(job, jax.numpy, option)
    if out is None:
        jitted = jax.jit(function)
        return lambda: jax.block_until_ready(jitted(*arrays))
    jitted = jax.jit(lambda _, *rest: function(*rest), donate_argnums=0, keep_unused=True)
    result = jax.numpy.array(out)

    def run() -> Any:
        nonlocal result
        result = jitted(result, *arrays).block_until_ready()
        return result

    return run


def with_torch(job: Callable[..., Any], option: Any, inputs: list[Array], out: Array | None) -> Any:
    """Plain PyTorch, and torchao for the MX formats. It has no plain way with int4."""
    import torch

    x, *rest = (
        torch.from_numpy(a.view(f"u{a.itemsize}")).view(getattr(torch, a.dtype.name))
        for a in (*inputs, *([] if out is None else [out]))
    )
    if job is cast:
        return partial(rest[0].copy_, x)
    if option.dtype == "int4" or (option.scale_dtype == E8M0 and not find_spec("torchao")):
        return None
    dtype = getattr(torch, option.dtype + "_x2" * bool(option.packed))
    if option.scale_dtype == E8M0:
        from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx

        if job is quantize:
            return partial(to_mx, x, dtype, 32)
        return partial(to_dtype, x, rest[0], dtype, 32, torch.bfloat16)
    if job is dequantize:
        scales, target = rest[0][:, None, :, None], option.split(rest[1])
        return lambda: target.copy_(option.split(x.float()).mul_(scales))

    def run() -> Any:
        blocks = option.split(x.float())
        scales = blocks.abs().amax((1, 3), keepdim=True) / TABLE[option.dtype].largest
        blocks.div_(scales)
        return (blocks.round_() if dtype == torch.int8 else blocks).to(dtype), scales

    return run


class Case(NamedTuple):
    name: str
    ours: Run
    job: Callable[..., Any]
    option: Any
    inputs: list[Array]
    out: Array | None = None


def cases() -> Iterator[Case]:
    weights = np.random.default_rng(0).standard_normal((SIDE, SIDE), "f4")
    for source, target in CASTS:
        x, out = nd.cast(weights, source), nd.cast(weights, target)
        yield Case(f"{source} to {target}", partial(nd.cast, x, out=out), cast, target, [x], out)
    x, out = nd.cast(weights, "bfloat16"), nd.cast(weights, "bfloat16")
    for name, form in FORMATS.items():
        encode = partial(nd.quantize, x, form.dtype, form.block, scale_dtype=form.scale_dtype)
        coded = list(encode())
        decode = partial(nd.dequantize, *coded, form.block, packed=form.packed, out=out)
        yield Case(f"{name} to bfloat16", decode, dequantize, form, coded, out)
        yield Case(f"bfloat16 to {name}", encode, quantize, form, [x])


def timed(run: Run) -> tuple[float, Any]:
    start = perf_counter()
    result = run()
    return perf_counter() - start, result


def peer_seconds(run: Run) -> float:
    """A slow peer gets one call after the first, which may compile."""
    run()
    seconds = timed(run)[0]
    return seconds if seconds > 0.05 else best_seconds({"": run}, 3)[""]


def as_list(result: Any) -> list[Array]:
    return list(result) if isinstance(result, tuple) else [result]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1, help="for ndcore, PyTorch and JAX")
    parser.add_argument("--alone", action="store_true", help="leave out PyTorch and JAX")
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-arguments.threads :])
    os.environ["OMP_NUM_THREADS"] = str(arguments.threads)
    nd.set_num_threads(arguments.threads)
    known = [("PyTorch", "torch", with_torch), ("JAX", "jax", with_jax)]
    peers = {
        name: peer for name, module, peer in known if not arguments.alone and find_spec(module)
    }
    print(
        f"| Work, {arguments.threads} thread(s) | " + " | ".join(["ndcore", "NumPy", *peers]), "|"
    )
    print("|---" + "|--:" * (2 + len(peers)) + "|")
    for case in cases():
        results = as_list(case.ours())
        copy = plain_copy(sum(array.nbytes for array in case.inputs + results))
        best = best_seconds({"copy": copy, "ours": case.ours})
        numpy_seconds, expected = timed(partial(case.job, np, case.option, *case.inputs))
        assert [a.tobytes() for a in results] == [a.tobytes() for a in as_list(expected)], case.name
        runs = [peer(case.job, case.option, case.inputs, case.out) for peer in peers.values()]
        seconds = [best["ours"], numpy_seconds, *[run and peer_seconds(run) for run in runs]]
        cells = [f"{each / best['copy']:.2f}" if each else "" for each in seconds]
        print("| " + " | ".join([case.name, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()

"""Float8 casts and block formats."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from harness import Case, Library, table, torch

from cases.peers import jitted  # noqa: F401 (JAX's spellings call it)
from ndcore._core.dtypes import TABLE

mx = Library("torchao.prototype.mx_formats.mx_tensor")
SIDE = 4096
E4M3, E5M2, FLOAT4, E8M0 = "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn", "float8_e8m0fnu"


class Format(NamedTuple):
    dtype: str
    block: tuple[int, int]
    scale_dtype: str = "float32"

    @property
    def packed(self) -> str | None:
        return self.dtype if TABLE[self.dtype].bits == 4 else None

    @property
    def torch_dtype(self) -> Any:
        return getattr(torch, self.dtype + "_x2" * bool(self.packed))

    def split(self, x: Any) -> Any:
        """With axes 1 and 3 inside a block."""
        rows, columns = self.block
        return x.reshape(SIDE // rows, rows, SIDE // columns, columns)

    def quantize(self, xp: Any, x: Any) -> Any:
        """By NumPy or by JAX, whose interfaces agree."""
        blocks, largest = self.split(x.astype("f4")), TABLE[self.dtype].largest
        peaks = abs(blocks).max((1, 3), keepdims=True)
        scales = peaks / largest
        if self.scale_dtype == E8M0:
            scales = xp.ldexp(xp.ones_like(peaks), xp.frexp(peaks)[1] - np.frexp(largest)[1])
        ratios = xp.clip(blocks / scales, -largest, largest).reshape(SIDE, SIDE)
        q = xp.rint(ratios).astype("i1") if "int" in self.dtype else ratios.astype(self.dtype)
        if self.packed:
            q = q.view("u1") if xp is np or q.dtype == "i1" else q.view("uint4").astype("u1")
            q = q[:, ::2] & 15 | q[:, 1::2] << 4
        return q, scales.astype(self.scale_dtype)[:, 0, :, 0]

    def dequantize(self, xp: Any, q: Any, scales: Any) -> Any:
        if self.packed:
            codes = np.arange(16, dtype="u1").view(self.dtype).astype("f4")
            q = xp.asarray(codes)[xp.stack([q & 15, q >> 4], -1)]
        product = self.split(q.astype("f4")) * scales.astype("f4")[:, None, :, None]
        return product.astype("bfloat16").reshape(SIDE, SIDE)

    def quantize_tensor(self, x: Any) -> Any:
        if self.scale_dtype == E8M0:
            return mx.to_mx(x, self.torch_dtype, 32)[::-1]
        blocks = self.split(x.float())
        scales = blocks.abs().amax((1, 3), keepdim=True) / TABLE[self.dtype].largest
        blocks.div_(scales)
        q = (blocks.round_() if self.dtype == "int8" else blocks).to(self.torch_dtype)
        return q.view(SIDE, SIDE), scales[:, 0, :, 0]

    def dequantize_tensor(self, out: Any, q: Any, scales: Any) -> Any:
        if self.scale_dtype == E8M0:
            return mx.to_dtype(q, scales, self.torch_dtype, 32, torch.bfloat16)
        self.split(out).copy_(self.split(q.float()).mul_(scales[:, None, :, None]))
        return out


FORMATS = {
    "e4m3fn in blocks of 128 x 128": Format(E4M3, (128, 128)),
    "int8 by rows": Format("int8", (1, SIDE)),
    "MXFP8": Format(E4M3, (1, 32), E8M0),
    "MXFP4": Format(FLOAT4, (1, 32), E8M0),
    "int4 in blocks of 1 x 128": Format("int4", (1, 128)),
}
CASTS = [("float32", E4M3), ("bfloat16", E4M3), ("float16", E5M2)]
CASTS += [(E4M3, "bfloat16"), (E4M3, "float32"), (E5M2, "float16")]


@cache
def normal() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((SIDE, SIDE), "f4")


def _case(name: str, setup: str, ours: str, peers: dict[str, str], moved: str) -> Case:
    # JAX multiplies by a reciprocal, which rounds a few codes the other way.
    return Case(
        name, setup, ours, peers, {"Copy": f"call = copy_of({moved}); call()"}, tolerance=0.01
    )


@table("Copy", "2 threads")
def low_precision() -> Iterator[Case]:
    """Low precision on (4096, 4096). Only quantising makes fresh results where out is possible."""
    for old, new in CASTS:
        setup = f"x, out = nd.cast(normal(), '{old}'), np.ones((SIDE, SIDE), '{new}')"
        peers = {
            "NumPy": "np.copyto(out, x, 'unsafe')",
            "PyTorch": "out, x = tensor([out, x]); out.copy_(x)",
            "JAX": "call = jitted(lambda x: x.astype(out.dtype), out, x); call()",
        }
        yield _case(f"{old} to {new}", setup, "nd.cast(x, out=out)", peers, "x, out")
    for name, form in FORMATS.items():
        # PyTorch has no plain way with int4, and leaves the MX formats to torchao.
        library, has_way = "torchao" if "MX" in name else "PyTorch", form.dtype != "int4"
        encode = "nd.quantize(x, form.dtype, form.block, scale_dtype=form.scale_dtype)"
        setup = f"form, x = {form}, nd.cast(normal(), 'bfloat16'); coded = {encode}"
        setup += "; out = np.ones_like(x)"
        decode = "nd.dequantize(*coded, form.block, packed=form.packed, out=out)"
        peers = {
            "NumPy": "form.dequantize(np, *coded)",
            library: "a = tensor([out, *coded]); form.dequantize_tensor(*a)" * has_way,
            "JAX": "call = jitted(lambda *a: form.dequantize(jax.numpy, *a), out, *coded); call()",
        }
        yield _case(f"{name} to bfloat16", setup, decode, peers, "out, *coded")
        peers = {
            "NumPy": "form.quantize(np, x)",
            library: "x = tensor(x); form.quantize_tensor(x)" * has_way,
            "JAX": "call = jitted(lambda x: form.quantize(jax.numpy, x), None, x); call()",
        }
        yield _case(f"bfloat16 to {name}", setup, encode, peers, "x, *coded")

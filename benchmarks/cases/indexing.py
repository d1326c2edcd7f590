"""Scattering, masks and windows, beside NumPy and PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Case, table


def flags(shape: Any) -> Any:
    return np.random.default_rng(0).random(shape) < 0.5


def shuffled(*shape: int) -> Any:
    """Each line along the last axis is a permutation."""
    return np.random.default_rng(0).random(shape).argsort()


def _case(name: str, setup: str, ours: str, numpy: str, pytorch: str) -> Case:
    """The setup makes x, y and k, which PyTorch gets as tensors."""
    peers = {"NumPy": numpy, "PyTorch": f"x, y, k = tensor([x, y, k]); {pytorch}"}
    return Case(name, setup, ours, peers, {"Copy": "call = copy_of(x, x); call()"})


def assigned(x: Any, key: Any, updates: Any) -> Any:
    x[key] = updates
    return x


@table("Copy", "2 threads")
def indexing() -> Iterator[Case]:
    """Indexing and masks, on float32."""
    for rows, width in ((200_000, 4), (8192, 384)):
        yield _case(
            f"scatter of all rows of ({rows}, {width}), shuffled",
            f"x = values(({rows}, {width})); y, k = x[::-1].copy(), shuffled({rows})",
            "nd.scatter(x, k, y)",
            "assigned(x.copy(), k, y)",
            "x.index_copy(0, k, y)",
        )
    scores = "x = values((24, 256, 256)); y = x[::-1].copy()"
    for words, mask, other in (
        ("a random mask", "flags(x.shape)", "y"),
        ("a causal mask, with a scalar", "np.tri(256, dtype=bool)", "-np.inf"),
    ):
        calls = [f"{module}.where(k, x, {other})" for module in ("nd", "np", "torch")]
        yield _case(f"where of (24, 256, 256), by {words}", f"{scores}; k = {mask}", *calls)
    vector = "x = y = values(1_500_000); k = flags(x.shape)"
    yield _case(
        "compress of half of 1,500,000", vector, "nd.compress(k, x)", "x.compress(k)", "x[k]"
    )
    mask = "k = flags((4, 16, 64, 128)); x = y = np.argwhere(k).copy()"
    words = "argwhere of half of (4, 16, 64, 128)"
    yield _case(words, mask, "nd.argwhere(k)", "np.argwhere(k)", "k.nonzero()")
    lines = "x = values((2048, 512)); y, k = x[::-1].copy(), shuffled(2048, 512)"
    calls = [f"{module}.take_along_axis(x, k, 1)" for module in ("nd", "np")]
    yield _case("take_along_axis of (2048, 512)", lines, *calls, "x.gather(1, k)")
    yield _case(
        "scatter_along_axis of (2048, 512)",
        lines,
        "nd.scatter_along_axis(x, k, y)",
        "assigned(x.copy(), (np.arange(2048)[:, None], k), y)",
        "x.scatter(1, k, y)",
    )

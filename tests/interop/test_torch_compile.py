"""A call inside ``torch.compile`` runs as it does outside, with a graph break."""

import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same
from op_samples import Sample, as_list, with_arrays
from op_table import ROWS
from random_inputs import Draw

import ndcore as nd

torch = pytest.importorskip("torch")


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, backend="eager")


@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_every_op(row):
    with Sample(row, Draw(1, np.dtype("f4"), "Fortran")).described("compiled") as sample:
        args, kwargs = with_arrays(
            lambda x: torch.from_dlpack(nd.asarray(x.copy("K"))), (sample.args, sample.kwargs)
        )
        function = sample.function
        results = as_list(compiled(lambda: function(*args, **kwargs))())
        for result, expected in zip(results, sample.expected, strict=True):
            assert_same(nd.asarray(result), expected, any_nan=True)


def test_between_two_graphs():
    def step(x):
        padded = nd.pad(x + 1, 1, constant_values=2.5)
        halves = nd.cast(padded * 2, "bfloat16")
        nd.asarray(halves).p(0, 7)
        return nd.convert(halves, scale=0.5, out=torch.empty(halves.shape)) - 1

    fast = compiled(step)
    for length in (3, 4, 5):
        x = torch.arange(float(length))
        assert torch.equal(fast(x), step(x))


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("imports", ["ndcore, torch", "torch._dynamo, ndcore"])
def test_whichever_is_imported_first(imports):
    program = (
        f"import {imports}; step = lambda x: ndcore.cast(ndcore.pad(x + 1, 1), 'bfloat16') * 2;"
        "print(torch.compile(step, backend='eager')(torch.ones(1)).tolist())"
    )
    assert run_python("-W", "error", "-c", program).stdout == "[0.0, 4.0, 0.0]\n"

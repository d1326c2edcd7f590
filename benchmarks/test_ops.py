"""Every op and the array core: both backends beside NumPy, and PyTorch where it is installed."""

from contextlib import nullcontext

import numpy as np
import pytest
from cases import bulk_cases, core_cases, other_op_cases, small_cases

import ndcore as nd

GROUPS = {"bulk": bulk_cases, "other": other_op_cases, "small": small_cases, "core": core_cases}
CASES = {f"{group}: {case.name}": case for group, cases in GROUPS.items() for case in cases()}
BACKENDS = ["cython", "python"]


@pytest.mark.parametrize(
    ("name", "contender"),
    [(name, contender) for name, case in CASES.items() for contender in (*BACKENDS, *case.peers)],
)
def test_op(benchmark, name, contender):
    benchmark.group, case = name, CASES[name]
    with nd.use_backend(contender) if contender in BACKENDS else nullcontext():
        result = benchmark(case.peers.get(contender, case.ours))
    assert np.array_equal(nd.asarray(result), case.peers["NumPy"]())

"""What an op's author writes gives the same on a traced extent as on an integer."""

import math
from numbers import Integral

import numpy as np
import pytest

import ndcore as nd
from ndcore._core import plan_cache
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import Planner

USES = {
    "isinstance": lambda n: isinstance(n, int) + isinstance(n, Integral),
    "equals a float": lambda n: (n == 4.0) + 2 * (n != 5.0),
    "below a float": lambda n: (n < 4.5) + 2 * (n >= 5.5),
    "equals NumPy's": lambda n: int(n == np.int64(4)) + 2 * int(np.int64(5) == n),
    "text": lambda n: int(str(n) + repr(n) + f"{n:03d}" + "%d" % n),  # noqa: UP031
    "bits": lambda n: (n & 1) + (2 | n) + (n ^ n) + (n << 2) + (1 << n) + (n >> 1) + ~n,
    "division": lambda n: int(n / 2 * 10) + int(100 / n) + int(n / n),
    "powers": lambda n: n**2 + 2**n,
    "floats": lambda n: int(n * 1.5 + (0.5 - n) + float(n) + math.sqrt(n) + n // 1.5),
    "rounding": lambda n: round(n) + math.ceil(n) + math.floor(+n) + math.trunc(n),
    "methods": lambda n: n.bit_length() + n.real,
    "arange": lambda n: int(np.arange(n).sum()) + np.arange(1, n, 2).itemsize,
    "array": lambda n: int(np.array([n, 2]).prod()) + (np.array([n]).dtype == np.int64),
    "ufunc": lambda n: int((np.int8([3]) * n).itemsize + np.maximum(n, 5)),
    "sequences": lambda n: len("a" * n) + len(range(n)) + {4: 1}.get(n, 0),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_any_use_of_an_extent(use):
    planner = Planner("probe", lambda plan: plan.emit(plan.integers((use(plan.inputs[0].size),))))
    for n in (4, 5, 7, 4, 12):
        assert call(planner, (np.zeros(n),), ()).tolist() == [use(n)]


def test_a_temporary_before_an_output_fails():
    def plan_in_the_wrong_order(plan):
        (x,) = plan.inputs
        plan.temporary(x.shape, x.dtype)
        plan.emit(x)

    with pytest.raises(AssertionError, match="earlier temporary"):
        call(Planner("probe", plan_in_the_wrong_order), (np.zeros(3),), ())


@pytest.mark.once
def test_one_recipe_serves_bounds_of_either_sign():
    random, x = np.random.default_rng(0), np.arange(7 * 8 * 9).reshape(7, 8, 9)
    plan_cache.clear()
    for _ in range(300):
        begin, end = random.integers(-11, 11, (2, 3)).tolist()
        expected = x[tuple(map(slice, begin, end, (1, 2, -3)))]
        assert np.array_equal(nd.strided_slice(x, begin, end, (1, 2, -3)), expected)
        sizes = random.choice([-1, 0, 3], 3).tolist()
        expected = x[tuple(slice(2, None if size < 0 else 2 + size) for size in sizes)]
        assert np.array_equal(nd.slice(x, (2, 2, 2), sizes), expected)
    assert list(map(len, plan_cache.recipes.values())) == [1, 1]

"""Neither a plan nor its scratch memory grows faster than the result."""

from math import prod

import numpy as np
import pytest
from exact_casts import assert_same
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._core import plan_cache
from ndcore._core.plan import Plan


@pytest.fixture
def plans(monkeypatch):
    """The plans that the test makes."""
    made, construct = [], Plan.__init__
    monkeypatch.setattr(
        Plan, "__init__", lambda p, *a, **k: made.append(p) or construct(p, *a, **k)
    )
    plan_cache.clear()
    return made


@pytest.mark.parametrize("mode", ["wrap", "reflect", "symmetric", "edge", "constant"])
def test_a_huge_border_costs_no_more_than_its_bytes(mode, plans):
    assert peak_bytes(nd.pad, np.arange(2), 10**6, mode) < 1.1 * 16 * 10**6
    assert len(plans[0].steps) <= 7
    result = nd.pad(np.arange(2), 10**6, mode)
    assert_same(result[10**6 - 99 : 10**6 + 101], np.pad(np.arange(2), 99, mode))


@pytest.mark.parametrize("shape", [(2,) * 20, (3,) * 13 + (1,) * 7], ids=["halves", "thirds"])
def test_a_roll_on_twenty_axes_costs_no_more_than_its_bytes(shape, plans):
    x = expected = np.arange(prod(shape), dtype="i4").reshape(shape)
    assert peak_bytes(nd.roll, x, 1, range(20)) < 2.5 * x.nbytes
    assert len(plans[0].steps) < 200
    for axis in range(20):
        expected = np.roll(expected, 1, axis)
    assert_same(nd.roll(x, 1, range(20)), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.concat(list(x)),
        lambda x: nd.concat(list(x), None),
        lambda x: nd.stack(list(x), -1),
        lambda x: nd.flatten(list(x), "F"),
        lambda x: nd.unstack(x),
        lambda x: nd.split(x, 500),
        lambda x: nd.repeat(x, np.arange(500) % 3, 0),
        lambda x: nd.gather(x, np.arange(500)),
        lambda x: nd.tile(x, (9, 9, 9)),
    ],
)
def test_many_like_parts_share_one_step(call, plans):
    call(np.zeros((500, 2, 3), "u1"))
    assert [len(plan.steps) for plan in plans] == [1]


def test_blocks_on_many_axes_keep_the_plan_small(plans):
    x = np.arange(4**6, dtype="i2").reshape((1,) + (4,) * 6)
    batched = nd.space_to_batch_nd(x, [2] * 6, 1)
    padded = np.pad(x, [(0, 0)] + [(1, 1)] * 6)
    phases = [padded[:, *(slice(p, None, 2) for p in phase)] for phase in np.ndindex((2,) * 6)]
    assert_same(batched, np.concatenate(phases))
    assert_same(nd.batch_to_space_nd(batched, [2] * 6, 1), x)
    assert max(len(plan.steps) for plan in plans) < 20

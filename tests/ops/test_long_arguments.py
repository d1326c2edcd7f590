"""Data in the place of an argument is refused at once, and a truly long argument is taken."""

import numpy as np
import pytest
from peak_memory import peak_bytes

import ndcore as nd


@pytest.mark.parametrize("op", [nd.pad, nd.roll, nd.tile, nd.reshape, nd.permute, nd.split_v])
@pytest.mark.parametrize(
    "data",
    [np.zeros((1080, 1920, 3), "u1"), np.zeros(10**6, "f4"), [[[0] * 3] * 1920] * 1080],
    ids=["image", "sound", "nested list"],
)
def test_swapped_arguments(op, data):
    def refused():
        with pytest.raises(nd.ArgumentError, match=r"above the limit|must be integers"):
            op(np.zeros((2, 2, 2)), data)

    assert peak_bytes(refused) < 2**20


@pytest.mark.once
@pytest.mark.parametrize("spell", [list, np.uint64])
def test_more_sizes_than_any_other_argument_has(spell):
    sizes = [0] * 270_000 + [2, 1]
    parts = nd.split_v(np.arange(3), spell(sizes))
    assert [part.tolist() for part in parts[-3:]] == [[], [0, 1], [2]]
    assert len(parts) == len(sizes)


def test_only_execute_lets_split_v_drop_the_rest():
    x = np.arange(5)
    for _ in range(2):
        parts = nd.execute("split_v", [x, np.array([1, 3])])
        assert [part.tolist() for part in parts] == [[0], [1, 2, 3]]
        with pytest.raises(nd.ShapeError, match="add up to 4, axis 0 has 5"):
            nd.split_v(x, [1, 3])


@pytest.mark.once
def test_execute_takes_an_iarg_for_each_element():
    (result,) = nd.execute("gather", [np.arange(3)], iargs=np.zeros(270_001, int))
    assert result.shape == (270_000,)

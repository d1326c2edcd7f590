"""Sources in the other byte order, which are swapped in as few passes as their op allows."""

import numpy as np
import pytest

import ndcore as nd

DTYPES = [">i2", ">c8", ">f4,>f4,>f4", ">i2,>f4,>i4,u1,>u2", ">i4,(2,)>f4,<i4,>i4"]
INDICES = np.array([[0, 4, -1, 2, 2, 1], [3, 3, 0, -5, 1, 4]])
CALLS = {
    "gather": (lambda x, **k: nd.gather(x, INDICES, 1, **k), lambda x: x[:, INDICES]),
    "gather_nd": (
        lambda x, **k: nd.gather_nd(x, np.tile(INDICES.T % 3, (4, 1)), **k),
        lambda x: x[tuple(np.tile(INDICES % 3, 4))],
    ),
    "repeat": (lambda x, **k: nd.repeat(x, 5, 1, **k), lambda x: x.repeat(5, 1)),
    "counts": (lambda x, **k: nd.repeat(x, [4, 0, 2], 0, **k), lambda x: x.repeat([4, 0, 2], 0)),
    "tile": (lambda x, **k: nd.tile(x, (2, 1, 2, 1), **k), lambda x: np.tile(x, (2, 1, 2, 1))),
}


def sample(dtype, shape=(3, 5, 2)):
    """No byte is so high that a float is NaN."""
    size = np.prod(shape) * np.dtype(dtype).itemsize
    return np.random.default_rng(0).integers(0, 100, size, "u1").view(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CALLS)
def test_elements_that_are_used_again_keep_their_values(name, dtype):
    ours, numpy = CALLS[name]
    x = sample(dtype)[:, ::-1]
    expected = numpy(x)
    native = expected.astype(x.dtype.newbyteorder("="))
    assert ours(x).dtype == native.dtype
    assert ours(x).tobytes() == native.tobytes()
    out = np.zeros(expected.shape, x.dtype)
    assert ours(x.astype(native.dtype), out=out).tobytes() == expected.astype(x.dtype).tobytes()


def test_only_a_small_source_is_swapped_beforehand():
    assert "no temporary" not in nd.explain(nd.repeat, sample(">f4", (100, 100)), 4)
    assert "no temporary" in nd.explain(nd.repeat, sample(">f4", (1000, 1000)), 4)


def test_neighbouring_fields_of_one_size_take_one_step():
    assert nd.explain(nd.identity, sample(">f4,>i4,>f4")).count("copy:") == 1

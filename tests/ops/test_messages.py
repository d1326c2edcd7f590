"""Errors are short, and point to their cause."""

import numpy as np
import pytest

import ndcore as nd

X, LARGE = np.zeros((2, 3)), np.random.default_rng(0).random((300, 300))


@pytest.mark.parametrize(
    "call",
    [
        lambda large: nd.reshape(X, large),
        lambda large: nd.permute(X, large),
        lambda large: nd.cast(X, large),
        lambda large: nd.create(large),
        lambda large: nd.pad(X, large),
        lambda large: nd.pad(X, 1, large),
        lambda large: nd.order(X, large),
        lambda large: nd.reshape(X, 6, large),
        lambda large: nd.roll(X, 1, large),
        lambda large: nd.slice(X, large, large),
        lambda large: nd.stack([X], large),
        lambda large: nd.space_to_batch_nd(X, large),
        lambda large: nd.rearrange(X, large),
        lambda large: nd.batch([X], ragged=large),
        lambda large: nd.execute("permute", [X], iargs=large),
        lambda large: nd.execute("permute", [X, large]),
        lambda large: nd.ShapeInfo(large, "f4"),
    ],
)
@pytest.mark.parametrize("large", [LARGE, LARGE.ravel(), np.full(90_000, -1)], ids=range(3))
def test_an_array_in_the_wrong_place_is_not_printed_whole(call, large):
    try:
        call(large)
    except nd.NdcoreError as error:
        assert len(str(error)) < 1000  # noqa: PT017  (a few of these calls are valid)


@pytest.mark.parametrize("dtype", ["float32", np.float32, np.dtype("f4")])
def test_a_dtype_in_place_of_axes(dtype):
    with pytest.raises(nd.ArgumentTypeError, match=r"write dtype=.*float32"):
        nd.convert(X, dtype)


@pytest.mark.parametrize("values", ["a", 1j, [1, 2, 3], [[1], [2, 3]], None, object()])
def test_bad_constant_values_are_named(values):
    with pytest.raises(nd.NdcoreError, match="constant_values"):
        nd.pad(X, 1, constant_values=values)

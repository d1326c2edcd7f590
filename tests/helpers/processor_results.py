"""Comparing what two of transformers' processors give."""

from collections.abc import Mapping

import numpy as np
from plain_resizing import noise


def photo(height, width, mode="RGB", seed=0):
    from PIL import Image

    return Image.fromarray(noise(height, width, 4, seed=2 * seed)).convert(mode)


def assert_same_results(ours, theirs, where="result"):
    """In type, dtype, shape and bits, at any depth."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, Mapping):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same_results(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == "O":
        for k, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same_results(*pair, f"{where}[{k}]")
    elif hasattr(theirs, "dtype"):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        is_same = _bytes_of(ours) == _bytes_of(theirs)
        assert is_same, where
    else:
        assert ours == theirs, where


def _bytes_of(values):
    is_bfloat16 = str(values.dtype) == "torch.bfloat16"
    return np.asarray(values.float() if is_bfloat16 else values).tobytes()


def assert_same_outcome(ours, theirs, *arguments, **settings):
    """The same results, or the same error. Returns whether there were results."""
    expected, result = (_outcome(each, arguments, settings) for each in (theirs, ours))
    if isinstance(expected, Exception) or isinstance(result, Exception):
        assert repr(result) == repr(expected), (result, expected, settings)
        return False
    assert_same_results(result, expected)
    return True


def _outcome(processor, arguments, settings):
    try:
        return processor(*arguments, **settings)
    except Exception as error:
        return error

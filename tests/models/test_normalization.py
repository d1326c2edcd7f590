"""``normalization`` against torchvision itself, to the bit."""

import numpy as np
import pytest
from exact_casts import assert_same

import ndcore as nd

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
EVERY_BYTE = np.arange(256, dtype="u1").repeat(3).reshape(16, 16, 3)


@pytest.mark.parametrize(("mean", "std"), [(MEAN, STD), (MEAN, 0.3), ([0.5], STD), (0, 1)])
def test_it_is_to_tensor_and_normalize(mean, std):
    transforms = pytest.importorskip("torchvision.transforms")
    expected = transforms.Normalize(mean, std)(transforms.ToTensor()(EVERY_BYTE))
    result = nd.convert(EVERY_BYTE, (2, 0, 1), table=nd.normalization(mean, std), along=2)
    assert_same(result, expected.numpy())


def test_two_numbers_give_a_vector_that_needs_no_axis():
    result = nd.convert(EVERY_BYTE, table=nd.normalization(0.5, 0.25))
    assert_same(result, (EVERY_BYTE.astype("f4") / 255 - 0.5) / 0.25)


@pytest.mark.once
@pytest.mark.parametrize(
    ("mean", "std", "words"),
    [
        (MEAN, STD[:2], "mean has 3 values, and std 2"),
        (MEAN, [1, 0, 1], "std must not be 0"),
        (MEAN, 1e-60, "std must not be 0"),
        ([MEAN], STD, r"mean must be a number, or one for each channel; got shape \(1, 3\)"),
        ([], [], "one for each channel"),
        ("imagenet", STD, "mean must be numbers"),
        (MEAN, np.nan, "std must be finite"),
    ],
)
def test_errors_name_the_cause(mean, std, words):
    with pytest.raises(nd.NdcoreError, match=f"^normalization: .*{words}"):
        nd.normalization(mean, std)

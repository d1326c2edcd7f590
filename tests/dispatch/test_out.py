"""``out`` that is, or overlaps, an input; and many outputs."""

import numpy as np
import pytest
from engine_settings import engine_settings
from exact_casts import assert_same
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._core import memory


@pytest.mark.parametrize("lowered", [False, True])
@pytest.mark.parametrize(
    "view", [np.s_[...], np.s_[::-1, 1:, ::2], np.s_[3, 5, :77], np.s_[..., 0]]
)
def test_an_elementwise_call_onto_its_input(view, lowered):
    whole = np.arange(7 * 61 * 131, dtype="f4").reshape(7, 61, 131)
    x, expected = whole[view], whole.copy()
    scale = np.arange(x.shape[-1], dtype="f4")
    expected[view] = x * scale + 1
    with engine_settings(None, 3, lowered):
        assert nd.convert(x, scale=scale, offset=1, out=x) is x
        assert_same(whole, expected)
        assert_same(nd.cast(x, out=x.view("i4")), expected[view].astype("i4"))


def test_it_makes_no_temporary():
    x = np.ones(2**22, "f4")
    assert peak_bytes(lambda: nd.convert(x, scale=2, out=x)) < x.nbytes / 8
    assert peak_bytes(lambda: nd.identity(x, out=x)) < x.nbytes / 8
    assert "no temporary" in nd.explain(nd.convert, x, scale=2, out=x)


def test_the_same_memory_seen_otherwise_is_read_first():
    x = np.arange(250_000.0).reshape(500, 500)
    for _ in range(2):
        expected = x.T * 2
        assert_same(nd.convert(x, (1, 0), scale=2, out=x), expected)


@pytest.mark.parametrize("name", ["scale", "offset"])
def test_a_factor_that_overlaps_out_beyond_one_row_of_factors(name):
    for _ in range(2):
        out, x = np.arange(300_000.0), np.full(300_000, 2.0)
        expected = (np.multiply if name == "scale" else np.add)(x, out[::-1])
        assert_same(nd.convert(x, out=out, **{name: out[::-1]}), expected)


def test_the_input_that_is_also_its_own_scale():
    for _ in range(2):
        x = np.arange(100_001.0)
        assert_same(nd.convert(x, scale=x, out=x), np.arange(100_001.0) ** 2)


def test_many_interleaved_outputs_are_not_compared_in_pairs(monkeypatch):
    comparisons, compare = [], memory.share_elements
    monkeypatch.setattr(memory, "share_elements", lambda *a: comparisons.append(1) or compare(*a))
    x, whole = np.arange(1500).reshape(500, 3), np.zeros((3, 500), int)
    outputs = list(whole.T)
    nd.execute("unstack", [x], iargs=[0], outputs=outputs)
    assert_same(whole, x.T)
    assert len(comparisons) < 5 * len(outputs)
    with pytest.raises(nd.OutputError, match="outputs 7 and 499 overlap"):
        nd.execute("unstack", [x], iargs=[0], outputs=[*outputs[:-1], outputs[7]])

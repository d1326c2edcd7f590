import numpy as np
import pytest

import ndcore as nd


def test_it_describes_and_writes_nothing(backend):
    x, out = np.ones((300, 200), "f4"), np.zeros((200, 300), "f4")
    text = nd.explain(nd.permute, x, (1, 0), out=out)
    assert not out.any()
    for words in ("permute", backend, "SIMD level", "copy: ", "threads=", "no temporary"):
        assert words in text
    assert nd.get_backend() == backend
    assert nd.permute(x, (1, 0), out=out).all()


def test_it_names_temporaries():
    x = np.arange(100.0)
    assert "overlaps out" in nd.explain(nd.reverse, x, out=x)
    assert x[0] == 0
    assert "temporary: 8 bytes" in nd.explain(nd.test_scalar, x)


def test_lists_views_and_execute():
    x = np.ones((4, 6))
    assert "join: " in nd.explain(nd.concat, [x, x])
    assert "cut: " in nd.explain(nd.unstack, x)
    assert "no step" in nd.explain(nd.reshape_no_copy, x, -1)
    assert "no step" in nd.explain(nd.ascontiguousarray, x)
    assert "gather: " in nd.explain(nd.execute, "gather", [x], iargs=[0, 1, 2])


def test_it_raises_what_the_call_would():
    with pytest.raises(nd.AxisError, match=r"^permute: "):
        nd.explain(nd.permute, np.ones(3), (1,))


def test_it_runs_no_other_function(tmp_path):
    with pytest.raises(nd.ArgumentTypeError, match="needs an op"):
        nd.explain(nd.save, tmp_path / "x.bin", np.ones(3))
    assert not list(tmp_path.iterdir())

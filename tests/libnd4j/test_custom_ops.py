"""Custom ops whose shapes depend on values, and those that update their input."""

from importlib import import_module

import numpy as np
import pytest
from exact_casts import assert_same

import ndcore as nd


@pytest.fixture(autouse=True)
def _forget_custom_ops(monkeypatch):
    module = import_module("ndcore._libnd4j.registry")
    monkeypatch.setattr(module, "_ops", dict(module._ops))


@pytest.fixture
def _linear_copy():
    def shape(inputs, args):
        return [nd.ShapeInfo(inputs[1], inputs[0].dtype, inputs[0].order)]

    @nd.custom_op("my_linear_copy", shape=shape, inputs=2, value_inputs=[1])
    def linear_copy(inputs, outputs, args):
        nd.DataBuffer.memcpy(outputs[0].buffer, inputs[0].dup().buffer)


@pytest.fixture
def seen():
    """Registers an update of one token of a KV cache. Lists the output that each call got."""
    found = []

    @nd.custom_op("kv_update", inputs=2, iargs=1, updates=True)
    def kv_update(inputs, outputs, args):
        found.append(np.asarray(outputs[0]))
        outputs[0][:, args.iargs[0]] = inputs[1]

    return found


@pytest.mark.usefixtures("_linear_copy")
@pytest.mark.parametrize("shape", [[6], [3, 2], [2, 2, 2]])
@pytest.mark.parametrize("order", "CF")
def test_linear_copy_as_a_custom_op(shape, order):
    inputs = [np.array([[1, 2, 3], [4, 5, 6]], "i2", order=order), np.array(shape)]
    expected = np.zeros(np.prod(shape), "i2")
    expected[:6] = inputs[0].ravel(order)
    assert_same(nd.execute("my_linear_copy", inputs)[0], expected.reshape(shape, order=order))
    described = [nd.ShapeInfo((2, 3), "i2", order), inputs[1]]
    assert nd.infer("my_linear_copy", described) == nd.infer("linear_copy", described)


@pytest.mark.usefixtures("_linear_copy")
def test_infer_needs_the_values_of_a_value_input():
    with pytest.raises(nd.ArgumentTypeError, match="needs the values of input 1"):
        nd.infer("my_linear_copy", [np.zeros(2), nd.ShapeInfo(1, "i8")])


def test_a_value_input_is_read_only_and_may_be_optional():
    def shape(inputs, args):
        with pytest.raises(nd.OutputError):
            inputs[0].p(0, 1)
        return [nd.ShapeInfo(int(inputs[0]), "i8")]

    @nd.custom_op("count_to", shape=shape, value_inputs=np.array([0, 5]))
    def count_to(inputs, outputs, args):
        outputs[0].assign(np.arange(outputs[0].size))

    assert nd.execute("count_to", [np.array(3)])[0].tolist() == [0, 1, 2]


def cache_and_update():
    cache, token = np.arange(24, dtype="f4").reshape(2, 4, 3), np.full((2, 3), -1, "f4")
    expected = cache.copy()
    expected[:, 2] = token
    return cache, token, expected


def test_an_update_leaves_its_input_alone(seen):
    cache, token, expected = cache_and_update()
    for outputs in (None, [np.empty_like(cache, order="F")]):
        assert_same(
            nd.execute("kv_update", [cache, token], iargs=[2], outputs=outputs)[0], expected
        )
        assert_same(cache, cache_and_update()[0])
    assert nd.registry["kv_update"].inplace


@pytest.mark.parametrize("by_outputs", [False, True])
def test_an_update_in_place_copies_nothing(seen, by_outputs, monkeypatch):
    cache, token, expected = cache_and_update()
    module = import_module("ndcore._libnd4j.custom_op")
    monkeypatch.setattr(module, "assign_into", lambda *_: pytest.fail("the cache was copied"))
    target = {"outputs": [cache[...]]} if by_outputs else {"inplace": True}
    (result,) = nd.execute("kv_update", [cache, token], iargs=[2], **target)
    assert result is target.get("outputs", [cache])[0]
    assert np.shares_memory(seen[0], cache)
    assert_same(cache, expected)


def test_in_place_the_body_reads_the_same_memory_and_a_snapshot_of_other_inputs():
    @nd.custom_op("shift", inputs=2, updates=True)
    def shift(inputs, outputs, args):
        assert np.shares_memory(inputs[0], outputs[0])
        for k in range(3):
            outputs[0].p(k + 1, inputs[1].e(k))

    x = np.arange(5)
    nd.execute("shift", [x, x[:3]], inplace=True)
    assert x.tolist() == [0, 0, 1, 2, 4]


def test_an_update_into_an_output_that_overlaps_its_input(seen):
    cache, token, expected = cache_and_update()
    nd.execute("kv_update", [cache, token], iargs=[2], outputs=[cache[::-1]])
    assert_same(cache[::-1], expected)


@pytest.mark.parametrize(
    ("info", "error"), [(((3,), "f8"), nd.ShapeError), (((2,), "f4"), nd.DTypeError)]
)
def test_an_updated_output_is_like_its_input(info, error):
    nd.custom_op("mine", shape=lambda *_: [nd.ShapeInfo(*info)], updates=True)(pytest.fail)
    for call in (nd.execute, nd.infer):
        with pytest.raises(error, match="updates input 0"):
            call("mine", [np.zeros(2)])


@pytest.mark.parametrize(
    "declared",
    [{"value_inputs": [-1]}, {"value_inputs": ["x"]}, {"updates": True, "outputs": 0}],
    ids=str,
)
def test_bad_declarations(declared):
    with pytest.raises(nd.ArgumentError):
        nd.custom_op("mine", **declared)

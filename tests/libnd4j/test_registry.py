"""The registry, its checks, users' own ops, the errors and the plan cache."""

import gc
import itertools
import pickle
import weakref
from importlib import import_module

import numpy as np
import pytest
from exact_casts import assert_same

import ndcore as nd
from ndcore._core import plan_cache

X = np.arange(6, dtype="f4").reshape(2, 3)
SYNONYMS = {
    "assign": {"set", "copy"},
    "bitcast": {"BitCast"},
    "cast": {"Cast"},
    "concat": {"ParallelConcat", "concat_v2", "concatv2"},
    "fill_as": {"filllike", "fill_like"},
    "identity": {"linear"},
    "reshapeas": {"reshape_as"},
    "reverse": {"reverse_v2"},
    "shape_of": {"shape"},
    "shapes_of": {"shape_n"},
    "stack": {"pack", "Pack"},
    "strided_slice": {"stridedslice"},
    "unstack": {"unpack"},
    "zeros_as": {"zeroslike", "zeros_like"},
}


@pytest.fixture(autouse=True)
def _forget_custom_ops(monkeypatch):
    module = import_module("ndcore._libnd4j.registry")
    monkeypatch.setattr(module, "_ops", dict(module._ops))


def copying(inputs, outputs, args):
    for source, target in zip(inputs, outputs, strict=False):
        target.assign(source)


@pytest.mark.once
def test_names_and_declarations():
    declared = {name: set(nd.registry[name].synonyms) for name in SYNONYMS}
    assert declared == SYNONYMS
    assert all(nd.registry[s] is nd.registry[name] for name in SYNONYMS for s in SYNONYMS[name])
    in_place = {op.name for op in nd.registry.values() if op.inplace}
    assert in_place >= {"set_shape", "fill_as", "identity", "reverse", "roll"}
    assert not in_place & {"permute", "repeat"}
    op = nd.registry["size_at"]
    assert (op.num_inputs, op.num_outputs, op.num_targs, op.num_iargs) == (1, 1, 0, 1)
    assert (op.input_types, op.output_types, op.same_mode) == (None, {"int64"}, False)
    assert nd.registry["set_shape"].input_types == {1: {"int64"}}


def test_an_unknown_op_is_told_the_nearest_name():
    for look_up in (nd.registry.__getitem__, nd.registry.without, lambda n: nd.execute(n, [X])):
        with pytest.raises(KeyError, match="no op is named 'zero_as'; the nearest is 'zeros_as'"):
            look_up("zero_as")
    assert [name in nd.registry for name in ("Shape", None, [])] == [False] * 3


def test_without_drops_an_op_under_all_its_names():
    smaller = nd.registry.without("zeroslike").without("shape_of")
    assert set(nd.registry) - set(smaller) == {
        "zeros_as",
        "shape_of",
        "shape",
        *SYNONYMS["zeros_as"],
    }
    assert len(smaller) == len(nd.registry) - 5
    for call in (smaller.execute, smaller.infer):
        with pytest.raises(nd.UnknownOpError, match="excluded"):
            call("zeros_like", [X])
        assert call("identity", [X])[0].shape == (2, 3)
    assert not nd.execute("zeros_like", [X])[0].any()


@pytest.mark.parametrize(
    ("inputs", "arguments", "cause"),
    [
        (X, {}, "inputs must be a list"),
        ([], {}, "1 or more inputs"),
        ([X], {"outputs": X}, "outputs must be a list"),
        ([X], {"outputs": []}, "more results"),
        ([X], {"outputs": [X.copy(), X.copy()]}, "has 1 results, got 2"),
        ([X], {"outputs": [X.copy()], "inplace": True}, "not both"),
        ([X.tolist()], {"inplace": True}, "writable array"),
        ([X], {"iargs": 1}, "iargs must be a list"),
        ([X], {"iargs": [1.0]}, "iargs must be integers"),
        ([X], {"iargs": [2**63]}, "64 bits"),
        ([X], {"targs": ["1"]}, "targs must be floats"),
        ([X], {"bargs": [2]}, "bargs must be bools"),
        ([X], {"dargs": [16]}, "not a dtype number"),
    ],
)
def test_a_malformed_call(inputs, arguments, cause):
    with pytest.raises(nd.NdcoreError, match=f"^identity: .*{cause}"):
        nd.execute("linear", inputs, **arguments)


def test_surplus_arguments_and_arrays_of_them_are_accepted():
    arguments = {"iargs": np.array([1, 9]), "targs": [1], "bargs": [np.True_], "dargs": [5, "i1"]}
    assert nd.execute("size_at", [X, X], **arguments) == [3]


def test_outputs_may_not_overlap_each_other():
    memory = np.zeros(6, "f4")
    with pytest.raises(nd.OutputError, match="overlap"):
        nd.execute("unstack", [X], iargs=[0], outputs=[memory[:3], memory[2:5]])
    assert not memory.any()
    nd.execute("unstack", [X], iargs=[0], outputs=[memory[::2], memory[1::2]])
    assert_same(memory, X.T.ravel())


def test_infer_says_when_it_needs_values():
    with pytest.raises(TypeError, match="needs the values of input 1"):
        nd.infer("reshape", [X, nd.ShapeInfo(2, "int64")])


def test_a_custom_op_with_a_shape_function():
    def shape(infos, args):
        return [nd.ShapeInfo((*infos[0].shape, args.iargs[0]), args.dargs[0], "f")]

    @nd.custom_op("one_hot_of_ours", shape=shape, synonyms=["hot"], iargs=1, input_types="ALL_INTS")
    def one_hot(inputs, outputs, args):
        for k in range(inputs[0].size):
            outputs[0].p(k, inputs[0].e(k), args.targs[0])

    arguments = {"iargs": [3], "targs": [5], "dargs": ["int8"]}
    (result,) = nd.execute("hot", [np.array([2, 0])], **arguments)
    assert_same(result, np.int8([[0, 0, 5], [5, 0, 0]]))
    assert result.flags.f_contiguous
    assert type(nd.execute("hot", [nd.asarray([1])], **arguments)[0]) is nd.NDArray
    assert nd.infer("hot", [nd.ShapeInfo(9, "u1")], **arguments) == [
        nd.ShapeInfo((9, 3), "i1", "f")
    ]
    assert (nd.registry["hot"].name, one_hot.__name__) == ("one_hot_of_ours", "one_hot")
    assert "hot" not in nd.registry.without("one_hot_of_ours")


def test_a_custom_op_is_shaped_like_its_inputs_by_default():
    nd.custom_op("mine", inputs=-1, outputs=-1)(copying)
    first, second, third = nd.execute(
        "mine", [nd.asarray(X.T[::2]), [1], nd.NDArray.shapeless("i1")]
    )
    assert_same(first, X.T[::2])
    assert (first.order, second.shape, third.shape, third.size) == ("f", (1,), (), 0)


@pytest.mark.parametrize(
    ("declared", "inputs", "outputs", "is_allowed"),
    [
        ({"input_types": "ANY"}, ["c8"], None, True),
        ({"input_types": "ALL_INTS"}, ["u8", ">i2"], None, True),
        ({"input_types": "ALL_INTS"}, ["u8", "?"], None, False),
        ({"input_types": ["ALL_FLOATS", bool]}, ["f2", "?"], None, True),
        ({"input_types": {1: "ALL_INDICES"}}, ["f4", "i4", "f8"], None, True),
        ({"input_types": {1: "ALL_INDICES"}}, ["f4", "i2"], None, False),
        ({"input_types": "complex64"}, [">c8"], None, True),
        ({"output_types": "ALL_FLOATS"}, ["i4"], None, False),
        ({"output_types": "ALL_FLOATS"}, ["f4"], ["f8"], True),
        ({"output_types": "ALL_FLOATS"}, ["f4"], ["i4"], False),
        ({"output_types": "INHERIT"}, ["f4", "i2"], ["i2"], True),
        ({"output_types": "INHERIT"}, ["f4", "i2"], ["i4"], False),
        ({"output_types": "ANY"}, ["f4"], ["i2"], True),
        ({"same_mode": True}, ["f4", "i2"], [">f4"], True),
        ({"same_mode": True, "output_types": "int16"}, ["f4", "i2"], ["i2"], False),
        ({}, ["f4"], ["f8"], False),
    ],
    ids=str,
)
def test_type_rules(declared, inputs, outputs, is_allowed):
    nd.custom_op("mine", **declared)(copying)
    inputs, outputs = [np.ones(2, d) for d in inputs], outputs and [np.zeros(2, d) for d in outputs]
    if is_allowed:
        assert nd.execute("mine", inputs, outputs=outputs)[0].tolist() == [1, 1]
    else:
        with pytest.raises(nd.DTypeError, match=r"^mine: .*put \d has dtype .*needs") as caught:
            nd.execute("mine", inputs, outputs=outputs)
        assert caught.value.status == 20


@pytest.mark.parametrize(
    ("declared", "arguments", "cause"),
    [
        ({"inputs": 2}, {}, "needs 2 inputs"),
        ({"iargs": 2}, {"iargs": [1]}, "2 or more iargs"),
        ({"targs": -1}, {}, "1 or more targs"),
        ({}, {"inplace": True}, "cannot run in place"),
        ({}, {"outputs": [X.T.copy()]}, "has shape"),
        ({}, {"outputs": []}, "has 1 results"),
        ({}, {"outputs": [np.broadcast_to(X, X.shape)]}, "read-only"),
        ({"outputs": 2}, {}, "declares 2 outputs"),
        ({"shape": lambda infos, args: [(2, 3)]}, {}, "must return ShapeInfos"),
        ({"shape": lambda infos, args: [nd.ShapeInfo(1, object)]}, {}, "references"),
    ],
)
def test_the_body_does_not_run_after_a_failed_check(declared, arguments, cause):
    nd.custom_op("mine", **declared)(lambda *_: pytest.fail("the body ran"))
    with pytest.raises(nd.NdcoreError, match=f"^mine: .*{cause}"):
        nd.execute("mine", [X], **arguments)


def test_a_body_in_place_reads_its_input_as_it_was_and_cannot_write_to_it():
    @nd.custom_op("backwards", inplace=True)
    def backwards(inputs, outputs, args):
        for k in range(inputs[0].size):
            outputs[0].p(k, inputs[0].e(-1 - k))
        with pytest.raises(nd.OutputError):
            inputs[0].p(0, 0)

    x = X.copy()
    assert nd.execute("backwards", [x], inplace=True)[0] is x
    assert_same(x, np.flip(X))


def test_errors_of_a_body_keep_their_class():
    class LimitError(nd.ArgumentError):
        def __init__(self, got, most):
            super().__init__(f"{got} is above {most}")
            self.most = most

    def body(inputs, outputs, args):
        raise LimitError(5, 4) if args.iargs else ZeroDivisionError

    nd.custom_op("mine")(body)
    with pytest.raises(ZeroDivisionError):
        nd.execute("mine", [X])
    with pytest.raises(LimitError, match=r"^mine: 5 is above 4") as caught:
        nd.execute("mine", [X], iargs=[1])
    assert caught.value.most == 4


@pytest.mark.parametrize(
    ("name", "declared"),
    [
        ("shape", {}),
        ("mine", {"synonyms": ["other", "concat"]}),
        ("", {}),
        (copying, {}),
        ("mine", {"inputs": -3}),
        ("mine", {"input_types": "ALL_THINGS"}),
        ("mine", {"shape": (2, 3)}),
    ],
)
def test_a_bad_declaration_registers_nothing(name, declared):
    before = dict(nd.registry)
    with pytest.raises(nd.NdcoreError):
        nd.custom_op(name, **declared)(copying)
    assert dict(nd.registry) == before


@pytest.mark.parametrize(
    ("call", "error", "built_in", "status"),
    [
        (lambda: nd.reshape(X, 5), nd.ShapeError, [ValueError], 2),
        (lambda: nd.order(X, "K"), nd.ArgumentError, [ValueError], 34),
        (lambda: nd.cast(X, "c8"), nd.DTypeError, [TypeError], 20),
        (lambda: nd.gather(X, [2]), nd.BoundsError, [IndexError], 1),
        (lambda: nd.size_at(X, 2), nd.AxisError, [IndexError, np.exceptions.AxisError], 32),
        (lambda: nd.identity(b"a", out=b"b"), nd.OutputError, [ValueError], 5),
        (lambda: nd.execute("nothing", []), nd.UnknownOpError, [KeyError], 1),
        (lambda: nd.execute("size_at", [X]), nd.ArgumentError, [ValueError, TypeError], 20),
        (lambda: nd.asarray(np.ma.array([1])), nd.ExchangeError, [BufferError], 1),
    ],
)
def test_error_classes(call, error, built_in, status):
    with pytest.raises(error) as caught:
        call()
    assert all(isinstance(caught.value, base) for base in [nd.NdcoreError, *built_in])
    # Errors cross from loader workers to their parent as pickles.
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), str(restored), restored.status) == (
        caught.type,
        str(caught.value),
        status,
    )


def test_a_message_names_the_op_what_it_got_and_what_it_needs():
    with pytest.raises(nd.ShapeError) as caught:
        nd.concat([X, X.T])
    assert str(caught.value) == (
        "concat: shapes (2, 3) and (3, 2) may differ only on axis 0 "
        "(inputs: float32 (2, 3), float32 (3, 2))"
    )


@pytest.mark.once
def test_a_repeated_call_finds_its_plan():
    plan_cache.clear()
    for k in range(5):
        x = np.full((2, 3), k, "f4")
        nd.convert(x, [1, 0], scale=k / 3, out=np.empty((3, 2), "u1"))
        nd.gather(x, [k % 2])
        nd.pad(nd.asarray(x), 1, constant_values=k)
        nd.execute("fill", [[2]], targs=[k])
    assert len(plan_cache._arrivals) == 4


@pytest.mark.once
def test_the_cache_is_bounded_by_the_size_of_its_recipes(monkeypatch):
    plan_cache.clear()
    monkeypatch.setattr(plan_cache, "_CAPACITY", 4000)
    for axes in itertools.permutations(range(5)):
        nd.permute(np.zeros((2,) * 5), axes)
        assert 1 <= len(plan_cache.recipes) <= 30
    plan_cache.clear()
    assert nd.roll(np.ones((3,) * 6), 1, range(6)).sum() == 3**6  # 64 steps
    assert not plan_cache.recipes


def test_the_cache_is_bounded_by_the_length_of_arguments():
    plan_cache.clear()
    assert nd.roll(np.arange(3), [1] * 10_000).tolist() == [2, 0, 1]
    assert not plan_cache.recipes


def test_the_cache_holds_no_arrays():
    arrays = [np.ones((2, 3)), np.ones(3), np.array([1, 0]), np.array([1, 2]), np.empty((2, 3))]
    x, factor, indices, counts, out = arrays
    arrays += [nd.convert(x, indices, scale=factor[:1]), nd.repeat(x, counts, 0)]
    arrays += [nd.gather(x, indices, out=out), nd.reshape_no_copy(x, 6), nd.fill_as(x, factor)]
    alive = list(map(weakref.ref, arrays))
    del arrays, x, factor, indices, counts, out
    gc.collect()
    assert [reference() for reference in alive] == [None] * len(alive)

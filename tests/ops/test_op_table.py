"""Every row of the op table, crossed with dtype, layout, ``out``, ``execute`` and ``infer``."""

from itertools import product
from zlib import crc32

import numpy as np
import pytest
from exact_casts import CASTABLE, assert_same
from guarded_memory import order_of
from op_samples import Sample, as_list, with_arrays
from op_table import EXECUTE_ROWS, ROWS
from op_table.row import Form, keywords_apart
from random_inputs import LAYOUTS, RECORD, Draw

import ndcore as nd
from ndcore._core import plan_cache
from ndcore._core.plan import Plan
from ndcore._core.symbols import Symbol, concrete
from ndcore._dispatch.explaining import family_of

DTYPES = [*CASTABLE, np.dtype("c16"), np.dtype("V3"), RECORD]
# Read before any test registers an op of its own.
BUILT_IN = dict(nd.registry)
EVERY_ROW = [*ROWS.values(), *EXECUTE_ROWS.values()]
REGISTERED = [row for row in EVERY_ROW if row.upstream]


def each_row(rows):
    return pytest.mark.parametrize("row", list(rows), ids=lambda row: row.name)


def samples(row, dtypes=DTYPES):
    for dtype, layout in product(dtypes, LAYOUTS):
        label = f"{row.name}, {dtype}, {layout}"
        yield Sample(row, Draw(crc32(label.encode()), dtype, layout)).described(label)


@pytest.mark.once
def test_every_op_and_function_has_a_row():
    assert {op.name for op in BUILT_IN.values()} == {row.name for row in REGISTERED}
    functions = {f for f in vars(nd).values() if family_of(f)}
    # The block formats take only a few dtypes, and have random tests of their own.
    assert functions == {getattr(nd, name) for name in (*ROWS, "quantize", "dequantize")}
    assert all(row.failing for row in EVERY_ROW)


@pytest.mark.once
def test_synonyms_are_functions_unless_they_would_mislead():
    for name, op in BUILT_IN.items():
        is_absent = name in ("copy", "set", "linear") or op.name in EXECUTE_ROWS
        wanted = None if is_absent else getattr(nd, op.name)
        assert getattr(nd, name, None) is wanted


@each_row(ROWS.values())
def test_function(row):
    for described in samples(row):
        with described as sample:
            sample.check_function()
            if sample.takes_out:
                sample.check_function_with_out()


def with_plain_integers(value):
    if type(value) is Symbol:
        return concrete(value)
    if isinstance(value, tuple | list):
        return [type(value).__name__, *map(with_plain_integers, value)]
    return value


@pytest.mark.once
@each_row(EVERY_ROW)
def test_each_trace_is_the_plain_plan(row, monkeypatch):
    """The compiled backend plans on symbols, and the Python backend on integers."""
    plans, construct = [], Plan.__init__
    monkeypatch.setattr(
        Plan, "__init__", lambda plan, *a, **k: plans.append(plan) or construct(plan, *a, **k)
    )

    def last_plan(backend, function, *args, **kwargs):
        plan_cache.clear()
        plans.clear()
        with nd.use_backend(backend):
            function(*args, **kwargs)
        if not plans:
            return None  # the function gave its input back
        fields = vars(plans[-1]) | {"items": plans[-1].items and plans[-1].items[1:]}
        return {name: with_plain_integers(value) for name, value in fields.items()}

    for described in samples(row, [np.dtype("f4"), RECORD]):
        with described as sample:
            calls = [(sample.function, sample.args, sample.kwargs)] if sample.function else []
            if sample.function and sample.takes_out:
                out = np.empty_like(sample.expected[0])
                calls.append((sample.function, sample.args, sample.kwargs | {"out": out}))
            for inputs, arguments in sample.forms() if row.upstream else ():
                calls.append((nd.execute, (row.name, inputs), arguments))
            for function, args, kwargs in calls:
                traced = last_plan("cython", function, *args, **kwargs)
                assert traced == last_plan("python", function, *args, **kwargs)


@each_row(REGISTERED)
def test_execute(row):
    calls = 0
    # The ops without a function are built on the steps that those with one test for every dtype.
    for described in samples(row, DTYPES if row.name in ROWS else [DTYPES[0], *DTYPES[-6:]]):
        with described as sample:
            for inputs, arguments in sample.forms():

                def execute(outputs=None, inputs=inputs, arguments=arguments):
                    return nd.execute(row.name, inputs, **arguments, outputs=outputs)

                assert type(sample.check_new(execute, row.upstream_order)) is list
                sample.check_supplied(execute)
                calls += 1
    assert calls >= 10


@pytest.mark.once
@each_row(REGISTERED)
def test_infer(row):
    for described in samples(row, DTYPES[-4:]):
        with described as sample:
            if row.may_be_view and sample.draw.layout == "foreign":
                continue  # a view of it has no shape info
            infos = {
                id(x.array): nd.ShapeInfo(x.array.shape, x.array.dtype, order_of(x.array))
                for x in sample.draw.inputs
                if not row.needs_values
            }
            order = row.upstream_order(*sample.args, **sample.kwargs) if sample.forms() else None
            for inputs, arguments in sample.forms():
                for given in (inputs, [infos.get(id(x), x) for x in inputs]):
                    inferred = nd.infer(row.name, given, **arguments)
                    for info, expected in zip(inferred, sample.expected, strict=True):
                        assert (info.shape, info.dtype) == (expected.shape, expected.dtype)
                        if expected.size and expected.squeeze().ndim > 1 and not row.may_be_view:
                            assert info.order == order.lower()


@each_row(ROWS.values())
def test_an_ndarray_of_ours_gives_one_back(row):
    for described in samples(row, [np.dtype("i2")]):
        with described as sample:
            args, kwargs = with_arrays(nd.asarray, (sample.args, sample.kwargs))
            results = as_list(sample.function(*args, **kwargs))
            for result, expected in zip(results, sample.expected, strict=True):
                assert type(result) is (nd.NDArray if sample.draw.inputs else np.ndarray)
                assert_same(np.asarray(result, expected.dtype), expected, any_nan=True)


@pytest.mark.once
@each_row(REGISTERED)
def test_infer_gives_the_shape_info_that_execute_does(row):
    for described in samples(row, [np.dtype("f4")]):
        with described as sample:
            if sample.draw.layout == "foreign":
                continue  # its strides are not whole elements
            for inputs, arguments in sample.forms():
                inputs = [nd.asarray(x) for x in inputs]
                results = nd.execute(row.name, inputs, **arguments)
                infos = [nd.asarray(result).shape_info for result in results]
                assert nd.infer(row.name, inputs, **arguments) == infos


@pytest.mark.parametrize(
    ("name", "error", "arguments"),
    [
        pytest.param(row.name, error, arguments, id=f"{row.name}-{position}")
        for row in EVERY_ROW
        for position, (error, *arguments) in enumerate(row.failing)
    ],
)
def test_failing_input(name, error, arguments):
    if isinstance(arguments[0], Form):
        args, kwargs = (name, arguments[0].inputs), arguments[0].arguments
    else:
        args, kwargs = keywords_apart(arguments)
    function = nd.execute if isinstance(arguments[0], Form) else getattr(nd, name)
    for _ in range(2):  # the second call may find a cached plan
        with pytest.raises(error, match=f"^{name}: ") as caught:
            function(*args, **kwargs)
        assert isinstance(caught.value, nd.NdcoreError)


@each_row(ROWS.values())
def test_an_unfit_out_is_refused_untouched(row):
    sample = Sample(row, Draw(0, np.dtype("f4"), "C"))
    if not sample.takes_out:
        with pytest.raises(TypeError, match="out"):
            sample.function(*sample.args, out=np.empty(1))
        return
    shape, dtype = sample.expected[0].shape, sample.expected[0].dtype
    good = np.ones(shape, dtype)
    assert sample.function(*sample.args, **sample.kwargs, out=good) is good
    good.flags.writeable = False
    unfit = [(ValueError, good), (TypeError, good.tolist()), (TypeError, good.astype(object))]
    if row.name != "linear_copy":
        unfit.append((ValueError, np.ones((2, *shape), dtype)))
    if row.name not in ("linear_copy", "zeros_as", "ones_as", "shape_of", "convert"):
        unfit.append((TypeError, np.ones(shape, "c8")))
    if good.size > 1:
        unfit.append((ValueError, np.ndarray(shape, dtype, good.copy(), strides=(0,) * good.ndim)))
    for error, out in unfit:
        before = np.array(out).tobytes()
        with pytest.raises(error) as caught:
            sample.function(*sample.args, **sample.kwargs, out=out)
        assert isinstance(caught.value, nd.NdcoreError)
        assert np.array(out).tobytes() == before

"""Ops are lazy for a Dask array, and give the values that they give in memory."""

import os
import threading
import time
from functools import partial
from random import Random
from textwrap import dedent

import ml_dtypes
import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same
from logged_store import Store
from numpy.testing import assert_array_equal
from op_samples import Sample, as_list, with_arrays
from op_table import ROWS
from op_table.row import keywords_apart
from random_inputs import Draw

import ndcore as nd

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
forms = pytest.importorskip("ndcore._ops.lazy.forms")
FORMS, INSTEAD = forms.FORMS, forms.INSTEAD

X = np.arange(7 * 6 * 5, dtype="uint8").reshape(7, 6, 5)
CHUNKS = ((3, 4), (1, 2, 3), (2, 2, 1))


@pytest.fixture(autouse=True)
def _in_this_thread():
    """Other threads would choose their own backend."""
    with dask.config.set(scheduler="synchronous"):
        yield


def ramp(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype="float32").reshape(shape) / 4


def never_computed():
    def fail(block):
        raise AssertionError("a Dask array was computed")

    return da.from_array(X, CHUNKS).map_blocks(fail, meta=X[:0, :0, :0])


@pytest.mark.parametrize("scale", [0.5, ramp(5, 1, 1), ramp(6), ramp(7, 1), ramp(5, 1, 6)])
@pytest.mark.parametrize("offset", [None, -3, ramp(1, 1, 1), ramp(5, 7, 6)])
def test_factors_are_cut_like_the_blocks(scale, offset):
    x = da.from_array(X, CHUNKS)
    result = nd.convert(x, (2, 0, 1), "float32", scale=scale, offset=offset)
    assert result.chunks == (CHUNKS[2], CHUNKS[0], CHUNKS[1])
    expected = X.transpose(2, 0, 1).astype("float32") * scale + (0 if offset is None else offset)
    assert_array_equal(result.compute(), expected, strict=True)


@pytest.mark.parametrize(
    "op",
    [
        lambda x: nd.permute(x, range(x.ndim)[::-1]),
        lambda x: nd.cast(x, "int8"),
        lambda x: nd.cast(x, "bfloat16"),
        lambda x: nd.convert(x, order="F"),
        lambda x: nd.convert(x, None, "uint8", scale=1.3, rounding="nearest"),
    ],
)
@pytest.mark.parametrize("x", [X, X.astype(">f4") * 2, X[:0], X[1, 1, 1, ...]])
def test_the_same_values_as_in_memory(op, x):
    result = op(da.from_array(x, 3))
    assert (result.shape, result.dtype) == (op(x).shape, op(x).dtype)
    assert_array_equal(result.compute(), op(x), strict=True)


def test_blocks_of_unknown_length():
    x = da.from_array(X, CHUNKS)
    result = nd.convert(x[x[:, 0, 0] > 40], (2, 0, 1), "float32", scale=ramp(5, 1, 1))
    assert_array_equal(result.compute(), X[2:].transpose(2, 0, 1) * ramp(5, 1, 1))


def test_results_with_other_arguments_do_not_share_tasks():
    x = da.from_array(X, CHUNKS)
    options = [{"scale": 2}, {"scale": 3}, {"offset": 2}, {"scale": ramp(5)}]
    results = da.compute(*(nd.convert(x, None, "float32", **each) for each in options))
    assert_array_equal(results, [X * 2.0, X * 3.0, X + 2.0, X * ramp(5)])


def test_a_factor_is_read_when_the_call_is_made():
    scale = ramp(5)
    result = nd.convert(da.from_array(X, CHUNKS), None, "float32", scale=scale)
    scale[:] = 0
    assert_array_equal(result.compute(), X * ramp(5))


def test_nothing_is_computed_until_asked():
    x = never_computed()
    for result in (nd.convert(x, None, "f4", scale=2), nd.permute(x, (0, 2, 1)), nd.cast(x, "f4")):
        assert isinstance(result, da.Array)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: nd.permute(x, (0, 1)), "each of the 3 axes"),
        (lambda x: nd.cast(x, "complex64"), "complex64"),
        (lambda x: nd.convert(x, (2, 0, 1), "f4", scale=ramp(5)), r"give it shape \(5, 1, 1\)"),
        (lambda x: nd.convert(x, out=X.copy()), "takes no out"),
        (lambda x: nd.gather(x, [7]), "index 7"),
        (lambda x: nd.convert(X, out=x), "takes no Dask array"),
        (lambda x: nd.concat([X[0], x]), "may differ only"),
        (lambda x: nd.tile(X, x), "takes no Dask array"),
        (lambda x: nd.execute("permute", [x]), "takes no Dask array"),
        (lambda x: nd.save("unwritten", x), "takes no Dask array"),
        (nd.asarray, "takes no Dask array"),
    ],
)
def test_errors_come_at_the_call(call, cause):
    with pytest.raises(nd.NdcoreError, match=cause):
        call(never_computed())


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda x: nd.batch([x, x]), "pad and stack"),
        (lambda x: nd.space_to_depth(x[None], 1), "rearrange"),
        (lambda x: nd.resize(x, (2, 2)), "whole images"),
        (lambda x: nd.quantize(x, "int8"), "convert_file"),
        (nd.test_scalar, r"compute\(\)"),
    ],
)
def test_an_op_without_a_lazy_form_names_what_to_use(call, advice):
    with pytest.raises(nd.ExchangeError, match=f"no lazy form.*{advice}"):
        call(never_computed())


def test_questions_about_shape_compute_nothing():
    x = never_computed()
    assert_array_equal(nd.shape_of(x), [7, 6, 5])
    assert (nd.rank(x), nd.size(x), nd.size_at(x, -1)) == (3, 210, 5)
    assert [each.tolist() for each in nd.shapes_of([x, X[0]])] == [[7, 6, 5], [6, 5]]
    assert nd.execute("size", [x]) == [210]
    assert nd.infer("permute", [x])[0].shape == (5, 6, 7)
    assert_array_equal(nd.fill_as(x, 3).compute(), np.full_like(X, 3), strict=True)


def test_other_ops_need_the_lengths_of_the_chunks():
    x = da.from_array(X, CHUNKS)
    with pytest.raises(nd.NdcoreError, match="compute_chunk_sizes"):
        nd.pad(x[x[:, 0, 0] > 40], 1)


def test_a_lazy_index_is_checked_when_it_is_computed():
    result = nd.gather(X, da.from_array(np.array([0, 1, 7]), 2))
    with pytest.raises(nd.BoundsError, match="index 7"):
        result.compute()


@pytest.mark.once
@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric", "edge", "wrap"])
@pytest.mark.parametrize(
    "width", [0, 1, 2, (1, 5), ((23, 30), (1, 0), (1, 1)), ((0, 0), (13, 0), (7, 11))]
)
def test_pads_narrow_and_wide(mode, width):
    result = nd.pad(da.from_array(X, CHUNKS), width, mode)
    assert_array_equal(result.compute(), np.pad(X, width, mode), strict=True)


def test_a_narrow_border_joins_the_blocks_beside_it():
    assert nd.pad(da.from_array(X[0], 3), 1, "edge").chunks == ((4, 4), (4, 3))


@pytest.mark.parametrize("along", [0, "h", "p", 2])
def test_a_table_along_an_axis_that_is_split_and_reversed(along):
    rows = {0: 6, "h": 3, "p": 2, 2: 5}[along]
    x, table = X.transpose(1, 0, 2), np.random.default_rng(0).random((rows, 256), "f4")
    options = {"p": 2, "reverse": "p c", "table": table, "along": along}
    lazy = nd.rearrange(da.from_array(x, 4), "(h p) w c -> (c h) (w p)", **options)
    assert_array_equal(lazy.compute(), nd.rearrange(x, "(h p) w c -> (c h) (w p)", **options))


def chunked(chooser, array):
    """Unevenly, in few blocks, and sometimes with an empty one."""
    chunks, budget = [], 12
    for extent in array.shape:
        count = chooser.randint(1, min(3, budget))
        budget //= count
        cuts = sorted(chooser.randint(0, extent) for _ in range(count - 1))
        lengths = np.diff([0, *cuts, extent]).tolist()
        chunks.append(tuple(lengths if chooser.random() < 0.3 else filter(None, lengths)) or (0,))
    return da.from_array(np.array(array), tuple(chunks), name=False)


LAZY_ROWS = [name for name in sorted(ROWS) if name in FORMS]
CASES = int(os.environ.get("NDCORE_CASES", 20_000)) // 800


def test_every_op_with_an_equivalent_in_dask_is_lazy():
    questions = {"rank", "shape_of", "shapes_of", "size", "size_at"}
    of_shapes = {"broadcast_dynamic_shape", "create", "evaluate_reduction_shape"}
    assert set(ROWS) - set(FORMS) - set(INSTEAD) == {*questions, *of_shapes, "test_scalar"}


@pytest.mark.once
@pytest.mark.filterwarnings("ignore:Increasing number of chunks")
@pytest.mark.parametrize("name", LAZY_ROWS)
def test_the_op_table(name):
    for seed in range(0, 2 * CASES, 2):
        sample, chooser = Sample(ROWS[name], Draw(seed)), Random(seed)
        args, kwargs = list(sample.args), dict(sample.kwargs)
        position = 1 if name == "fill" else 0
        if not isinstance(args[position], np.ndarray | list | tuple) or "inplace" in kwargs:
            continue
        args[position] = with_arrays(partial(chunked, chooser), args[position])
        if name in ("gather", "gather_nd", "assign", "reshapeas") and chooser.random() < 0.5:
            args[1] = with_arrays(partial(chunked, chooser), args[1])
        for option in kwargs.keys() & {"scale", "offset", "table"}:
            if chooser.random() < 0.3:
                kwargs[option] = with_arrays(partial(chunked, chooser), kwargs[option])
        # The reference reads the orders of arrays in memory, which a Dask array lacks.
        in_memory = with_arrays(lambda x: np.array(x, order="C"), (sample.args, sample.kwargs))
        with sample.described(f"seed {seed}"):
            expected = as_list(sample.function(*in_memory[0], **in_memory[1]))
            if name in ("ascontiguousarray", "asfortranarray", "reshape_no_copy"):
                expected = [nd.identity(expected[0])]  # only a view keeps a foreign byte order
            results = as_list(sample.function(*args, **kwargs))
            for result, wanted in zip(results, expected, strict=True):
                assert isinstance(result, da.Array)
                assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
            computed = da.compute(*results)
            for result, wanted in zip(computed, expected, strict=True):
                assert_same(np.asarray(result), wanted, any_nan=sample.any_nan)


@pytest.mark.parametrize("name", LAZY_ROWS)
def test_the_op_tables_errors_come_at_the_call(name):
    for error, *arguments in ROWS[name].failing:
        args, kwargs = keywords_apart(arguments)
        if isinstance(args[0], np.ndarray | list) and not kwargs.keys() & {"out", "inplace"}:
            lazy = with_arrays(lambda x: da.from_array(x, -1), args[0])
            with pytest.raises(error):
                getattr(nd, name)(lazy, *args[1:], **kwargs)


def test_casts_to_two_float8_dtypes_do_not_share_tasks():
    x, dtypes = ramp(7), [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fnuz]
    results = da.compute(*(nd.cast(da.from_array(x, 4), dtype) for dtype in dtypes))
    for result, dtype in zip(results, dtypes, strict=True):
        assert_same(result, x.astype(dtype))


READING = [
    lambda x: nd.broadcast_to(x, (2, 4)),
    lambda x: nd.rearrange(x, "n -> k n", k=2),
    lambda x: nd.assign(np.zeros(4, "int64"), x),
    lambda x: nd.convert(np.ones(4), scale=x),
    lambda x: nd.gather(ramp(4), x),
    lambda x: nd.concat([x, ramp(2)]),
    lambda x: nd.pad(x, 1),
    nd.transpose,
]


@pytest.mark.parametrize("call", [*READING, lambda x: nd.cast(x, "f4")])
def test_a_mask_is_an_error_unless_it_hides_nothing(call):
    x = np.arange(4)
    result = call(da.from_array(np.ma.masked_equal(x, 9), 2)).compute()
    assert type(result) is np.ndarray
    assert_array_equal(result, call(x), strict=True)
    with pytest.raises(nd.ExchangeError, match="masked"):
        call(da.from_array(np.ma.masked_equal(x, 2), 2)).compute()


@pytest.mark.parametrize("call", READING)
def test_blocks_are_not_cast_to_a_dtype_that_was_wrongly_declared(call):
    x = da.arange(4, chunks=2).map_blocks(lambda block: block / 5, dtype="int64")
    with pytest.raises(nd.DTypeError, match="declares dtype int64"):
        call(x).compute()


def test_blocks_of_another_dtype_keep_their_values_where_they_can():
    x = da.arange(4, chunks=2).map_blocks(lambda block: block / 5, dtype="int64")
    assert_array_equal(nd.cast(x, "float64").compute(), np.arange(4) / 5, strict=True)
    narrow = da.arange(4, chunks=2).map_blocks(lambda block: block.astype("f4"), dtype="f8")
    assert_array_equal(nd.reverse(narrow).compute(), [3.0, 2.0, 1.0, 0.0], strict=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.roll(x, 4),
        lambda x: nd.reshape(x, (4,)),
        lambda x: nd.tile(x, 1),
        lambda x: nd.concat([x]),
        lambda x: nd.split(x, 1)[0],
        lambda x: nd.slice(x, [0], [4]),
        lambda x: nd.broadcast_to(x, (4,)),
        lambda x: nd.assign(np.zeros(4, "int64"), x),
    ],
)
def test_an_op_that_moves_nothing_still_gives_a_new_array(call):
    x = da.arange(4, chunks=2)
    call(x)[0] = 99
    assert x.compute().tolist() == [0, 1, 2, 3]


def test_stores_beside_a_dask_array_are_read_one_at_a_time():
    entered = threading.Lock()

    class Unsafe(Store):
        def __getitem__(self, box):
            assert entered.acquire(blocking=False)
            time.sleep(0.002)
            entered.release()
            return super().__getitem__(box)

    stacked = nd.stack([da.from_array(X), *(Unsafe(X) for _ in range(8))])
    result = stacked[:, 1, ::-2].compute(scheduler="threads", num_workers=4)
    assert_array_equal(result, [X[1, ::-2]] * 9)


def test_netcdf_variables_under_dask_and_beside_it(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("n", 7)
        plain, packed = (file.createVariable(name, "i2", ("n",)) for name in ("plain", "packed"))
        packed.scale_factor = 0.25
        plain[:], packed[:] = np.arange(7), ramp(7)
        lazy = da.from_array(plain, 3, lock=True)
        assert_array_equal(nd.pad(lazy, 1).compute(), np.pad(np.arange(7), 1))
        assert_array_equal(nd.stack([lazy, packed]).compute(), [np.arange(7), ramp(7)])
        assert_array_equal(nd.cast(da.from_array(packed, 3, lock=True), "f4").compute(), ramp(7))


@pytest.mark.once
def test_arrays_that_plan_their_queries_are_refused():
    program = """
        import dask, pytest, ndcore as nd
        dask.config.set({"array.query-planning": True})
        import dask.array as da
        with pytest.raises(nd.ExchangeError, match="query-planning"):
            nd.pad(da.ones(4), 1)
        print(nd.size(da.ones(4)))
    """
    assert run_python("-c", dedent(program), check=True).stdout == "4\n"


def test_a_wrapper_such_as_xarrays_is_refused_only_if_it_is_lazy():
    class Wrapper:
        graph = None

        def __dask_graph__(self):
            return self.graph

        def map_blocks(self): ...

        def __array__(self, dtype=None, copy=None):
            return X

    assert_array_equal(nd.convert(Wrapper()), X, strict=True)
    Wrapper.graph = {}
    with pytest.raises(nd.NdcoreError, match="takes no Dask array"):
        nd.convert(Wrapper())


@pytest.mark.once
def test_zarr_to_zarr_on_two_worker_processes(tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    da.from_array(X, (2, 3, 5)).to_zarr(tmp_path / "in.zarr")
    volume = nd.convert(da.from_zarr(tmp_path / "in.zarr"), None, "f4", scale=ramp(5))
    volume = nd.permute(nd.pad(volume, (1, 4), "reflect"), (2, 0, 1)).rechunk(4)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        volume.to_zarr(tmp_path / "out.zarr")
        quarters = nd.cast(da.from_array(ramp(7), 2), "float8_e5m2").compute()
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert_same(quarters, ramp(7).astype(ml_dtypes.float8_e5m2))
    assert len(task_counts) == 2
    assert sum(task_counts.values())
    expected = np.pad(X * ramp(5), (1, 4), "reflect").transpose(2, 0, 1)
    assert_array_equal(zarr.open_array(tmp_path / "out.zarr")[:], expected, strict=True)

"""``convert``, ``permute`` and ``cast`` are lazy for a Dask array; no op computes one."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._cli.op_reference import documented_ops

da = pytest.importorskip("dask.array")
pytestmark = pytest.mark.once  # Dask's workers choose their own backend

X = np.arange(7 * 6 * 5, dtype="uint8").reshape(7, 6, 5)
CHUNKS = ((3, 4), (1, 2, 3), (2, 2, 1))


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
        (lambda x: nd.convert(x, None, "f4", scale=x), "takes no Dask array"),
        (lambda x: nd.convert(X, out=x), "takes no Dask array"),
        (lambda x: nd.concat([X, x]), "takes no Dask array"),
        (lambda x: nd.gather(X, x), "takes no Dask array"),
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
    "function",
    [op.function for op in documented_ops() if op.name not in ("convert", "permute", "cast")],
)
def test_every_other_op_refuses(function):
    parameters = inspect.signature(function).parameters.values()
    _, *required = [each for each in parameters if each.default is each.empty]
    with pytest.raises(nd.NdcoreError, match="takes no Dask array"):
        function(never_computed(), *[1] * len(required))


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


def test_zarr_to_zarr_on_two_worker_processes(tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    da.from_array(X, (2, 3, 5)).to_zarr(tmp_path / "in.zarr")
    volume = nd.convert(da.from_zarr(tmp_path / "in.zarr"), (2, 0, 1), "f4", scale=ramp(5, 1, 1))
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        volume.to_zarr(tmp_path / "out.zarr")
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(task_counts) == 2
    assert sum(task_counts.values())
    expected = X.transpose(2, 0, 1) * ramp(5, 1, 1)
    assert_array_equal(zarr.open_array(tmp_path / "out.zarr")[:], expected, strict=True)

"""The compiled array core: no Python on the usual path, the twin's answers, and threads."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exact_casts import BFLOAT16, CASTABLE, assert_same
from random_inputs import Draw

import ndcore as nd

USUAL_CALLS = [
    "nd.ShapeInfo((3, 4), 'float32').shape",
    "nd.ShapeInfo([np.int64(3), 0], 'bfloat16', 'F')",
    "nd.ShapeInfo(7, x.dtype, order='f')",
    "a.shape_info, a.T.shape_info, a[::-1, 1:].shape_info",
    "nd.DataBuffer.memcpy(a.buffer, small.buffer, dst_offset=np.int32(2))",
    "a[1].e(2), a.e(1, -1), a.T.e(5), a[1, 2].e(0), a[..., None].e(3)",
    "a[1].p(2, 1.0), a.p(1, 2, 3), a.T.p(5, np.float16(2)), a.p(0, True)",
    "small.p(0, 1.5), small.p(1, np.float32(2)), small.p(2, 7), small.e(1)",
    "a.e(indices), a.T.e(indices.astype('u2')), a.e([1, -1])",
    "a.p(indices, values), a.T.p(indices, 2.5), a.p([1, 2], [3.0, 4.0])",
    "a[1] = 2; a[1, 2] = 3; a[:, 0] = 4; a[0, :3] = values",
]


def python_frames(statement, names):
    code, entered = compile(statement, "<call>", "exec"), []
    exec(code, names)
    gc.disable()  # A finalizer would count as a frame.
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        exec(code, names)
    finally:
        sys.setprofile(None)
        gc.enable()
    return [each.co_qualname for each in entered if each is not code]


@pytest.fixture
def names():
    x = np.zeros((3, 4), "f4")
    arrays = {"x": x, "a": nd.asarray(x), "small": nd.asarray(np.zeros(3, BFLOAT16))}
    return {"nd": nd, "np": np, "indices": np.array([5, 0, 7]), "values": x[0, :3] + 1, **arrays}


@pytest.mark.parametrize("statement", USUAL_CALLS)
def test_only_the_python_backend_enters_python(statement, names, backend):
    assert bool(python_frames(statement, names)) == (backend == "python")


@pytest.mark.once
def test_set_shape_in_place_enters_only_its_own_function(names):
    assert python_frames("nd.set_shape(a, (2, 6), inplace=True)", names) == ["set_shape"]


@pytest.mark.parametrize("order", "CF")
def test_set_shape_in_place_keeps_the_order_and_the_buffer(order):
    x = np.arange(48, dtype="i2").reshape(4, 6, 2, order=order)
    whole = nd.asarray(x)
    a, part = (whole[1], x[1]) if order == "C" else (whole[..., 1], x[..., 1])
    for shape in [(3, -(-part.size // 3)), (part.size,), [2, 1, part.size // 2], np.array([1, -0])]:
        if 0 in shape:
            with pytest.raises(nd.ShapeError, match=r"^set_shape: .*elements"):
                nd.set_shape(a, shape, inplace=True)
            continue
        assert nd.set_shape(a, shape, inplace=True) is a
        assert_same(a, part.reshape(shape, order=order))
        assert a.shape_info is nd.ShapeInfo(shape, "i2", order)
        assert (len(a.buffer), a.e(-1)) == (48, part.flat[-1])


def test_set_shape_in_place_keeps_the_order_of_an_empty_array():
    a = nd.asarray(np.zeros((3, 4, 5), order="F")[:, :, :0])
    assert nd.set_shape(a, (4, 0, 7), inplace=True).order == "f"


def outcome(call):
    try:
        result = call()
    except nd.NdcoreError as error:
        return type(error), str(error)
    if isinstance(result, nd.NDArray):
        return result.order, result.shape, np.asarray(result).strides, np.array(result).tobytes()
    if isinstance(result, np.ndarray):
        return result.dtype, result.shape, result.tobytes()
    return repr(result)


ODD_INDICES = [
    *[0, -1, 5, 6, -7, 2**63, True, 1.0, None, "1", np.uint64(3), np.uint64(2**64 - 1)],
    *[np.timedelta64(1), np.array(2), np.array([]), [], [1, 6], [True], [[1], [2]], (1, 2)],
    *[np.array([3, -6], ">i2"), np.array([2**64 - 1], "u8"), np.array([1.0]), np.array([-(2**63)])],
    *[slice(None, None, -1), slice(0, 1, 0), ..., (..., None), (0, 0, 0), (None,) * 31],
]
ODD_VALUES = [
    *[0, -1, 255, 256, 2**53 + 1, 2**63, -(2**70), True, 0.1, -0.0, -0.9, 1e10, 1e300],
    *[float("nan"), float("inf"), np.float16(-3.5), np.float32("nan"), np.int8(-1), np.True_],
    *[np.uint64(2**64 - 1), BFLOAT16.type(3), None, "1", 1j, [1, 2], [1.5, 2**60 + 1], np.ones(2)],
]


@pytest.mark.once
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # NumPy stores a complex64.
@pytest.mark.parametrize("dtype", [*CASTABLE, np.dtype(">i4"), np.dtype("c8")], ids=str)
def test_both_backends_give_the_same_results_and_errors(dtype):
    def on_both(statement, **names):
        found = []
        for backend in ("cython", "python"):
            x = np.arange(6).astype(dtype).reshape(3, 2).T
            with nd.use_backend(backend):
                result = outcome(lambda x=x: eval(statement, {"a": nd.asarray(x), **names}))
            found.append((result, x.tobytes()))
        assert found[0] == found[1], (statement, names)

    for index in ODD_INDICES:
        for statement in ("a.e(k)", "a.e(1, k)", "a[k]", "a.p(k, 1)", "a.__setitem__(k, 1)"):
            on_both(statement, k=index)
    for value in ODD_VALUES:
        for statement in ("a.p(3, v)", "a.p([4, 1], v)", "a.__setitem__((..., 1), v)"):
            if dtype.kind in "biu" or not np.any(value != value):  # A cast NaN has any payload.
                on_both(statement, v=value)


@pytest.mark.parametrize("item", [1, 2, 3, 4, 8, 16])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-3], np.s_[:, 1:, ::2]], ids=str)
def test_long_batches(item, view):
    generator = np.random.default_rng(item)
    x = generator.integers(0, 256, (900, 30, 20 * item), "u1").view(f"V{item}")[view]
    indices = generator.integers(-x.size, x.size, 1000)
    a, expected = nd.asarray(x), x.copy()
    values = a.e(indices[::-1])
    assert_same(values, expected.ravel()[indices[::-1]])
    a.p(indices, values)
    expected.ravel()[indices] = values
    indices[-1] = x.size
    with pytest.raises(nd.BoundsError, match=f"index {x.size} is out of range"):
        a.p(indices, values[::-1])
    assert_same(x, expected)


@pytest.mark.parametrize("length", [2**18 - 1, 2**18, 13 * 2**20 + 7])
def test_large_memcpy_at_any_alignment(length):
    source = np.random.default_rng(0).integers(0, 256, length + 5, "u1")
    target = np.zeros(length + 9, "u1")
    nd.DataBuffer.memcpy(nd.DataBuffer(target), nd.DataBuffer(source), 3, 5)
    assert np.array_equal(target[3:-6], source[5:])
    assert not target[:3].any() | target[-6:].any()


def test_shape_infos_of_any_view():
    for seed in range(300):
        x = Draw(seed, np.dtype("f4")).array()
        if x.size and not any(stride % 4 for stride in x.strides):
            info = nd.asarray(x).shape_info
            assert (info.shape, [4 * stride for stride in info.strides]) == (x.shape, [*x.strides])
            steps = (
                set(
                    np.diff(
                        sum(
                            np.ix_(*map(np.arange, x.shape))[k] * info.strides[k]
                            for k in range(x.ndim)
                        ).ravel()
                    )
                )
                if x.size > 1
                else {1}
            )
            assert len(steps) > 1 or info.ews == steps.pop()
            with nd.use_backend("python"):
                assert nd.asarray(x).shape_info is info


def test_a_dtype_is_part_of_a_shape_infos_identity():
    dtypes = ["V4", "S4", "U1", "M8[s]", "M8[ms]", "c8", "float8_e5m2", "float8_e4m3fn", "i2,i2"]
    infos = [nd.ShapeInfo(3, dtype) for dtype in dtypes]
    assert [info.dtype for info in infos] == list(map(np.dtype, dtypes))
    assert all(nd.ShapeInfo([3], info.dtype) is info for info in infos)


@pytest.mark.once
def test_objects_that_skipped_their_constructor_raise():
    array, buffer = nd.NDArray.__new__(nd.NDArray), nd.DataBuffer.__new__(nd.DataBuffer)
    for call in (
        lambda: array.e(0),
        lambda: array.p(0, 1),
        lambda: array[0],
        lambda: array.buffer,
        lambda: nd.identity(array),
        lambda: nd.DataBuffer.memcpy(buffer, buffer),
    ):
        with pytest.raises((AttributeError, TypeError, ValueError)):
            call()


@pytest.mark.once
def test_threads_share_arrays_and_shape_infos():
    x = np.arange(64)
    shared, start = nd.asarray(x), threading.Barrier(4)

    def work(seed):
        start.wait()
        own = np.zeros(64, int)
        for k in range(3000):
            shape = (k % 7 + 1, 3)
            info = nd.ShapeInfo(shape, "int16")
            assert (info.shape, nd.ShapeInfo(shape, "i2") is info) == (shape, True)
            nd.set_shape(shared, [(64,), (8, 8), (2, 4, 8)][(k + seed) % 3], inplace=True)
            shared.p(k % 64, k % 64)
            assert shared.e(k % 64) == shared[...].e([k % 64])[0] == k % 64
            nd.DataBuffer.memcpy(nd.DataBuffer(own), shared.buffer)
            assert nd.identity(shared).size == shared.shape_info.size == 64
        return own

    with ThreadPoolExecutor(4) as pool:
        for copied in pool.map(work, range(4)):
            assert_same(copied, np.arange(64))

"""Inputs that have broken other array libraries. Each stands for a kind of fault."""

from math import prod

import numpy as np
import pytest
from child_process import run_python
from exact_casts import BFLOAT16, CASTABLE, FORMATS, assert_same, bits, widened
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._core import plan_cache

WRAPS_TO_TEN = (2, 13, 419, 691, 823, 2977518503)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "copy",
    [
        lambda source, target: nd.identity(source, out=target),
        lambda source, target: nd.assign(target, source, out=target),
        lambda source, target: nd.linear_copy(source, out=target),
        lambda source, target: nd.asarray(target).assign(source),
        lambda source, target: nd.execute("set", [target, source], outputs=[target]),
    ],
)
def test_columns_copied_onto_their_neighbours(copy):
    # The first call caches a plan for these layouts while they do not overlap.
    copy(np.zeros((2, 4), int)[:, :3], np.zeros((2, 4), int)[:, 1:])
    x = np.arange(8).reshape(2, 4)
    copy(x[:, :3], x[:, 1:])
    assert x.tolist() == [[0, 0, 1, 2], [4, 4, 5, 6]]


def test_indices_counts_and_factors_that_overlap_out_are_read_first():
    x = np.array([2, 0, 1])
    assert nd.gather(np.array([7, 8, 9]), x, out=x).tolist() == [9, 7, 8]
    x = np.array([2, 0, 1])
    assert nd.repeat(np.array([7, 8, 9]), x, out=x).tolist() == [7, 7, 9]
    x = np.arange(100.0)
    assert_same(
        nd.convert(np.ones(100), scale=x[::-1], offset=x[9:10], out=x), 108 - np.arange(100.0)
    )


def test_overlap_does_not_change_what_order_a_means():
    memory = np.arange(12)
    x = memory.reshape(3, 4)[:, ::2].T
    expected = x.reshape(6, order="A")
    assert_same(nd.reshape(x, 6, "A", out=memory[:6]), expected)


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda x: nd.zeros_as(x, out=x),
        lambda x: nd.fill_as(x, 0, out=x),
        lambda x: nd.assign(x, 0, out=x),
        lambda x: nd.execute("fill_as", [x], iargs=[0], inplace=True),
    ],
)
def test_an_input_that_only_lends_its_shape_is_not_copied(overwrite):
    x = np.ones(1 << 20)
    assert peak_bytes(overwrite, x) < x.nbytes // 4
    assert not x.any()


def test_an_out_that_overlaps_itself_or_is_read_only():
    memory = np.zeros(8)
    nd.identity(np.ones(3), out=np.empty(3))
    for shape, strides in (((3,), (0,)), ((3,), (4,)), ((3, 2), (8, 16)), ((2, 2), (8, 8))):
        with pytest.raises(nd.OutputError, match="overlaps itself"):
            nd.identity(np.ones(shape), out=np.ndarray(shape, "f8", memory, strides=strides))
    frozen = memory[:3]
    frozen.flags.writeable = False
    with pytest.raises(nd.OutputError, match="read-only"):
        nd.identity(np.ones(3), out=frozen)
    assert not memory.any()


def test_an_out_whose_axes_interleave_without_touching_is_accepted():
    out = np.ndarray((3, 2), "u1", np.zeros(8, "u1"), strides=(2, 3))
    assert nd.identity(np.uint8([[1, 2], [3, 4], [5, 6]]), out=out).tolist() == [
        [1, 2],
        [3, 4],
        [5, 6],
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.reshape(x, WRAPS_TO_TEN),
        lambda x: nd.reshape(x, (*WRAPS_TO_TEN, -1)),
        lambda x: nd.reshape_no_copy(x, WRAPS_TO_TEN),
        lambda x: nd.set_shape(x, WRAPS_TO_TEN),
        lambda x: nd.set_shape(nd.asarray(x), WRAPS_TO_TEN, inplace=True),
        lambda x: nd.linear_copy(x, WRAPS_TO_TEN),
        lambda x: nd.execute("reshape", [x], iargs=WRAPS_TO_TEN),
        lambda x: nd.create(WRAPS_TO_TEN, "u1"),
        lambda x: nd.fill(WRAPS_TO_TEN, True),
        lambda x: nd.tile(x[0], WRAPS_TO_TEN),
        lambda x: nd.ShapeInfo(WRAPS_TO_TEN, "u1"),
        lambda x: nd.ShapeInfo(2**61, "f4"),
        lambda x: nd.reshape(x[:0], (0, *WRAPS_TO_TEN)),
        lambda x: nd.broadcast_to(x, (2**63, 10)),
        lambda x: nd.repeat(x, 2**63),
        lambda x: nd.repeat(x[:4], [2**62] * 3 + [2**62 + 4]),
        lambda x: nd.pad(x, (2**63, 2**63)),
        lambda x: nd.space_to_depth(x[:0].reshape(1, 0, 0, 1), 2**32),
        lambda x: nd.space_to_batch_nd(x[None], [2**63], [(0, 2**63 - 10)]),
        lambda x: nd.concat([np.broadcast_to(x[0], 2**62)] * 4),
        lambda x: nd.cast(np.broadcast_to(x[0], 2**62), "f8"),
    ],
)
def test_a_size_that_overflows(call):
    assert prod(WRAPS_TO_TEN) % 2**64 == 10
    with pytest.raises(nd.ShapeError):
        call(np.zeros(10, "u1"))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.asarray(x[None]),
        lambda x: nd.asarray(x)[None],
        lambda x: nd.identity(x[None]),
        lambda x: nd.rank(x[None]),
        lambda x: nd.linear_copy(x, out=x.copy()[None]),
        lambda x: nd.expand_dims(x, 0),
        lambda x: nd.stack([x]),
        lambda x: nd.bitcast(x, "u1"),
        lambda x: nd.gather(x, [[0]]),
        lambda x: nd.tile(x, (1,) * 33),
        lambda x: nd.reshape(x, (1,) * 33),
        lambda x: nd.reshape_no_copy(x, (1,) * 33),
        lambda x: nd.broadcast_to(x, (1,) * 33),
        lambda x: nd.strided_slice(x, [0], [0], new_axis_mask=1),
        lambda x: nd.set_shape(nd.asarray(x), (1,) * 33, inplace=True),
        lambda x: nd.ShapeInfo((1,) * 33, "f4"),
        lambda x: nd.ShapeInfo.from_words([33, *[1] * 66, 8192, 1, 99]),
    ],
)
def test_rank_33(call):
    with pytest.raises(nd.ShapeError, match="rank 33 is above the limit of 32"):
        call(np.zeros((1,) * 32))


@pytest.mark.parametrize(
    "call",
    [
        nd.reshape,
        nd.expand_dims,
        nd.linear_copy,
        lambda x, n: nd.execute("reshape", [x, [0, -1, *n]]),
    ],
)
def test_an_absurd_rank_is_refused_before_any_arithmetic_on_it(call):
    with pytest.raises(nd.ShapeError, match="above the limit of 32"):
        call(np.zeros(3), range(2, 100_000))


def test_rank_32_whose_views_have_twice_as_many_axes():
    x = np.arange(8, dtype=">c8").reshape((2,) * 3 + (1,) * 29)
    reps = (2,) * 6 + (1,) * 23 + (2,) * 3
    assert_same(nd.tile(x, reps), np.tile(x.astype("c8"), reps))


def test_inference_needs_no_memory():
    vectors = [nd.ShapeInfo(2**30, "float32")] * 3
    assert nd.infer("concat", vectors, iargs=[0])[0].shape == (3221225472,)
    assert peak_bytes(nd.infer, "concat", vectors, iargs=[0]) < 100_000


def test_misaligned_packed_and_big_endian_data():
    values = np.arange(70, dtype="f4") / 4
    packed = np.zeros(70, [("tag", "u1"), ("value", "f4")])
    packed["value"] = values
    misaligned = np.frombuffer(b"\0" + values.tobytes(), "f4", offset=1)
    for x in (misaligned, packed["value"], values.astype(">f4")):
        assert_same(nd.identity(x), values)
        assert_same(nd.convert(x, None, "i2", scale=4), np.arange(70, dtype="i2"))
        assert_same(nd.bitcast(x, "u4"), bits(values))
        assert_same(nd.asarray(x).e(np.arange(70)), values)
        assert nd.asarray(x).e(5) == 1.25


def test_a_copy_keeps_the_padding_of_records():
    dtype = np.dtype([("tag", "u1"), ("value", "f8")], align=True)
    memory = np.arange(64, dtype="u1")
    assert nd.reverse(memory.view(dtype)).tobytes() == memory.reshape(4, 16)[::-1].tobytes()


@pytest.mark.parametrize("dtype", ["V0", "S0", []], ids=str)
def test_elements_of_no_bytes(dtype):
    x = np.ndarray((2, 3), dtype)
    for call in (nd.transpose, lambda x: nd.gather(x.T, [0, 2, 1]), lambda x: nd.repeat(x, 1, 0).T):
        assert (call(x).shape, call(x).itemsize) == ((3, 2), x.itemsize)


@pytest.mark.parametrize("length", [1, 9, 33, 67])
def test_vector_lanes_and_tail_saturate_alike(length):
    assert nd.cast(np.full(length, 5e9, "f4"), "uint32").tolist() == [4294967295] * length


@pytest.mark.parametrize("length", [1, 33])
def test_float64_is_rounded_to_float16_once(length):
    x = np.full(length, 1 + 2**-11 + 2**-40)
    assert bits(nd.cast(x, "float16")).tolist() == [0x3C01] * length


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_nan_whose_payload_is_cut_off_stays_nan(dtype):
    assert np.isnan(widened(nd.cast(np.full(33, 0x7F800001, "u4").view("f4"), dtype))).all()


@pytest.mark.parametrize("dtype", CASTABLE[1:], ids=str)
def test_a_bool_stored_as_two(dtype):
    x = np.full(33, 2, "u1").view(bool)
    assert_same(nd.cast(x, dtype), np.ones(33, dtype))
    assert_same(nd.convert(x, None, dtype, scale=1), np.ones(33, dtype))
    assert nd.asarray(x).e(0) is True


def test_dlpack_exports_still_held_at_exit():
    script = """
import builtins, numpy as np, ndcore as nd
a = nd.cast(nd.asarray(np.ones(9)), "bfloat16")
builtins.held = [a.__dlpack__(), a.__dlpack__(max_version=(1, 0))]
cycle = [np.from_dlpack(nd.asarray(np.ones(9))), *builtins.held]
cycle.append(cycle)
"""
    done = run_python("-c", script)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("dtype", ["f4", BFLOAT16], ids=str)
def test_a_read_only_array_exported_by_dlpack(dtype):
    a = nd.asarray(np.frombuffer(bytes(8), dtype))

    class Producer:
        __dlpack__ = staticmethod(a.__dlpack__)

    assert not np.asarray(nd.asarray(Producer())).flags.writeable
    with pytest.raises(BufferError):
        a.__dlpack__()


def test_negative_strides_handed_to_pytorch(torch):
    a = nd.asarray(np.arange(4))[::-1]
    for consume in (torch.from_dlpack, torch.as_tensor):
        with pytest.raises((BufferError, RuntimeError)):
            consume(a)
    assert torch.from_dlpack(a.__dlpack__(copy=True)).tolist() == [3, 2, 1, 0]
    assert torch.from_dlpack(a[:1]).tolist() == [3]
    assert torch.from_dlpack(a[:0]).tolist() == []


def test_lazily_negated_and_conjugated_tensors(torch):
    conjugate = torch.tensor([1 + 2j]).conj()
    assert nd.identity(conjugate.imag).tolist() == [-2]
    assert nd.identity(conjugate).tolist() == [1 - 2j]
    with pytest.raises(nd.ExchangeError, match="resolve_neg"):
        nd.identity(torch.ones(1), out=conjugate.imag)


@pytest.mark.parametrize(
    "write",
    [
        lambda out: nd.ones_as(np.empty(3), out=out),
        lambda out: nd.execute("reverse", [out], iargs=[0], inplace=True),
    ],
)
def test_autograd_notices_a_write_to_a_saved_tensor(torch, write):
    saved = torch.zeros(3)
    loss = (torch.ones(3, requires_grad=True) * saved).sum()
    for _ in range(2):
        before = saved._version
        write(saved)
        assert saved._version > before
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("dtype", [BFLOAT16, np.dtype("M8[s]")], ids=str)
def test_dtypes_without_the_buffer_protocol_are_not_copied(dtype):
    x = np.arange(1 << 20).astype(f"u{dtype.itemsize}").view(dtype)
    assert np.shares_memory(np.asarray(nd.asarray(x)), x)
    out = np.empty(len(x) // 2, dtype)
    assert peak_bytes(nd.identity, x[::-2], out=out) < out.nbytes // 4
    assert_same(out, x[::-2])


def test_padding_wider_than_the_axis():
    assert nd.pad(np.arange(4), (5, 2), "wrap").tolist() == [3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1]


@pytest.mark.parametrize("mode", ["reflect", "symmetric", "wrap", "edge"])
def test_extending_an_empty_axis(mode):
    with pytest.raises(ValueError, match="empty axis"):
        nd.pad(np.empty((0, 2)), 1, mode)
    assert nd.pad(np.empty((0, 2)), [(0, 0), (1, 1)], mode).shape == (0, 4)


def test_empty_and_rank_0_arrays_keep_their_shapes():
    assert nd.shape_of(np.empty((0, 2))).tolist() == [0, 2]
    assert nd.cast(np.empty((0, 1)), "int8").shape == (0, 1)
    for copy in (nd.identity, nd.linear_copy, nd.ascontiguousarray, nd.asfortranarray, nd.convert):
        assert type(copy(np.array(3))) is np.ndarray
        assert_same(copy(np.array(3)), np.array(3))


def test_rows_concatenated_into_fortran_order():
    out = np.zeros((2, 2), int, "F")
    nd.concat([np.array([[1, 2]]), np.array([[3, 4]])], out=out)
    assert out.tolist() == [[1, 2], [3, 4]]


def test_a_negative_axis_wraps_once():
    x = np.zeros((2, 3))
    for size_at in (nd.size_at, nd.NDArray.size_at):
        assert int(size_at(nd.asarray(x), -2)) == 2
        with pytest.raises(nd.AxisError):
            size_at(nd.asarray(x), -3)


@pytest.mark.parametrize(
    "axes", [(True, 0.0), (True, False), (1.0, 0), [1, np.float64(0)]], ids=str
)
def test_a_warm_cache_does_not_take_equal_arguments_of_another_type(axes):
    x = np.zeros((2, 3))
    plan_cache.clear()
    for _ in ("cold", "warm"):
        with pytest.raises(TypeError, match="must be integers"):
            nd.permute(x, axes)
        assert nd.permute(x, (1, 0)).shape == (3, 2)


def test_a_warm_cache_tells_dtypes_of_one_size_and_kind_apart():
    names = [
        "M8[s]",
        "M8[ms]",
        "m8[s]",
        "i8",
        ">i8",
        "V8",
        "S8",
        "U2",
        [("a", "i8")],
        [("b", "i8")],
    ]
    for dtype in map(np.dtype, [*names, "V2", BFLOAT16, "f2"] * 2):
        assert nd.identity(np.zeros(3, dtype)).dtype == dtype.newbyteorder("=")
        assert nd.create(3, dtype).dtype == dtype


@pytest.mark.parametrize("dtype", FORMATS, ids=str)
@pytest.mark.parametrize(
    "fill",
    [
        lambda x, value: nd.fill(x.shape, value, x.dtype),
        lambda x, value: nd.fill_as(x, value),
        lambda x, value: nd.pad(x, 1, constant_values=value),
        lambda x, value: nd.convert(x, scale=value),
        lambda x, value: nd.convert(x, scale=-0.0, offset=value),
        lambda x, value: nd.execute("fill", [x.shape], targs=[value])[0],
        lambda x, value: nd.execute("fill_as", [x], targs=[value])[0],
        lambda x, value: nd.execute("pad", [x, [[1, 0]]], iargs=[0], targs=[value])[0],
    ],
)
def test_negative_zero_after_zero(fill, dtype):
    x = np.ones(3, dtype)
    assert [np.signbit(widened(fill(x, value)))[0] for value in (0.0, -0.0)] == [False, True]


@pytest.mark.parametrize("bad", [70, -71, 2**31, 2**32, -(2**63)])
def test_a_bad_last_index_is_found_before_the_first_write(bad):
    x, indices, out = np.ones(70), np.array([*range(69), bad]), np.zeros(70)
    nd.gather(x, np.arange(70), out=np.empty(70))
    for call in (
        lambda: nd.gather(x, indices, out=out),
        lambda: nd.gather_nd(x, indices[:, None], out=out),
        lambda: nd.asarray(out).p(indices, x),
    ):
        with pytest.raises(nd.BoundsError, match=str(bad)):
            call()
    assert not out.any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: nd.execute("tile_to_shape", [0], iargs=[[[[[[[[[[[1]]]]]]]]]]]),
            "nested too deeply",
        ),
        (lambda: nd.roll([1], range(2**40)), "above the limit"),
        (lambda: nd.execute("transpose", [[1], [np.inf]]), "must be finite"),
        (lambda: nd.execute("transpose", [[1], [0j]]), "must hold numbers"),
        (lambda: nd.execute("expand_dims", [[1], []]), "which is empty"),
        (lambda: nd.execute("gather", [[1], [0j]]), "integers or floats"),
        (lambda: nd.execute("fill", [[1], []]), "empty array"),
        (lambda: nd.execute("fill", [[1]], iargs=[2**31]), "does not fit int32"),
        (lambda: nd.execute("reshape", [np.empty((3, 0))], iargs=[2, 0, -1]), "cannot reshape"),
        (lambda: nd.fill(1, "text", "c8"), "cannot store"),
        (lambda: nd.create(1, "(2,)f4"), "subarray"),
        (lambda: nd.bitcast(np.zeros(1, ">i2, >i2"), "i4"), "not native"),
    ],
)
def test_absurd_arguments(call, cause):
    with pytest.raises(nd.NdcoreError, match=cause):
        call()


def test_steps_and_shifts_beyond_64_bits():
    x = np.arange(5)
    assert nd.strided_slice(x, [1], [2**70], [2**70]).tolist() == [1]
    assert nd.strided_slice(x, [2**70], [-(2**70)], [-(2**63)]).tolist() == [4]
    assert_same(nd.roll(x, 5**40 + 1, 0), np.roll(x, 1))


def test_an_axis_of_length_one_may_have_any_stride():
    x = np.lib.stride_tricks.as_strided(np.arange(3), (1, 3, 1), (2**62, 8, -(2**62) + 1))
    assert nd.tile(nd.reverse(x), (2, 1, 1)).ravel().tolist() == [2, 1, 0] * 2
    assert nd.pad(np.ones((1, 1, 1), int), [(0, 0), (1, 1), (0, 0)], out=x).ravel().tolist() == [
        0,
        1,
        0,
    ]
    assert nd.strided_slice(x, [1], [1]).shape == (0, 3, 1)

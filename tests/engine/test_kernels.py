"""Each kernel of the compiled engine, on purpose rather than by chance, against NumPy."""

from dataclasses import replace
from itertools import product
from math import prod

import exact_casts
import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, SMALL_TUNINGS, TUNINGS, engine_settings, tuning_id
from exact_casts import assert_same
from guarded_memory import Placed, noise, region

import ndcore as nd
from ndcore._cli.workloads import WORKLOADS, with_numpy
from ndcore._core.layout import dense_strides

pytestmark = pytest.mark.once
each_level = pytest.mark.parametrize("simd", SIMD_LEVELS)
each_tuning = pytest.mark.parametrize("tuning", SMALL_TUNINGS, ids=tuning_id)
SIZES = ["u1", "u2", "u4", "u8"]


def dense(slot, shape, dtype, start):
    """``start`` bytes after an unreadable page, or for None, ending at one."""
    dtype = np.dtype(dtype)
    length = prod(shape) * dtype.itemsize
    memory = region(slot, length)
    start = len(memory) - length if start is None else start
    return Placed(memory, start, shape, dense_strides(shape, dtype.itemsize), dtype)


def check(shape, dtype, axes=None, *, flip=(), result=None, start=None, out_start=272, **factors):
    source = dense(0, shape, dtype, start)
    native = source.array.dtype.newbyteorder("=")
    values = noise(source.array.nbytes, len(shape)).view(native).reshape(shape)
    source.write(values)
    expected = exact_casts.convert(np.flip(values, flip), axes, dtype=result, **factors)
    target = dense(1, expected.shape, expected.dtype, out_start)
    target.remember()
    nd.convert(np.flip(source.array, flip), axes, out=target.array, **factors)
    assert_same(target.array, expected, any_nan=result is not None)
    assert target.guards_are_unchanged()


@each_level
@each_tuning
@pytest.mark.parametrize("dtype", SIZES)
def test_2_to_17_channels_split_interleaved_and_reversed(simd, tuning, dtype):
    with engine_settings(simd, 2, **tuning):
        for channels in range(2, 18):
            for length, start in ((259, None), (1024, 0)):
                check((length, channels), dtype, (1, 0), start=start, out_start=256)
                check((channels, length), dtype, (1, 0), start=start)
                check((length, channels), dtype, flip=1, start=start)
                check((length, channels), dtype, flip=0, start=start)
                check((length, channels), dtype, (1, 0), flip=(0, 1), start=start)


@each_level
@each_tuning
def test_items_of_every_size_transposed(simd, tuning):
    with engine_settings(simd, 2, **tuning):
        for size in (*range(1, 35), 63, 64, 65, 383, 384, 1023, 1024):
            for rows, columns in ((70, 9), (9, 70), (67, 131) if size < 20 else (5, 3)):
                check((rows, columns, size), "u1", (1, 0, 2))
                check((rows, columns, size), "u1", (1, 0, 2), flip=1, start=0)


@each_level
@pytest.mark.parametrize("dtype", SIZES)
def test_sides_around_a_square_and_a_vector(simd, dtype):
    sides = (4, 5, 7, 8, 15, 16, 17, 31, 33, 63, 64, 65)
    with engine_settings(simd):
        for rows in sides:
            for columns in sides:
                check((3, rows, columns), dtype, (0, 2, 1))
                check((rows, 3, columns), dtype, (2, 1, 0), start=0)


@each_level
@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("shape", [(192, 128), (131, 97), (3, 1000), (1024, 4), (1, 5000)])
def test_streaming_to_every_alignment(simd, tuning, shape):
    with engine_settings(simd, 2, True, tuning):
        for start in range(256, 320):
            check(shape, "u2", (1, 0), out_start=start)
            check(shape, "u2", (1, 0), result="f4", out_start=start, scale=0.5)


def check_transposes_to_every_alignment(shape, dtype):
    axes = (*range(len(shape) - 2), -1, -2)
    for start in range(256, 320):
        check(shape, dtype, axes, out_start=start)
    check(shape, dtype, axes, flip=-2, start=0, out_start=None)


@each_level
@pytest.mark.parametrize("tuning", ["zen", "zen-avx512"])
@pytest.mark.parametrize("dtype", ["u4", "u8"])
@pytest.mark.parametrize("shape", [(192, 128), (131, 97), (272, 33), (2, 48, 70)], ids=str)
def test_matrices_streamed_from_registers_to_every_alignment(simd, tuning, dtype, shape):
    with engine_settings(simd, 2, True, tuning):
        check_transposes_to_every_alignment(shape, dtype)


@each_level
@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("u2", (192, 128)), ("u2", (131, 97)), ("u2", (272, 33)), ("u2", (2, 33, 272)),
     ("u2", (32, 300)), ("u1", (64, 2048)), ("u1", (131, 2048)), ("u1", (704, 2048))],
    ids=str,
)  # fmt: skip
def test_narrow_matrices_streamed_from_registers_to_every_alignment(simd, dtype, shape):
    with engine_settings(simd, 2, True, "icelake"):
        if simd == "avx512":
            assert "strips of" in nd.explain(nd.ascontiguousarray, np.empty(shape, dtype).mT)
        check_transposes_to_every_alignment(shape, dtype)


@each_level
@pytest.mark.parametrize("dtype", SIZES)
def test_matrices_of_several_tiles(simd, dtype):
    with engine_settings(simd, 2):
        for shape in ((517, 1031), (1029, 70), (70, 1029), (520, 264)):
            check(shape, dtype, (1, 0))
            check(shape, dtype, (1, 0), flip=0, start=0, out_start=None)


@each_level
@pytest.mark.parametrize("dtype", [*SIZES, "c16"])
def test_rows_that_repeat_one_item(simd, dtype):
    column = noise(37 * 16, 0).view(dtype)[:37, None]
    with engine_settings(simd, 2, lowered=True):
        for length in (*range(2, 35), 63, 64, 65, 127, 129):
            target = dense(1, (37, length), dtype, None)
            target.remember()
            nd.broadcast_to(column[::-1], (37, length), out=target.array)
            assert_same(target.array, np.broadcast_to(column[::-1], (37, length)))
            assert target.guards_are_unchanged()


@each_tuning
@pytest.mark.parametrize("dtype", [*SIZES, "c16"])
@pytest.mark.parametrize("shape", [(67,), (140_001,), (3, 140_001)])
def test_long_rows_of_one_item(tuning, dtype, shape):
    x = np.broadcast_to(noise(48, 0).view(dtype)[: prod(shape[:-1]), None], (3, shape[-1]))
    x = x if len(shape) > 1 else x[0]
    target = dense(1, shape, dtype, None)
    target.remember()
    with engine_settings(SIMD_LEVELS[-1], 2, **tuning):
        assert_same(nd.identity(x, out=target.array), x)
    assert target.guards_are_unchanged()


@each_level
@pytest.mark.parametrize(("dtype", "result"), [(">i2", "i2"), ("u1", "f8"), (">f8", "u1")])
def test_rows_that_repeat_one_converted_item(simd, dtype, result):
    columns = (np.arange(2 * 1031) % 251).astype(dtype).reshape(2, -1, 1)[:, ::-1]
    with engine_settings(simd, 2):
        for length in (16, 17, 100):
            x = np.broadcast_to(columns, (2, 1031, length))
            target = dense(1, x.shape, result, None)
            target.remember()
            assert "spread" in nd.explain(nd.cast, x, out=target.array)
            assert_same(nd.cast(x, out=target.array), x.astype(result))
            assert target.guards_are_unchanged()


@each_level
@pytest.mark.parametrize("factor_type", ["f2", "f4", "f8"])
def test_a_factor_for_each_pixel_or_block(simd, factor_type):
    factors = np.linspace(-2, 2, 1031).astype(factor_type)[:, None]
    with engine_settings(simd, 2):
        for run in (2, 3, 4, 5, 16, 32, 33):
            check((1031, run), "u1", result="f4", scale=factors)
            check((1031, run), "i2", result="f8", scale=factors[::-1], offset=factors)


@each_tuning
@pytest.mark.parametrize("shape", [(2, 4099), (11, 1031), (63, 300), (3, 2, 5, 7, 61)])
@pytest.mark.parametrize(("dtype", "result"), [("f4", "f4"), ("i4", "f8"), ("u1", "u1")])
def test_factors_that_vary_down_short_transposed_rows(tuning, shape, dtype, result):
    random, axes = np.random.default_rng(0), tuple(reversed(range(len(shape))))
    with engine_settings(SIMD_LEVELS[-1], 2, **tuning):
        for varies in product((False, True), repeat=len(shape)):
            scale = random.random(np.where(varies, shape[::-1], 1), "f4")
            check(shape, dtype, axes, result=result, scale=scale)
            offset = scale.astype("f8", order="F")[::-1]
            check(shape, dtype, axes, flip=-1, result=result, scale=scale, offset=offset)


@pytest.mark.parametrize("factor_type", ["f2", "f4", "f8"])
@pytest.mark.parametrize("run", [2, 3, 16, 100, 255])
def test_short_runs_of_factors_that_repeat_or_lie_apart(factor_type, run):
    factors = np.random.default_rng(run).random((7, 300, run + 1)).astype(factor_type)
    check((7, 300, run), "i2", result="f8", scale=factors[:, :1, 1:], offset=factors[:, ::-1, 1:])
    check((300, 7, run), "u1", (1, 0, 2), result="f4", scale=factors[:, :1, 1:])


@each_level
@pytest.mark.parametrize("dtype", [*SIZES, "c16"])
@pytest.mark.parametrize("index_type", ["i1", "u1", "i2", ">i2", "u4", ">i4", "i8"])
def test_single_items_gathered_by_indices_of_any_width(simd, dtype, index_type):
    x = noise(101 * 16, 0).view(dtype)[:101]
    lowest = -101 if np.dtype(index_type).kind == "i" else 0
    with engine_settings(simd, 2):
        for count in (1, 17, 20_011):
            indices = np.random.default_rng(count).integers(lowest, 101, count).astype(index_type)
            assert_same(nd.gather(x, indices), x[indices])
            assert_same(nd.gather(x, indices[::-2]), x[indices[::-2]])


@each_level
@each_tuning
@pytest.mark.parametrize(("dtype", "result"), [("f4", "u1"), ("f4", "f2"), ("f8", "i4")])
def test_planes_narrowed_then_interleaved(simd, tuning, dtype, result):
    with engine_settings(simd, 2, **tuning):
        for planes in range(2, 10):
            per_plane, per_position = np.arange(planes) + 0.5, np.arange(2101.0)[:, None]
            for scale in (None, 3.0, per_plane, per_position):
                check((planes, 2101), dtype, (1, 0), result=result, scale=scale)


@each_level
@pytest.mark.parametrize("dtype", SIZES)
def test_many_narrow_arrays_joined_and_split(simd, dtype):
    with engine_settings(simd, 2, lowered=True):
        for count in (2, 3, 4, 5, 9, 16, 70):
            parts = [noise(8 * 333, k).view(dtype)[:333].copy() for k in range(count)]
            joined = nd.stack(parts, -1)
            assert_same(joined, np.stack(parts, -1))
            assert_same(np.array(nd.unstack(joined, axis=-1)), np.array(parts))


@pytest.mark.parametrize("length", [16383, 16384, 16385, 40000])
def test_repeat_across_the_windows_of_its_list(length):
    counts = np.random.default_rng(0).multinomial(length, np.ones(9000) / 9000)
    x = np.arange(18000).reshape(2, 9000)
    assert_same(nd.repeat(x, counts, 1), np.repeat(x, counts, 1))
    assert_same(nd.repeat(x[:, :2], [length, 1], 1), np.repeat(x[:, :2], [length, 1], 1))


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_the_benchmarks_under_each_tuning(workload):
    if prod(workload.shape) > 3e7:
        workload = replace(workload, shape=(workload.shape[0] // 4, *workload.shape[1:]))
    x, arguments = workload.make_input(), workload.arguments()
    expected = with_numpy(x, workload.make_output(), **arguments)
    out = workload.make_output()
    for turn, (simd, tuning) in enumerate(product(SIMD_LEVELS, TUNINGS)):
        out.view("u1").fill(0xFF)
        with engine_settings(simd, 3 if turn % 3 else 1, tuning=tuning):
            assert np.array_equal(nd.convert(x, out=out, **arguments), expected), (simd, tuning)


@pytest.mark.skipif(len(SIMD_LEVELS) < 2, reason="needs a CPU with vector kernels")
@pytest.mark.parametrize(
    ("shape", "dtype", "axes", "result", "words"),
    [
        ((4, 8), "f4", (1, 0), None, "plain"),
        ((1 << 20,), "f4", None, "f2", "linear"),
        ((500, 500), "f4", (1, 0), None, "matrix of 4-byte items"),
        ((256, 1024), "f4", (1, 0), None, "along diagonals"),
        ((64, 1024), "f4", (1, 0), None, "transpose of 4-byte items"),
        ((500, 500, 3), "u1", (1, 0, 2), None, "transpose of 3-byte items"),
        ((500, 500, 3), "u1", (2, 0, 1), None, "fused"),
        ((500, 500, 3), "i1", (2, 0, 1), "f4", "shuffle"),
        ((5, 500, 500), "f4", (1, 2, 0), "u1", "weave"),
        ((80, 80, 100), "u1", (1, 0, 2), None, "strided of 100-byte items"),
        ((2000, 2000), "f4", (1, 0), None, "threads=3"),
    ],
)
def test_a_program_names_its_kernel(shape, dtype, axes, result, words):
    with engine_settings(SIMD_LEVELS[-1], 3):
        assert words in nd.explain(nd.convert, np.zeros(shape, dtype), axes, result)


@each_level
@each_tuning
@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8", "f2", "u1", "i4"])
@pytest.mark.parametrize("along", [None, 0, 1, 2])
def test_each_element_is_scaled_in_place_once(simd, tuning, dtype, along):
    """A second scaling would show, as it would not in a copy."""
    for shape, width in [((3, 5, 1100), 1077), ((4, 100, 3), 3), ((2, 30, 90), 77)]:
        whole = (np.arange(prod(shape)) % 19).astype(dtype).reshape(shape)
        x, expected = whole[..., :width], whole.copy()
        scale = np.float32(2) if along is None else np.arange(x.shape[along], dtype="f4") % 3 + 2
        spread = scale if along is None else np.expand_dims(scale, tuple({0, 1, 2} - {along}))
        expected[..., :width] = x * spread + 1
        with engine_settings(simd, 2, **tuning):
            nd.convert(x, scale=scale, offset=1, along=along, out=x)
        assert_same(whole, expected)


@each_level
@pytest.mark.parametrize(("dtype", "result"), [("u4", None), ("u1", None), (">f4", "f2")])
def test_short_rows_that_follow_each_other_in_groups(simd, dtype, result):
    with engine_settings(simd, 2, lowered=True):
        for start in (256, 272, 257):
            for shape in ((3, 40, 5, 33), (2, 32, 3, 64), (2, 70, 2, 19)):
                check(shape, dtype, (2, 0, 3, 1), result=result, out_start=start)
                check(shape, dtype, (2, 0, 3, 1), result=result, flip=2, start=0, out_start=start)


@each_level
@pytest.mark.parametrize(
    ("dtype", "result"), [("u1", "f4"), ("i2", "f8"), ("i8", "u1"), ("i8", "f4"), (">u8", "f8")]
)
def test_long_runs_converted_to_every_alignment(simd, dtype, result):
    with engine_settings(simd):
        for start in range(256, 320):
            check((2048 + start,), dtype, result=result, out_start=start)


@each_level
@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize("large", [2**31 - 1, 2**31, 2**32, 2**53 + 2**29 + 1, -(2**31) - 1])
def test_one_large_integer_among_small_ones_becomes_a_float(simd, dtype, large):
    with engine_settings(simd):
        for position in (0, 255, 256, 699):
            x = np.arange(700, dtype="i8")
            x[position] = large
            for result in ("f4", "f8"):
                assert_same(nd.cast(x.view(dtype), result), exact_casts.cast(x.view(dtype), result))


@each_level
@pytest.mark.parametrize("rows", [2, 3, 7, 31])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "u8"])
def test_a_few_rows_gathered_by_many_indices(simd, rows, dtype):
    x = noise(rows * 101 * 8, 0).view(dtype)[: rows * 101].reshape(rows, 101)
    indices = np.random.default_rng(0).integers(-101, 101, 5003, "i4")
    with engine_settings(simd, 2):
        assert np.array_equal(nd.gather(x, indices, 1), x[:, indices])
        assert np.array_equal(nd.gather(x[::-1, ::-1], indices, 1), x[::-1, ::-1][:, indices])


@each_level
@each_tuning
@pytest.mark.parametrize("dtype", SIZES)
def test_tall_matrices_whose_rows_do_not_fill_a_line(simd, tuning, dtype):
    with engine_settings(simd, 2, **tuning):
        for width in (9, 15, 16, 17, 31, 33, 63):
            check((512, width), dtype, (1, 0))
            check((512, width), dtype, (1, 0), start=0, out_start=None)


@each_level
def test_a_run_streamed_to_just_beyond_its_place_in_the_page(simd):
    with engine_settings(simd, 1, lowered=True):
        for start in range(256, 256 + 70):
            check((5000 + start,), "u1", start=256, out_start=start)


@each_level
@each_tuning
@pytest.mark.parametrize(("dtype", "result"), [("f4", "f4"), ("u1", "f4"), ("f4", "u1")])
def test_a_factor_for_each_row_of_middling_length(simd, tuning, dtype, result):
    scale = np.random.default_rng(0).random((3, 21, 1), "f4")
    with engine_settings(simd, 2, **tuning):
        for length in (48, 127, 128, 129, 255, 383, 384):
            check((3, 21, length), dtype, result=result, scale=scale)
            check((21, 3, length), dtype, (1, 0, 2), result=result, scale=scale[0], offset=scale)


@each_level
@pytest.mark.parametrize("result", ["u1", "i1", "u2", "i2", "i4"])
def test_float64_saturates_before_and_after_its_first_nan(simd, result):
    values = np.resize([1.5, -2.5, 300.0, 4e9, -4e9, np.inf, -np.inf], 100)
    with engine_settings(simd):
        for position in range(101):
            x = np.insert(values, position, np.nan)
            assert_same(nd.cast(x, result), exact_casts.cast(x, result))


@each_level
@pytest.mark.parametrize("result", ["u4", "i8", "u8"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("rounding", ["trunc", "nearest"])
def test_one_large_float_among_small_ones_becomes_a_wide_integer(simd, dtype, result, rounding):
    edges = [2.0**power + step for power in (32, 50, 51, 52, 53, 63) for step in (-1, -0.5, 0, 1.5)]
    with engine_settings(simd):
        for value in (0.5, 0.75, 1, 2.5, np.inf, np.nan, *edges):
            for sign in (1, -1):
                x = np.arange(300, dtype=dtype) / 4
                x[101] = sign * value
                options = {"dtype": result, "rounding": rounding}
                assert_same(nd.convert(x, **options), exact_casts.convert(x, None, **options))


@each_level
@each_tuning
@pytest.mark.parametrize("fields", [">i2,>f4", ">i8,>f8,u1", "u1,(3,)>u2,(9,)>i4,>c8"])
def test_records_whose_fields_differ_in_size_are_swapped(simd, tuning, fields):
    dtype = np.dtype(fields)
    source = dense(0, (7, 1031), dtype, None)
    source.array.view("u1")[...] = noise(source.array.nbytes, 0).view("u1").reshape(7, -1) % 100
    with engine_settings(simd, 2, **tuning):
        for x in (source.array, source.array[::-1, 1::2], source.array.T):
            target = dense(1, x.shape, dtype.newbyteorder("="), None)
            target.remember()
            nd.identity(x, out=target.array)
            assert target.array.tobytes() == x.astype(target.array.dtype).tobytes()
            assert target.guards_are_unchanged()


@each_level
@pytest.mark.parametrize("axis", [0, -1])
def test_arrays_of_which_only_some_are_alike_are_stacked(simd, axis):
    wholes = noise(12 * 9 * 202 * 2, 0).view("u2").reshape(12, 9, 202)
    with engine_settings(simd, 2, lowered=True):
        for alike in range(1, 12):
            parts = [x[:, ::2] if k < alike else x[:, :101] for k, x in enumerate(wholes)]
            assert_same(nd.stack(parts, axis), np.stack(parts, axis))


@pytest.mark.skipif("avx2" not in SIMD_LEVELS, reason="needs AVX2")
@pytest.mark.parametrize(("length", "streams"), [(1 << 21, False), ((1 << 21) + 256, True)])
def test_planes_that_lie_whole_pages_apart_are_not_streamed(length, streams):
    sound = np.resize(np.arange(-999, 1000, dtype="i2"), (length, 2))
    with engine_settings("avx2", tuning="zen"):
        assert ("streamed" in nd.explain(nd.convert, sound, (1, 0), "f4")) == streams
        assert_same(nd.convert(sound, (1, 0), "f4"), sound.T.astype("f4"))


@each_level
def test_long_runs_copied_between_unlike_alignments(simd):
    with engine_settings(simd):
        for start in range(256, 320):
            check((2048 + start % 70,), "u1", out_start=start)
            check((3, 2500 + start), "u1", flip=0, start=start, out_start=None)


@each_level
@each_tuning
@pytest.mark.parametrize("dtype", [">u2", ">f4", ">i8"])
def test_short_runs_are_swapped_as_they_move(simd, tuning, dtype):
    size = np.dtype(dtype).itemsize
    with engine_settings(simd, 2, **tuning):
        for run in (*range(16 // size, 136 // size), 1024 // size, 2048 // size - 1):
            check((5, 19, run), dtype, (1, 0, 2))
            check((21, run), dtype, flip=0, start=0, out_start=None)
            whole = np.arange(19 * (run + 1)).astype(dtype).reshape(19, -1)
            x, expected = whole[:, 1:], whole[:, 1:].astype(dtype[1:])
            assert_same(nd.gather(x, [18, 0, 3] * 7), expected[[18, 0, 3] * 7])
            assert_same(nd.identity(x, out=x.view(dtype[1:])), expected)


@each_level
@pytest.mark.parametrize("shape", [(50,), (2, 50), (3, 7, 50), (100, 50)])
@pytest.mark.parametrize("count", [9, 5003])
def test_a_gather_names_a_late_bad_index_and_leaves_out_alone(simd, shape, count):
    x, out = np.ones(shape, "u1"), np.zeros((*shape[:-1], count), "u1")
    indices = np.arange(count) % 50
    indices[-2] = 50
    with engine_settings(simd, 2):
        for options in ({}, {"out": out}):
            with pytest.raises(nd.BoundsError, match="50"):
                nd.gather(x, indices, -1, **options)
    assert not out.any()

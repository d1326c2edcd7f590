"""What makes the engine fast, seen by reading its plans and its code, since no result shows it."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from engine_settings import SIMD_LEVELS, TUNINGS, engine_settings

import ndcore as nd
from ndcore._backends.selection import compiled

pytestmark = pytest.mark.once
each_vector_level = pytest.mark.parametrize("simd", SIMD_LEVELS[1:])


def plan(shape, dtype, axes):
    return nd.explain(nd.permute, np.empty(shape, dtype), axes)


@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("tuning", TUNINGS)
def test_a_forced_level_and_tuning_are_the_ones_in_use(simd, tuning):
    with engine_settings(simd, tuning=tuning):
        assert compiled.tuning() == tuning
        assert f", {simd}," in plan((500, 500), "f4", (1, 0))


@each_vector_level
@pytest.mark.parametrize(
    ("tuning", "streamed"),
    [("generic", [False, True, True]), ("skylake-server", [True, True, False])],
)
def test_what_each_tuning_streams(simd, tuning, streamed):
    calls = [((1100, 1100), (1, 0)), ((3000, 3000), (1, 0)), ((2000, 1500, 3), (2, 0, 1))]
    with engine_settings(simd, tuning=tuning):
        assert ["streamed" in plan(shape, "f4", axes) for shape, axes in calls] == streamed


@each_vector_level
@pytest.mark.parametrize(("tuning", "rows"), [("icelake", 16), ("zen", 16), ("zen-avx512", 32)])
def test_the_tuning_sets_the_height_of_a_streamed_strip(simd, tuning, rows):
    with engine_settings(simd, tuning=tuning):
        assert f"strips of {rows}, streamed" in plan((2000, 1700), "f4", (1, 0))


@each_vector_level
@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [((2000, 1700), (1, 0), "i4"), ((2000, 1700), (1, 0), "f8"), ((40, 1400, 64), (1, 0, 2), "f4")],
)
def test_a_large_source_is_prefetched(simd, tuning, shape, axes, dtype):
    with engine_settings(simd, tuning=tuning):
        assert "prefetched" in nd.explain(nd.convert, np.empty(shape, "f4"), axes, dtype)


@pytest.mark.skipif(not shutil.which("objdump") or len(SIMD_LEVELS) < 2, reason="needs objdump")
@pytest.mark.parametrize("kernel", ["stream_run", "stream_matrix", "fill_sliver"])
def test_the_compiler_kept_the_prefetch_instructions(kernel):
    command = ["objdump", f"--disassemble={kernel}", compiled.__file__]
    code = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    if f"<{kernel}>:" not in code:
        pytest.skip("objdump cannot find the kernel in this build")
    assert re.search(r"\t(prefetch|prfm)", code)

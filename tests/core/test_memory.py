"""What is allocated, what is kept, and what a result outlives."""

import gc
import os
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from engine_settings import engine_settings
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._core import workspace

LARGE = np.arange(1 << 16, dtype="f4").reshape(256, 256)


def address(array):
    return array.ctypes.data


def test_a_workspace_recycles_only_dead_results():
    with nd.Workspace():
        first = nd.transpose(LARGE)
        place, view = address(first), first[3:]
        del first
        second = nd.identity(LARGE)
        assert address(second) != place
        assert np.array_equal(view, LARGE.T[3:])
        del view
        assert address(nd.identity(LARGE)) == place


def test_recycled_memory_is_cleared_for_zeros():
    with nd.Workspace():
        for _ in range(3):
            nd.ones_as(LARGE)
            assert not nd.zeros_as(LARGE).any()


def test_a_workspace_keeps_at_most_its_limit_and_nothing_after_its_block():
    tracemalloc.start()
    try:
        with nd.Workspace(max_bytes=1 << 21) as kept:
            results = [nd.tile(LARGE, (count, 1)) for count in (1, 2, 3, 4, 5, 9)]
            del results
            assert 1 << 18 < tracemalloc.get_traced_memory()[0] < (1 << 21) + (1 << 17)
        assert tracemalloc.get_traced_memory()[0] < 1 << 17
        assert kept is not None
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("max_bytes", [-1, 1.5, None])
def test_a_bad_limit(max_bytes):
    with pytest.raises(nd.ArgumentError, match="max_bytes"):
        nd.Workspace(max_bytes)


def test_a_result_outlives_its_inputs_its_workspace_and_its_capsule():
    x = nd.asarray(LARGE.copy())
    with nd.Workspace():
        result = nd.transpose(x)
        exported = np.from_dlpack(nd.transpose(x))
        result.__dlpack__()
        for _ in range(4):
            nd.ones_as(x)
    del x
    gc.collect()
    nd.ones_as(LARGE)
    assert np.array_equal(result, LARGE.T)
    assert np.array_equal(exported, LARGE.T)


def test_the_plan_cache_holds_no_array():
    x, out, scale = LARGE.copy(), LARGE.copy(), np.ones(256)
    references = [weakref.ref(each) for each in (x, out, scale)]
    nd.convert(x, (1, 0), scale=scale, out=out)
    del x, out, scale
    assert [reference() for reference in references] == [None] * 3


def test_a_call_leaves_reference_counts_as_they_were():
    x = np.zeros((3, 40), "S3")
    nd.transpose(x), nd.zeros_as(x)
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(100):
        nd.transpose(x), nd.zeros_as(x)
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == before


@pytest.mark.once
@pytest.mark.parametrize("threads", [1, 4])
def test_a_fused_convert_needs_little_scratch_memory(threads):
    x, out = np.ones((3000, 2000), ">i2"), np.empty((2000, 3000))
    with engine_settings(threads=threads):
        assert peak_bytes(nd.convert, x, (1, 0), scale=np.ones(3000), out=out) < 1 << 20
    assert (out == 1).all()


@pytest.mark.parametrize("power", [50, 59, 62])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, n: nd.tile(x, n),
        lambda x, n: nd.zeros_as(np.broadcast_to(x, n)),
        lambda x, n: nd.gather(x, np.broadcast_to(x, n)),
        lambda x, n: nd.repeat(np.zeros(2, "u1"), [n, 1]),
    ],
)
def test_a_failed_allocation_is_a_memory_error(call, power):
    with pytest.raises(MemoryError):
        call(np.zeros(1, "u1"), 2**power)
    with nd.Workspace(max_bytes=2**63), pytest.raises(MemoryError):
        call(np.zeros(1, "u1"), 2**power)
    assert nd.tile(np.arange(2), 2).tolist() == [0, 1, 0, 1]


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("calls", [40_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_ever_new_shapes_leave_memory_flat(calls):
    memory = np.zeros(1 << 21, "u1")

    def call_with_new_layouts(numbers):
        for number in numbers:
            x = np.ndarray((2, 70, 3), "u1", memory, 0, (number + 210, 3, 1))
            if number % 4 == 0:
                nd.convert(x, (0, 2, 1), "f4", scale=2)
            elif number % 4 == 1:
                nd.concat([x, x], 2)
            elif number % 4 == 2:
                nd.gather(x, [1, 0])
            else:
                nd.shape_of(nd.asarray(x)), nd.ShapeInfo((number, 2), "f4")

    call_with_new_layouts(range(10_000))
    before = resident_bytes()
    call_with_new_layouts(range(10_000, 10_000 + calls))
    assert resident_bytes() - before < 3 << 20


def test_workspaces_that_close_out_of_order():
    def inside(context):
        with context:
            yield

    first, second = inside(nd.Workspace()), inside(survivor := nd.Workspace())
    next(first), next(second)
    first.close()
    assert workspace.entered.get() == (survivor,)
    place = address(nd.identity(LARGE))
    blocker = LARGE.copy()
    assert address(nd.identity(LARGE)) == place != address(blocker)
    second.close()
    assert workspace.entered.get() == ()


def test_live_results_add_no_work_to_an_allocation():
    def lines_run():
        lines = []

        def trace(frame, event, _):
            lines.append(event)
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            live.append(allocate())
        finally:
            sys.settrace(before)
        return len(lines)

    def allocate():
        return workspace.allocate((1 << 17,), np.dtype("u1"), (1,), 1 << 17)

    with nd.Workspace():
        live = [allocate()]
        at_first = lines_run()
        live += [allocate() for _ in range(300)]
        assert lines_run() == at_first
        assert len(set(map(address, live))) == len(live)

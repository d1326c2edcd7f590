"""No plan, however wrong, reaches memory outside its buffers."""

import numpy as np
import pytest

import ndcore as nd
from ndcore._core.layout import Layout
from ndcore._core.steps import Copy, Gather, Pad, Reflow, Repeat
from ndcore._dispatch.calling import call
from ndcore._dispatch.planner import Planner

INT64 = np.dtype("i8")
SOURCE, TARGET = Layout((8,), (8,), INT64, 0, 0), Layout((8,), (8,), INT64, 0, 3)
COUNTS = Layout((8,), (8,), INT64, 0, 1)


def run(step, x=None, numbers=(1,) * 8):
    """Buffer 0 is x, 1 the numbers, 2 the constants and 3 the output. Returns the output."""

    def plan_wrongly(plan):
        plan.output((8,), INT64)
        plan.steps.append(step)

    memory = np.full(24, -1)
    try:
        arrays = (np.arange(8) if x is None else x, np.array(numbers))
        return call(Planner("wrong", plan_wrongly), arrays, (), memory[8:16])
    finally:
        assert (memory[:8] == -1).all()
        assert (memory[16:] == -1).all()


def test_right_steps_run():
    assert run(Copy(SOURCE.flip([0]), TARGET)).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert run(Reflow(SOURCE, TARGET, 6, 1, 2)).tolist() == [-1, 6, 7, -1, -1, -1, -1, -1]
    assert run(Gather(SOURCE, TARGET, COUNTS.insert(1), 0)).tolist() == [1] * 8
    assert run(Repeat(SOURCE, TARGET, COUNTS, 0)).tolist() == list(range(8))


@pytest.mark.parametrize(
    "step",
    [
        Copy(SOURCE._replace(offset=1), TARGET),
        Copy(SOURCE._replace(offset=-1), TARGET),
        Copy(SOURCE, TARGET._replace(offset=8)),
        Copy(SOURCE, TARGET._replace(strides=(-8,))),
        Copy(SOURCE, TARGET._replace(strides=(9,))),
        Copy(SOURCE, TARGET._replace(offset=1)),
        Copy(SOURCE._replace(offset=-8), TARGET),
        Copy(SOURCE._replace(buffer=2), TARGET),
        Copy(SOURCE, TARGET, COUNTS._replace(offset=8)),
        Copy(SOURCE, TARGET, None, COUNTS._replace(strides=(16,))),
        Copy(SOURCE._replace(dtype=np.dtype(object)), TARGET),
        Reflow(SOURCE._replace(offset=8), TARGET, 0, 0, 8),
        Gather(SOURCE._replace(shape=(9,)), TARGET, COUNTS.insert(1), 0),
        Gather(SOURCE, TARGET, COUNTS._replace(offset=8).insert(1), 0),
        Repeat(SOURCE, TARGET._replace(offset=8), COUNTS, 0),
    ],
)
def test_a_step_that_leaves_its_buffer(step):
    with pytest.raises(nd.NdcoreError):
        run(step)


@pytest.mark.once
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Copy(SOURCE, TARGET._replace(buffer=4)), "buffer does not exist"),
        (Copy(SOURCE._replace(buffer=-1), TARGET), "source is not a view"),
        (Copy(SOURCE._replace(buffer=-2), TARGET), "buffer has no number"),
        (Copy(None, TARGET), "source is not a view"),
        (Copy(SOURCE, TARGET._replace(buffer=0)), "target is in an input"),
        (Copy(SOURCE._replace(offset=2**64), TARGET), "too large"),
        (Copy(SOURCE._replace(shape=(4,)), TARGET), "different shapes"),
        (Copy(SOURCE._replace(strides=(2**61,)), TARGET), "too large"),
        (Copy(SOURCE._replace(strides=(2**64,)), TARGET), "too large"),
        (Copy(SOURCE._replace(strides=()), TARGET), "lacks a stride"),
        (Copy(SOURCE.view((-8,), (8,)), TARGET.view((-8,), (8,))), "negative extent"),
        (Copy(SOURCE.view((2,) * 70, (0,) * 70), TARGET.view((2,) * 70, (0,) * 70)), "too large"),
        (Copy(SOURCE._replace(dtype=np.dtype("V4")), TARGET), "can only be moved"),
        (Copy(SOURCE, TARGET, table=COUNTS.insert(1)), "not uint8 or uint16"),
        (Copy(SOURCE, TARGET, nearest=2), "nearest is not an integer from 0 to 1"),
        (Reflow(SOURCE, TARGET, 1, 0, 8), "source_start"),
        (Reflow(SOURCE, TARGET, 0, -1, 4), "target_start"),
        (Reflow(SOURCE, TARGET, 4, 4, -1), "length"),
        (Gather(SOURCE, TARGET, COUNTS.insert(1), 1), "axis is not an integer from 0 to 0"),
        (Gather(SOURCE, TARGET, COUNTS.insert(1, 2), 0), "axis"),
        (Gather(SOURCE, TARGET, COUNTS.slice(0, 0, 4).insert(1), 0), "indices do not fit"),
        (Gather(SOURCE, TARGET, COUNTS.retype(np.dtype("f8")).insert(1), 0), "must be integers"),
        (Repeat(SOURCE, TARGET, COUNTS.slice(0, 0, 4), 0), "one count for each block"),
        (Repeat(SOURCE, TARGET, COUNTS, 1), "axis"),
        (Pad(SOURCE, TARGET, (), 1), "before is not a tuple of 1"),
        (Pad(SOURCE, TARGET, (1,), 1), "between its borders"),
        (Pad(SOURCE, TARGET, (0,), 0), "fill is not one element"),
        (Pad(SOURCE, TARGET, (0,), 5), "mode"),
    ],
)
def test_a_step_that_makes_no_sense_is_refused_with_its_fault(step, words):
    with pytest.raises(nd.NdcoreError, match=words):
        run(step)


@pytest.mark.once
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (("target", "source", *Copy._fields[2:]), "target is in an input"),
        ((*Copy._fields[:-1], "rounds"), "no field named nearest"),
        ((*Copy._fields, "clamps"), "ignores a field"),
    ],
)
def test_the_engine_takes_every_field_by_its_name(monkeypatch, fields, words):
    step = tuple.__new__(Copy, (SOURCE, TARGET, None, None, None, False, False)[: len(fields)])
    monkeypatch.setattr(Copy, "_fields", fields)
    with pytest.raises(nd.ExtentError, match=words):
        run(step)


@pytest.mark.parametrize("x", [np.arange(7), np.arange(8)[::-1], np.arange(8, dtype="i4")])
def test_an_array_other_than_the_planned_one(x):
    with pytest.raises(nd.NdcoreError, match="leave its buffer"):
        run(Copy(SOURCE, TARGET), x)


@pytest.mark.parametrize("numbers", [(2,) * 8, (0,) * 8, (9, -1, 0, 0, 0, 0, 0, 0)])
def test_counts_that_changed_after_planning(numbers):
    with pytest.raises(nd.ArgumentError, match="do not add up"):
        run(Repeat(SOURCE, TARGET, COUNTS, 0), numbers=numbers)

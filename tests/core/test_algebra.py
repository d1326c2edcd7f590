"""Laws of layouts, slices and shape infos, searched by Hypothesis."""

import pickle

import numpy as np
import pytest
from exact_casts import CASTABLE, assert_same
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from op_table.selecting_rows import encoded
from random_inputs import Draw

import ndcore as nd
from ndcore._core.layout import Layout

# The backend fixture holds no state, and the same test runs once under each of its values.
repeatable = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
MEMORY = np.arange(6**4)


def seen(layout):
    if not layout.size:
        return np.empty(layout.shape, layout.dtype)
    return np.ndarray(layout.shape, layout.dtype, MEMORY, layout.offset, layout.strides)


@st.composite
def views(draw):
    """A layout and a NumPy view, made by the same steps."""
    shape = draw(shapes)
    view = np.ndarray(shape, MEMORY.dtype, MEMORY)
    layout = Layout(view.shape, view.strides, view.dtype)
    for step in draw(st.lists(st.sampled_from(["permute", "slice", "flip", "select", "insert"]))):
        axis = draw(st.integers(0, max(view.ndim - 1, 0)))
        if step == "insert" and view.ndim < 5:
            layout, view = layout.insert(axis, 2), np.expand_dims(view, axis)
            view = np.broadcast_to(view, (*view.shape[:axis], 2, *view.shape[axis + 1 :]))
        elif step == "permute":
            axes = draw(st.permutations(range(view.ndim)))
            layout, view = layout.permute(axes), view.transpose(axes)
        elif step == "flip" and view.ndim:
            layout, view = layout.flip([axis]), np.flip(view, axis)
        elif step == "slice" and view.ndim:
            key = draw(st.slices(view.shape[axis]))
            picked = range(view.shape[axis])[key]
            layout = layout.slice(axis, picked.start, len(picked), picked.step)
            view = view[*[slice(None)] * axis, key]
        elif step == "select" and view.ndim and view.size:
            index = draw(st.integers(0, view.shape[axis] - 1))
            layout, view = layout.select(axis, index), view[*[slice(None)] * axis, index, ...]
    return layout, view


@pytest.mark.once
@repeatable
@given(views())
def test_layouts_see_what_numpy_views_see(pair):
    layout, view = pair
    assert_same(seen(layout), view)
    assert layout.is_dense("c") == view.flags.c_contiguous
    assert layout.is_dense("f") == view.flags.f_contiguous


@pytest.mark.once
@repeatable
@given(views(), st.integers(0, 1000))
def test_a_reshape_is_a_view_just_when_numpy_finds_one(pair, seed):
    layout, view = pair
    shape = Draw(seed).reshaped(view.shape)
    reshaped, expected = layout.try_reshape(shape), view.reshape(shape)
    assert (reshaped is not None) == (not view.size or np.shares_memory(expected, MEMORY))
    if reshaped is not None:
        assert_same(seen(reshaped), expected)


@pytest.mark.once
@repeatable
@given(views(), st.data())
def test_boxes_cover_a_flat_range_in_turn(pair, data):
    layout, view = pair
    start, stop = sorted(data.draw(st.integers(0, view.size)) for _ in range(2))
    boxes = list(layout.boxes(start, stop))
    assert len(boxes) <= max(2 * view.ndim, 1)
    assert [n for box in boxes for n in seen(box).flat] == view.ravel()[start:stop].tolist()


@repeatable
@given(views(), st.data())
def test_strided_slice_and_indexing_are_numpys(pair, data):
    _, view = pair
    key = data.draw(arrays.basic_indices(view.shape, allow_newaxis=True))
    key = key if type(key) is tuple else (key,)
    *entries, masks = encoded(key)
    assert_same(nd.strided_slice(view, *entries, **masks), view[key])
    assert_same(nd.asarray(view)[key], view[key])


@repeatable
@given(shapes, st.sampled_from(CASTABLE), st.sampled_from("cf"))
def test_a_shape_info_survives_words_and_pickles(shape, dtype, order):
    info = nd.ShapeInfo(shape, dtype, order)
    dense = np.empty(shape, "u1", order.upper())
    assert (info.shape, info.dtype, info.size, info.rank) == (shape, dtype, dense.size, len(shape))
    assert info.strides == (dense.strides if dense.size else (0,) * len(shape))
    assert len(info.words) == 2 * len(shape) + 4
    assert nd.ShapeInfo.from_words(info.words) is info
    assert pickle.loads(pickle.dumps(info)) is info


@repeatable
@given(views())
def test_the_elementwise_stride_walks_every_element(pair):
    _, view = pair
    info = nd.asarray(view).shape_info
    assert nd.ShapeInfo.from_words(info.words) is info
    if view.size > 1:
        # Each element holds its own position in memory.
        walks = [set(np.diff(view.ravel(order)).tolist()) for order in "CF"]
        assert info.ews == next((walk.pop() for walk in walks if len(walk) == 1), 0)

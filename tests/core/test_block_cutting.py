"""Blocks cover an array once, fit their budget, and respect the chunks of both sides."""

import random
from math import prod

import numpy as np
import pytest

from ndcore._core.blocks import block_shape, boxes
from ndcore._core.layout import Layout, dense_strides

pytestmark = pytest.mark.once


def dense(shape, order="c"):
    return Layout(shape, dense_strides(shape, 1, order), np.dtype("uint8"))


def test_both_sides_of_a_transpose_get_long_runs():
    assert block_shape([dense((4096, 4096)), dense((4096, 4096), "f")], 1 << 16) == (256, 256)


@pytest.mark.parametrize(
    ("read", "written", "budget", "expected"),
    [
        ((30, 40), (20, 50), 12_000, (60, 200)),
        ((30, 40), (20, 50), 40_000, (60, 600)),
        ((30, 40), None, 2_500, (30, 80)),
        (None, (300, 5000), 10, (300, 1000)),
        ((1, 1000), (1000, 1), 50_000, (1000, 50)),
    ],
)
def test_chunks(read, written, budget, expected):
    layouts = [dense((1000, 1000))]
    assert block_shape(layouts, budget, read_chunks=read, written_chunks=written) == expected


def test_random_shapes_and_chunks():
    generator = random.Random(0)
    for _ in range(500):
        rank = generator.randrange(4)
        shape = tuple(generator.choices(range(14), k=rank))
        read, written = (tuple(generator.choices(range(1, 9), k=rank)) for _ in range(2))
        budget = generator.choice([1, 30, 400, 10**6])
        layouts = [dense(shape), dense(shape, generator.choice("cf"))]
        block = block_shape(layouts, budget, read_chunks=read, written_chunks=written)
        assert prod(block) <= max(budget, prod(written))
        assert all(b >= n or b % c == 0 for b, c, n in zip(block, written, shape, strict=True))
        visits = np.zeros(shape, int)
        for box in boxes(shape, block):
            visits[box] += 1
        assert (visits == 1).all()

"""Each library's resize, written out plainly, and what the tests of resizing share."""

import math
from functools import lru_cache
from itertools import accumulate, product

import numpy as np
from engine_settings import SIMD_LEVELS, engine_settings

import ndcore as nd

FILTERS_OF = {
    "pillow": ("nearest", "box", "bilinear", "bicubic", "lanczos"),
    "torch": ("nearest", "bilinear", "bicubic", "lanczos"),
    "opencv": ("nearest", "bilinear"),
}


def noise(*shape, seed=0):
    """Of any values for even seeds. For odd ones it is black and white, which overshoots most."""
    values = np.random.default_rng(seed).integers(0, 256, shape, "u1")
    return (values >> 7) * np.uint8(255) if seed % 2 else values


def settings_for(backend):
    if backend == "python":
        return [{}]
    return [{"simd": s, "threads": n, "lowered": n > 1} for s, n in product(SIMD_LEVELS, (1, 3))]


def _sinc(x):
    return math.sin(math.pi * x) / (math.pi * x) if x else 1.0


def _cubic(d):
    if d < 1:
        return (1.5 * d - 2.5) * d * d + 1
    return (((d - 5) * d + 8) * d - 4) * -0.5 if d < 2 else 0.0


_CURVES = {
    "box": (0.5, lambda x: float(-0.5 < x <= 0.5)),
    "bilinear": (1, lambda x: max(1 - abs(x), 0.0)),
    "bicubic": (2, lambda x: _cubic(abs(x))),
    "lanczos": (3, lambda x: _sinc(x) * _sinc(x / 3) if -3 <= x < 3 else 0.0),
}


def _nearest(like, n, m):
    positions = {
        "pillow": accumulate([n / m / 2] + [n / m] * (m - 1)),
        "torch": (np.float32(j) * (np.float32(n) / np.float32(m)) for j in range(m)),
        "opencv": (j * (1 / (m / n)) for j in range(m)),
    }
    return [min(int(position), n - 1) for position in positions[like]]


@lru_cache(8)
def _matrix(name, like, n, m):
    """The weight of each of n inputs in each of m outputs, and the weight that stands for 1."""
    step, matrix = n / m, np.zeros((m, n))
    (radius, curve), stretch = _CURVES[name], max(step, 1)
    for j in range(m):
        centre, reach = (j + 0.5) * step, radius * stretch
        inputs = range(max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), n))
        values = [curve((i - centre + 0.5) * (1 / stretch)) for i in inputs]
        *_, total = accumulate(values)
        matrix[j, inputs] = [value / total for value in values]
    one = 2**22
    while like == "torch" and int(0.5 + matrix.max() * one) >= 2**15:
        one //= 2
    return np.trunc(matrix * one + np.copysign(0.5, matrix)), one


def _two_terms(values, m, is_width):
    """Along the last axis."""
    n = values.shape[-1]
    position = np.float32([(j + 0.5) * (1 / (m / n)) - 0.5 for j in range(m)])
    position = position.clip(0, n - 1) if is_width else position
    start = np.floor(position)
    for step, weight in enumerate([1 - (position - start), position - start]):
        inputs = values.take(start.astype(int) + step, -1, mode="clip")
        yield inputs * np.rint(weight * 2048).astype(int)


def _opencv_bilinear(image, size, axes):
    planes = np.moveaxis(image, axes, (-2, -1))
    across = sum(_two_terms(planes, size[1], True)) // 16
    quarters = sum(term // 2**16 for term in _two_terms(across.mT, size[0], False)).mT
    channels = math.prod(image.shape[max(axis % image.ndim for axis in axes) + 1 :])
    is_halved = planes.shape[-2:] == (2 * size[0], 2 * size[1])
    result = (
        np.rint(quarters / 4) if is_halved and channels not in (1, 3, 4) else (quarters + 2) // 4
    )
    return np.moveaxis(result, (-2, -1), axes).astype("u1")


def plain_resize(image, size, name="bilinear", *, like="pillow", axes=(0, 1), first=None):
    if (like, name) == ("opencv", "bilinear"):
        return _opencv_bilinear(image, size, axes)
    lost_rows, lost_columns = (image.shape[axis] - m for axis, m in zip(axes, size, strict=True))
    if like == "pillow" and first is None and lost_rows > max(2 * lost_columns, 0):
        first = "height"
    for k in (0, 1) if first == "height" else (1, 0):
        n, m = image.shape[axes[k]], size[k]
        if name == "nearest":
            image = image.take(_nearest(like, n, m), axes[k])
        elif n != m:
            matrix, one = _matrix(name, like, n, m)
            sums = np.moveaxis(np.tensordot(matrix, image, (1, axes[k])), 0, axes[k])
            image = ((sums + one // 2) // one).clip(0, 255).astype("u1")
    return image


def assert_resizes_into_out(expected, draw, seed, backend, image, size, name, **options):
    """Under every setting of the engine, into a drawn ``out`` between guard bytes."""
    for settings in settings_for(backend):
        out = draw.output(expected.shape, expected.dtype, may_overlap=False)
        out.remember()
        with engine_settings(**settings):
            nd.resize(image, size, name, **options, out=out.array)
        case = f"seed {seed}, {name}, {settings}: {draw.inputs[0]} to {out}"
        assert np.array_equal(out.array, expected), case
        assert out.guards_are_unchanged(), case

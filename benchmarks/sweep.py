"""Times random calls from 1 KB to 256 MB, and lists the worst against NumPy and against a copy.

python benchmarks/sweep.py --seed 1 --cases 400
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from math import prod
from random import Random
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

import ndcore as nd
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._cli.workloads import Workload, with_numpy

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", "i4", "f8", "i8"]
JUDGED_BYTES = 64 * 1024  # below this, the call costs more than the work


class Trial(NamedTuple):
    words: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


class Result(NamedTuple):
    words: str
    nbytes: int
    against_numpy: float
    against_copy: float


def random_shape(random: Random, size: int) -> tuple[int, ...]:
    """Short axes, powers of two and odd lengths, with one axis that takes up the rest."""
    rank = random.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6])
    shape = []
    for left in range(rank, 1, -1):
        fair = (size / prod(shape)) ** (random.uniform(0.6, 1.3) / left)
        choices = [random.randint(2, 4), random.randint(2, 16), 1 << int(fair).bit_length() >> 1]
        shape.append(max(1, min(random.choice([*choices, int(fair)]), size // prod(shape))))
    shape.append(size // prod(shape))
    random.shuffle(shape)
    return tuple(shape)


def convert_trial(random: Random, x: np.ndarray) -> Trial:
    axes = tuple(random.sample(range(x.ndim), x.ndim))
    dtype = random.choice(DTYPES) if random.random() < 0.4 else x.dtype
    scale = 0.5 if dtype != x.dtype and random.random() < 0.5 else None
    outs = [np.ones(x.transpose(axes).shape, dtype) for _ in range(2)]
    return Trial(
        f"convert {axes} to {np.dtype(dtype)}{', scaled' if scale else ''}",
        partial(nd.convert, x, axes, scale=scale, out=outs[0]),
        partial(with_numpy, x, outs[1], axes, "trunc", scale=scale),
    )


def op_trial(random: Random, x: np.ndarray) -> Trial:
    axis = random.randrange(x.ndim)
    generator = np.random.default_rng(random.randrange(1000))
    parts = [x.copy() for _ in range(random.randint(2, 4))]
    widths = [(0, 0)] * x.ndim
    widths[axis] = (random.randint(0, 3), random.randint(1, 3))
    reps = [2 if k == axis else 1 for k in range(x.ndim)]
    ours, theirs, args = random.choice(
        [
            (nd.concat, np.concatenate, (parts, axis)),
            (nd.stack, np.stack, (parts, random.choice([axis, -1]))),
            (nd.pad, np.pad, (x, widths, random.choice(["constant", "edge", "wrap"]))),
            (nd.tile, np.tile, (x, reps)),
            (nd.repeat, np.repeat, (x, random.randint(2, 4), axis)),
            (nd.repeat, np.repeat, (x, generator.integers(1, 4, x.shape[axis]), axis)),
            (nd.roll, np.roll, (x, random.randint(1, 9), axis)),
            (nd.reverse, lambda *args: np.flip(*args).copy(), (x, axis)),
            (nd.gather, np.take, (x, generator.permutation(x.shape[axis]), axis)),
        ]
    )
    shown = ["array" if isinstance(each, np.ndarray) else each for each in args[1:]]
    count = f" of {len(parts)}" if args[0] is parts else ""
    return Trial(f"{ours.__name__}{count} {shown}", partial(ours, *args), partial(theirs, *args))


def measure(seed: str, most_bytes: int) -> Result:
    random = Random(seed)
    dtype, is_convert = random.choice(DTYPES), random.random() < 0.6
    # The other ops have results of up to four times their input.
    nbytes = int(1024 * (most_bytes / (1024 if is_convert else 4096)) ** random.random())
    shape = random_shape(random, nbytes // np.dtype(dtype).itemsize)
    x, view = Workload("", dtype, shape).make_input(), ""
    if random.random() < 0.25:
        axis = random.randrange(x.ndim)
        cut = random.choice(
            [slice(None, None, -1), slice(None, None, 2), slice(x.shape[axis] > 1, None)]
        )
        x, view = x[(*[slice(None)] * axis, cut)], f" with {cut} on axis {axis}"
    trial = (convert_trial if is_convert else op_trial)(random, x)
    words = f"{seed}: {x.dtype} {shape}{view}, {trial.words}"
    result = trial.ours()
    if not np.array_equal(result, trial.theirs()):
        raise SystemExit(f"{words}: the answer differs from NumPy's")
    copy = plain_copy(x.nbytes + result.nbytes)
    seconds = best_seconds({"ours": trial.ours, "theirs": trial.theirs, "copy": copy}, 2)
    ours = seconds["ours"]
    return Result(words, result.nbytes, ours / seconds["theirs"], ours / seconds["copy"])


def print_worst(results: list[Result], field: str, count: int) -> None:
    print(f"\nWorst {field.replace('_', ' ')}:\n  NumPy    copy        KB")
    for each in sorted(results, key=lambda result: -getattr(result, field))[:count]:
        figures = f"{each.against_numpy:7.2f} {each.against_copy:7.2f} {each.nbytes >> 10:9}"
        print(figures, "", each.words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--megabytes", type=int, default=256, help="the largest size")
    parser.add_argument("--worst", type=int, default=15, help="how many to list")
    arguments = parser.parse_args()
    nd.set_num_threads(arguments.threads)
    seeds = [f"{arguments.seed}.{case}" for case in range(arguments.cases)]
    results = [measure(seed, arguments.megabytes << 20) for seed in seeds]
    judged = [result for result in results if result.nbytes >= JUDGED_BYTES]
    for name, group in (("under 64 KB", set(results) - set(judged)), ("from 64 KB", judged)):
        print(
            f"{len(group)} cases {name}: "
            f"{geometric_mean([each.against_numpy for each in group]):.2f} of NumPy's time, "
            f"{geometric_mean([each.against_copy for each in group]):.2f} copy times, "
            f"{sum(each.against_numpy > 1.1 for each in group)} over 10% slower than NumPy"
        )
    print_worst(judged, "against_numpy", arguments.worst)
    print_worst(judged, "against_copy", arguments.worst)


if __name__ == "__main__":
    main()

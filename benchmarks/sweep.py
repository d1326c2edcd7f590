"""Times random calls beside NumPy, and lists the worst. A suspect is measured a second time.

python benchmarks/sweep.py --seed 1 --cases 400
python benchmarks/sweep.py --seed 2 --seconds 40 --megabytes 8    # a short share, in cache
python benchmarks/sweep.py --megabytes 8 --again 2.17 2.305       # two of its cases, explained
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import inf, prod
from random import Random
from statistics import geometric_mean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

import ndcore as nd
from ndcore._cli.timing import best_seconds, plain_copy
from ndcore._core import plan_cache

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", "i4", "f8", "i8"]
PAD_MODES = ["constant", "constant", "edge", "reflect", "symmetric", "wrap"]
JUDGED_BYTES = 64 << 10  # below this, the call costs more than the work
SUSPECT = 1.25  # times NumPy's time
NEW_SHAPES = 8  # that a case of new shapes goes through
NEW_SHAPE_BYTES = 512 << 10  # beyond this, planning is lost in the work
POOL = np.random.default_rng(0).integers(0, 100, 100_003, "u1")


class Trial(NamedTuple):
    words: str
    ours: partial[Any]
    theirs: Callable[[], Any]


class Result(NamedTuple):
    words: str
    nbytes: int
    microseconds: float
    against_numpy: float
    against_copy: float


def values(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = prod(shape)
    return np.resize(POOL[:size].astype(dtype), size).astype(dtype, copy=False).reshape(shape)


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


def scaled_by_numpy(view: np.ndarray, scale: Any, offset: Any, out: np.ndarray) -> np.ndarray:
    if scale is None:
        np.copyto(out, view, "unsafe")
    elif offset is None:
        np.multiply(view, scale, out, casting="unsafe")
    else:
        np.add(np.multiply(view, scale, out, casting="unsafe"), offset, out, casting="unsafe")
    return out


def convert_trial(random: Random, x: np.ndarray) -> Trial:
    """The factors are small whole numbers, so that every order of rounding gives the same."""
    axes = tuple(random.sample(range(x.ndim), x.ndim) if random.random() < 0.7 else range(x.ndim))
    view = x.transpose(axes)
    dtype = np.dtype(random.choice(DTYPES) if random.random() < 0.5 else x.dtype).newbyteorder("=")
    words, scale, offset = f"convert {axes} to {dtype}", None, None
    if random.random() < 0.35:
        share = random.choice([0, 0.3, 0.3, 0.7])
        shape = tuple(extent if random.random() < share else 1 for extent in view.shape)
        scale = values(shape, "f4") % 2 + 1
        offset = scale + 3 if dtype.kind == "f" and random.random() < 0.4 else None
        words += f", scale{'' if offset is None else ' and offset'} {shape}"
    ours, theirs = (np.ones(view.shape, dtype) for _ in range(2))
    return Trial(
        words,
        partial(nd.convert, x, axes, scale=scale, offset=offset, out=ours),
        lambda: scaled_by_numpy(x.transpose(axes), scale, offset, theirs),
    )


def op_trial(random: Random, x: np.ndarray) -> Trial:
    axis = random.randrange(x.ndim)
    extent, generator = x.shape[axis], np.random.default_rng(random.randrange(1000))
    parts = [x] + [x.copy() for _ in range(random.randint(1, 3))]
    widths = [
        (random.randint(0, 3), random.randint(1, 3)) if k == axis or is_padded else (0, 0)
        for k, is_padded in enumerate(random.random() < 0.3 and n > 8 for n in x.shape)
    ]
    reps = [2 if k == axis else 1 for k in range(x.ndim)]
    index_type = random.choice(["i8", "i8", "i4", np.min_scalar_type(extent - 1)])
    # A short table, or a short stretch that is repeated often, keeps the result near x's size.
    short = max(1, extent // random.choice([8, 50, 400]))
    head = x[(*[slice(None)] * axis, slice(short))].copy()
    ours, theirs, args = random.choice(
        [
            (nd.concat, np.concatenate, (parts, axis)),
            (nd.stack, np.stack, (parts, random.choice([axis, -1]))),
            (nd.pad, np.pad, (x, widths, random.choice(PAD_MODES))),
            (nd.tile, np.tile, (x, reps)),
            (nd.repeat, np.repeat, (x, random.randint(2, 4), axis)),
            (nd.repeat, np.repeat, (head, extent // short, axis)),
            (nd.repeat, np.repeat, (x, generator.integers(1, 4, extent), axis)),
            (nd.repeat, np.repeat, (head, generator.integers(1, 2 * extent / short, short), axis)),
            (nd.roll, np.roll, (x, random.randint(1, 9), axis)),
            (nd.reverse, lambda *args: np.flip(*args).copy(), (x, axis)),
            (nd.gather, np.take, (x, generator.permutation(extent).astype(index_type), axis)),
            (nd.gather, np.take, (head, generator.integers(0, short, extent, index_type), axis)),
        ]
    )
    shown = [f"{a.dtype}{list(a.shape)}" if isinstance(a, np.ndarray) else a for a in args[1:]]
    subject = {id(parts): f" of {len(parts)}", id(head): f" of the first {short}"}
    words = f"{ours.__name__}{subject.get(id(args[0]), '')} {shown}"
    return Trial(words, partial(ours, *args), partial(theirs, *args))


def draw_trials(name: str, least_bytes: int, most_bytes: int) -> list[Trial]:
    """One call; or, for new shapes, the same call with its longest axis ever longer."""
    random = Random(name)
    dtype, is_convert = np.dtype(random.choice(DTYPES)), random.random() < 0.5
    dtype = dtype.newbyteorder(">" if random.random() < 0.15 else "=")
    # The other ops have results of up to four times their input.
    most_bytes //= 1 if is_convert else 4
    nbytes = int(least_bytes * (most_bytes / least_bytes) ** random.random())
    shape = random_shape(random, nbytes // dtype.itemsize)
    key, view = (), ""
    if random.random() < 0.25:
        axis = random.randrange(len(shape))
        cuts = {"::-1": (None, None, -1), "::2": (None, None, 2), "1:": (1, None)}
        cut = random.choice(list(cuts)[: 3 if shape[axis] > 1 else 2])
        key, view = (*[slice(None)] * axis, slice(*cuts[cut])), f"[{':, ' * axis}{cut}]"
    is_new = nbytes < NEW_SHAPE_BYTES and random.random() < 0.3
    trials, longest = [], shape.index(max(shape))
    for more in range(NEW_SHAPES if is_new else 1):
        x = values((*shape[:longest], shape[longest] + more, *shape[longest + 1 :]), dtype)[key]
        trial = (convert_trial if is_convert else op_trial)(Random(f"call {name}"), x)
        words = f"{name}: {dtype} {shape}{view}, {trial.words}{', new shapes' * is_new}"
        trials.append(trial._replace(words=words))
    return trials


def in_turn(calls: list[Callable[[], Any]]) -> Callable[[], Any]:
    """Programs are forgotten and recipes kept, as for shapes that the process has not seen."""
    nothing = [None] * len(plan_cache.programs)

    def run() -> None:
        plan_cache.programs[:] = nothing
        for each in calls:
            each()

    return run if len(calls) > 1 else calls[0]


def measure(trials: list[Trial]) -> Result:
    for trial in reversed(trials):
        result = trial.ours()
        if not np.array_equal(result, trial.theirs()):
            raise SystemExit(f"{trial.words}: the answer differs from NumPy's")
    contenders = {
        "ours": in_turn([trial.ours for trial in trials]),
        "theirs": in_turn([trial.theirs for trial in trials]),
    }
    seconds = best_seconds(contenders, 1)
    if seconds["ours"] > SUSPECT * seconds["theirs"]:
        seconds = best_seconds(contenders, 4)
    copy = best_seconds({"copy": plain_copy(2 * result.nbytes)}, 1)["copy"]
    ours, against_numpy = seconds["ours"] / len(trials), seconds["ours"] / seconds["theirs"]
    return Result(trials[0].words, result.nbytes, ours * 1e6, against_numpy, ours / copy)


def print_results(results: Iterable[Result]) -> None:
    for each in results:
        print(
            f"{each.against_numpy:7.2f} {each.against_copy:7.2f} {each.microseconds:9.1f}",
            f"{each.nbytes >> 10:7}  {each.words}",
        )


def report(results: list[Result], worst: int) -> None:
    judged = [result for result in results if result.nbytes >= JUDGED_BYTES]
    for name, group in (("under 64 KB", set(results) - set(judged)), ("from 64 KB", judged)):
        if group:
            print(
                f"{len(group)} cases {name}: "
                f"{geometric_mean([each.against_numpy for each in group]):.2f} of NumPy's time, "
                f"{geometric_mean([each.against_copy for each in group]):.2f} copy times, "
                f"{sum(each.against_numpy > SUSPECT for each in group)} over {SUSPECT} of NumPy's"
            )
    for field, count in (("against_numpy", worst), ("against_copy", worst // 3)):
        print(f"\nWorst {field.replace('_', ' ')}:\n  NumPy    copy        us      KB")
        print_results(sorted(judged, key=lambda result: -getattr(result, field))[:count])


def sweep(arguments: argparse.Namespace) -> Iterator[Result]:
    deadline = perf_counter() + arguments.seconds
    for name in arguments.again or (f"{arguments.seed}.{k}" for k in range(arguments.cases)):
        if perf_counter() > deadline:
            return
        trials = draw_trials(name, arguments.kilobytes << 10, arguments.megabytes << 20)
        if re.search(arguments.only, trials[0].words):
            yield measure(trials)
        if arguments.again:
            call = trials[0].ours
            print(nd.explain(call.func, *call.args, **call.keywords))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=inf, help="stop early after this long")
    parser.add_argument("--only", default="", help="a pattern for the descriptions of the cases")
    parser.add_argument("--again", nargs="+", help="cases of a sweep that had the same sizes")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--kilobytes", type=int, default=32, help="the smallest input")
    parser.add_argument("--megabytes", type=int, default=256, help="the largest size")
    parser.add_argument("--worst", type=int, default=15, help="how many to list")
    arguments = parser.parse_args()
    nd.set_num_threads(arguments.threads)
    if arguments.again:
        print_results(sweep(arguments))
    else:
        report(list(sweep(arguments)), arguments.worst)


if __name__ == "__main__":
    main()

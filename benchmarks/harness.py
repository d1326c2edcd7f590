"""What a case is, how its inputs are drawn, and how its results are checked."""

from __future__ import annotations

import ast
import atexit
import os
import pkgutil
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from math import prod
from pathlib import Path
from random import Random
from textwrap import indent
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes  # noqa: F401 (it teaches NumPy the names of its dtypes)
import numpy as np

import ndcore as nd
from ndcore._cli.timing import plain_copy

Run: TypeAlias = Callable[[], Any]

# A peer needs the module that is called as the first word of its name, or as listed here.
MODULES = {"onnx": "onnxruntime", "opencv": "cv2", "pillow": "PIL", "pytorch": "torch"}
CPUS = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []

# A quick run has fewer of the random cases, and smaller files. The model is a folder or a hub name.
settings = SimpleNamespace(quick=True, seed=1, model=None)


@dataclass
class Case:
    """One row, in source text as for ``timeit``. It sees this module's names and its table's.

    Each contender runs ``setup`` for itself, on the same random numbers. Only its last statement is
    timed. The value of that is its result, or the variable ``out`` if it has none.
    """

    name: str  # with the shapes and the dtypes
    setup: str
    ours: str
    peers: Any = field(default_factory=dict)  # by their names, or NumPy's alone
    yardsticks: Any = field(default_factory=dict)  # other work, timed for scale and not checked
    expected: str | None = None  # an untimed reference, in place of the first peer
    tolerance: float = 0  # of the other peers' mean error, as a share of the mean magnitude
    read: Callable[[Any], Any] = lambda result: result  # the part of a result that is compared
    notes: Callable[[Any], Mapping[str, Any]] = lambda result: {}  # more columns, from our result
    new_shapes: int = 0  # If set, a round is this many calls, each after a setup of its own.
    needs: tuple[str, ...] = ()  # modules beside those of the peers
    names: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        peers = {"NumPy": self.peers} if isinstance(self.peers, str) else self.peers
        self.peers = {name: source for name, source in peers.items() if source and _has(name)}
        self.reference = self.expected or next(iter(peers.values()))
        self.can_run = all(map(_has, [*self.needs, *list(peers)[: not self.expected]]))

    def calls(self, source: str, seed: int = 0, build: Any = nd) -> list[tuple[Run, Any]]:
        """The calls of one round, each with its ``out``."""
        *untimed, timed = ast.parse(source).body
        statement = "return " * isinstance(timed, ast.Expr) + ast.unparse(timed)
        body = ["out = None", self.setup, *map(ast.unparse, untimed), f"def run(): {statement}"]
        names = {**globals(), **self.names, "nd": build}
        exec("def prepare():\n" + indent("\n".join([*body, "return run, out"]), " "), names)
        random.seed(seed)
        return [names["prepare"]() for _ in range(self.new_shapes or 1)]

    def check(self, name: str, result: Any, expected: Any) -> None:
        """ndcore must give the reference's very values."""
        tolerance = self.tolerance if name in self.peers else 0
        agrees = name in self.yardsticks or _agree(
            self.read(result), self.read(expected), tolerance
        )
        assert agrees, f"{self.name}: {name} gives another answer than the reference"


class Table(NamedTuple):
    function: Callable[[], Iterable[Case]]  # Its docstring is the table's title.
    unit: str  # of time, or a yardstick's name
    variants: tuple[str, ...] = ()  # further columns for ndcore, from report.py's VARIANTS
    shows_memory: bool = False
    shows_only_losses: bool = False

    def cases(self) -> list[Case]:
        cases = [case for case in self.function() if case.can_run]
        for case in cases:
            case.names = self.function.__globals__
        return cases


def table(unit: str, *variants: str, **options: bool) -> Callable[[Any], Table]:
    """Decorates a function that gives cases, in any module of the package ``cases``."""
    return lambda function: Table(function, unit, variants, **options)


def all_tables() -> dict[str, Table]:
    modules = pkgutil.iter_modules(import_module("cases").__path__, "cases.")
    found = [pair for module in modules for pair in vars(import_module(module.name)).items()]
    return {name: value for name, value in found if isinstance(value, Table)}


def make_calls(calls: list[tuple[Run, Any]]) -> Any:
    """Returns the last one's result. The others die at once, as in a user's loop."""
    for run, _ in calls[:-1]:
        run()
    run, out = calls[-1]
    return out if (result := run()) is None else result


def use_threads(count: int) -> None:
    """The peers read the variables when they are imported. JAX obeys only the affinity."""
    for name in ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, str(count))
    if CPUS:
        os.sched_setaffinity(0, CPUS[-count:])
    nd.set_num_threads(count)


@cache
def scratch_folder() -> Path:
    """It lasts as long as the process. Set TMPDIR to a disk that has 20 GB free for a full run."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="ndcore-benchmarks-"))
    return Path(folder)


@cache
def _has(library: str) -> bool:
    word = library.split()[0]
    return find_spec(MODULES.get(word.lower(), word.lower())) is not None


def _agree(found: Any, wanted: Any, tolerance: float) -> bool:
    if isinstance(wanted, list | tuple) and not all(map(np.isscalar, wanted)):
        return all(_agree(*pair, tolerance) for pair in zip(found, wanted, strict=True))
    pair = (found, wanted)
    # ndcore reads the tensors whose dtypes PyTorch does not give to NumPy.
    found, wanted = (np.asarray(nd.asarray(x) if hasattr(x, "data_ptr") else x) for x in pair)
    if found.shape != wanted.shape:
        return False
    if found.dtype == wanted.dtype and found.itemsize <= 2:  # These floats are slow to compare.
        is_equal = np.array_equal(*(x.view(f"u{x.itemsize}") for x in (found, wanted)))
    else:
        is_equal = np.array_equal(found, wanted)
    if is_equal or not tolerance:
        return is_equal
    found, wanted = found.astype("f4"), wanted.astype("f4")
    return np.abs(found - wanted).mean() <= tolerance * np.abs(wanted).mean()


class Library:
    """A module that is imported on first use, so that listing the cases takes no time."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        setattr(self, attribute, value := getattr(import_module(self._name), attribute))
        return value


torch, cv2, jax = Library("torch"), Library("cv2"), Library("jax")

# Cases draw their inputs with what follows, which is seeded alike for each contender.
random = Random()
between = random.randint
_POOL = 120 * np.random.default_rng(0).random(100_003, "f4")  # a prime, so that no row repeats


def values(shape: Any, dtype: Any = "f4") -> np.ndarray:
    """Numbers from 0 up to 120, which every dtype holds."""
    size = prod(np.atleast_1d(shape).tolist())
    start = between(0, 1000)
    cycle = _POOL[start : start + size] if start + size < len(_POOL) else np.roll(_POOL, start)
    array = np.empty(shape, dtype)
    array.reshape(-1)[:] = np.resize(cycle.astype(dtype), size)
    return array


def integers(low: int, high: int, shape: Any, dtype: Any = "i8") -> np.ndarray:
    """From ``low`` up to ``high``, which is left out."""
    return np.random.default_rng(between(0, 1000)).integers(low, high, shape).astype(dtype)


def copy_of(*arrays: np.ndarray) -> Run:
    """A plain copy that reads and writes as many bytes in all as these have."""
    return plain_copy(sum(array.nbytes for array in arrays))


def tensor(array: Any) -> Any:
    """A tensor over the same memory, or a list of them."""
    if isinstance(array, list):
        return list(map(tensor, array))
    bits = torch.from_numpy(array.view(f"u{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))

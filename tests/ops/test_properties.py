"""Random calls of every op, against the references of the op table.

NDCORE_CASES sets how many there are in all. NDCORE_SEED replays the one that a failure names,
under every setting. With ``pytest -s`` each seed is printed first, which finds a crash.
"""

import os
from itertools import product
from random import Random

import pytest
from engine_settings import SIMD_LEVELS, engine_settings
from op_samples import Sample
from op_table import ROWS
from random_inputs import Draw

CASES = int(os.environ.get("NDCORE_CASES", 20_000))
SETTINGS = [
    {"simd": simd, "threads": threads, "lowered": lowered}
    for simd, threads, lowered in product(SIMD_LEVELS, (1, 3), (False, True))
]
# The ops that reach the most kernels come up most.
WEIGHTS = {"convert": 40, "permute": 10, "cast": 5, "concat": 3, "gather": 3, "pad": 3, "stack": 2}
NAMES = [name for name in sorted(ROWS) for _ in range(WEIGHTS.get(name, 1))]


def seeds(backend, position):
    """A share of the cases for each setting. The Python backend, which has none, gets a fifth."""
    if "NDCORE_SEED" in os.environ:
        seed = int(os.environ["NDCORE_SEED"])
        return range(seed - seed % 2, seed + 1)
    first, last = (0, CASES // 5) if backend == "python" else (CASES // 5, CASES)
    start, stop = (first + (last - first) * k // len(SETTINGS) for k in (position, position + 1))
    return range(start, stop)


def check(seed):
    chooser = Random(f"op {seed // 2}")
    sample = Sample(ROWS[chooser.choice(NAMES)], Draw(seed))
    with sample.described(f"NDCORE_SEED={seed}"):
        if sample.takes_out and chooser.random() < 0.7:
            sample.check_function_with_out()
        else:
            sample.check_function()


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda s: "-".join(map(str, s.values())))
def test_random_calls(backend, settings, pytestconfig):
    is_traced = pytestconfig.getoption("capture") == "no"
    with engine_settings(**settings):
        for seed in seeds(backend, SETTINGS.index(settings)):
            if is_traced:
                print(f"NDCORE_SEED={seed}", flush=True)
            check(seed)

"""Each fuzz target on its seeds and on a few seeded mutations of them, without atheris."""

import random
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "fuzz"


@pytest.mark.parametrize("name", sorted({path.stem for path in FOLDER.glob("*.py")} - {"run"}))
def test_only_ndcore_errors(name):
    target = runpy.run_path(str(FOLDER / f"{name}.py"))
    seeds, generator = list(target["seeds"]()), random.Random(0)
    assert len(seeds) > 40
    for seed in seeds:
        for changes in [0, 1, 2, 4] * 4:
            data = bytearray(seed)
            for _ in range(changes):
                data[generator.randrange(len(data))] = generator.randrange(256)
            try:
                target["check"](bytes(data))
            except Exception as error:
                error.add_note(f"on the input {data.hex()}")
                raise


@pytest.mark.once
def test_every_op_has_a_seed():
    target = runpy.run_path(str(FOLDER / "execute_adapters.py"))
    assert {seed[0] for seed in target["seeds"]()} == set(range(len(target["NAMES"])))

"""Fuzz one target with atheris: ``python fuzz/run.py file_readers -max_total_time=600``.

A target is a module here with ``seeds()``, which yields inputs, and ``check(data)``, which raises
on a fault. Further arguments go to libFuzzer; a file among them is replayed.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import atheris

TARGETS = (
    "file_readers",
    "model_configurations",
    "quantization_configs",
    "shape_words",
    "array_core",
    "execute_adapters",
)


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"usage: python fuzz/run.py {{{','.join(TARGETS)}}} [libFuzzer's arguments]")
    name, *arguments = sys.argv[1:]
    # The seed files come from the tests' own writer.
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
    # Not the targets themselves: their branches say nothing about ndcore's.
    with atheris.instrument_imports(include=["ndcore"]):
        for module in ("loading", "converting", "formats.dl4j.reading"):
            importlib.import_module(f"ndcore._files.{module}")
        importlib.import_module("ndcore._models.weights.plain")
    target = importlib.import_module(name)
    if all(argument.startswith("-") for argument in arguments):
        # Kept afterwards, because libFuzzer ends the process itself.
        corpus = Path(tempfile.mkdtemp(prefix=f"ndcore-fuzz-{name}-"))
        for index, seed in enumerate(target.seeds()):
            (corpus / f"seed-{index}").write_bytes(seed)
        arguments += [str(corpus)]
    atheris.Setup([sys.argv[0], "-timeout=30", "-print_final_stats=1", *arguments], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

"""Each folder imports only from those above it, at the top of a file or inside a function."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    "_core",
    "_kernels",
    "_backends",
    "_interop",
    "_dispatch",
    "_ops",
    "_libnd4j",
    "_files",
    "_models",
    "_cli",
]
IMPORT = re.compile(r"^\s*(?:from|import) ndcore(?:\.(\w+)|( import \w+))?", re.MULTILINE)

pytestmark = pytest.mark.once


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_above(layer):
    folder = ROOT / "ndcore" / layer.replace("_kernels", "_engine")
    files = [*folder.rglob("*.py"), *folder.rglob("*.pxi"), *ROOT.glob(f"ndcore/{layer}.pyx")]
    if layer == "_kernels":
        files.append(ROOT / "ndcore" / "_elements.pyx")
    assert files
    # The command line is a user of the whole package.
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], *["the package"] * (layer == "_cli")}
    if "_kernels" in allowed:
        allowed.add("_elements")  # the engine's second module
    for file in files:
        imported = {match[1] or "the package" for match in IMPORT.finditer(file.read_text("utf-8"))}
        assert imported <= allowed, file


def test_every_folder_is_a_layer_and_the_manual_draws_them_in_order():
    folders = [layer.replace("_kernels", "_engine") for layer in LAYERS]
    assert {path.name for path in ROOT.glob("ndcore/_[a-z]*") if path.is_dir()} == set(folders)
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^(_\w+)/ ", page, re.MULTILINE) == folders

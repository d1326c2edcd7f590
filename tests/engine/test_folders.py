"""Each folder of the engine uses only those above it. Cython, which sees one file, cannot tell."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENGINE = ROOT / "ndcore" / "_engine"
FOLDERS = ["simd", "runtime", "kernels", "copy", "steps", "call", "elements"]

PROSE = re.compile(r'""".*?"""|"[^"\n]*"|#[^\n]*', re.DOTALL)
DEFINITIONS = [
    r"^(?:cdef|def) [^=(\n]*?(\w+)\(",  # a function
    r"^(?:cdef|    ctypedef) (?:struct|class|enum) (\w+)",
    r"^cdef [\w *]*?(\w+)(?:\[\w+\])?(?: = .*)?$",  # a variable
    r"^    (?!cdef|return|raise|if|for|while)\w[\w *]*[ *](\w+)\(",  # a function of C
    r"^ +([A-Z][A-Z_\d, ]+)(?:= .*)?$",  # constants
]

pytestmark = pytest.mark.once


def cython_in(folder):
    files = sorted((ENGINE / folder).rglob("*.pxi"))
    return PROSE.sub("", "\n".join(file.read_text("utf-8") for file in files))


def defined_in(folder):
    code = cython_in(folder)
    found = [name for each in DEFINITIONS for name in re.findall(each, code, re.MULTILINE)]
    return set(re.findall(r"\w+", " ".join(found)))


def used_in(folder):
    """The names that are called, or written as types and constants are."""
    return set(re.findall(r"(?<![.\w])(?<!cdef )([A-Z]\w+|\w+(?=\())", cython_in(folder)))


@pytest.mark.parametrize("position", range(len(FOLDERS)), ids=FOLDERS)
def test_a_folder_uses_only_those_above(position):
    folder, above, below = FOLDERS[position], FOLDERS[: position + 1], FOLDERS[position + 1 :]
    for file in (ENGINE / folder).rglob("*.[chp]*"):
        headers = re.findall(r'(?:#include|extern from) "(\w+)/', file.read_text("utf-8"))
        assert not set(headers) & set(below), file
    methods = set(re.findall(r"^    cdef [^=(\n]*?(\w+)\(", cython_in(folder), re.MULTILINE))
    allowed = methods.union(*map(defined_in, above))
    for later in set(below) - {"elements"}:  # That one is compiled apart, and has its own names.
        assert not (used_in(folder) - allowed) & defined_in(later), later


def test_the_names_of_a_folder_are_found():
    assert {"plan_job", "Job", "MAX_SCRATCH", "FUSED"} <= defined_in("copy") & used_in("copy")
    assert {"parallel_for", "Nest", "SOURCE"} <= defined_in("runtime") & used_in("steps")


def test_the_manual_draws_every_folder_in_order():
    assert {path.name for path in ENGINE.glob("[a-z]*") if path.is_dir()} == set(FOLDERS)
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^([a-z]+)/ ", page, re.MULTILINE) == FOLDERS

"""The vector layer and the C headers, compiled apart from the extension."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from engine_settings import SIMD_LEVELS

from ndcore._backends import selection

pytestmark = pytest.mark.once

PRIMITIVES = Path(__file__).with_name("primitives.c")
ENGINE = Path(__file__).parents[2] / "ndcore" / "_engine"

# These serve other primitives of the x86 headers, and no kernel calls them.
HELPERS = {"cap_f64", "fix_overflow", "join_halves", "load_128", "low_half", "zero_nans"}


def program(name):
    if shutil.which(name) is None or platform.system() == "Windows":
        pytest.skip(f"needs {name}")
    return name


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("level", selection.SIMD_LEVELS)
def test_each_primitive_gives_what_its_plain_loop_gives(level, tmp_path):
    if level in SIMD_LEVELS:
        compiler, emulator = [program("cc")], []
    elif level == "neon":
        compiler = [program("aarch64-linux-gnu-gcc"), "-static"]
        emulator = [program("qemu-aarch64")]
    else:
        pytest.skip(f"this CPU cannot run {level}")
    flags = ["-O1", "-ffp-contract=off", f"-I{ENGINE}", f'-DHEADER="simd/{level}.h"']
    run(*compiler, *flags, PRIMITIVES, "-lm", "-o", tmp_path / "primitives")
    run(*emulator, tmp_path / "primitives")


@pytest.mark.parametrize("header", [*(f"{name}.h" for name in selection.SIMD_LEVELS), "*-inl.h"])
def test_every_primitive_is_checked(header):
    source = "".join(path.read_text("utf-8") for path in (ENGINE / "simd").glob(header))
    definitions = r"^(?:INLINE \w+ |BINARY\(\w+, |(?:TYPED_BINARY|PACK|SHIFT)\()(\w+)"
    defined = set(re.findall(definitions, source, re.MULTILINE))
    assert defined
    assert defined - HELPERS <= set(re.findall(r"(\w+)\(", PRIMITIVES.read_text("utf-8")))


def test_every_header_compiles_alone_unless_it_is_named_as_a_fragment():
    headers = [path for path in ENGINE.rglob("*.h") if not path.name.endswith("-inl.h")]
    assert headers
    flags = ["-fsyntax-only", "-Werror=implicit-function-declaration", f"-I{ENGINE}"]
    run(program("cc"), *flags, "-x", "c", *headers)

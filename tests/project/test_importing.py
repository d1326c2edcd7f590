"""What importing does, and the environment variables that it reads."""

import sys

import pytest
from child_process import run_python
from engine_settings import SIMD_LEVELS

pytestmark = pytest.mark.once

WITHOUT_EXTENSION = "import sys; sys.modules['ndcore._kernels'] = None\n"


def test_it_loads_nothing_heavy():
    program = (
        "import sys, numpy; before = set(sys.modules); import ndcore;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(run_python("-c", program).stdout.split())
    assert "ndcore" in loaded
    assert not loaded & {"torch", "dask", "ml_dtypes", "jax", "zipfile", "json", "argparse"}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_it_starts_no_thread():
    count = "len(os.listdir('/proc/self/task'))"
    program = f"import os, numpy; before = {count}; import ndcore; print({count} - before)"
    assert run_python("-c", program).stdout == "0\n"


def test_without_the_extension_it_warns_once_and_works():
    program = (
        f"{WITHOUT_EXTENSION}import os; del os.environ['NDCORE_BACKEND']; import ndcore as nd\n"
        "print(nd.get_backend(), nd.tile([1, 2], 2), flush=True)\n"
        "with nd.use_backend('cython'): pass"
    )
    done = run_python("-W", "always", "-c", program)
    assert done.stdout == "python [1 2 1 2]\n"
    assert done.stderr.count("using the Python backend") == 1
    assert "BackendError" in done.stderr.splitlines()[-1]


def test_without_the_extension_asking_for_it_fails():
    done = run_python("-c", f"{WITHOUT_EXTENSION}import ndcore")
    assert "BackendError" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("level", SIMD_LEVELS)
def test_the_simd_level_can_be_capped(monkeypatch, level):
    monkeypatch.setenv("NDCORE_SIMD", level)
    assert ["simd", level] in map(str.split, run_python("-m", "ndcore", "info").stdout.splitlines())


def test_an_unknown_simd_level(monkeypatch):
    monkeypatch.setenv("NDCORE_SIMD", "sse9")
    assert "NDCORE_SIMD" in run_python("-c", "import ndcore").stderr.splitlines()[-1]

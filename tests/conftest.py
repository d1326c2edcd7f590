import json
import os
from pathlib import Path

import pytest
from engine_settings import SIMD_LEVELS

import ndcore as nd
from ndcore._backends import selection


@pytest.fixture(autouse=True, params=["cython", "python"])
def backend(request):
    """Run every test on both backends. A missing extension is an error, not a skip."""
    with nd.use_backend(request.param):
        yield request.param


def pytest_collection_modifyitems(items):
    """Drop the second run of tests that the choice of backend cannot affect."""
    items[:] = [
        item
        for item in items
        if not (item.get_closest_marker("once") and item.callspec.params["backend"] == "python")
    ]


def pytest_terminal_summary(terminalreporter):
    """A green run says nothing about the kernels that this CPU cannot execute."""
    missing = [level for level in selection.SIMD_LEVELS if level not in SIMD_LEVELS]
    terminalreporter.write_line(f"SIMD levels that this CPU could not run: {', '.join(missing)}")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("NDCORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("NDCORE_REFERENCE_DATA does not name a folder of libnd4j's reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def upstream_cases(reference_data):
    files = [reference_data / name for name in ("cases.json", "indexing-cases.json")]
    return [case for file in files for case in json.loads(file.read_text(encoding="utf-8"))]

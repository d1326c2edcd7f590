import json
import os
from pathlib import Path

import pytest

import ndcore as nd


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


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("NDCORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("NDCORE_REFERENCE_DATA does not name a folder of libnd4j's reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def upstream_cases(reference_data):
    return json.loads((reference_data / "cases.json").read_text(encoding="utf-8"))

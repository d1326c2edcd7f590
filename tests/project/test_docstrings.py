"""The examples in docstrings are true."""

import doctest
import importlib
import pkgutil

import numpy as np
import pytest

import ndcore as nd

MODULES = ["ndcore"] + [
    module.name
    for module in pkgutil.walk_packages(nd.__path__, "ndcore.")
    if not module.name.endswith("__main__")
]
CLASSES = [nd.NDArray, nd.ShapeInfo, nd.DataBuffer, nd.Workspace]


@pytest.mark.parametrize("owner", MODULES + CLASSES, ids=str)
def test_examples(owner):
    owner = importlib.import_module(owner) if isinstance(owner, str) else owner
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(owner, globs={"nd": nd, "np": np}):
        runner.run(test)
    assert runner.failures == 0

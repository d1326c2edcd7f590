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


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    owner = importlib.import_module(name)
    runner = doctest.DocTestRunner()
    # A public function or class claims the package as its module, wherever it is defined.
    module = False if name == "ndcore" else None
    for test in doctest.DocTestFinder().find(owner, module=module, globs={"nd": nd, "np": np}):
        runner.run(test)
    assert runner.failures == 0

"""Cases taken from libnd4j's own tests, where their data is at hand."""

from math import prod

import ml_dtypes  # noqa: F401
import numpy as np
import pytest

import ndcore as nd


def build(spec):
    if spec.get("empty") and not spec["shape"]:
        return nd.NDArray.shapeless(spec["dtype"])
    size = prod(spec["shape"])
    values = spec.get("data", np.arange(size) + spec["arange"] if "arange" in spec else [0] * size)
    array = np.array(values).astype(spec["dtype"]).reshape(spec["shape"])
    return nd.asarray(array).dup(spec["order"])


def check(case):
    inputs = [build(spec) for spec in case["inputs"]]
    arguments = {name: case[name] for name in ("iargs", "targs", "bargs", "dargs")}
    if case.get("error"):
        with pytest.raises(nd.NdcoreError):
            nd.execute(case["op"], inputs, **arguments)
        return
    results = list(map(nd.asarray, nd.execute(case["op"], inputs, **arguments)))
    assert nd.infer(case["op"], inputs, **arguments) == [result.shape_info for result in results]
    for result, wanted in zip(results, case["outputs"], strict=True):
        assert list(result.shape) == wanted["shape"]
        assert result.dtype == wanted.get("dtype", result.dtype)
        assert result.order == wanted.get("order", result.order)
        if "data" in wanted:
            expected = np.array(wanted["data"], result.dtype)
            np.testing.assert_array_equal(np.asarray(result).ravel(), expected)


def test_every_upstream_case(upstream_cases):
    failures = {}
    for case in upstream_cases:
        try:
            check(case)
        except (AssertionError, nd.NdcoreError, ValueError) as error:
            failures[case["id"]] = error
    assert upstream_cases
    assert not failures

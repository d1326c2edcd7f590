"""The modules under whose old names a released version pickled its errors and functions."""

import sys

_NEW_NAMES = {
    "_errors": "_core.errors",
    "_array": "_libnd4j",
    "_array.ndarray": "_libnd4j.ndarray",
    "_dispatch.custom_op": "_libnd4j.custom_op",
    "_dispatch.invocation": "_libnd4j.invocation",
    "_dispatch.registry": "_libnd4j.registry",
}

for _old, _new in _NEW_NAMES.items():
    sys.modules[f"ndcore.{_old}"] = sys.modules[f"ndcore.{_new}"]
vars(sys.modules["ndcore._ops.converting"])["test_scalar"] = sys.modules["ndcore"].test_scalar

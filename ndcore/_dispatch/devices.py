"""Ops that read only shapes, on tensors whose data is out of reach, such as a GPU's.

The answer is worked out on the host and then sent to the tensor's device, as libnd4j does.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndcore._core.dtypes import Array, native
from ndcore._core.errors import OutputError
from ndcore._core.layout import Layout
from ndcore._dispatch.operands import Operand, as_operand
from ndcore._dispatch.planner import Planner
from ndcore._interop import pytorch
from ndcore._interop.stores import Unread, zeros_in_no_memory


def _is_out_of_reach(value: Any) -> bool:
    """Whether it is a dense tensor that is on a device, or in need of gradients."""
    if not pytorch.is_tensor(value):
        return False
    torch = sys.modules["torch"]
    is_readable = value.is_cpu and not (value.requires_grad and torch.is_grad_enabled())
    return value.layout is torch.strided and not value.is_nested and not is_readable


def described(value: Any) -> Operand:
    """As ``as_operand``, but a tensor that is out of reach gives only its layout."""
    if not _is_out_of_reach(value):
        return as_operand(value)
    dtype = pytorch.numpy_dtype(value)
    strides = tuple([stride * dtype.itemsize for stride in value.stride()])
    layout = Unread(tuple(value.shape), strides, dtype)
    layout.source = value
    return Operand(layout)


def involves_a_device(planner: Planner, arrays: Sequence[Any], outs: Sequence[Any] | None) -> bool:
    if planner.traits.get("fills_like_input"):
        arrays = arrays[:1]  # The value is data, which ``as_operand`` refuses if out of reach.
    elif not planner.traits.get("reads_only_shapes"):
        return False
    return any(map(_is_out_of_reach, (*arrays, *(outs or ()))))


def run_for_device(
    run: Callable[..., Any],
    planner: Planner,
    arrays: Sequence[Any],
    args: tuple[Any, ...],
    outs: Sequence[Any] | None,
) -> Any:
    """``run`` runs an op on the host."""
    pytorch.refuse_tracing()
    is_fill = planner.traits.get("fills_like_input")
    if is_fill and (outs is None or any(map(_is_on_a_device, outs))):
        return _fill(run, planner, arrays, args, outs)
    inputs = [_stand_in(each) if k == 0 or not is_fill else each for k, each in enumerate(arrays)]
    if outs is None:
        results = run(planner, inputs, args, None)
        if type(results) is not list:
            return _beside(arrays[0], results)
        return list(map(_beside, arrays, results))
    on_host = [_host_array(described(out)) if _is_on_a_device(out) else out for out in outs]
    # Reading the outputs now refuses any that needs gradients.
    results = run(planner, inputs, args, [as_operand(out, to_write=True) for out in on_host])
    for out, values in zip(outs, on_host, strict=True):
        if values is not out:
            _send(values, out)
        elif pytorch.is_tensor(out):
            pytorch.mark_written(out)
    return list(outs) if type(results) is list else outs[0]


def _fill(
    run: Callable[..., Any],
    planner: Planner,
    arrays: Sequence[Any],
    args: tuple[Any, ...],
    outs: Sequence[Any] | None,
) -> Any:
    """The host makes only the value, and the device spreads it."""
    like = described(arrays[0])
    values = list(map(as_operand, arrays[1:]))
    plan = planner.plan([like, *values], args, None if outs is None else [*map(described, outs)])
    (layout,) = plan.outputs
    pattern = np.zeros(values[0].shape if values else (), native(layout.dtype))
    run(planner, [np.zeros(pattern.shape, like.dtype), *values], args, [pattern])
    if outs is None:
        return _send(pattern, _empty_tensor(layout, pattern, like.array.source.device))
    return _send(pattern, outs[0]) if plan.steps else outs[0]


def _is_on_a_device(value: Any) -> bool:
    return _is_out_of_reach(value) and not value.is_cpu


def _stand_in(value: Any) -> Any:
    if not _is_out_of_reach(value):
        return value
    operand = described(value)
    return Operand(zeros_in_no_memory(operand.shape, operand.dtype), export=pytorch.from_numpy)


def _host_array(operand: Operand) -> Array:
    return np.zeros(operand.shape, operand.dtype)


def _beside(value: Any, result: Any) -> Any:
    is_sent = _is_out_of_reach(value) and pytorch.is_tensor(result)
    return result.to(value.device) if is_sent else result


def _empty_tensor(layout: Layout, pattern: Array, device: Any) -> Any:
    strides = [stride // layout.dtype.itemsize for stride in layout.strides]
    dtype = pytorch.from_numpy(pattern).dtype
    return sys.modules["torch"].empty_strided(layout.shape, strides, dtype=dtype, device=device)


def _send(values: Array, target: Any) -> Any:
    try:
        return target.copy_(pytorch.from_numpy(values).to(target.device).expand(target.shape))
    except RuntimeError as error:
        raise OutputError(f"cannot write to the tensor on {target.device}: {error}") from error

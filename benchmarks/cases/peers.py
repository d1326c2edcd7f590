"""Each peer's quickest way through a ``convert`` workload, into a ready output where it can."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Run, jax, torch

import ndcore as nd
from ndcore._cli.workloads import Workload, with_numpy  # noqa: F401 (a spelling calls it)
from ndcore._core.dtypes import Array, working_dtype


def _stored(x: Array, workload: Workload) -> Array:
    """The input as it lies in memory, since only NumPy has negative strides."""
    return x[..., ::-1] if workload.flipped else x


def _factors(x: Array, out: Array, workload: Workload) -> list[Array | None]:
    arguments, working = workload.arguments(), working_dtype(x.dtype, out.dtype)
    factors = [arguments.get(name) for name in ("scale", "offset")]
    return [None if factor is None else np.asarray(factor, working) for factor in factors]


def torch_peer(workload: Workload, out: Array, x: Array) -> Run:
    stored, result = torch.from_numpy(_stored(x, workload)), torch.from_numpy(out)
    scale, offset = (f if f is None else torch.from_numpy(f) for f in _factors(x, out, workload))
    needs_room = scale is not None and not result.is_floating_point()
    values = torch.empty(out.shape, dtype=scale.dtype) if needs_room else result

    def run() -> Array:
        source = stored.flip(-1) if workload.flipped else stored
        values.copy_(source.permute(workload.axes) if workload.axes else source)
        if scale is not None:
            values.mul_(scale)
        if offset is not None:
            values.add_(offset)
        if needs_room:
            result.copy_(values.round_() if workload.rounding == "nearest" else values)
        return out

    return run


def jax_peer(workload: Workload, out: Array, x: Array) -> Run:
    jax.config.update("jax_enable_x64", True)
    scale, offset = _factors(x, out, workload)

    def convert(values: Any) -> Any:
        values = values[..., ::-1] if workload.flipped else values
        values = values.transpose(workload.axes) if workload.axes else values
        if scale is not None:
            values = values.astype(scale.dtype) * scale
        if offset is not None:
            values = values + offset
        values = jax.numpy.rint(values) if workload.rounding == "nearest" else values
        return values.astype(out.dtype)

    return jitted(convert, out, _stored(x, workload))


def jitted(function: Callable[..., Any], out: Array | None, *inputs: Array) -> Run:
    """Compiled before the clock starts. JAX writes to an output that is donated to it."""
    compiled = jax.jit(lambda _, *rest: function(*rest), donate_argnums=0, keep_unused=True)
    arrays, result = list(map(jax.numpy.array, inputs)), jax.tree.map(jax.numpy.array, out)
    compiled = compiled.lower(result, *arrays).compile()

    def run() -> Any:
        nonlocal result
        result = jax.block_until_ready(compiled(None if out is None else result, *arrays))
        return result

    return run


def onnxruntime_peer(workload: Workload, out: Array, x: Array) -> Run:
    import onnxruntime
    from onnx import helper, numpy_helper

    scale, offset = _factors(x, out, workload)
    nodes, constants = [], []

    def add(op: str, *operands: Array, **attributes: Any) -> None:
        names = [f"constant{len(constants) + k}" for k in range(len(operands))]
        constants.extend(map(numpy_helper.from_array, operands, names))
        inputs = [f"value{len(nodes)}", *names]
        nodes.append(helper.make_node(op, inputs, [f"value{len(nodes) + 1}"], **attributes))

    if workload.flipped:
        add("Slice", *np.array([[-1], [-x.shape[-1] - 1], [-1], [-1]]))
    if workload.axes:
        add("Transpose", perm=workload.axes)
    if scale is not None:
        add("Cast", to=helper.np_dtype_to_tensor_dtype(scale.dtype))
        add("Mul", scale)
    if offset is not None:
        add("Add", offset)
    if workload.rounding == "nearest":
        add("Round")
    if workload.result:
        add("Cast", to=helper.np_dtype_to_tensor_dtype(out.dtype))
    ends = [
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)]
        for name, a in (("value0", x), (f"value{len(nodes)}", out))
    ]
    graph = helper.make_graph(nodes, "convert", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = nd.get_num_threads()
    # Its idle threads would otherwise spin through the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("value0", _stored(x, workload))
    binding.bind_output(ends[1][0].name, "cpu", 0, out.dtype, out.shape, out.ctypes.data)

    def run() -> Array:
        session.run_with_iobinding(binding)
        return out

    return run


def _with_opencv(w: Workload) -> str | None:
    shape, axes, bits = w.shape, w.axes, "'u2'" if w.dtype[1:] == "2" else "x.dtype"
    if w.result or (w.flipped and axes):
        return None
    if w.flipped:
        return "x = x[..., ::-1]; cv2.cvtColor(x, cv2.COLOR_BGR2RGB, out)"
    if axes == (2, 0, 1) and shape[-1] <= 4:
        return "planes = list(out); _ = cv2.split(x, planes)"
    if axes == (1, 2, 0) and shape[0] <= 4:
        return "planes = list(x); cv2.merge(planes, out)"
    if axes == (1, 0) or (axes == (1, 0, 2) and shape[-1] <= 4):
        return f"pair = x.view({bits}), out.view({bits}); _ = cv2.transpose(*pair)"
    if axes == (0, 2, 1) and min(shape[1:]) > 64:
        return "_ = [cv2.transpose(*pair) for pair in zip(x, out)]"
    return None


def spellings(w: Workload) -> dict[str, str | None]:
    """For a setup that has made w, x, out and the options. Only NumPy reads big-endian data."""
    found = {"NumPy": "peers.with_numpy(x, out, **options)"}
    if not np.dtype(w.dtype).isnative:
        return found
    for name, function in (("PyTorch", "torch"), ("JAX", "jax"), ("ONNX Runtime", "onnxruntime")):
        found[name] = f"call = peers.{function}_peer(w, out, x); call()"
    return found | {"OpenCV": _with_opencv(w)}

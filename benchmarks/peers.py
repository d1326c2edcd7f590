"""Each peer's quickest way through a ``convert`` workload, into a ready output where it can.

A peer takes the input, an output, the workload and a thread count. It returns a function to time,
which returns the result; or None if it is not installed or has no way to do the work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from ndcore._cli.workloads import Workload, with_numpy
from ndcore._core.dtypes import Array, working_dtype

Run = Callable[[], Any]


def _stored(x: Array, workload: Workload) -> Array:
    """The input as it lies in memory, since only NumPy has negative strides."""
    return x[..., ::-1] if workload.flipped else x


def _factors(x: Array, out: Array, workload: Workload) -> list[Array | None]:
    arguments, working = workload.arguments(), working_dtype(x.dtype, out.dtype)
    factors = [arguments.get(name) for name in ("scale", "offset")]
    return [None if factor is None else np.asarray(factor, working) for factor in factors]


def numpy_peer(x: Array, out: Array, workload: Workload, threads: int) -> Run:
    return partial(with_numpy, x, out, **workload.arguments())


def torch_peer(x: Array, out: Array, workload: Workload, threads: int) -> Run:
    import torch

    torch.set_num_threads(threads)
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


def jax_peer(x: Array, out: Array, workload: Workload, threads: int) -> Run:
    """It takes its thread count from the process's affinity, and reuses a donated output."""
    import jax

    jax.config.update("jax_enable_x64", True)
    scale, offset = _factors(x, out, workload)

    @partial(jax.jit, donate_argnums=1, keep_unused=True)
    def convert(values: Any, _: Any) -> Any:
        values = values[..., ::-1] if workload.flipped else values
        values = values.transpose(workload.axes) if workload.axes else values
        if scale is not None:
            values = values.astype(scale.dtype) * scale
        if offset is not None:
            values = values + offset
        return (jax.numpy.rint(values) if workload.rounding == "nearest" else values).astype(
            out.dtype
        )

    stored, result = jax.numpy.array(_stored(x, workload)), jax.numpy.array(out)

    def run() -> Any:
        nonlocal result
        result = convert(stored, result).block_until_ready()
        return result

    return run


def onnxruntime_peer(x: Array, out: Array, workload: Workload, threads: int) -> Run:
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
    options.intra_op_num_threads = threads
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


def opencv_peer(x: Array, out: Array, workload: Workload, threads: int) -> Run | None:
    import cv2

    cv2.setNumThreads(threads)
    stored, axes = _stored(x, workload), workload.axes
    if workload.result or (workload.flipped and axes):
        return None
    if workload.flipped:
        is_colour = x.ndim == 3 and x.shape[-1] == 3
        return partial(cv2.cvtColor, stored, cv2.COLOR_BGR2RGB, out) if is_colour else None
    if axes == (2, 0, 1) and x.shape[-1] <= 4:
        return lambda: (cv2.split(x, list(out)), out)[1]
    if axes == (1, 2, 0) and x.shape[0] <= 4:
        return partial(cv2.merge, list(x), out)
    if axes == (1, 0) or (axes == (1, 0, 2) and x.shape[-1] <= 4):
        bits = "u2" if x.itemsize == 2 else x.dtype
        return lambda: (cv2.transpose(x.view(bits), out.view(bits)), out)[1]
    if axes == (0, 2, 1) and min(x.shape[1:]) > 64:
        return lambda: ([cv2.transpose(*pair) for pair in zip(x, out, strict=True)], out)[1]
    return None


PEERS = {
    "NumPy": ("numpy", numpy_peer),
    "PyTorch": ("torch", torch_peer),
    "JAX": ("jax", jax_peer),
    "ONNX Runtime": ("onnxruntime", onnxruntime_peer),
    "OpenCV": ("cv2", opencv_peer),
}


def peer_for(name: str, x: Array, workload: Workload, threads: int) -> Run | None:
    module, prepare = PEERS[name]
    if not find_spec(module) or not (x.dtype.isnative or module == "numpy"):
        return None
    return prepare(x, workload.make_output(), workload, threads)


def peers_for(x: Array, workload: Workload, threads: int, names: Iterable[str]) -> dict[str, Run]:
    return {name: run for name in names if (run := peer_for(name, x, workload, threads))}

"""Run the shape and movement nodes of an ONNX graph through ndcore, and compare with ONNX Runtime.

    python examples/onnx_nodes.py model.onnx inputs.npz

The archive holds the graph's inputs by name. ONNX Runtime runs the graph once and keeps every
value. Each node then runs alone on those, and must give the same bits. Needs onnx and onnxruntime.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime

import ndcore as nd


def reshape(x: Any, shape: Any, allowzero: int = 0) -> Any:
    return nd.reshape(x, [n if n or allowzero else x.shape[k] for k, n in enumerate(shape)])


def flatten(x: Any, axis: int = 1) -> Any:
    return nd.reshape(x, [int(np.prod(part)) for part in (x.shape[:axis], x.shape[axis:])])


def slice_(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    begin, end, strides = [0] * x.ndim, list(x.shape), [1] * x.ndim
    for k, axis in enumerate(range(len(starts)) if axes is None else axes):
        begin[axis], end[axis] = max(starts[k], -x.shape[axis]), ends[k]
        strides[axis] = 1 if steps is None else steps[k]
    return nd.strided_slice(x, begin, end, strides)


def split(x: Any, split: Any = None, axis: int = 0, num_outputs: int = 1) -> Any:
    if split is None:
        length = -(-x.shape[axis] // num_outputs)  # only the last part may be shorter
        split = [length] * (num_outputs - 1) + [x.shape[axis] - length * (num_outputs - 1)]
    return nd.split_v(x, split, axis)


def pad(x: Any, pads: Any, value: Any = None, axes: Any = None, mode: Any = b"constant") -> Any:
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    crops = np.maximum(-widths, 0)  # a negative width removes elements
    x = nd.slice(x, crops[:, 0], x.shape - crops.sum(1))
    return nd.pad(x, widths + crops, mode.decode(), 0 if value is None else value)


def covered(x: Any, indices: Any, axis: int) -> Any:
    """ONNX's indices may cover only a corner of the other axes, where NumPy's would broadcast."""
    return x[tuple(slice(None if k == axis % x.ndim else n) for k, n in enumerate(indices.shape))]


def scatter_elements(
    x: Any, indices: Any, updates: Any, axis: int = 0, reduction: bytes = b"none"
) -> Any:
    if reduction != b"none":
        return None
    result = nd.identity(x)
    corner = covered(result, indices, axis)
    nd.scatter_along_axis(corner, indices, updates, axis, out=corner)
    return result


def trilu(x: Any, k: Any = 0, upper: int = 1) -> Any:
    if upper:
        return nd.execute("triu", [x], iargs=[int(k)])
    (kept,) = nd.execute("tri", [], iargs=[*x.shape[-2:], int(k)], dargs=["bool"])
    return nd.where(kept, x, x.dtype.type(0))


def one_hot(indices: Any, depth: Any, values: Any, axis: int = -1) -> Any:
    from_start = nd.where(indices < 0, indices + depth.astype(indices.dtype), indices)
    inputs = [from_start, depth, values[1:], values[:1]]
    return nd.execute("onehot", inputs, iargs=[axis], dargs=[values.dtype])


# Each takes a node's inputs, and its attributes by name. It gives None for a variant with no op.
NODES: dict[str, Callable[..., Any]] = {
    "Cast": lambda x, to, **_: nd.cast(x, onnx.helper.tensor_dtype_to_np_dtype(to)),
    "Compress": lambda x, condition, axis=None: nd.compress(condition, x, axis),
    "Concat": lambda *arrays, axis: nd.concat(arrays, axis),
    "ConstantOfShape": lambda shape, value=None: (
        nd.create(shape) if value is None else nd.fill(shape, value.reshape(()))
    ),
    "DepthToSpace": lambda x, blocksize, mode=b"DCR": (
        nd.depth_to_space(x, blocksize, "NCHW")
        if mode == b"DCR"
        else nd.rearrange(x, "n (c a b) h w -> n c (h a) (w b)", a=blocksize, b=blocksize)
    ),
    "Expand": lambda x, shape: nd.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Flatten": flatten,
    "Gather": nd.gather,
    "GatherElements": lambda x, indices, axis=0: nd.take_along_axis(
        covered(x, indices, axis), indices, axis
    ),
    "GatherND": lambda x, indices, batch_dims=0: None if batch_dims else nd.gather_nd(x, indices),
    "Identity": nd.identity,
    "NonZero": lambda x: nd.transpose(nd.argwhere(x)),
    "OneHot": one_hot,
    "Pad": pad,
    "Range": lambda *numbers: nd.execute("range", numbers),
    "Reshape": reshape,
    "ReverseSequence": lambda x, lengths, batch_axis=1, time_axis=0: nd.execute(
        "reverse_sequence", [x, lengths], iargs=[time_axis, batch_axis]
    ),
    "ScatterElements": scatter_elements,
    "ScatterND": lambda x, indices, updates, reduction=b"none": (
        nd.scatter_nd(x, indices, updates) if reduction == b"none" else None
    ),
    "Shape": lambda x, start=0, end=None: nd.shape_of(x)[start:end],
    "Size": nd.size,
    "Slice": slice_,
    "SpaceToDepth": lambda x, blocksize: nd.space_to_depth(x, blocksize, "NCHW"),
    "Split": split,
    "Squeeze": lambda x, axes=None: nd.squeeze(x, axes),
    "Tile": nd.tile,
    "Transpose": lambda x, perm=None: nd.transpose(x, perm),
    "Trilu": trilu,
    "Unsqueeze": lambda x, axes: nd.expand_dims(x, axes),
    "Where": nd.where,
}


def every_value(model: onnx.ModelProto, inputs: dict[str, Any]) -> dict[str, Any]:
    """The graph's inputs, weights and the results of all its nodes, by name."""
    graph = model.graph
    names = [name for node in graph.node for name in node.output if name]
    declared = {each.name for each in graph.output}
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in declared)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return weights | inputs | dict(zip(names, session.run(names, inputs), strict=True))


def attributes(node: onnx.NodeProto) -> Iterator[tuple[str, Any]]:
    for attribute in node.attribute:
        value = onnx.helper.get_attribute_value(attribute)
        is_tensor = isinstance(value, onnx.TensorProto)
        yield attribute.name, onnx.numpy_helper.to_array(value) if is_tensor else value
    if node.op_type == "Split":
        yield "num_outputs", len(node.output)


def outcome(node: onnx.NodeProto, values: dict[str, Any]) -> str:
    if node.op_type not in NODES:
        return "no op"
    results = NODES[node.op_type](*map(values.get, node.input), **dict(attributes(node)))
    if results is None:
        return "no op"
    ours = results if isinstance(results, list) else [results]
    theirs = [values[name] for name in node.output]
    described = [[(a.dtype, a.shape, a.tobytes()) for a in each] for each in (ours, theirs)]
    return "equal" if described[0] == described[1] else "DIFFERENT"


def main(model_path: str, inputs_path: str) -> int:
    model = onnx.load(model_path)
    values = every_value(model, nd.load_all(inputs_path))
    kinds: dict[str, Counter[str]] = {name: Counter() for name in ("equal", "DIFFERENT", "no op")}
    for node in model.graph.node:
        if node.op_type != "Constant":
            kinds[outcome(node, values)][node.op_type] += 1
    for heading, counts in kinds.items():
        listed = ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items()))
        print(f"{heading}: {counts.total()} nodes ({listed or 'none'})")
    return 1 if kinds["DIFFERENT"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)

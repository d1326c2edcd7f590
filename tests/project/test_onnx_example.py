"""The example that runs an ONNX graph's shape and movement nodes, on a graph with each kind."""

import runpy
from pathlib import Path

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

EXAMPLE = Path(__file__).parents[2] / "examples" / "onnx_nodes.py"
GRAPH = """
    <ir_version: 9, opset_import: ["" : 19]>
    nodes (float[1, 4, 2, 6] image) => (float[4, 12] x)
    <
        int64 zero = {0}, int64 one = {1}, int64 four = {4}, float half = {0.5},
        int64[1] first = {0}, int64[1] last = {-1}, int64[1] far = {-99}, int64[1] back = {-2},
        int64[2] kept = {0, -1}, int64[2] twice = {2, 1}, int64[4] pads = {1, -2, 0, 3},
        int64[4] lengths = {12, 1, 5, 2}, int64[1, 3] corner = {3, -1, 0}, float[2] hot = {-1, 5}
    >
    {
        x = Flatten<axis = 2>(image)
        deep = SpaceToDepth<blocksize = 2>(image)
        dcr = DepthToSpace<blocksize = 2>(deep)
        crd = DepthToSpace<blocksize = 2, mode = "CRD">(deep)
        turned = Transpose<perm = [2, 0, 3, 1]>(image)
        squeezed = Squeeze(image, first)
        rows = Reshape(squeezed, kept)
        same = Identity(rows)
        size = Size(x)
        shape = Shape<start = -2>(x)
        zeros = ConstantOfShape(shape)
        sevens = ConstantOfShape<value = int32[1] {7}>(shape)
        halves = Cast<to = 10>(x)
        positions = Range(zero, four, one)
        column = Unsqueeze(positions, last)
        grid = Expand(column, shape)
        tiled = Tile(x, twice)
        joined = Concat<axis = 0>(x, tiled)
        a, b, c, d, e = Split<axis = 1, num_outputs = 5>(wide)
        wide = Pad(x, pads, half)
        mirrored = Pad<mode = "reflect">(x, twice, "", last)
        backwards = Slice(x, last, far, last, back)
        flags = Greater(x, half)
        masked = Where(flags, x, half)
        places = NonZero(flags)
        coordinates = Transpose(places)
        picked = GatherND(x, coordinates)
        restored = ScatterND(zeros, coordinates, picked)
        summed = ScatterND<reduction = "add">(x, coordinates, picked)
        leading = Gather<axis = 1>(flags, zero)
        compressed = Compress<axis = 0>(x, leading)
        elements = GatherElements<axis = 0>(x, corner)
        moved = ScatterElements<axis = 1>(zeros, corner, elements)
        encoded = OneHot<axis = 1>(corner, four, hot)
        upper = Trilu(x, one)
        lower = Trilu<upper = 0>(x)
        reversed = ReverseSequence<batch_axis = 0, time_axis = 1>(x, lengths)
    }
"""


@pytest.fixture
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.fixture
def files(tmp_path):
    onnx.save(onnx.parser.parse_model(GRAPH), tmp_path / "model.onnx")
    np.savez(tmp_path / "inputs.npz", image=np.random.default_rng(0).random((1, 4, 2, 6), "f4"))
    return str(tmp_path / "model.onnx"), str(tmp_path / "inputs.npz")


def test_every_kind_of_node_equals_onnx_runtime(example, files, capsys):
    assert example["main"](*files) == 0
    equal, different, lacking = capsys.readouterr().out.splitlines()
    assert all(f"{kind} " in equal for kind in example["NODES"])
    assert different == "DIFFERENT: 0 nodes (none)"
    assert lacking == "no op: 2 nodes (Greater 1, ScatterND 1)"


def test_a_wrong_result_is_reported(example, files, capsys):
    example["NODES"]["Identity"] = np.negative
    assert example["main"](*files) == 1
    assert "DIFFERENT: 1 nodes (Identity 1)" in capsys.readouterr().out

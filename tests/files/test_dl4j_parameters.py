"""``load_parameters``, on archives written here and on real ones."""

import io
import json
import math
import re
import zipfile
from pathlib import Path

import nd4j_writer as writer
import numpy as np
import pytest
from dl4j_writer import SAMPLES, counted, graph, holding, layer, model, size_of, stack, vertex
from numpy.testing import assert_array_equal

import ndcore as nd
from ndcore._files.formats.dl4j import layers, network, settings

DENSE = layer("DenseLayer", nin=2, nout=3)


def load(configuration, vector):
    return nd.load_parameters(io.BytesIO(model(configuration, vector)))


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        assert_array_equal(found[name], array, name, strict=True)
        assert found[name].flags.c_contiguous
        assert found[name].flags.writeable


def order_of(configuration):
    found = load(configuration, len(configuration["vertices"]))
    assert [array.item() for array in found.values()] == list(range(len(found)))
    return [name.removesuffix("_W") for name in found]


@pytest.mark.parametrize(("entry", "description"), SAMPLES)
def test_each_type_of_layer(entry, description):
    expected = counted(description)
    assert_same(load(stack(entry), size_of(expected)), expected)


@pytest.mark.once
def test_the_manual_lists_every_type():
    page = (Path(__file__).parents[2] / "docs" / "dl4j.md").read_text("utf-8")
    known = {*layers.LAYERS, *layers.DISTRIBUTIONS, *network.VERTICES_WITHOUT_PARAMETERS}
    words = set(re.findall(r"\w+", page))
    assert {name.removesuffix("ReconstructionDistribution") for name in known} <= words


def test_layers_without_parameters_keep_their_position():
    old = "subsampling subsampling1d loss localResponseNormalization activation dropout"
    old += " GlobalPooling zeroPadding zeroPadding1d Upsampling2D"
    before = [{key: {"nin": 4, "nout": 4}} for key in old.split()]
    before += [layer("objdetect.Yolo2OutputLayer"), layer("FrozenLayer", layer=layer("MaskLayer"))]
    assert_same(load(stack(*before, DENSE), 9), counted("W:2,3:F b:3", "12_"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_the_vector_gives_the_dtype_and_the_rank_of_biases(dtype):
    expected = {"0_W": np.array([[0, 2, 4], [1, 3, 5]], dtype), "0_b": np.array([6, 7, 8], dtype)}
    assert_same(load(stack(DENSE), np.arange(9).astype(dtype)), expected)


@pytest.mark.parametrize("mode", writer.MODES)
def test_every_generation_of_the_vector(mode):
    vector = writer.stream(np.arange(9, dtype="float32")[None], "f", mode)
    assert_same(load(stack(DENSE), vector), counted("W:2,3:F b:3"))


@pytest.mark.parametrize(
    ("signs", "entry", "description"),
    [
        (["redistributeParams"], {"batchNormalization": {"nout": 3}}, "gamma:3 beta:3"),
        (
            ["redistributeParams"],
            {"batchNormalization": {"nout": 3, "lockGammaBeta": True}},
            "gamma:3 beta:3",
        ),
        ([], "depthwise", "b:6 W:3,2,4,5:C"),
        (["legacyBatchScaledL2"], "depthwise", "b:6 W:4,5,2,3:C"),
    ],
)
def test_differences_between_releases(signs, entry, description):
    if entry == "depthwise":
        entry = layer("DepthwiseConvolution2D", nin=2, nout=6, depthMultiplier=3, kernelSize=[4, 5])
    expected = counted(description)
    as_graph = graph({"0": ["in"]}, {"0": holding(entry)}, **dict.fromkeys(signs))
    for configuration in (stack(entry, signs=signs), as_graph):
        assert_same(load(configuration, size_of(expected)), expected)


def test_a_model_without_parameters():
    assert load(stack(layer("ActivationLayer")), 0) == {}


def test_a_path_and_a_pipe(tmp_path):
    content = model(stack(DENSE), 9)
    (tmp_path / "model.net").write_bytes(content)
    for file in (tmp_path / "model.net", str(tmp_path / "model.net"), writer.Pipe(content)):
        assert_same(nd.load_parameters(file), counted("W:2,3:F b:3"))


def test_other_members_are_not_read():
    members = {
        "configuration.json": json.dumps(stack(DENSE)),
        "coefficients.bin": writer.stream(np.arange(9, dtype="float32")[None]),
        "updaterState.bin": b"damaged",
        "normalizer.bin": writer.normalizer("CUSTOM"),
    }
    assert_same(nd.load_parameters(io.BytesIO(writer.archive(members))), counted("W:2,3:F b:3"))


class TestGraphs:
    def test_layers_lie_breadth_first(self):
        sources = {"a1": ["in"], "a2": ["a1"], "b1": ["in"], "end": ["a2", "b1", "b1"]}
        assert order_of(graph(sources)) == ["a1", "b1", "a2", "end"]

    def test_inputs_come_in_their_own_order(self):
        assert order_of(graph({"a": ["y"], "b": ["x"]}, inputs=["x", "y"])) == ["b", "a"]

    def test_a_stored_order_is_followed(self):
        sources = {"a": ["in"], "b": ["in"]}
        assert order_of(graph(sources, topologicalOrderStr=["in", "b", "a"])) == ["b", "a"]
        assert order_of(graph(sources, topologicalOrderStr=None)) == ["a", "b"]

    @pytest.mark.parametrize(("count", "first"), [(12, [16, 17, 18, 19, 20, 9]), (13, [9, 10])])
    def test_consumers_are_visited_as_in_a_hash_set(self, count, first):
        # The vertices are named by their numbers. 1 to 8 are a chain, and the rest consume its end.
        sources = {str(k): [str(min(k - 1, 8))] for k in range(1, 9 + count)}
        order = order_of(graph(sources, inputs=["0"]))
        assert order[8 : 8 + len(first)] == [str(number) for number in first]

    def test_types_of_vertex(self):
        vertices = {name: vertex(name) for name in network.VERTICES_WITHOUT_PARAMETERS}
        vertices["old"] = {"MergeVertex": {}}
        vertices["frozen_1"] = vertex("FrozenVertex", underlying=holding(DENSE))
        found = load(graph({name: ["in"] for name in vertices}, vertices), 9)
        assert_same(found, counted("W:2,3:F b:3", "frozen_1_"))

    def test_names_stay_as_they_are(self):
        text = json.dumps(graph({"entrée/1": ["in"]}), ensure_ascii=False)
        assert list(load(text.encode(), 1)) == ["entrée/1_W"]

    @pytest.mark.parametrize(("encoding", "names"), [("cp1252", "éè"), ("gbk", "输入")])
    def test_names_in_another_encoding_stay_distinct(self, encoding, names, tmp_path):
        text = json.dumps(graph({name: ["in"] for name in names}), ensure_ascii=False)
        found = load(text.encode(encoding), 2)
        assert [x.item() for x in found.values()] == [0, 1]
        nd.save(tmp_path / "x.safetensors", found)
        assert list(nd.load_all(tmp_path / "x.safetensors")) == list(found)

    def test_a_long_chain(self):
        sources = {str(k): [str(k - 1)] for k in range(3000, 0, -1)}
        assert order_of(graph(sources, inputs=["0"])) == list(sources)[::-1]


def nested(type_name, key, depth, innermost=DENSE):
    for _ in range(depth):
        innermost = layer(type_name, **{key: innermost})
    return innermost


def coder(distribution=None, encoder=(1,)):
    sizes = {"nin": 1, "nout": 1, "encoderLayerSizes": list(encoder), "decoderLayerSizes": [1]}
    distribution = distribution or {"Bernoulli": {}}
    return layer("VariationalAutoencoder", outputDistribution=distribution, **sizes)


ONE = {"a": ["in"]}
REFUSED = {
    "layer 1: the type 'SelfAttentionLayer' is unknown": stack(DENSE, layer("SelfAttentionLayer")),
    "'gru' is unknown": stack({"gru": {"nin": 2, "nout": 3}}),
    "'com.example.DenseLayer' is unknown": stack(DENSE | {"@class": "com.example.DenseLayer"}),
    "'DenseLayer' is unknown": stack(DENSE | {"@class": "DenseLayer"}),
    "'OCNNOutputLayer' is unknown": stack(layer("FrozenLayer", layer=layer("OCNNOutputLayer"))),
    "'MergeVertex' is unknown": stack(DENSE, vertex("MergeVertex")),
    "'Poisson' is unknown": stack(coder({"Poisson": {}})),
    "vertex 'a': the type 'AttentionVertex'": graph(ONE, {"a": vertex("AttentionVertex")}),
    "has 9 values.* add up to 18; it ends before '1_W' does": stack(DENSE, DENSE),
    "has 9 values.* add up to 6$": stack(DENSE | {"hasBias": False}),
    "has 9 values.* add up to 11": stack({"autoEncoder": {"nin": 2, "nout": 3}}),
    f"add up to {2**124 + 2**62}": stack(DENSE | {"nin": 2**62, "nout": 2**62}),
    r"layer 0 \(DenseLayer\): nIn must be .* got nothing": stack(layer("DenseLayer", nout=3)),
    "nOut must be .* got -3": stack(DENSE | {"nout": -3}),
    "nOut must be .* got 0": stack(DENSE | {"nout": 0}),
    "nOut must be .* got True": stack(DENSE | {"nout": True}),
    "nOut must be .* got 3.0": stack(DENSE | {"nout": 3.0}),
    r"nOut must be .* got 1000+\.\.\.$": stack(DENSE | {"nout": 10**4000}),
    "hasBias must be a boolean": stack(DENSE | {"hasBias": "false"}),
    "kernelSize must have 3 entries": stack(layer("Convolution3D", nin=1, nout=1, kernelSize=[1])),
    "sharedAxes has 2": stack(layer("PReLULayer", inputShape=[9], sharedAxes=[2])),
    "inputShape must have 1 to 32": stack(layer("PReLULayer", inputShape=[9] + [1] * 99)),
    "distributionSizes must have 0": stack(
        coder({"Composite": {"distributionSizes": [1], "reconstructionDistributions": []}})
    ),
    "does not name its type": stack({"nin": 2, "nout": 3}),
    "layer must be an object, got nothing": stack(None),
    "confs must be a list": {"confs": {}},
    "neither confs nor vertices": {},
    "must hold an object": [],
    "is not JSON": "{",
    "is not JSON.*digits": '{"confs": ' + "1" * 5000 + "}",
    "cycle, on which 'a' depends": graph({"a": ["in", "b"], "b": ["a"]}),
    "vertexInputs has the unknown name 'b'": graph({"a": ["b"]}),
    "an entry of the inputs of 'a' must be a string": graph({"a": [[]]}),
    "'a' occurs 2 times in networkInputs": graph({"a": []}, inputs=["a"]),
    "'a' occurs 2 times in topologicalOrderStr": graph(ONE, topologicalOrderStr=["a", "a"]),
    "topologicalOrderStr has the unknown name 'b'": graph(ONE, topologicalOrderStr=["a", "b"]),
    "topologicalOrderStr lacks the vertex 'a'": graph(ONE, topologicalOrderStr=["in"]),
}
PAST_A_LIMIT = {
    "nested too deeply": lambda: "[" * 500_000,
    "nested more than 12 deep": lambda: stack(nested("Bidirectional", "fwd", 100)),
    "Bidirectional.*more than 100000 named": lambda: stack(
        nested("Bidirectional", "fwd", 10, coder(encoder=[1] * 10_000))
    ),
    "VariationalAutoencoder.*more than 100000 named": lambda: stack(coder(encoder=[1] * 60_000)),
    "json: has more than 100000 named": lambda: stack(*[nested("Bidirectional", "fwd", 11)] * 99),
    "has 50001 layers": lambda: {"confs": [{}] * 50_001},
    "has 50002 layers": lambda: graph({}, dict.fromkeys(map(str, range(50_001)), 0)),
    "name is longer than 1000": lambda: graph({"a" * 10_000: ["in"]}),
    "more than 2000000 values": lambda: "[" + "[]," * 1_000_000 + "[]]",
    "above the limit of 67108864": lambda: b"{}" + b" " * settings.MAX_BYTES,
}


@pytest.mark.once
class TestRefusals:
    @pytest.mark.parametrize("message", REFUSED)
    def test_configurations(self, message):
        with pytest.raises(nd.FileFormatError, match=message):
            load(REFUSED[message], 9)

    @pytest.mark.parametrize("message", PAST_A_LIMIT)
    def test_limits(self, message):
        with pytest.raises(nd.FileFormatError, match=message) as caught:
            load(PAST_A_LIMIT[message](), 9)
        assert len(str(caught.value)) < 500

    @pytest.mark.parametrize(
        ("vector", "message"),
        [
            (0, "has 0 values"),
            (np.zeros((3, 3)), r"must hold a vector, got shape \(3, 3\)"),
            (writer.stream(np.zeros(9))[:-1], "truncated"),
            (writer.stream(np.zeros(9)) + b"x", "unexpected bytes"),
        ],
        ids=["empty", "matrix", "short", "long"],
    )
    def test_vectors(self, vector, message):
        with pytest.raises(nd.FileFormatError, match=f"coefficients.bin: .*{message}"):
            load(stack(DENSE), vector)

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (writer.stream(np.zeros(9)), "is not a zip"),
            (writer.archive({"coefficients.bin": b""}), "without configuration.json"),
            (writer.archive({"configuration.json": b"{}"}), "without coefficients.bin"),
            (model(stack(DENSE), 9)[:-30], "damaged"),
        ],
        ids=["stream", "no configuration", "no vector", "cut"],
    )
    def test_files(self, content, message):
        with pytest.raises(nd.FileFormatError, match=message):
            nd.load_parameters(io.BytesIO(content))


def assert_as_in_the_manifest(found, described):
    assert list(found) == [parameter["name"] for parameter in described["parameters"]]
    for parameter, array in zip(described["parameters"], found.values(), strict=True):
        assert (list(array.shape), array.dtype) == (parameter["shape"], described["dtype"])
        checksum = math.fsum(array.ravel().astype("float64") * (1 + np.arange(array.size) % 97))
        assert checksum == pytest.approx(parameter["checksum"], rel=1e-9, abs=1e-9)


def test_real_archives(reference_data):
    folder = reference_data / "models"
    models = json.loads((folder / "manifest.json").read_text("utf-8"))["models"]
    assert {each["file"] for each in models} == {path.name for path in folder.glob("*.zip")}
    for described in models:
        path = folder / described["file"]
        if "refused" in described:
            with pytest.raises(nd.FileFormatError, match=re.escape(described["refused"])):
                nd.load_parameters(path)
            continue
        assert_as_in_the_manifest(nd.load_parameters(path), described)
        with zipfile.ZipFile(path) as archive:
            configuration = json.loads(archive.read("configuration.json"))
            if configuration.pop("topologicalOrderStr", None):
                derived = load(configuration, archive.read("coefficients.bin"))
                assert_as_in_the_manifest(derived, described)

"""DL4J's configurations and model archives, and a sample of each type of layer."""

import json

import nd4j_writer as writer
import numpy as np

PACKAGE = "org.deeplearning4j.nn.conf."


def layer(type_name, **fields):
    return {"@class": f"{PACKAGE}layers.{type_name}", **fields}


def vertex(type_name, **fields):
    return {"@class": f"{PACKAGE}graph.{type_name}", **fields}


def holding(entry):
    return vertex("LayerVertex", layerConf={"layer": entry})


def stack(*layers, signs=("dataType",)):
    return {"confs": [{"layer": entry} for entry in layers], **dict.fromkeys(signs, False)}


def graph(sources, vertices=None, inputs=("in",), **fields):
    """A vertex that ``vertices`` does not give holds one weight."""
    one_weight = holding(layer("DenseLayer", nin=1, nout=1, hasBias=False))
    return {
        "networkInputs": list(inputs),
        "vertexInputs": sources,
        "vertices": dict.fromkeys(sources, one_weight) | (vertices or {}),
        **fields,
    }


def model(configuration, vector):
    """``vector`` is an array, the bytes of one, or the length of a row that counts from 0."""
    if isinstance(vector, int):
        vector = np.arange(vector, dtype="float32")[None] if vector else b""
    if not isinstance(configuration, bytes | str):
        configuration = json.dumps(configuration)
    coefficients = vector if isinstance(vector, bytes) else writer.stream(vector)
    return writer.archive({"configuration.json": configuration, "coefficients.bin": coefficients})


def _sized(type_name, **fields):
    return layer(type_name, nin=2, nout=3, **fields)


def _variational(distribution):
    sizes = {"encoderLayerSizes": [4, 5], "decoderLayerSizes": [6]}
    return _sized("variational.VariationalAutoencoder", outputDistribution=distribution, **sizes)


def _composite(sizes, *parts):
    return {"Composite": {"distributionSizes": sizes, "reconstructionDistributions": list(parts)}}


_FLAT, _SOLID = {"kernelSize": [4, 5]}, {"kernelSize": [4, 5, 6]}
_LINEAR = "W:2,3:F b:3"
_CODER = (
    "e0W:2,4:F e0b:4 e1W:4,5:F e1b:5 pZXMeanW:5,3:F pZXMeanb:3 pZXLogStd2W:5,3:F pZXLogStd2b:3 "
    "d0W:3,6:F d0b:6 pXZW:6,{0}:F pXZb:{0}"
)
_WRAPPERS = ["FrozenLayerWithBackprop", "LastTimeStep", "MaskZeroLayer", "TimeDistributed"]

# Each layer, with name:shape:order of its parameters. One without an order is a vector.
SAMPLES = [
    (_sized("DenseLayer"), _LINEAR),
    (_sized("DenseLayer", hasBias=False), "W:2,3:F"),
    (_sized("DenseLayer", hasBias=True, hasLayerNorm=True), "W:2,3:F b:3 g:3"),
    (_sized("DenseLayer", hasBias=False, hasLayerNorm=True), "W:2,3:F g:3"),
    (layer("DenseLayer", nIn=2, nOut=3, layerName="ignored"), _LINEAR),
    (_sized("OutputLayer"), _LINEAR),
    (_sized("RnnOutputLayer", hasBias=False), "W:2,3:F"),
    (_sized("EmbeddingLayer"), _LINEAR),
    (_sized("EmbeddingSequenceLayer"), "W:2,3:F"),
    (_sized("EmbeddingSequenceLayer", hasBias=True), _LINEAR),
    (_sized("CenterLossOutputLayer", hasBias=False), "W:2,3:F b:3 cL:3,2:C"),
    (_sized("misc.ElementWiseMultiplicationLayer"), "W:2 b:2"),
    (layer("PReLULayer", inputShape=[4], sharedAxes=None), "W:4:F"),
    (layer("PReLULayer", inputShape=[2, 3, 4], sharedAxes=[2]), "W:2,1,4:F"),
    (_sized("ConvolutionLayer", **_FLAT), "b:3 W:3,2,4,5:C"),
    (_sized("Convolution2D", hasBias=False, **_FLAT), "W:3,2,4,5:C"),
    (_sized("Convolution1DLayer", kernelSize=[4, 1]), "b:3 W:3,2,4,1:C"),
    (_sized("Convolution1D", kernelSize=[4, 1]), "b:3 W:3,2,4,1:C"),
    (_sized("Convolution3D", **_SOLID), "b:3 W:3,2,4,5,6:C"),
    (_sized("Deconvolution2D", **_FLAT), "b:3 W:2,3,4,5:C"),
    (_sized("Deconvolution3D", **_SOLID), "b:3 W:4,5,6,3,2:C"),
    (_sized("SeparableConvolution2D", depthMultiplier=7, **_FLAT), "b:3 W:7,2,4,5:C pW:3,14,1,1:C"),
    (layer("DepthwiseConvolution2D", nin=2, nout=6, depthMultiplier=3, **_FLAT), "b:6 W:4,5,2,3:C"),
    (_sized("BatchNormalization"), "gamma:3 beta:3 mean:3 var:3"),
    (_sized("BatchNormalization", useLogStd=True), "gamma:3 beta:3 mean:3 log10stdev:3"),
    (_sized("BatchNormalization", lockGammaBeta=True), "mean:3 var:3"),
    (_sized("LSTM"), "W:2,12:F RW:3,12:F b:12"),
    (_sized("GravesLSTM"), "W:2,12:F RW:3,15:F b:12"),
    (_sized("GravesBidirectionalLSTM"), "WF:2,12:F RWF:3,15:F bF:12 WB:2,12:F RWB:3,15:F bB:12"),
    (_sized("recurrent.SimpleRnn"), "W:2,3:F RW:3,3:F b:3"),
    (_sized("recurrent.SimpleRnn", useBias=False, hasLayerNorm=True), "W:2,3:F RW:3,3:F g:6"),
    (_sized("AutoEncoder"), "W:2,3:F b:3 vb:2"),
    ({"RBM": {"nin": 2, "nout": 3}}, "W:2,3:F b:3 vb:2"),
    (_variational(layer("variational.BernoulliReconstructionDistribution")), _CODER.format(2)),
    (_variational({"Gaussian": {}}), _CODER.format(4)),
    (_variational({"Exponential": {}}), _CODER.format(2)),
    (_variational({"LossWrapper": {}}), _CODER.format(2)),
    (
        _variational(_composite([1, 3], {"Bernoulli": {}}, _composite([3], {"Gaussian": {}}))),
        _CODER.format(7),
    ),
    (
        layer("recurrent.Bidirectional", nin=9, nout=9, fwd=_sized("LSTM")),
        "fW:2,12:F fRW:3,12:F fb:12 bW:2,12:F bRW:3,12:F bb:12",
    ),
    *((layer(name, underlying=_sized("DenseLayer")), _LINEAR) for name in _WRAPPERS),
    (layer("misc.FrozenLayer", underlying=None, layer=_sized("DenseLayer")), _LINEAR),
    (
        layer(
            "misc.FrozenLayer",
            layer=layer("Bidirectional", fwd=layer("LastTimeStep", underlying=_sized("SimpleRnn"))),
        ),
        "fW:2,3:F fRW:3,3:F fb:3 bW:2,3:F bRW:3,3:F bb:3",
    ),
    ({"dense": {"nin": 2, "nout": 3}}, _LINEAR),
    ({"output": {"nin": 2, "nout": 3}}, _LINEAR),
    ({"rnnoutput": {"nin": 2, "nout": 3}}, _LINEAR),
    ({"embedding": {"nin": 2, "nout": 3}}, _LINEAR),
    ({"convolution": {"nin": 2, "nout": 3, **_FLAT}}, "b:3 W:3,2,4,5:C"),
    ({"convolution1d": {"nin": 2, "nout": 3, "kernelSize": [4, 1]}}, "b:3 W:3,2,4,1:C"),
    ({"batchNormalization": {"nout": 3}}, "gamma:3 beta:3 mean:3 var:3"),
    ({"autoEncoder": {"nin": 2, "nout": 3}}, "W:2,3:F b:3 vb:2"),
    ({"ElementWiseMult": {"nin": 2, "nout": 2}}, "W:2 b:2"),
    ({"gravesLSTM": {"nin": 2, "nout": 3}}, "W:2,12:F RW:3,15:F b:12"),
]


def counted(description, prefix="0_"):
    """The parameters of a sample, where the model's vector is a row that counts from 0."""
    arrays, start = {}, 0
    for name, extents, *order in (part.split(":") for part in description.split()):
        shape = [1] * (not order) + [int(extent) for extent in extents.split(",")]
        values = np.arange(start, start := start + np.prod(shape), dtype="float32")
        arrays[prefix + name] = values.reshape(shape, order="".join(order) or "C")
    return arrays


def size_of(arrays):
    return sum(array.size for array in arrays.values())

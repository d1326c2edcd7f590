"""The table of layer types: the parameters of each, in the order in which they are stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple, TypeAlias

from ndcore._core.layout import MAX_RANK, Shape
from ndcore._files.formats.dl4j.settings import Settings

MAX_PARAMETERS = 100_000


class Parameter(NamedTuple):
    name: str
    shape: Shape
    # A vector is (1, n) or (n,), as the model's whole vector is.
    form: Literal["C", "F", "vector"]

    def prefixed(self, prefix: str) -> Parameter:
        return Parameter(prefix + self.name, self.shape, self.form)


Parameters: TypeAlias = Iterable[Parameter]


def parameters_of(layer: Settings) -> list[Parameter]:
    if layer.type_name not in LAYERS:
        raise layer.unknown(layer.type_name)
    parameters = list(islice(LAYERS[layer.type_name](layer), MAX_PARAMETERS + 1))
    require_few(layer, len(parameters))
    return parameters


def require_few(settings: Settings, count: int) -> None:
    if count > MAX_PARAMETERS:
        raise settings.error(f"has more than {MAX_PARAMETERS} named parameters, which is the limit")


def _vector(name: str, length: int) -> Parameter:
    return Parameter(name, (length,), "vector")


def _matrix(name: str, rows: int, columns: int) -> Parameter:
    return Parameter(name, (rows, columns), "F")


def _sizes(layer: Settings) -> tuple[int, int]:
    return layer.extent("nIn"), layer.extent("nOut")


def _bias(layer: Settings, default: bool = True) -> Parameters:
    if layer.flag("hasBias", default):
        yield _vector("b", layer.extent("nOut"))


def _affine(stem: str, inputs: int, outputs: int) -> Parameters:
    return _matrix(f"{stem}W", inputs, outputs), _vector(f"{stem}b", outputs)


def _linear(layer: Settings) -> Parameters:
    return _matrix("W", *_sizes(layer)), *_bias(layer)


def _dense(layer: Settings) -> Parameters:
    yield from _linear(layer)
    if layer.flag("hasLayerNorm"):
        yield _vector("g", layer.extent("nOut"))


def _embedding_sequence(layer: Settings) -> Parameters:
    return _matrix("W", *_sizes(layer)), *_bias(layer, default=False)


def _center_loss(layer: Settings) -> Parameters:
    inputs, outputs = _sizes(layer)
    return *_affine("", inputs, outputs), Parameter("cL", (outputs, inputs), "C")


def _elementwise(layer: Settings) -> Parameters:
    return _vector("W", layer.extent("nIn")), _vector("b", layer.extent("nIn"))


def _prelu(layer: Settings) -> Parameters:
    shape = list(layer.extents("inputShape"))
    if not 1 <= len(shape) <= MAX_RANK:
        raise layer.error(f"inputShape must have 1 to {MAX_RANK} entries, got {len(shape)}")
    for axis in layer.extents("sharedAxes") if layer.has("sharedAxes") else ():
        if axis > len(shape):
            raise layer.error(f"sharedAxes has {axis}, but inputShape has {len(shape)} entries")
        shape[axis - 1] = 1
    yield Parameter("W", tuple(shape), "F")


def _filters(layer: Settings, axes: str, kernel_rank: int = 2) -> Parameters:
    """The bias, then weights whose axes are Inputs, Outputs, the Multiplier and the Kernel's."""
    keys = {"I": "nIn", "O": "nOut", "M": "depthMultiplier"}
    shape: list[int] = []
    for axis in axes:
        shape += (
            layer.extents("kernelSize", kernel_rank) if axis == "K" else [layer.extent(keys[axis])]
        )
    return *_bias(layer), Parameter("W", tuple(shape), "C")


def _separable(layer: Settings) -> Parameters:
    inputs, outputs = _sizes(layer)
    yield from _filters(layer, "MIK")
    yield Parameter("pW", (outputs, inputs * layer.extent("depthMultiplier"), 1, 1), "C")


def _depthwise(layer: Settings) -> Parameters:
    is_before_beta3 = layer.signs.isdisjoint({"legacyBatchScaledL2", "dataType"})
    return _filters(layer, "MIK" if is_before_beta3 else "KIM")


def _batch_normalization(layer: Settings) -> Parameters:
    if "redistributeParams" in layer.signs:  # up to 0.5.0, which stored no statistics
        names = ["gamma", "beta"]
    else:
        names = [] if layer.flag("lockGammaBeta") else ["gamma", "beta"]
        names += ["mean", "log10stdev" if layer.flag("useLogStd") else "var"]
    return [_vector(name, layer.extent("nOut")) for name in names]


def _lstm(layer: Settings, peepholes: int = 0, suffix: str = "") -> Parameters:
    inputs, outputs = _sizes(layer)
    yield _matrix(f"W{suffix}", inputs, 4 * outputs)
    yield _matrix(f"RW{suffix}", outputs, 4 * outputs + peepholes)
    yield _vector(f"b{suffix}", 4 * outputs)


def _graves_bidirectional(layer: Settings) -> Parameters:
    return *_lstm(layer, peepholes=3, suffix="F"), *_lstm(layer, peepholes=3, suffix="B")


def _simple_rnn(layer: Settings) -> Parameters:
    inputs, outputs = _sizes(layer)
    yield _matrix("W", inputs, outputs)
    yield _matrix("RW", outputs, outputs)
    if layer.flag("useBias", default=True):
        yield _vector("b", outputs)
    if layer.flag("hasLayerNorm"):
        yield _vector("g", 2 * outputs)


def _autoencoder(layer: Settings) -> Parameters:
    inputs, outputs = _sizes(layer)
    return *_affine("", inputs, outputs), _vector("vb", inputs)


def _variational_autoencoder(layer: Settings) -> Parameters:
    inputs, outputs = _sizes(layer)
    encoder = (inputs, *layer.extents("encoderLayerSizes"))
    decoder = (outputs, *layer.extents("decoderLayerSizes"))
    yield from _chain("e", encoder)
    yield from _affine("pZXMean", encoder[-1], outputs)
    yield from _affine("pZXLogStd2", encoder[-1], outputs)
    yield from _chain("d", decoder)
    yield from _affine("pXZ", decoder[-1], _width(layer.child("outputDistribution"), inputs))


def _chain(stem: str, sizes: Shape) -> Iterator[Parameter]:
    for index, (inputs, outputs) in enumerate(pairwise(sizes)):
        yield from _affine(f"{stem}{index}", inputs, outputs)


# How many numbers describe the distribution of one value.
DISTRIBUTIONS = {
    "BernoulliReconstructionDistribution": 1,
    "ExponentialReconstructionDistribution": 1,
    "GaussianReconstructionDistribution": 2,
    "LossFunctionWrapper": 1,
}


def _width(distribution: Settings, values: int) -> int:
    if distribution.type_name == "CompositeReconstructionDistribution":
        parts = distribution.get("reconstructionDistributions", list)
        sizes = distribution.extents("distributionSizes", len(parts))
        return sum(
            _width(distribution.typed(part, "a distribution"), size)
            for part, size in zip(parts, sizes, strict=True)
        )
    if distribution.type_name not in DISTRIBUTIONS:
        raise distribution.unknown(distribution.type_name)
    return DISTRIBUTIONS[distribution.type_name] * values


def _bidirectional(layer: Settings) -> Parameters:
    one_way = parameters_of(layer.child("fwd"))
    return (each.prefixed(way) for way in "fb" for each in one_way)


def _wrapper(layer: Settings) -> Parameters:
    return parameters_of(layer.child("underlying" if layer.has("underlying") else "layer"))


_WITHOUT_PARAMETERS = """
    ActivationLayer DropoutLayer LocalResponseNormalization MaskLayer RepeatVector
    SubsamplingLayer Subsampling1DLayer Subsampling3DLayer Pooling1D Pooling2D GlobalPoolingLayer
    Upsampling1D Upsampling2D Upsampling3D SpaceToBatchLayer SpaceToDepthLayer
    ZeroPaddingLayer ZeroPadding1DLayer ZeroPadding3DLayer Cropping1D Cropping2D Cropping3D
    LossLayer RnnLossLayer CnnLossLayer Cnn3DLossLayer Yolo2OutputLayer
"""

LAYERS: dict[str, Callable[[Settings], Parameters]] = {
    "DenseLayer": _dense,
    "OutputLayer": _linear,
    "RnnOutputLayer": _linear,
    "EmbeddingLayer": _linear,
    "EmbeddingSequenceLayer": _embedding_sequence,
    "CenterLossOutputLayer": _center_loss,
    "ElementWiseMultiplicationLayer": _elementwise,
    "PReLULayer": _prelu,
    "ConvolutionLayer": lambda layer: _filters(layer, "OIK"),
    "Convolution2D": lambda layer: _filters(layer, "OIK"),
    # Their kernel is [k, 1].
    "Convolution1DLayer": lambda layer: _filters(layer, "OIK"),
    "Convolution1D": lambda layer: _filters(layer, "OIK"),
    "Convolution3D": lambda layer: _filters(layer, "OIK", kernel_rank=3),
    "Deconvolution2D": lambda layer: _filters(layer, "IOK"),
    "Deconvolution3D": lambda layer: _filters(layer, "KOI", kernel_rank=3),
    "SeparableConvolution2D": _separable,
    "DepthwiseConvolution2D": _depthwise,
    "BatchNormalization": _batch_normalization,
    "LSTM": _lstm,
    "GravesLSTM": lambda layer: _lstm(layer, peepholes=3),
    "GravesBidirectionalLSTM": _graves_bidirectional,
    "SimpleRnn": _simple_rnn,
    "AutoEncoder": _autoencoder,
    "RBM": _autoencoder,
    "VariationalAutoencoder": _variational_autoencoder,
    "Bidirectional": _bidirectional,
    "FrozenLayer": _wrapper,
    "FrozenLayerWithBackprop": _wrapper,
    "LastTimeStep": _wrapper,
    "MaskZeroLayer": _wrapper,
    "TimeDistributed": _wrapper,
    **dict.fromkeys(_WITHOUT_PARAMETERS.split(), lambda layer: ()),
}

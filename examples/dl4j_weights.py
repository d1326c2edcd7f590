"""The dense, convolution and LSTM layers of a DL4J model, as PyTorch modules.

python examples/dl4j_weights.py MODEL.zip

Each module computes one layer that has weights, with its activation. Pooling and the like are left
to you, as is joining the layers. Images are (batch, channels, height, width). Sequences are
(batch, time, features), where DL4J has (batch, features, time).
"""

# ruff: noqa: N803 (the arguments have DL4J's names)

import json
import sys
import zipfile

import torch
from torch import nn

import ndcore as nd

ACTIVATIONS = {
    "identity": nn.Identity,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "softsign": nn.Softsign,
    "tanh": nn.Tanh,
}


def typed(entry):
    """The type and the fields of a layer, vertex or activation, in any release's form."""
    if isinstance(entry, str):
        return entry, {}
    if "@class" in entry:
        return entry["@class"].rpartition(".")[2], entry
    return next(iter(entry.items()))


def activation_name(entry):
    return typed(entry)[0].removeprefix("Activation").lower()


def activation(layer, feature_axis=-1):
    name = activation_name(layer.get("activationFn") or layer["activationFunction"])
    if name == "softmax":
        return nn.Softmax(feature_axis)
    if name not in ACTIVATIONS:
        raise NotImplementedError(f"the activation {name}")
    return ACTIVATIONS[name]()


def loaded(module, **tensors):
    state = {name: tensor.contiguous() for name, tensor in tensors.items() if tensor is not None}
    module.load_state_dict(state, assign=True)
    return module


def dense(layer, W, b=None):
    linear = nn.Linear(*W.shape, bias=b is not None)
    return nn.Sequential(loaded(linear, weight=W.T, bias=b), activation(layer))


def conv2d(layer, weight, bias, groups=1):
    mode = layer.get("convolutionMode")
    module = nn.Conv2d(
        weight.shape[1] * groups,
        weight.shape[0],
        weight.shape[2:],
        stride=layer.get("stride", 1),
        padding="same" if mode == "Same" else layer.get("padding", 0),  # "same" needs stride 1
        dilation=layer.get("dilation", 1),
        groups=groups,
        bias=bias is not None,
    )
    return loaded(module, weight=weight, bias=bias)


def convolution(layer, W, b=None):
    return nn.Sequential(conv2d(layer, W, b), activation(layer, 1))


def depthwise(layer, W, b=None):
    if W.shape != (*layer["kernelSize"], layer["nin"], layer["depthMultiplier"]):
        raise NotImplementedError("a depthwise convolution saved before 1.0.0-beta3")
    weight = W.permute(2, 3, 0, 1).flatten(0, 1)[:, None]
    return nn.Sequential(conv2d(layer, weight, b, groups=layer["nin"]), activation(layer, 1))


def separable(layer, W, pW, b=None):
    weight = W.permute(1, 0, 2, 3).flatten(0, 1)[:, None]
    each_channel = conv2d(layer, weight, None, groups=layer["nin"])
    return nn.Sequential(each_channel, conv2d({}, pW, b), activation(layer, 1))


class Recurrent(nn.Module):
    """Runs one of PyTorch's cells over a sequence, with any activation; its own have only tanh."""

    def __init__(self, cell_type, layer, input_weights, state_weights, bias):
        super().__init__()
        self.activation = activation(layer)
        self.cell = loaded(
            cell_type(layer["nin"], layer["nout"]),
            weight_ih=input_weights.T,
            weight_hh=state_weights.T,
            bias_ih=bias,
            bias_hh=torch.zeros_like(bias),
        )

    def forward(self, sequence):
        cell, states = self.cell, []
        state = memory = sequence.new_zeros(len(sequence), cell.hidden_size)
        for x in sequence.unbind(1):
            sums = x @ cell.weight_ih.T + cell.bias_ih + state @ cell.weight_hh.T + cell.bias_hh
            if isinstance(cell, nn.LSTMCell):
                admit, keep, candidate, emit = sums.chunk(4, dim=1)
                memory = keep.sigmoid() * memory + admit.sigmoid() * self.activation(candidate)
                state = emit.sigmoid() * self.activation(memory)
            else:
                state = self.activation(sums)
            states.append(state)
        return torch.stack(states, dim=1)


def lstm(layer, W, RW, b):
    if activation_name(layer["gateActivationFn"]) != "sigmoid":
        raise NotImplementedError("an LSTM whose gates are not sigmoids")
    # DL4J's gates are candidate, forget, output, input; PyTorch's input, forget, candidate, output.
    reordered = (x.unflatten(-1, (4, -1))[..., [3, 1, 0, 2], :].flatten(-2) for x in (W, RW, b))
    return Recurrent(nn.LSTMCell, layer, *reordered)


def simple_rnn(layer, W, RW, b):
    return Recurrent(nn.RNNCell, layer, W, RW, b)


class Bidirectional(nn.Module):
    def __init__(self, layer, **tensors):
        super().__init__()
        if layer["mode"] != "CONCAT":
            raise NotImplementedError(f"the bidirectional mode {layer['mode']}")
        self.onward, self.backward = (module_of(layer["fwd"], named(way, tensors)) for way in "fb")

    def forward(self, sequence):
        return torch.cat([self.onward(sequence), self.backward(sequence.flip(1)).flip(1)], dim=2)


BUILDERS = {
    **dict.fromkeys(["DenseLayer", "OutputLayer", "RnnOutputLayer"], dense),
    **dict.fromkeys(["dense", "output", "rnnoutput"], dense),
    **dict.fromkeys(["ConvolutionLayer", "convolution"], convolution),
    "DepthwiseConvolution2D": depthwise,
    "SeparableConvolution2D": separable,
    "LSTM": lstm,
    "SimpleRnn": simple_rnn,
    "Bidirectional": Bidirectional,
}


def named(prefix, tensors):
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def module_of(entry, tensors):
    kind, layer = typed(entry)
    if kind not in BUILDERS or layer.get("hasLayerNorm"):
        raise NotImplementedError(f"the layer {kind}" + " with layer norm" * (kind in BUILDERS))
    if "b" in tensors:  # most releases store a vector as a row
        tensors["b"] = tensors["b"].flatten()
    return BUILDERS[kind](layer, **tensors)


def load_layers(path):
    """A module for each layer that has weights, by its position in a stack or name in a graph."""
    layers = {}
    for key, array in nd.load_parameters(path).items():
        name, _, parameter = key.rpartition("_")
        layers.setdefault(name, {})[parameter] = torch.from_numpy(array)
    with zipfile.ZipFile(path) as archive:
        network = json.loads(archive.read("configuration.json"))

    def entry_of(name):
        if "confs" in network:
            return network["confs"][int(name)]["layer"]
        return typed(network["vertices"][name])[1]["layerConf"]["layer"]

    return {name: module_of(entry_of(name), tensors) for name, tensors in layers.items()}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name, module in load_layers(sys.argv[1]).items():
        print(f"layer {name}: {module}")

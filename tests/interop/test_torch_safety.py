"""Tensors that cannot be read truly are refused, by a first call and by a repeated one alike."""

import io

import numpy as np
import pytest

import ndcore as nd
from ndcore._core import plan_cache

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
flop_counter = pytest.importorskip("torch.utils.flop_counter")

pytestmark = pytest.mark.filterwarnings("ignore")  # the tracers warn of much

ROLES = {
    "input": lambda x: nd.reverse(x),
    "out": lambda x: nd.reverse(np.zeros(6, "f4"), out=x),
    "item": lambda x: nd.concat([np.zeros(6, "f4"), x]),
    "factor": lambda x: nd.convert(np.zeros(6, "f4"), scale=x),
    "fill": lambda x: nd.fill_as(np.zeros(6, "f4"), x),
}


@pytest.fixture(params=ROLES)
def role(request):
    return ROLES[request.param]


@pytest.fixture(params=["cold", "warm"])
def call(request, role):
    plan_cache.clear()
    for _ in range(2 * (request.param == "warm")):
        role(torch.zeros(6))
    return role


def export_to_onnx(function, x):
    module = type("Model", (torch.nn.Module,), {"forward": lambda self, x: function(x)})()
    torch.onnx.export(module, (x,), io.BytesIO(), dynamo=False)


TRACERS = {
    "jit": torch.jit.trace,
    "make_fx": lambda function, x: make_fx(function)(x),
    "before dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "onnx": export_to_onnx,
}


@pytest.mark.parametrize("trace", TRACERS.values(), ids=TRACERS)
def test_tracing_is_refused(call, trace):
    def step(x):
        call(x)
        return x + 1

    with pytest.raises(nd.ExchangeError, match="tracing"):
        trace(step, torch.zeros(6))
    step(torch.zeros(6))


def test_modes_that_record_no_graph_are_no_obstacle():
    x = torch.arange(3.0)
    for _ in range(2):
        with torch.device("cpu"), flop_counter.FlopCounterMode(display=False):
            result = nd.reverse(x)
        assert result.tolist() == [2, 1, 0]


@pytest.mark.parametrize("offset", [0, 2])
def test_a_tensor_whose_storage_was_freed(call, offset):
    x = torch.zeros(6 + offset)[offset:]
    x.untyped_storage().resize_(0)
    with pytest.raises(nd.ExchangeError, match="no memory"):
        call(x)
    with pytest.raises(nd.ExchangeError, match="no memory"):
        nd.asarray(x)


@pytest.mark.parametrize("part", [slice(6), slice(2, 8), slice(1, 12, 2)], ids=str)
def test_a_tensor_whose_storage_was_shrunk(call, part):
    x = torch.zeros(12)[part]
    x.untyped_storage().resize_(4 * part.stop)
    call(x)
    x.untyped_storage().resize_(4 * part.stop - 1)
    with pytest.raises(nd.ExchangeError, match="no memory"):
        call(x)


@pytest.mark.parametrize("offset", [0, 2])
def test_the_tensors_of_torch_func(call, offset):
    with pytest.raises(nd.ExchangeError, match="no memory"):
        torch.func.functionalize(lambda x: call(x[offset:]))(torch.zeros(6 + offset))
    with pytest.raises(nd.ExchangeError, match="no memory"):
        torch.func.vmap(lambda x: call(x[offset:]))(torch.zeros(2, 6 + offset))


def test_an_input_can_still_be_resized(call):
    x = torch.zeros(6)
    call(x)
    assert x.resize_(1000).shape == (1000,)


@pytest.mark.parametrize("keep", [nd.asarray, nd.DataBuffer])
def test_memory_that_is_kept_cannot_be_resized_away(keep):
    x = torch.arange(6, dtype=torch.bfloat16)
    kept = keep(x)
    with pytest.raises(RuntimeError, match="not resizable"):
        x.untyped_storage().resize_(0)
    assert np.asarray(kept).tolist() == list(range(6))


def test_the_resolved_copy_of_a_lazy_view_cannot_be_written():
    conjugated = torch.tensor([1 + 2j]).conj()
    for x in (conjugated, conjugated.imag):
        assert nd.asarray(x).e(0) == x.item()
        with pytest.raises(nd.OutputError, match="read-only"):
            nd.asarray(x).p(0, 5)


@pytest.mark.parametrize("name", ["uint4", "uint1", "uint7", "int4", "int2"])
def test_dtypes_that_only_label_bytes(name):
    plain = torch.zeros(6, dtype=torch.uint8 if name[0] == "u" else torch.int8)
    for call in (nd.reverse, lambda x: nd.concat([plain, x]), lambda x: nd.reverse(plain, out=x)):
        for _ in range(2):
            with pytest.raises(nd.ExchangeError, match=f"cannot read a torch.{name} "):
                call(plain.view(getattr(torch, name)))
            call(plain)

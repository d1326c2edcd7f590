"""Ops that read only shapes take a tensor on any device, and answer on it."""

import functools

import numpy as np
import pytest

import ndcore as nd

torch = pytest.importorskip("torch")


@functools.cache
def start_lazy_device():
    pytest.importorskip("torch._lazy.ts_backend").init()


@pytest.fixture(params=["meta", "lazy", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    if request.param == "lazy":
        start_lazy_device()
    return request.param


def assert_answer(result, device, expected):
    assert (result.device.type, result.dtype) == (device, expected.dtype)
    assert result.shape == expected.shape
    assert device == "meta" or torch.equal(result.cpu(), expected)


CALLS = {
    "shape_of": (lambda x: nd.shape_of(x, "int32"), torch.tensor([2, 3], dtype=torch.int32)),
    "size_at": (lambda x: nd.size_at(x, -1), torch.tensor(3)),
    "rank": (nd.rank, torch.tensor(2)),
    "size": (nd.size, torch.tensor(6)),
    "shapes_of": (lambda x: nd.shapes_of([x, x[0]])[1], torch.tensor([3])),
    "zeros_as": (nd.zeros_like, torch.zeros(2, 3)),
    "ones_as": (lambda x: nd.ones_as(x, "bfloat16"), torch.ones(2, 3, dtype=torch.bfloat16)),
    "fill_as": (lambda x: nd.fill_as(x, [1, 2, 3]), torch.tensor([[1.0, 2, 3]] * 2)),
    "execute size_at": (lambda x: nd.execute("size_at", [x], iargs=[0])[0], torch.tensor(2)),
    "execute zeros": (lambda x: nd.execute("zeros_like", [x])[0], torch.zeros(2, 3)),
    "execute fill": (lambda x: nd.execute("fill_as", [x], targs=[7])[0], torch.full((2, 3), 7.0)),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_answer_is_on_the_tensors_device(name, device):
    call, expected = CALLS[name]
    call(torch.ones(2, 3))  # The host's recipe must not serve the device.
    assert_answer(call(torch.ones(2, 3, device=device)), device, expected)


@pytest.mark.parametrize("name", CALLS)
def test_a_tensor_that_needs_gradients_has_a_shape(name):
    call, expected = CALLS[name]
    result = call(torch.ones(2, 3, requires_grad=True))
    assert_answer(result, "cpu", expected)
    assert not result.requires_grad


def test_outputs_on_either_side(device):
    x = torch.ones(2, 3, device=device)
    assert nd.shape_of(x, out=np.zeros(2, "i2")).tolist() == [2, 3]
    assert nd.fill_as(x, 2, out=torch.zeros(2, 3)).tolist() == [[2] * 3] * 2
    outs = [torch.zeros(n, dtype=torch.int64, device=device) for n in (2, 1)]
    assert nd.execute("shapes_of", [x, np.zeros(5)], outputs=outs)[1] is outs[1]
    assert_answer(outs[1], device, torch.tensor([5]))
    assert nd.execute("fill_as", [x], iargs=[4], inplace=True)[0] is x
    assert_answer(x, device, torch.full((2, 3), 4.0))
    for call in (nd.zeros_as, nd.shape_of):
        with pytest.raises(nd.ShapeError, match="out has shape"):
            call(x, out=torch.zeros(7, dtype=torch.int64, device=device))


def test_no_host_memory_is_taken_and_the_order_is_kept():
    x = torch.empty(2**20, 2**20, device="meta").T
    assert nd.zeros_as(x).stride() == x.stride()
    assert nd.infer("identity", [x]) == [nd.ShapeInfo(x.shape, "float32", "f")]


def test_infer_reads_no_data(device):
    x = torch.ones(2, 3, device=device)
    assert nd.infer("concat", [x, x], iargs=[1]) == [nd.ShapeInfo((2, 6), "float32")]
    assert nd.infer("reshape", [x, torch.tensor([3, -1])]) == [nd.ShapeInfo((3, 2), "float32")]


def test_ops_that_move_data_refuse(device):
    x, shape = torch.ones(2, 3, device=device), torch.tensor([6], device=device)
    for call in (
        lambda: nd.identity(x),
        lambda: nd.execute("identity", [x]),
        lambda: nd.fill_as(x, x),
        lambda: nd.fill_as(np.zeros((2, 3)), x),
        lambda: nd.execute("fill_as", [x, x]),
        lambda: nd.execute("fill_as", [np.zeros(2), x]),
        lambda: nd.infer("reshape", [x, shape]),
        lambda: nd.asarray(x),
    ):
        with pytest.raises(nd.ExchangeError, match=f"on {device}"):
            call()


def test_a_write_through_an_ndarray_is_seen_by_autograd():
    for write in (
        lambda a: a.p(0, 5.0),
        lambda a: a.T.p([0, 1], 5),
        lambda a: a[1].assign(5),
        lambda a: a.__setitem__(0, 5),
        lambda a: a.__setitem__((0, 1), 5),
        lambda a: nd.DataBuffer.memcpy(a[:, ::2].buffer, nd.DataBuffer(np.float32([5]))),
        lambda a: nd.fill_as(a, 5, out=a),
        lambda a: nd.fill_as(a, 5, out=a.data),
        lambda a: nd.asarray(a.data).p(0, 5),
        lambda a: nd.reshape_no_copy(a, -1).p(0, 5),
        lambda a: nd.execute("roll", [a], iargs=[1], inplace=True),
    ):
        for _ in ("cold", "warm"):
            weights, x = torch.ones(2, 3, requires_grad=True), torch.ones(2, 6)[:, ::2]
            a = nd.asarray(x)
            a.e(0)
            (weights * x).sum().backward()
            loss = (weights * x).sum()
            write(a)
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                loss.backward()

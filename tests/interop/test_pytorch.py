"""A CPU tensor goes in and a tensor comes out."""

import gc
import sys

import numpy as np
import pytest
from exact_casts import assert_same
from op_samples import Sample, as_list, with_arrays
from op_table import ROWS
from random_inputs import Draw

import ndcore as nd
from ndcore._interop import pytorch

torch = pytest.importorskip("torch")

NAMES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64"
NAMES += " complex64 complex128 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz"
each_dtype = pytest.mark.parametrize("dtype", [getattr(torch, n) for n in NAMES.split()], ids=str)


def assert_same_tensor(got, expected):
    assert (type(got), got.dtype, got.shape) == (torch.Tensor, expected.dtype, expected.shape)
    assert got.tolist() == expected.tolist()


@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_every_op_keeps_the_kind(row):
    for layout in ("Fortran", "sliced", "broadcast", "empty", "rank 0"):
        with Sample(row, Draw(0, np.dtype("f4"), layout)).described(layout) as sample:
            for placed in sample.draw.inputs:
                placed.array.flags.writeable = True
            args, kwargs = with_arrays(
                lambda x: torch.from_dlpack(nd.asarray(x)), (sample.args, sample.kwargs)
            )
            results = as_list(sample.function(*args, **kwargs))
            for result, expected in zip(results, sample.expected, strict=True):
                assert type(result) is (torch.Tensor if sample.draw.inputs else np.ndarray)
                assert_same(nd.asarray(result), expected, any_nan=True)


@each_dtype
def test_every_dtype_in_out_and_as_out(dtype):
    x = torch.arange(12.0).reshape(3, 4).to(dtype)[1:, ::2]
    assert np.asarray(nd.asarray(x)).ctypes.data == x.data_ptr()
    assert_same_tensor(nd.transpose(x), x.T)
    assert_same_tensor(nd.identity(x[1, 1]), x[1, 1])
    assert_same_tensor(nd.identity(x[:0]), x[:0])
    out = torch.zeros(2, 4).to(dtype)[:, 1::2]
    assert nd.transpose(x, out=out) is out
    assert_same_tensor(out, x.T)


@each_dtype
def test_dlpack_both_ways_and_of_both_kinds(dtype):
    x = torch.arange(6.0).reshape(2, 3).to(dtype).T
    a = nd.asarray(x)
    for exported in (a, a.__dlpack__(), a.__dlpack__(max_version=(1, 0))):
        shared = torch.from_dlpack(exported)
        assert (shared.data_ptr(), shared.stride()) == (x.data_ptr(), x.stride())
        assert_same_tensor(shared, x)
    for export in (x.__dlpack__, lambda: x.__dlpack__()):
        imported = nd.asarray(type("Producer", (), {"__dlpack__": staticmethod(export)})())
        assert np.asarray(imported).ctypes.data == x.data_ptr()
        assert_same(imported, a)


def test_a_repeated_call_treats_tensors_as_the_first_did():
    x, out = torch.arange(6.0).reshape(2, 3), torch.zeros(3, 2)
    for _ in range(3):
        version = out._version
        assert nd.transpose(x, out=out) is out
        assert out._version > version
        assert torch.equal(out, x.T)
        assert torch.equal(nd.transpose(x), x.T)
        assert all(map(torch.equal, nd.split(x, np.int64(2)), x.split(1)))
        assert torch.equal(nd.transpose(torch.complex(x, x).conj().imag.clone()), -x.T)
        assert torch.equal(nd.transpose(torch._neg_view(x)), -x.T)
        with pytest.raises(nd.ExchangeError, match="detach"):
            nd.transpose(x.clone().requires_grad_())
        assert torch.equal(nd.concat([x, torch._neg_view(x)]), torch.cat([x, -x]))
        with pytest.raises(nd.ExchangeError, match="detach"):
            nd.concat([x, x.clone().requires_grad_()[:]])


def test_pytorchs_dtypes_and_sizes_are_arguments():
    x = torch.arange(6, dtype=torch.uint8)
    result = nd.convert(x, None, torch.bfloat16, scale=torch.tensor(0.5))
    assert_same_tensor(result, (x / 2).bfloat16())
    assert nd.reshape(x, torch.Size([2, 3])).shape == (2, 3)
    assert nd.cast(np.ones(2), torch.float16).dtype == "float16"
    with pytest.raises(nd.DTypeError, match="PyTorch has no dtype"):
        nd.zeros_as(x, "S3")


def test_views_share_the_tensor_and_results_outlive_their_inputs():
    x = torch.arange(6.0)
    assert nd.ascontiguousarray(x) is x
    view, a = nd.reshape_no_copy(x, (2, 3)), nd.asarray(x)
    assert view.data_ptr() == x.data_ptr()
    del x
    gc.collect()
    assert (view[1].tolist(), a.e(5)) == ([3, 4, 5], 5)


def test_tensors_and_arrays_over_one_memory_are_seen_to_overlap():
    x = torch.arange(6)
    nd.reverse(x.numpy(), out=x)
    assert x.tolist() == [5, 4, 3, 2, 1, 0]
    with pytest.raises(nd.OutputError, match="overlaps itself"):
        nd.identity(x, out=torch.zeros(1, dtype=x.dtype).expand(6))


def test_inference_mode_and_frozen_parameters():
    with torch.inference_mode():
        out = torch.zeros(2)
        nd.ones_as(out, out=out)
    assert_same_tensor(nd.identity(torch.nn.Parameter(out.clone(), False)), torch.ones(2))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: torch.ones(2, requires_grad=True), r"detach\(\)"),
        (lambda: torch.ones(2, device="meta"), r"cpu\(\)"),
        (lambda: torch.ones(2).to_sparse(), r"to_dense\(\)"),
        (lambda: torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]), "not a dense array"),
        (lambda: torch.ones(2, dtype=torch.complex32), "cannot read"),
    ],
)
def test_refusals_say_what_to_do(make, advice):
    for call in (nd.identity, lambda x: nd.identity([x]), lambda x: nd.fill(2, 0.0, out=x)):
        with pytest.raises(nd.ExchangeError, match=advice):
            call(make())


class Images(torch.utils.data.Dataset):
    def __init__(self, backend):
        self.backend = backend

    def __len__(self):
        return 6

    def raw(self, index):
        return torch.from_numpy(np.random.default_rng(index).integers(0, 256, (300, 400, 3), "u1"))

    def __getitem__(self, index):
        with nd.use_backend(self.backend):
            return nd.convert(self.raw(index), (2, 0, 1), "float32", scale=0.5)


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader")
def test_a_data_loader_with_workers(backend):
    start = "fork" if sys.platform == "linux" else "spawn"
    images = Images(backend)
    expected = torch.stack([images.raw(k).permute(2, 0, 1) * 0.5 for k in range(6)])
    assert torch.equal(images[0], expected[0])  # any threads start before the fork
    loader = torch.utils.data.DataLoader(
        images, 2, num_workers=2, collate_fn=nd.stack, multiprocessing_context=start, timeout=120
    )
    assert torch.equal(torch.cat(list(loader)), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # from PyTorch's own use of jit.script
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_forward_mode_dual_is_refused(dtype):
    forward = torch.autograd.forward_ad
    x = torch.ones(3, dtype=dtype)
    nd.reverse(x), nd.reverse(x, out=x.clone()), nd.concat([x, x])
    with forward.dual_level():
        dual = forward.make_dual(x, x)
        for call in (nd.reverse, lambda d: nd.reverse(x, out=d), lambda d: nd.concat([x, d])):
            with pytest.raises(nd.ExchangeError, match="tangent"):
                call(dual)
        assert_same_tensor(nd.reverse(dual.detach()), x)
    with pytest.raises(nd.ExchangeError):
        torch.func.jvp(nd.reverse, (x,), (x,))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_parameter_is_read_and_written_where_no_gradient_is_recorded(mode, dtype):
    weight = torch.nn.Parameter(torch.arange(3, dtype=dtype))
    loss = (weight * weight).sum()
    with mode():
        assert_same_tensor(nd.reverse(weight), torch.tensor([2, 1, 0], dtype=dtype))
        assert nd.ones_as(weight, out=weight) is weight
    assert weight.tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    with pytest.raises(nd.ExchangeError, match="detach"):
        nd.reverse(weight)


@pytest.mark.skipif(not hasattr(torch, "float4_e2m1fn_x2"), reason="an old PyTorch")
def test_pairs_of_four_bit_floats_are_moved():
    bits = torch.arange(6, dtype=torch.uint8).reshape(2, 3)
    x, out = bits.view(torch.float4_e2m1fn_x2), torch.empty(3, 2, dtype=torch.float4_e2m1fn_x2)
    producer = type("Producer", (), {"__dlpack__": staticmethod(x.__dlpack__)})()
    for result, expected in [
        (nd.transpose(x), bits.T),
        (nd.transpose(x, out=out), bits.T),
        (nd.concat([x, x]), torch.cat([bits, bits])),
        (nd.pad(x, 1), torch.nn.functional.pad(bits, [1] * 4)),
        (nd.bitcast(bits, torch.float4_e2m1fn_x2), bits),
        (torch.from_dlpack(nd.asarray(producer)), bits),
    ]:
        assert result.dtype is torch.float4_e2m1fn_x2
        assert torch.equal(result.view(torch.uint8), expected)
    with pytest.raises(nd.DTypeError):
        nd.cast(x, "float32")


def test_a_view_made_by_numpy_becomes_one_that_autograd_knows():
    weight, y = torch.ones(2, 2, requires_grad=True), torch.arange(12.0)[2:].reshape(2, 5)[:, 1::2]
    loss = (weight * y).sum()
    view = pytorch.view_of(y, np.asarray(nd.asarray(y))[1:].T)
    assert torch.equal(view, y[1:].T)
    view.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()

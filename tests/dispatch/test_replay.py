"""An op is planned once, and its replay is right for every other shape."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same
from op_samples import Sample
from op_table import ROWS
from random_inputs import Draw

import ndcore as nd
from ndcore._core import plan_cache
from ndcore._core.plan import Plan
from ndcore._core.symbols import larger, smaller
from ndcore._dispatch import calling
from ndcore._dispatch.planner import Planner, planned

pytestmark = pytest.mark.once
TABLE = np.arange(768, dtype="f4").reshape(3, 256)


@pytest.fixture
def detours(monkeypatch):
    """A note of each plan made in Python, and of each call that left the short way."""
    taken, construct, run = [], Plan.__init__, calling.run
    monkeypatch.setattr(
        Plan, "__init__", lambda *a, **k: taken.append("plan") or construct(*a, **k)
    )
    monkeypatch.setattr(calling, "run", lambda *a: taken.append("run") or run(*a))
    plan_cache.clear()
    return taken


CALLS = {
    "permute": lambda x, n: nd.permute(x, (2, 0, 1)),
    "convert": lambda x, n: nd.convert(
        x, (2, 0, 1), "f4", scale=n / 7, offset=[0.5, 1.0, 2.0], along=2
    ),
    "table": lambda x, n: nd.convert(x, table=TABLE, along=2),
    "out": lambda x, n: nd.cast(x, out=np.empty(tuple(x.shape), "f2")),
    "slice": lambda x, n: nd.slice(x, (n // 2, 1, 0), (n // 3, 2, 3)),
    "strided_slice": lambda x, n: nd.strided_slice(x, [n // 4], [n], [2]),
    "roll": lambda x, n: nd.roll(x, n // 3, 0),
    "pad": lambda x, n: nd.pad(x, ((n, 1), (2, n), (0, 0))),
    "tile": lambda x, n: nd.tile(x, (n, 2, 1)),
    "reshape": lambda x, n: nd.reshape(x, (-1, n)),
    "gather": lambda x, n: nd.gather(x, np.arange(n)),
    "concat": lambda x, n: nd.concat([x[:2], *[x] * n]),
    "stack": lambda x, n: nd.stack([x] * n),
    "split": lambda x, n: nd.split(x, list(range(3 * n))),
    "unstack": lambda x, n: nd.unstack(x),
    "shape_of": lambda x, n: nd.shape_of(x),
    "rearrange": lambda x, n: nd.rearrange(x, "h w c -> (c r) (w h)", r=n),
    "batch": lambda x, n: nd.batch([x, *[x[: n // 2]] * n], ragged=0, size=2 * n, mask=True),
    "execute": lambda x, n: nd.execute("tile", [x], iargs=[n, 1, 2]),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("kind", ["ndarray", "NDArray", "memmap", "tensor"])
def test_new_shapes_are_replayed_without_python(name, kind, detours, tmp_path):
    def of_kind(x):
        if kind == "memmap":
            np.save(tmp_path / f"{len(x)}.npy", x)
            return np.load(tmp_path / f"{len(x)}.npy", "r")
        if kind == "tensor":
            return pytest.importorskip("torch").from_numpy(x)
        return nd.asarray(x) if kind == "NDArray" else x

    for n in (8, 9, 13, 20):
        x = np.random.default_rng(n).integers(0, 256, (n, 2 * n + 1, 3), "u1")
        results = CALLS[name](of_kind(x), n)
        assert bool(detours) == (n == 8)
        with nd.use_backend("python"):
            expected = CALLS[name](x, n)
        if not isinstance(expected, list | tuple):
            results, expected = [results], [expected]
        for result, wanted in zip(results, expected, strict=True):
            assert_same(result, wanted)
        detours.clear()


@pytest.mark.parametrize("name", sorted(ROWS))
def test_a_replay_for_other_shapes_agrees_with_the_reference(name):
    """With one dtype, most samples meet the recipes of earlier ones."""
    for seed in range(0, 160, 2):
        draw = Draw(seed, np.dtype("i2"), ("C", "C", "sliced", "empty")[seed // 2 % 4])
        sample = Sample(ROWS[name], draw)
        with sample.described(f"seed {seed}"):
            sample.check_function()


INFERENCES = {
    "permute": lambda x, n: ([x], [1, 0]),
    "concat": lambda x, n: ([x] * n, [0]),
    "split": lambda x, n: ([x], [n, 1]),
    "split_v": lambda x, n: ([x, np.array([1, n - 1])], [0]),
    "unstack": lambda x, n: ([x], [0]),
    "reshape_no_copy": lambda x, n: ([x, np.array([-1, n])], []),
    "shapes_of": lambda x, n: ([x, x], []),
}


@pytest.mark.parametrize("name", INFERENCES)
@pytest.mark.parametrize("describe", [np.asarray, lambda x: nd.asarray(x).shape_info])
def test_infer_replays_the_recipe_of_execute(name, describe, detours):
    for n in (8, 9, 13):
        x = np.zeros((n, 2 * n), "i2")
        inputs, iargs = INFERENCES[name](x, n)
        results = nd.execute(name, inputs, iargs=iargs)
        detours.clear()
        infos = nd.infer(name, INFERENCES[name](describe(x), n)[0], iargs=iargs)
        assert not detours
        assert infos == [nd.asarray(result).shape_info for result in results]


def test_calls_that_differ_in_their_last_value_have_their_own_programs():
    x = np.arange(2000)
    numbers = np.arange(1, 999).repeat(3).tolist()  # The second call keeps what the third runs.
    assert [2000 - nd.roll(x, shift, 0)[0] for shift in numbers] == numbers
    assert [nd.identity(x[: 2 * step : step])[1] for step in numbers] == numbers


def test_shapes_that_never_return_evict_no_program():
    x = np.arange(2000)
    plan_cache.clear()
    nd.roll(x, 1, 0), nd.roll(x, 1, 0)
    kept = list(plan_cache.programs)
    for shift in range(2, 1000):
        nd.roll(x, shift, 0)
    assert any(kept)
    assert plan_cache.programs == kept


@pytest.mark.parametrize("call", ["named", "list", "out", "infer"])
def test_a_shape_that_is_set_during_a_trace_spoils_no_recipe(call, monkeypatch):
    def transposed(x):
        if call == "infer":
            return np.empty(nd.infer("transpose", [x])[0].shape)
        if call == "out":
            return nd.transpose(np.zeros(x.shape[::-1]), out=x).T
        return nd.stack([x]).T[..., 0] if call == "list" else nd.transpose(x)

    x, trace = np.zeros((2, 3)), Planner.trace
    plan_cache.clear()
    with monkeypatch.context() as patch:
        patch.setattr(Planner, "trace", lambda *a: x.resize((6,)) or trace(*a))
        with suppress(nd.ExtentError):  # from a list, whose arrays are read again
            transposed(x)
    assert x.shape == (6,)
    assert transposed(np.zeros((4, 5))).shape == (5, 4)


def test_large_constants_count_against_the_cache():
    plan_cache.clear()
    tracemalloc.start()
    for size in range(2**19, 2**19 + 60):
        nd.zeros_as(np.empty(1, f"S{size}"))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 9 * 2**20


def test_the_engine_computes_as_python_does():
    def results(a, b):
        return (a + b, a - b, a * b, a // b, a % b, abs(a), smaller(a, b), larger(a, b), int(a < b))

    @planned("arithmetic", varying=["a", "b"])
    def arithmetic(plan, a, b):
        plan.emit(plan.integers(results(a, b)))

    numbers = [-(2**31), -7, -3, -1, 1, 2, 6, 2**31 + 5]
    for a in [0, *numbers]:
        for b in numbers:
            assert tuple(calling.call(arithmetic, (), (a, b)).tolist()) == results(a, b)


def test_a_replay_refuses_what_the_op_would():
    x = np.zeros((4, 6))
    for _ in range(2):
        assert nd.slice(x, (1, 1), (3, 5)).shape == (3, 5)
        assert nd.tile(x, (2, 2)).shape == (8, 12)
        for size in ((4, 5), (3, 2**61), (3, 2**70), (-2, 1)):
            with pytest.raises(nd.NdcoreError):
                nd.slice(x, (1, 1), size)
        with pytest.raises(nd.ShapeError, match="too large"):
            nd.tile(x, (2**40, 2**40))


def test_what_execute_allows_is_not_replayed_for_the_function():
    x, out = np.zeros(3), np.zeros((), "f4")
    assert nd.execute("size", [x], outputs=[out])[0] == 3
    with pytest.raises(nd.DTypeError):
        nd.size(x, out=out)


def odd_tensors(torch):
    x = torch.arange(6.0).reshape(2, 3)
    yield x.clone().requires_grad_()
    yield x.to_sparse()
    yield x.to("meta")
    yield x.to_mkldnn()
    yield torch.nested.nested_tensor([x[0], x[1]])
    yield torch.quantize_per_tensor(x, 1.0, 0, torch.qint8)
    with torch.autograd.forward_ad.dual_level():
        yield torch.autograd.forward_ad.make_dual(x, x)


@pytest.mark.filterwarnings("ignore")
def test_a_replay_looks_as_closely_at_tensors_as_a_first_call():
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0).reshape(2, 3)
    calls = (nd.reverse, lambda t: nd.stack([x, t]), lambda t: nd.identity(x, out=t))
    for call in calls:
        call(x.clone())
        for odd in odd_tensors(torch):
            with pytest.raises(nd.ExchangeError):
                call(odd)
        with pytest.raises(nd.ExchangeError):
            torch.vmap(call)(torch.zeros(4, 2, 3))
    negated = torch.complex(x, x).conj().imag
    nd.identity(torch.complex(x, x).imag)
    assert torch.equal(nd.identity(negated), -x)
    out = torch.zeros(2, 3)
    nd.identity(x, out=out)
    assert out._version == 1


def test_small_thread_stacks_are_enough():
    program = """
import threading, numpy as np, ndcore as nd
x = np.ones((300, 200, 3), "f4")
calls = [
    lambda: nd.convert(x, scale=2, out=x),
    lambda: nd.batch([x, x[1:]], "h w c -> c w h", "f2", ragged="h", scale=3),
    lambda: nd.unstack(x, -1),
]
threading.stack_size(96 << 10)
for call in calls:
    thread = threading.Thread(target=lambda: print(len(call())))
    thread.start(), thread.join()
"""
    assert run_python("-c", program).stdout.split() == ["300", "2", "3"]

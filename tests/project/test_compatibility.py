"""What users' programs and stored data rely on. Add to these records; never change an entry."""

import inspect
import pickle
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from child_process import run_python
from exact_casts import assert_same

import ndcore as nd

HERE = Path(__file__).parent


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    # A sentinel's repr holds an address.
    bare = [p.replace(default=...) if type(p.default) is object else p for p in bare]
    return str(inspect.Signature(bare))


def described(name, value):
    """A line for a public name, and one for each of its public members."""
    if inspect.isroutine(value):
        yield name + signature(value)
        return
    if inspect.isclass(value) and issubclass(value, Exception):
        bases = [base.__name__ for base in value.__mro__[1:] if base.__module__ == "builtins"]
        yield f"{name}, status {value.status}: {' '.join(sorted(bases[:-2]))}"
        return
    is_class = inspect.isclass(value)
    yield name + (signature(value) if is_class else "")
    for member in dir(value):
        if not member.startswith("_") and not hasattr(tuple, member):
            attribute = getattr(value, member)
            yield f"{name}.{member}{signature(attribute) if inspect.isroutine(attribute) else ''}"


def public_interface():
    names = {name: getattr(nd, name) for name in dir(nd) if not name.startswith("_")}
    names["registry['cast']"] = nd.registry["cast"]
    return [line for name, value in names.items() for line in described(name, value)]


@pytest.mark.once
def test_public_names_and_signatures():
    assert public_interface() == (HERE / "public_interface.txt").read_text().splitlines()


# Written by version 0.1.0.
PICKLES = {
    "protocol 2": (
        b"gAJjX19idWlsdGluX18KZ2V0YXR0cgpxAGNuZGNvcmUKTkRBcnJheQpxAVgIAAAAX3Jlc3RvcmVxAoZxA1JxBChj"
        b"X19idWlsdGluX18KYnl0ZWFycmF5CnEFY19jb2RlY3MKZW5jb2RlCnEGWAwAAAABAAQAAgAFAAMABgBxB1gGAAAA"
        b"bGF0aW4xcQiGcQlScQqFcQtScQxLAksDhnENY251bXB5CmR0eXBlCnEOWAIAAABpMnEPiYiHcRBScREoSwNYAQAA"
        b"ADxxEk5OTkr/////Sv////9LAHRxE2JYAQAAAGZxFIl0cRVScRYu"
    ),
    "protocol 5": (
        b"gAWVmAAAAAAAAACMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwGbmRjb3JllIwHTkRBcnJheZSTlIwIX3Jlc3RvcmWU"
        b"hpRSlCiWDAAAAAAAAAABAAQAAgAFAAMABgCUSwJLA4aUjAVudW1weZSMBWR0eXBllJOUjAJpMpSJiIeUUpQoSwOM"
        b"ATyUTk5OSv////9K/////0sAdJRijAFmlIl0lFKULg=="
    ),
    "out of band": (
        b"gAWVgwAAAAAAAACMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwGbmRjb3JllIwHTkRBcnJheZSTlIwIX3Jlc3RvcmWU"
        b"hpRSlCiXSwJLA4aUjAVudW1weZSMBWR0eXBllJOUjAJpMpSJiIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRi"
        b"jAFmlIl0lFKULg=="
    ),
    "bfloat16": (
        b"gASVsgAAAAAAAACMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwGbmRjb3JllIwHTkRBcnJheZSTlIwIX3Jlc3RvcmWU"
        b"hpRSlCiMCGJ1aWx0aW5zlIwJYnl0ZWFycmF5lJOUQwTAPwDAlIWUUpRLAoWUjAVudW1weZSMBWR0eXBllJOUjAlt"
        b"bF9kdHlwZXOUjAhiZmxvYXQxNpSTlImIh5RSlChLA4wBPJROTk5LAksCS0B0lGKMAWOUiXSUUpQu"
    ),
    "shapeless": (
        b"gASVnAAAAAAAAACMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwGbmRjb3JllIwHTkRBcnJheZSTlIwIX3Jlc3RvcmWU"
        b"hpRSlCiMCGJ1aWx0aW5zlIwJYnl0ZWFycmF5lJOUKVKUSwCFlIwFbnVtcHmUjAVkdHlwZZSTlIwCZjSUiYiHlFKU"
        b"KEsDjAE8lE5OTkr/////Sv////9LAHSUYowBY5SIdJRSlC4="
    ),
    "shape infos": (
        b"gASV6QAAAAAAAABdlCiMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwGbmRjb3JllIwJU2hhcGVJbmZvlJOUjAhfcmVz"
        b"dG9yZZSGlFKUKEsDSwSGlEsBSwOGlIwFbnVtcHmUjAVkdHlwZZSTlIwCZjSUiYiHlFKUKEsDjAE8lE5OTkr/////"
        b"Sv////9LAHSUYowBZpSJdJRSlGgDaAZoB4aUUpQoSwOFlEr+////hZRoDowCdTGUiYiHlFKUKEsDjAF8lE5OTkr/"
        b"////Sv////9LAHSUYowBY5SJdJRSlGgDaAZoB4aUUpQoKSloEWggiHSUUpRlLg=="
    ),
    "buffer": (
        b"gASVpwAAAAAAAACMBm5kY29yZZSMCkRhdGFCdWZmZXKUk5SMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmUjAxfcmVj"
        b"b25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsChZRoBowFZHR5cGWUk5SMAmkx"
        b"lImIh5RSlChLA4wBfJROTk5K/////0r/////SwB0lGKJQwIBApR0lGKFlFKULg=="
    ),
}


def stored(name, **options):
    return pickle.loads(b64decode(PICKLES[name]), **options)


def test_stored_arrays():
    values = np.int16([[1, 2, 3], [4, 5, 6]])
    for a in (
        stored("protocol 2"),
        stored("protocol 5"),
        stored("out of band", buffers=[values.astype("<i2").tobytes("F")]),
    ):
        assert (type(a), a.order) == (nd.NDArray, "f")
        assert_same(nd.cast(a, "int16"), values)
    assert stored("shapeless").shape_info.words == (0, 8200, 1, 99)


def test_a_stored_bfloat16_array_opens_in_a_process_that_has_imported_nothing():
    script = f"import pickle; a = pickle.loads({b64decode(PICKLES['bfloat16'])!r})"
    done = run_python("-c", f"{script}; print(a.dtype, a.e(0), a.e(1))")
    assert done.stdout.split() == ["bfloat16", "1.5", "-2.0"], done.stderr


def test_stored_shape_infos_and_buffers():
    assert [info.words for info in stored("shape infos")] == [
        (2, 3, 4, 1, 3, 8192, 1, 102),
        (1, 3, -2, 8421376, -2, 99),
        (0, 8200, 1, 99),
    ]
    assert type(stored("buffer")) is nd.DataBuffer
    assert_same(stored("buffer"), np.int8([1, 2]))


@pytest.mark.once
def test_every_public_name_is_listed_and_pickles_by_its_public_path():
    assert sorted(nd.__all__) == [name for name in dir(nd) if not name.startswith("_")]
    for name in nd.__all__:
        stream = pickle.dumps(getattr(nd, name))
        assert b"ndcore._" not in stream, name
        assert pickle.loads(stream) == getattr(nd, name)
    smaller = pickle.loads(pickle.dumps(nd.registry.without("shape")))
    assert set(nd.registry) - set(smaller) == {"shape", "shape_of"}


TYPED_PROGRAM = """
from typing import Any, assert_type
import numpy as np
import ndcore as nd

Array = np.ndarray[Any, np.dtype[Any]]

class Tensor:
    def data_ptr(self) -> int: return 0

def use(x: np.typing.NDArray[np.uint8], a: nd.NDArray, t: Tensor) -> None:
    assert_type(nd.convert(x, (1, 0), "float32", scale=2.0), Array)
    assert_type(nd.convert(a, (1, 0)), nd.NDArray)
    assert_type(nd.permute(t, (1, 0)), Tensor)
    assert_type(nd.zeros_like([1, 2]), Array)
    assert_type(nd.concat([x, x], axis=1), Array)
    assert_type(nd.stack([t, t]), Tensor)
    assert_type(nd.split(a, 2), list[nd.NDArray])
    assert_type(nd.unstack(x), tuple[Array, ...])
    assert_type(nd.asarray(x)[0].T, nd.NDArray)
    nd.convert(x, scael=2.0)  # type: ignore[call-overload]
    nd.permute(x)  # type: ignore[call-overload]
    nd.pad(x, 1, "mirror")  # type: ignore[call-overload]
    nd.convert(x, "float32")  # type: ignore[arg-type]
    nd.permute(x, (1.0, 0.0))  # type: ignore[arg-type]
    nd.cast(x, 5)  # type: ignore[call-overload]
    nd.split(x, 2).append(x)
    assert_type(nd.convert.__name__, str)
    nd.permute(x, (np.int64(1), 0))
    nd.roll(x, np.int32(1), np.array([0]))
    nd.pad(x, [(1, 2), (0, 0)], "edge")
    nd.cast(x, np.float16)
    two = np.int64(2)
    nd.depth_to_space(nd.space_to_depth(x, two), two)
    nd.strided_slice(x, [two], [two], begin_mask=two, shrink_axis_mask=two)
    nd.execute("tile", [x], iargs=[two, two])
    nd.custom_op("twice", inputs=two, iargs=two)
    nd.pad(x, {two: (two, 0)})
    pixels, mask = nd.batch([x], ragged=0, mask=True)
    nd.rearrange(x, "(h p) w -> h p w", p=np.int64(2), dtype="float32")
"""


@pytest.mark.once
def test_a_type_checker_sees_the_kind_of_a_result(tmp_path):
    pytest.importorskip("mypy")
    done = run_python("-m", "mypy", "--strict", "-c", TYPED_PROGRAM, cwd=tmp_path)
    assert done.returncode == 0, done.stdout

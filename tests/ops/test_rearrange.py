"""``rearrange`` against einops, and its value options against NumPy."""

from math import prod
from random import Random

import einops
import numpy as np
import pytest
from exact_casts import assert_same
from peak_memory import peak_bytes

import ndcore as nd
from ndcore._ops import patterns

IMAGE = np.random.default_rng(0).integers(0, 256, (12, 18, 3), "u1")
TABLE = np.random.default_rng(1).standard_normal((3, 256)).astype("f4")


def grouped(names, random, ellipsis_may_be_grouped):
    groups = []
    for name in names:
        joins = groups and random.random() < 0.4
        if joins and (ellipsis_may_be_grouped or "..." not in (name, *groups[-1])):
            groups[-1].append(name)
        else:
            groups.append([name])
    for _ in range(random.choice([0, 0, 1, 2])):
        groups.insert(random.randint(0, len(groups)), random.choice([[], ["1"]]))
    return groups


def random_call(seed):
    random = Random(seed)
    lengths = {name: random.choice([1, 2, 3, 4, 7]) for name in "abcde"[: random.randint(0, 5)]}
    new = {name: random.randint(1, 3) for name in "rs"[: random.choice([0, 0, 1, 2])]}
    names = [*lengths, *["..."] * (random.random() < 0.3)]
    random.shuffle(names)
    left = grouped(names, random, False)
    names += [*new, *["2"] * (random.random() < 0.2)]
    random.shuffle(names)
    shape, given = [], dict(new)
    for group in left:
        hidden = [random.randint(1, 3) for _ in range(random.randint(0, 2))]
        shape += hidden if group == ["..."] else [prod(lengths.get(name, 1) for name in group)]
        known = [name for name in group if name in lengths]
        given |= {name: lengths[name] for name in known[random.random() < 0.8 :]}
    sides = [
        " ".join(group[0] if len(group) == 1 else f"({' '.join(group)})" for group in side)
        for side in (left, grouped(names, random, True))
    ]
    x = np.arange(prod(shape), dtype=random.choice(["i2", "f4", "c16"])).reshape(shape)
    return (x.T.copy().T if random.random() < 0.3 else x), " -> ".join(sides), given


def test_random_patterns_on_arrays_and_lists():
    for seed in range(600):
        x, pattern, lengths = random_call(seed)
        expected = einops.repeat(x, pattern, **lengths)
        result = nd.rearrange(x, pattern, **lengths)
        assert_same(result, expected)
        assert result.flags.c_contiguous
        assert not np.shares_memory(result, x)
        if x.ndim:
            items = [np.array(each, order="CF"[k % 2]) for k, each in enumerate(x)]
            assert_same(nd.rearrange(items, pattern, **lengths), expected)


@pytest.mark.parametrize(
    ("pattern", "lengths"),
    [
        ("h w c", {}),
        ("h w c -> c -> h w", {}),
        ("h w -> w h", {}),
        ("h w c d -> d h w c", {}),
        ("h w c d ... -> d h w c ...", {}),
        ("h w c -> h w", {}),
        ("h h c -> h c", {}),
        ("h w c -> h w c c", {}),
        ("h w c -> h w c n", {}),
        ("(h p) w c -> h p w c", {}),
        ("(h p) w c -> h p w c", {"p": 5}),
        ("(h p) w c -> h p w c", {"p": 2, "h": 5}),
        ("((h p) q) w c -> h p q w c", {"p": 2, "q": 2}),
        ("(h w c -> h w c", {}),
        ("h w c) -> h w c", {}),
        ("h w c -> c h w", {"c": 4}),
        ("h w c -> c h w", {"d": 3}),
        ("h w 1 -> h w", {}),
        ("h w 3 -> h w 3", {}),
        ("h w c -> h w c 0", {}),
        ("h w c -> h w c -1", {}),
        ("h w 2c -> h w 2c", {}),
        ("h, w, c -> c, h, w", {}),
        ("... c -> c", {}),
        ("h w c -> h w c ...", {}),
        ("(...) c -> c ...", {}),
        ("... ... c -> c ... ...", {}),
        ("h .. c -> c .. h", {}),
    ],
)
def test_what_einops_refuses(pattern, lengths):
    with pytest.raises((einops.EinopsError, ValueError)):
        einops.repeat(IMAGE, pattern, **lengths)
    with pytest.raises(nd.NdcoreError, match=r"^rearrange: .*\(12, 18, 3\)") as caught:
        nd.rearrange(IMAGE, pattern, **lengths)
    assert pattern in str(caught.value)


def test_a_keyword_that_names_an_axis_is_its_length():
    x = np.arange(24.0)
    result = nd.rearrange(
        x, "(out scale x) -> x scale out pattern", out=2, scale=3, pattern=1, offset=1
    )
    assert_same(result, (x + 1).reshape(2, 3, 4).T[..., None])


def test_patches_from_bgr_pixels_by_a_table():
    looked_up = TABLE[np.arange(3), IMAGE[..., ::-1]]
    pattern = "(h p) (w q) c -> (h w) (c p q)"
    expected = einops.rearrange(looked_up, pattern, p=6, q=6)
    for along in ("c", 2, -1):
        result = nd.rearrange(IMAGE, pattern, p=6, q=6, reverse="c", table=TABLE, along=along)
        assert_same(result, expected)


@pytest.mark.parametrize("as_list", [False, True])
def test_reversing_and_factors_along_split_axes(as_list):
    x = list(IMAGE) if as_list else IMAGE
    pattern, steps = "(h p) w c -> c (w p) h", np.arange(12, dtype="f4")
    fine = IMAGE.reshape(4, 3, 18, 3).astype("f4")

    def check(expected, **options):
        result = nd.rearrange(x, pattern, p=3, dtype="f4", **options)
        assert_same(result, einops.rearrange(expected, "h p w c -> c (w p) h"))

    check(fine[:, ::-1, ::-1], reverse="w p")
    check(fine[::-1, ::-1], reverse=0)
    check(fine * steps.reshape(4, 3, 1, 1), scale=steps, along=0)
    check(fine[::-1] + steps[:4, None, None, None], offset=steps[:4], along="h", reverse="h")
    check(fine * steps[:4, None, None, None], scale=steps[:4])


def test_a_list_is_stacked_without_a_temporary(backend):
    items = [np.ones((500, 400), dtype) for dtype in ("u1", "f4", "i2")]
    assert_same(nd.rearrange(items, "n h w -> w n h"), np.stack(items).transpose(2, 0, 1))
    assert peak_bytes(nd.rearrange, items, "n h w -> w n h") < 4 * 3 * 200_000 + 2**20


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (IMAGE, {"reverse": "k"}, "unknown axis 'k'"),
        (IMAGE, {"table": TABLE, "along": "k"}, "unknown axis 'k'"),
        (IMAGE, {"table": TABLE, "along": "w"}, "3 rows.* length 18"),
        (IMAGE, {"table": TABLE}, "with along"),
        (IMAGE, {"table": TABLE[:, :255], "along": "c"}, "256 entries"),
        (IMAGE, {"table": TABLE[0], "scale": 2}, "table or scale"),
        (IMAGE, {"table": TABLE[0].astype("c8")}, "cannot cast complex64 to float32"),
        (IMAGE.view("i1"), {"table": TABLE[0]}, "uint8 or a uint16"),
        (IMAGE, {"scale": [1, 2], "along": "c"}, "2 values.* length 3"),
        ([*IMAGE[:11], IMAGE[0, :, :2]], {}, r"item 11 has shape \(18, 2\)"),
    ],
)
def test_bad_options_write_nothing(x, options, words):
    out = np.full((3, 12, 18), 7, "f4")
    with pytest.raises(nd.NdcoreError, match=words):
        nd.rearrange(x, "h w c -> c h w", out=out, **options)
    assert (out == 7).all()


@pytest.mark.parametrize("source", ["u1", "u2", ">u2"])
@pytest.mark.parametrize("entry", ["u1", "f2", ">f4", "f8", "c16", "S3"])
def test_tables_of_any_dtype_and_layout(source, entry):
    x = (IMAGE.astype("u2") * (1 if source == "u1" else 257)).astype(source)
    count = 256**x.itemsize
    table = (np.arange(3 * count) % 251).astype(entry).reshape(count, 3).T
    native = table.astype(table.dtype.newbyteorder("="))
    assert_same(nd.convert(x, table=table[1]), native[1][x])
    expected = native[np.arange(3), x].transpose(2, 0, 1)
    assert_same(nd.convert(x, (2, 0, 1), table=table, along=2), expected)
    out = np.empty(expected.shape, native.dtype.newbyteorder())
    assert (nd.convert(x, (2, 0, 1), table=native.copy(), along=-1, out=out) == expected).all()


@pytest.mark.parametrize("dtype", ["f2", "bfloat16", ">f8", "i1"])
def test_a_table_is_cast_to_the_dtype_or_out(dtype):
    table = np.linspace(-99, 99, 768, dtype="f4").reshape(3, 256)
    dtype = nd.cast(table, dtype).dtype
    entries = (np.rint(table) if dtype == "i1" else table).astype(dtype)
    expected = entries[np.arange(3), IMAGE].transpose(2, 0, 1)
    options = {"table": table, "along": "c", "rounding": "nearest"}
    assert_same(nd.rearrange(IMAGE, "h w c -> c h w", dtype=dtype, **options), expected)
    out = np.empty((2, *expected.shape), dtype)
    nd.batch([IMAGE, IMAGE[:-1]], "h w c -> c h w", ragged="h", fill=-3, out=out, **options)
    assert_same(out[0], expected)
    assert (out[1, :, -1] == -3).all()


def test_a_table_in_place():
    x, table = IMAGE.copy(), np.arange(256, dtype="u1")[::-1].copy()
    assert_same(nd.convert(x, table=table, out=x), 255 - IMAGE)


def test_a_pattern_is_parsed_once_for_all_lengths():
    patterns._parse.cache_clear()
    for length in range(1, 9):
        nd.rearrange(np.zeros(4 * length), "(a b) -> b a", a=length)
    assert patterns._parse.cache_info().misses == 1

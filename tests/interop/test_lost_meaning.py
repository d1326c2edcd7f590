"""Nulls among integers, units and masks are refused, because the bare values would mislead."""

import numpy as np
import pytest

import ndcore as nd

each_use = pytest.mark.parametrize(
    "use",
    [
        lambda x: nd.cast(x, "int64"),
        lambda x: nd.cast([x], "int64")[0],
        lambda x: nd.batch([x], dtype="int64")[0],
        lambda x: nd.concat([np.zeros(0, "int64"), x]),
        lambda x: nd.fill_as(np.zeros(2, "int64"), x),
        lambda x: nd.convert(np.ones(2), scale=x),
        lambda x: np.asarray(nd.asarray(x)),
    ],
)
NULLABLE = {
    "Arrow": ("pyarrow", lambda pa, values: pa.array(values)),
    "Arrow chunks": (
        "pyarrow",
        lambda pa, values: pa.chunked_array([values[:1], values[1:]], "int32"),
    ),
    "Arrow dictionary": ("pyarrow", lambda pa, values: pa.array(values).dictionary_encode()),
    "pandas array": ("pandas", lambda pd, values: pd.array(values, "UInt8")),
    "pandas series": ("pandas", lambda pd, values: pd.Series(values, dtype="Int64")),
    "pandas categories": ("pandas", lambda pd, values: pd.Categorical(values)),
}


@each_use
@pytest.mark.parametrize(("library", "make"), NULLABLE.values(), ids=NULLABLE)
def test_integers_with_nulls(use, library, make):
    module = pytest.importorskip(library)
    assert use(make(module, [1, 2])).tolist() == [1, 2]
    with pytest.raises(nd.ExchangeError, match="has nulls"):
        use(make(module, [1, None]))


def test_a_null_among_floats_is_nan():
    column = pytest.importorskip("pyarrow").array([1.5, None])
    assert repr(nd.identity(column).tolist()) == "[1.5, nan]"


@each_use
@pytest.mark.parametrize("library", ["pint", "astropy.units"])
def test_quantities(use, library):
    quantity = pytest.importorskip(library).Quantity
    for x in (quantity(np.ones(2), "km"), [quantity(1, "m"), quantity(1, "km")]):
        with pytest.raises(nd.ExchangeError, match="units"):
            use(x)


@each_use
@pytest.mark.parametrize("library", ["pint", "astropy.units"])
def test_a_quantity_inside_an_xarray(use, library):
    xarray, quantity = pytest.importorskip("xarray"), pytest.importorskip(library).Quantity
    lengths = xarray.DataArray(quantity(np.ones(2), "km"))
    for x in (lengths, lengths.variable):
        with pytest.raises(nd.ExchangeError, match="units"):
            use(x)
    assert use(xarray.DataArray([1, 2], attrs={"units": "km"})).tolist() == [1, 2]


def test_astropys_own_masked_array():
    masked = pytest.importorskip("astropy.utils.masked").Masked(np.ones(2), [False, True])
    with pytest.raises(nd.ExchangeError, match="mask"):
        nd.identity(masked)


def test_labels_that_are_only_called_units():
    pd = pytest.importorskip("pandas")
    assert nd.identity(pd.DataFrame({"units": [1.5, 2.5]})).tolist() == [[1.5], [2.5]]
    dates = pd.date_range("2020-01-01", periods=2)
    assert np.array_equal(nd.reverse(dates), np.asarray(dates)[::-1])

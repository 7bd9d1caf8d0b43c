"""ForestImputer gives back the kind of table that it got, and changes only the gaps."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from rfcore import ForestImputer

pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")

# `key` decides every other column, so the right fill is the cell that was hidden.
N, GAPS = 90, [3, 4, 50]
KEY = np.arange(N) % 3
DAYS = [dt.datetime(2024, month, 5) for month in (1, 7, 11)]
CELLS = {
    "float": [0.5, 1.5, 4.0],
    "int": [1, 5, 100],
    "bool": [True, False, True],
    "text": ["a", "longer", "é"],
    "date": [day.date() for day in DAYS],
    "datetime": [day.replace(hour=9) for day in DAYS],
    "zoned": list(pd.DatetimeIndex(DAYS, tz="Europe/Paris").to_pydatetime()),
    "duration": [dt.timedelta(hours=n) for n in (1, 2, 30)],
    "time": [dt.time(n) for n in (1, 12, 23)],
    "decimal": [Decimal(text) for text in ("1.25", "2.50", "8.00")],
    "bytes": [b"a", b"b", b"c"],
    "digits": ["1", "5", "100"],
    "iso": [str(day.date()) for day in DAYS],
    "bins": list(pd.interval_range(0, 3)),
    "months": list(pd.PeriodIndex(DAYS, freq="M")),
}


def column(cells, gaps=()):
    return [None if row in gaps else CELLS[cells][key] for row, key in enumerate(KEY)]


def fitted(X):
    return ForestImputer(10, n_jobs=1, random_state=0).fit(X)


def check(make, same):
    """All rows at once, and one row whose own column shows no cell to imitate."""
    whole, gappy = make(()), make(GAPS)
    imputer = fitted(gappy)
    same(imputer.transform(gappy), whole)
    same(imputer.transform(gappy[4:5]), whole[4:5])
    same(gappy, make(GAPS))


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        *[("float", each) for each in ("float32", "Float64", "Sparse[float]", "double[pyarrow]")],
        *[("int", each) for each in ("UInt8", "int64[pyarrow]", object)],
        *[("bool", each) for each in ("boolean", object)],
        *[("text", each) for each in ("category", "string", "string[python]", object)],
        ("text", pd.CategoricalDtype(["é", "unused", "longer", "a"], ordered=True)),
        ("text", pd.ArrowDtype(pa.string())),
        ("int", pd.CategoricalDtype([1, 5, 100])),
        ("bins", "category"),
        *[("datetime", each) for each in ("M8[s]", "M8[ns]", object, "category")],
        ("zoned", "datetime64[us, Europe/Paris]"),
        ("duration", "m8[ms]"),
        ("months", "period[M]"),
        ("digits", "string"),
        ("iso", "string"),
    ],
    ids=str,
)
def test_pandas(cells, dtype):
    def make(gaps):
        frame = pd.DataFrame({"own": pd.Series(column(cells, gaps), dtype=dtype), "key": KEY})
        return frame.set_axis(pd.Index(np.arange(N) // 2, name="twice")).rename_axis(columns="of")

    check(make, pd.testing.assert_frame_equal)


@pytest.mark.parametrize("cells", ["date", "time", "decimal", "bytes", "zoned", "bins"])
def test_objects_are_like_their_neighbours(cells):
    gappy = pd.DataFrame({"own": pd.Series(column(cells, GAPS), dtype=object), "key": KEY})
    filled = fitted(gappy).transform(gappy).own.tolist()
    assert list(map(repr, filled)) == list(map(repr, column(cells)))


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ("float", pl.Float32),
        ("int", pl.Int16),
        ("bool", pl.Boolean),
        *[("text", each) for each in (pl.String, pl.Categorical, pl.Enum(["é", "a", "longer"]))],
        ("date", pl.Date),
        ("datetime", pl.Datetime("ms")),
        ("zoned", pl.Datetime("ns", "Europe/Paris")),
        ("duration", pl.Duration),
        ("time", pl.Time),
        ("decimal", pl.Decimal(5, 2)),
    ],
    ids=str,
)
def test_polars(cells, dtype):
    from polars.testing import assert_frame_equal

    def make(gaps):
        return pl.DataFrame([pl.Series("own", column(cells, gaps), dtype), pl.Series("key", KEY)])

    check(make, assert_frame_equal)


@pytest.mark.parametrize(
    ("cells", "arrow_type", "kind"),
    [
        ("float", pa.float32(), pa.table),
        ("int", pa.uint8(), pa.record_batch),
        ("bool", pa.bool_(), pa.table),
        ("text", pa.large_string(), pa.table),
        ("text", pa.dictionary(pa.int8(), pa.string()), pa.record_batch),
        ("date", pa.date32(), pa.table),
        ("zoned", pa.timestamp("s", "Europe/Paris"), pa.table),
        ("time", pa.time64("us"), pa.table),
        ("decimal", pa.decimal128(5, 2), pa.table),
    ],
    ids=lambda each: getattr(each, "__name__", str(each)),
)
def test_arrow(cells, arrow_type, kind):
    def make(gaps):
        columns = {"own": pa.array(column(cells, gaps), arrow_type), "key": pa.array(KEY)}
        return kind(columns, metadata={"from": "a test"})

    def same(a, b):
        assert type(a) is type(b)
        assert a.schema.equals(b.schema, check_metadata=True)
        assert a.to_pylist() == b.to_pylist()

    check(make, same)


def same_arrays(a, b):
    assert (type(a), a.dtype) == (type(b), b.dtype)
    assert repr(a.tolist()) == repr(b.tolist())


@pytest.mark.parametrize(("cells", "dtype"), [("float", np.float32), ("text", object)])
def test_arrays(cells, dtype):
    check(lambda gaps: np.array([column(cells, gaps), KEY.tolist()], dtype).T, same_arrays)


def test_masked_and_structured_arrays():
    def masked(gaps):
        return np.ma.masked_equal(np.array([[x or -1 for x in column("int", gaps)], KEY]).T, -1)

    def structured(gaps):
        return np.array(list(zip(column("date", gaps), KEY, strict=True)), "M8[D], i4")

    check(masked, same_arrays)
    check(structured, same_arrays)


@pytest.mark.parametrize(
    ("low", "high", "gap", "between"),
    [
        ("$1,000.50", "$3,000.00", "n/a", "$2000.25"),
        ("-$5.50", "-$7.00", None, "-$6.25"),
        ("1.000,5 €", "3.000,0 €", "?", "2000,25 €"),
        ("10%", "20%", "", "15%"),
        ("1.5 kg", "3 kg", "-", "2.25 kg"),
        ("26.03.2024", "13.04.2024", None, "04.04.2024"),
        ("03/26/2024", "04/13/2024", None, "04/04/2024"),
        ("2024-03-26T10:00:00", "2024-03-26T12:00:00", None, "2024-03-26T11:00:00"),
    ],
)
def test_text_is_filled_in_its_own_notation(low, high, gap, between):
    X = pd.DataFrame({"own": [low, high] * 20 + [gap]})
    imputer = fitted(X)
    filled = imputer.transform(X)
    assert filled.own.tolist() == [*X.own[:-1], between]
    assert fitted(filled).feature_kinds_ == imputer.feature_kinds_ != ["category"]


def test_dicts_get_the_keys_that_they_lack():
    whole = [{"key": int(key), "own": CELLS["int"][key]} for key in KEY]
    gappy = [{"key": row["key"]} if i in GAPS else row for i, row in enumerate(whole)]
    assert repr(fitted(gappy).transform(gappy)) == repr(whole)
    assert "own" not in gappy[3]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_matrices(kind):
    gappy = np.array([column("float", GAPS), KEY], float).T
    imputer = fitted(kind(gappy)).set_params(add_indicator=True)
    filled = imputer.transform(kind(gappy))
    assert type(filled) is kind
    assert_array_equal(filled.toarray(), imputer.transform(gappy))
    assert_array_equal(filled.toarray()[:, 2], np.isnan(gappy[:, 0]))


def test_integers_stay_whole_when_gaps_have_made_them_floats():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200)})
    X["count"] = rng.poisson(np.exp(X.x + 1))
    new = X.assign(count=np.nan)
    assert (fitted(X).transform(new)["count"] % 1 == 0).all()
    assert (fitted(X.astype(float)).transform(new)["count"] % 1 > 0).all()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_new_table_may_have_other_columns_and_lack_a_type(kind, gap):
    imputer = fitted(pd.DataFrame({"own": column("text"), "key": KEY}))
    filled = imputer.transform(kind({"other": [np.nan], "key": [1], "own": [gap]}))
    other, key, own = pa.table(filled).to_pylist()[0].items()
    assert pd.isna(other[1])
    assert (key, own) == (("key", 1), ("own", "longer"))


def test_a_category_gains_the_level_that_it_lacks_and_keeps_an_unseen_one():
    imputer = fitted(pd.DataFrame({"own": column("text"), "key": KEY}))
    new = pd.DataFrame({"own": pd.Categorical(["new", None]), "key": [0, 1]})
    assert imputer.transform(new).own.cat.categories.tolist() == ["new", "longer"]


def test_a_fill_that_the_type_cannot_hold_is_refused_by_name():
    imputer = fitted(pd.DataFrame({"own": 1000 + KEY, "key": KEY}))
    with pytest.raises(ValueError, match="In column 'own' of X, the fills do not fit"):
        imputer.transform(pd.DataFrame({"own": pd.array([None], "Int8"), "key": [0]}))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_flags_follow_the_columns(kind):
    gappy = kind({"own": column("text", GAPS), "key": KEY})
    imputer = fitted(gappy).set_params(add_indicator=True)
    filled = imputer.transform(gappy)
    assert pa.table(filled).column_names == imputer.get_feature_names_out().tolist()
    assert np.flatnonzero(filled["missingindicator_own"]).tolist() == GAPS
    with pytest.raises(ValueError, match="already has the columns 'missingindicator_own'"):
        imputer.transform(filled)

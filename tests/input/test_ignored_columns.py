"""Saved indexes and identifiers teach nothing, and are not kept."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rfcore
from rfcore import AutoForestRegressor, RandomForestRegressor
from rfcore._input import SparseMatrix, read_like, read_training
from rfcore._input.surveying import schema_of_parts, survey_table

pytestmark = pytest.mark.filterwarnings("error::rfcore.DataWarning")


def people(first=0, n_rows=300):
    rng = np.random.default_rng(first)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    X.insert(1, "mail", [f"person{first + i}@example.org" for i in range(n_rows)])
    return X, 2 * X["a"] + rng.normal(size=n_rows)


def forest(**options):
    return RandomForestRegressor(10, random_state=0, n_jobs=1, **options)


def test_a_saved_index_is_ignored(tmp_path):
    frame = pd.DataFrame({"c": np.arange(30.0)}).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "rows.parquet")
    frame.to_csv(tmp_path / "rows.csv")
    for X, name in [
        (pl.read_parquet(tmp_path / "rows.parquet"), "__index_level_0__"),
        (pa.table(frame), "__index_level_0__"),
        (pa.table(frame.rename_axis("row")), "row"),
        (pd.read_csv(tmp_path / "rows.csv"), "Unnamed: 0"),
        (pd.concat([pd.read_csv(tmp_path / "rows.csv")] * 3), "Unnamed: 0"),
        (pl.read_csv(tmp_path / "rows.csv"), ""),
        (frame.reset_index(), "index"),
    ]:
        schema, _ = read_training(X)
        assert dict(zip(schema.names, schema.kinds, strict=True)) == {
            "c": "number",
            name: "ignored",
        }


def test_a_column_that_does_not_number_the_rows_is_kept():
    steps = np.arange(30)
    X = pd.DataFrame({"index": steps / 7, "level_0": steps % 7, "Unnamed: 0": steps % 3})
    assert read_training(X)[0].all_numbers


@pytest.mark.parametrize("max_features", ["sqrt", 0.5, None])
def test_the_forest_is_that_of_the_other_columns(max_features):
    X, y = people()
    X["Unnamed: 0"], clean = y.rank(), X[list("abc")]
    fitted, plain = (forest(max_features=max_features).fit(each, y) for each in (X, clean))
    assert fitted.feature_kinds_ == ["number", "ignored", "number", "number", "ignored"]
    assert fitted.categories_[1] is None
    assert_allclose(fitted.feature_importances_[[0, 2, 3]], plain.feature_importances_)
    for later in (X, clean, clean.to_numpy(), X.to_numpy(), X.assign(mail=[[]] * len(X))):
        assert_array_equal(fitted.predict(later), plain.predict(clean))
        assert_array_equal(fitted.predict(later[:1]), plain.predict(clean[:1]))


def test_a_table_of_nothing_else_predicts_the_mean():
    X, y = people()
    assert_allclose(forest(bootstrap=False).fit(X[["mail"]], y).predict(X[:2]), y.mean())


def test_a_sparse_frame_stays_sparse():
    X = pd.get_dummies(np.arange(60) % 20, prefix="is", sparse=True).reset_index()
    schema, matrix = read_training(X)
    for read in (matrix, read_like(X.drop(columns="index"), schema)):
        assert isinstance(read, SparseMatrix)
        assert_array_equal(read.as_dense(), X.assign(index=0).to_numpy(float))


def with_regulars(first=0):
    X, y = people(first)
    X.loc[:89, "mail"] = ["shop@example.org", "office@example.org", None] * 30
    return X, y + np.r_[np.tile([20, -20, 40], 30), np.zeros(210)]


@pytest.mark.parametrize("rows", [people, with_regulars])
def test_no_one_off_value_is_stored(rows, tmp_path):
    for fitted in (
        forest().fit(*rows()),
        forest().fit(rows()[0].astype({"mail": "category"}), rows()[1]),
        forest().fit(*rows()).partial_fit(*rows(1000)).partial_fit(*people(2000, 40)),
        forest(warm_start=True).fit(*rows()).set_params(n_estimators=12).fit(*rows()),
        rfcore.merge([forest().fit(*rows()), forest().fit(*people(1000))]),
        AutoForestRegressor(time_limit=0.2, random_state=0).fit(*rows()),
    ):
        fitted.save(tmp_path / "forest")
        for stored in (fitted, rfcore.load(tmp_path / "forest")):
            assert b"person" not in pickle.dumps(stored)


@pytest.mark.parametrize("n_copies", [90, 210, 300])
def test_copies_of_a_row_do_not_make_its_identifier_recur(n_copies):
    X, y = (pd.concat([each, each[:n_copies]]) for each in people())
    for fitted in (
        forest().fit(X, y),
        forest().fit(*people(1000)).partial_fit(X, y),
        rfcore.IsolationForest(n_estimators=5).fit(X),
    ):
        assert fitted.feature_kinds_[1] == "ignored"
        assert b"person" not in pickle.dumps(fitted)


@pytest.mark.parametrize("n_regulars", [0, 20])
def test_what_recurs_in_an_identifier_is_learned(n_regulars):
    X, y = with_regulars()
    X.loc[90 : 89 + 2 * n_regulars, "mail"] = [f"twice{i // 2}" for i in range(2 * n_regulars)]
    later = pd.DataFrame({"mail": ["shop@example.org", "office@example.org", None, "new"]})
    predicted = forest().fit(X[["mail"]], y).predict(later)
    assert_allclose(predicted, [20, -20, 40, 0], atol=3)


def test_an_identifier_whose_gaps_tell_is_kept_without_its_values():
    X, y = people()
    X.loc[y > 2, "mail"] = None
    fitted = forest().fit(X[["mail"]], y > 2)
    assert len(fitted.categories_[0]) == 0
    assert fitted.predict([{"mail": None}, {"mail": "new"}]).tolist() == [1, 0]


def test_a_later_batch_or_forest_can_show_that_levels_recur():
    first, (X, y) = forest().fit(*people()), with_regulars(1000)
    for fitted in (rfcore.merge([first, forest().fit(X, y)]), first.partial_fit(X, y)):
        assert fitted.categories_[1].tolist() == ["office@example.org", "shop@example.org"]
        assert fitted.predict(X[:1]) > 7


def test_parts_of_a_table_are_counted_together():
    X = people()[0].assign(shop=[f"shop {i % 100}" for i in range(300)])
    X.loc[::50, "mail"] = "shop@example.org"
    schema, _ = schema_of_parts([survey_table(X[i : i + 50], None) for i in range(0, 300, 50)])
    assert schema == read_training(X)[0]
    assert schema.levels[1].tolist() == ["shop@example.org"] and len(schema.levels[4]) == 100


@pytest.mark.parametrize("rows", [people, with_regulars])
def test_an_onnx_model_needs_and_holds_no_identifier(rows):
    onnxruntime = pytest.importorskip("onnxruntime")
    X, y = rows()
    X = X.reset_index().assign(town=np.where(y > 0, " Oslo", ["Lima ", "Lima", None] * 100))
    fitted = forest().fit(X, y)
    exported = fitted.to_onnx().SerializeToString()
    session = onnxruntime.InferenceSession(exported)
    names = [each.name for each in session.get_inputs()]
    assert b"person" not in exported
    assert names == ["a", *["mail"] * (rows is with_regulars), "b", "c", "town"]
    texts = X.fillna({"mail": "", "town": "nan"})
    assert_allclose(
        session.run(None, {n: texts[n].to_numpy() for n in names})[0], fitted.predict(X)
    )

"""Free text gives the trees its words, and users go on seeing one column."""

import dataclasses
import io
import pickle

import numpy as np
import pandas as pd
import pytest

import rfcore
from rfcore import (
    AutoForestClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    importance,
)
from rfcore._fit.training import read_data, train
from rfcore._input import read_training
from rfcore._input.splitting import find_words


def messages(n_rows=400, seed=0, telling="prize"):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < 0.4
    words = rng.choice([f"w{k}" for k in range(200)], (n_rows, 8)).astype(object)
    words[y, 3] = rng.choice([telling, f"{telling.upper()}!"], y.sum())
    return pd.DataFrame({"message": [" ".join(row) for row in words]}), y


def mixed(n_rows=400):
    X, y = messages(n_rows)
    rng = np.random.default_rng(1)
    shops = rng.integers(40, size=n_rows)
    X = X.assign(
        shop=[None if k == 0 else f"s{k}" for k in shops],
        side=rng.choice(["left", "right"], n_rows),
        size=pd.Categorical(rng.choice(["S", "L"], n_rows), ["S", "L"], ordered=True),
        x=rng.normal(size=n_rows).round(1),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=n_rows), "D"),
    )
    X.loc[::37, "message"] = None
    return X, 2.0 * y + shops % 2 * 3 + (X["side"] == "left") + X["x"] + X["day"].dt.day_of_week / 3


def fit(X, y, kind=RandomForestClassifier, n_trees=20, **parameters):
    return kind(n_trees, random_state=0, n_jobs=1, **parameters).fit(X, y)


def words_in(text):
    find_words([text], found := {}, adds=True)
    return list(found)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Win a PRIZE, win!", ["win", "a", "prize", "!"]),
        ("£50 on 2day", ["£", "50", "##", "on", "2day"]),
        ("STRASSE Straße ｓｔｒａｓｓｅ", ["strasse"]),
        ("cafe\u0301 café", ["café"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("ok免费的", ["ok", "免", "免费", "费", "费的", "的"]),
        ("so😀good\0\ud800", ["so", "😀", "good"]),
        ("x" * 41, []),
    ],
)
def test_what_a_word_is(text, words):
    assert words_in(text) == words


def test_only_mostly_distinct_values_of_several_words_are_free_text():
    X = messages()[0]
    X["title"] = [f"deputy head of unit {k % 30}" for k in range(400)]
    X["email"] = [f"ann.lee{k}@mail.example.com" for k in range(400)]
    X["declared"] = X["message"].astype("category")
    assert read_training(X)[0].kinds == ("text", "category", "ignored", "ignored")
    marked = read_training(X, ["message"], text_features=["title", "declared"])[0]
    assert marked.kinds == ("ignored", "text", "ignored", "text")
    with pytest.raises(ValueError, match="both mark column 'title'"):
        read_training(X, ["title"], text_features=[1])
    with pytest.raises(ValueError, match="text_features names 'body'"):
        read_training(X, text_features=["body"])


def test_words_decide_and_rare_ones_are_not_stored():
    X, y = messages()
    X.loc[:3, "message"] += " Zebulon 5550199"
    X.loc[4:20, "message"], y[4:21] = X["message"][0], y[0]
    forest, (later, truth) = fit(X, y), messages(seed=1)
    assert forest.feature_kinds_ == ["text"]
    assert forest.feature_importances_ == pytest.approx([1])
    assert forest.score(later, truth) > 0.97
    stored = pickle.dumps(forest)
    assert b"prize" in stored
    assert b"zebulon" not in stored.lower()
    assert b"5550199" not in stored
    assert np.array_equal(pickle.loads(stored).predict_proba(later), forest.predict_proba(later))
    rules = fit(X, y, n_trees=1, max_features=None).estimators_[0].to_text()
    assert 'message has "prize": True' in rules
    assert 'message lacks "prize": False' in rules


def test_a_script_without_spaces_is_free_text():
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.5
    letters = [chr(0x4E00 + k) for k in range(60)]
    X = [["".join(rng.choice(letters, 9)) + ("免费" if each else "费免")] for each in y]
    assert fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95


@pytest.mark.parametrize("cells", [[None] * 4, ["", "a", "b", "c"], [1.0, 1.0, np.nan, 2.0]])
def test_a_marked_column_may_have_few_words_or_none(cells, tmp_path):
    X = pd.DataFrame({"note": cells, "x": [0, 0, 1, 1]})
    fit(X, X["x"], text_features=["note"], bootstrap=False, max_features=None).save(tmp_path / "f")
    forest = rfcore.load(tmp_path / "f")
    assert forest.feature_kinds_ == ["text", "number"]
    for later in X, pd.concat([X] * 5):
        assert np.array_equal(forest.predict(later), later["x"])


def test_every_library_gives_the_same_words():
    X, y = mixed()
    X, y = X[["message", "day"]], y > 3
    expected = fit(X, y).predict_proba(X)
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    in_chunks = arrow.concat_tables(arrow.Table.from_pandas(part) for part in (X[:150], X[150:]))
    for table in polars.from_pandas(X), in_chunks, X.to_dict("records"):
        assert np.array_equal(fit(table, y).predict_proba(table), expected)


def test_memory_follows_the_words_present():
    matrix = read_training(messages()[0])[1]
    assert matrix.shape[1] > 200
    assert len(matrix.data) <= 400 * 10


def test_a_cell_past_the_limit_is_refused():
    X, y = messages()
    forest = fit(X, y, n_trees=1)
    X.loc[0, "message"] = "a " * 500_001
    for call in (lambda: fit(X, y), lambda: forest.predict(X), lambda: forest.predict(X[:1])):
        with pytest.raises(ValueError, match=r"'message'.*limit is 1,000,000"):
            call()


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (RandomForestRegressor, {}),
        (RandomForestRegressor, {"criterion": "absolute_error", "max_depth": 4}),
        (RandomForestRegressor, {"monotonic_cst": [0, 0, 0, 0, 1, 0]}),
        (RandomForestClassifier, {}),
        (RandomForestClassifier, {"criterion": "entropy"}),
        (ExtraTreesClassifier, {}),
        (ExtraTreesRegressor, {}),
    ],
)
def test_categories_beside_words_grow_the_trees_of_the_dense_table(kind, parameters):
    X, y = mixed()
    X = X.drop(columns="day").assign(x=np.float32(X["x"]), u=np.float32(0))
    y = y if "Regressor" in kind.__name__ else (y // 2).astype(int)
    settings = kind(4, random_state=0, n_jobs=1, **parameters)._settings()
    data = read_data(settings, X, y, None)
    dense = dataclasses.replace(data, matrix=data.matrix.as_dense())
    model, expected = train(settings, data), train(settings, dense)
    for ours, theirs in zip(model.trees.unpacked(), expected.trees.unpacked(), strict=True):
        assert np.array_equal(ours, theirs)
    assert np.array_equal(model.outputs(data.matrix, 1), model.outputs(dense.matrix, 1))


def test_every_way_to_send_rows_gives_the_same_predictions():
    X, y = mixed()
    forest = fit(X, y, RandomForestRegressor, oob_score=True, keep_rows=True)
    assert forest.oob_score_ > 0.7
    expected = forest.predict(X)
    assert [forest.predict(X[i : i + 1])[0] for i in (0, 1)] == expected[:2].tolist()
    assert forest.predict(X[:3].to_dict("records")).tolist() == expected[:3].tolist()
    assert np.array_equal(forest.predict(pd.read_csv(io.StringIO(X.to_csv()))), expected)
    low, high = forest.predict_interval(X.assign(shop=X["shop"].where(X.index > 1, "new"))).T
    assert (low < high).all()


def test_explanations_stay_by_the_users_columns():
    X, y = mixed()
    forest = fit(X, y, RandomForestRegressor)
    shuffled = importance.oob_permutation_importance(forest, X, y, random_state=0)
    assert shuffled.feature_names == list(X)
    assert shuffled.importances_mean[[0, 1, 2]].min() > 0.1 > shuffled.importances_mean[3]
    result = importance.shap_values(forest, X[:20])
    assert result.values.shape == (20, 6)
    np.testing.assert_allclose(
        result.values.sum(axis=1) + result.base_values, forest.predict(X[:20])
    )
    assert result._texts(0, slice(2)) == ["(missing)", X["message"][1]]
    result = importance.partial_dependence(forest, X, ["message", "side"], grid_size=3)
    assert result.grid[0][0] == "prize"
    expected = [
        [forest.predict(X.assign(message=word, side=side)).mean() for side in result.grid[1]]
        for word in result.grid[0]
    ]
    np.testing.assert_allclose(result.average, expected)


def test_the_report_names_the_words():
    pytest.importorskip("matplotlib")
    X, y = mixed()
    page = rfcore.report(fit(X, y, RandomForestRegressor, oob_score=True), X, y)._repr_html_()
    assert "Free text" in page
    assert "prize" in page
    assert X["message"][1] not in page


def test_trees_with_other_words_join():
    (X, y), (other_X, other_y) = messages(), messages(seed=1, telling="bonus")
    first, second = fit(X, y), fit(other_X, other_y)
    expected = (first.predict_proba(other_X) + second.predict_proba(other_X)) / 2
    np.testing.assert_allclose(rfcore.merge([first, second]).predict_proba(other_X), expected)
    before = first.estimators_[0].predict_proba(X)
    first.partial_fit(other_X, other_y)
    assert np.array_equal(first.estimators_[0].predict_proba(X), before)
    later = first.estimators_[len(second.estimators_) :]
    assert np.mean([tree.predict([["w1 w2 w3 bonus w5 w6 w7 w8"]])[0] for tree in later]) > 0.5


def test_a_stream_forgets_the_words_of_dropped_trees():
    forest = RandomForestClassifier(3, max_trees=6, random_state=0, n_jobs=1)
    for seed, word in enumerate(["prize", "bonus", "gift", "offer"]):
        X, y = messages(seed=seed, telling=word)
        before = seed and forest.estimators_[-1].predict_proba(X)
        forest.partial_fit(X, y)
    assert np.array_equal(forest.estimators_[2].predict_proba(X), before)
    assert b"prize" not in pickle.dumps(forest)


def test_words_leave_the_other_columns_their_chance():
    X = messages()[0].assign(**{f"x{j}": np.random.default_rng(j).random(400) for j in range(16)})
    forest = fit(X, X["x0"] > 0.5, n_trees=1)
    assert forest.max_features_ == forest._model.schema.width // 4


def test_auto_forest_reads_words():
    X, y = mixed(300)
    y = X["message"].str.contains("prize", case=False, na=False) & (X["side"] == "left")
    forest = AutoForestClassifier(random_state=0, n_jobs=1).fit(X[:220], y[:220])
    assert forest.score(X[220:], y[220:]) > 0.95


def test_what_cannot_take_text_refuses_it_by_name():
    X, y = messages()
    with pytest.raises(ValueError, match="monotonic_cst constrains column 'message'"):
        fit(X, y, monotonic_cst=[1])
    pytest.importorskip("onnx")
    with pytest.raises(ValueError, match="column 'message' is free text"):
        fit(X, y).to_onnx()


@pytest.mark.parametrize("mark", [",", ";", "|"])
def test_a_list_of_tags_is_read_by_its_tags(mark):
    rng, tags = np.random.default_rng(0), [a + b for a in "bcdfg" for b in "aeiou"]
    X = pd.DataFrame({"tags": [mark.join(rng.choice(tags, 4)) for _ in range(600)]})
    y = X.tags.str.contains("ba|fo")
    forest = RandomForestClassifier(20, random_state=0).fit(X[:400], y[:400])
    assert forest.score(X[400:], y[400:]) > 0.97

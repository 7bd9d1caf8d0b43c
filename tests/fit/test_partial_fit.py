"""Batches, the window of `max_trees`, warm starts, and the code of docs/new-data.md."""

import copy
import gc
import pickle
import re
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from stored import everything, numbers, table, thirds

from rfcore import (
    DataWarning,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    importance,
    load,
    merge,
)
from rfcore.importance import shap_values

# Without chance, so that a batch's tree is the one that `fit` grows on it.
PLAIN = {"n_estimators": 1, "bootstrap": False, "max_features": None, "min_samples_leaf": 8}


def test_the_first_batch_is_a_fit():
    X, y = table()
    first, second = (RandomForestRegressor(24, oob_score=True, random_state=0) for _ in "ab")
    assert everything(first.partial_fit(X, y), X) == everything(second.fit(X, y), X)


@pytest.mark.parametrize("max_trees", [None, 1, 2])
@pytest.mark.parametrize("layout", [np.asarray, np.float32, csr_array])
def test_the_forest_is_the_mean_of_its_newest_batches(layout, max_trees):
    forest, parts = RandomForestRegressor(**PLAIN, max_trees=max_trees), []
    new_rows = np.nan_to_num(numbers(9)[0])
    for seed in range(3):
        X, y = numbers(seed)
        batch = {"X": (layout if seed else np.asarray)(X), "y": y, "sample_weight": 1 + (y > 0)}
        forest.partial_fit(**batch)
        parts = [*parts, RandomForestRegressor(**PLAIN).fit(**batch)][-(max_trees or 9) :]
        assert_allclose(forest.predict(new_rows), np.mean([f.predict(new_rows) for f in parts], 0))
        expected = np.mean([part.feature_importances_ for part in parts], 0)
        assert_allclose(forest.feature_importances_, expected)


def test_batches_get_the_seeds_of_one_long_fit():
    X, y = numbers()
    forest = RandomForestRegressor(3, max_trees=4, random_state=0)
    for _ in range(3):
        forest.partial_fit(X, y)
    whole = RandomForestRegressor(9, max_trees=4, random_state=0).fit(X, y)
    assert (forest.n_estimators, forest.n_estimators_, whole.n_estimators_) == (3, 4, 9)
    assert_array_equal(forest.apply(X), whole.apply(X)[:, 5:])
    assert_array_equal(forest.estimators_samples_, whole.estimators_samples_[5:])


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_batches_may_lack_and_bring_classes_and_levels(voting):
    forest = RandomForestClassifier(1, bootstrap=False, voting=voting)
    forest.partial_fit([["m"], ["m"], ["n"]], ["mouse", "mouse", "newt"])
    forest.partial_fit([["a"], ["n"], ["n"]], ["ant", "newt", "newt"])
    forest.partial_fit([["z"]] * 3, ["zebra"] * 3)
    assert forest.classes_.tolist() == ["ant", "mouse", "newt", "zebra"]
    assert forest.categories_[0].tolist() == ["m", "n", "a", "z"]
    assert (3 * forest.predict_proba([["n"]])).tolist() == [[0, 0, 2, 1]]
    assert [forest[0].predict([["m"]])[0], forest[1].predict([["a"]])[0]] == ["mouse", "ant"]
    assert_array_equal(merge([forest]).apply([["a"], ["m"]]), forest.apply([["a"], ["m"]]))


def test_each_output_gains_its_own_classes():
    forest, X = RandomForestClassifier(1, bootstrap=False), [[0], [1]]
    forest.partial_fit(X, [[1, 5], [2, 5]]).partial_fit(X, [[0, 5], [2, 4]])
    first, second = forest.predict_proba(X)
    assert first.tolist() == [[0.5, 0.5, 0], [0, 0, 1]]
    assert second.tolist() == [[0, 1], [0.5, 0.5]]


def test_classes_fixes_the_set():
    forest, X = RandomForestClassifier(1, bootstrap=False, decision_threshold=0.5), [[0], [1]]
    forest.partial_fit(X, ["no", "no"], classes=["yes", "no"])
    assert forest.predict_proba(X).tolist() == [[1, 0], [1, 0]]
    with pytest.raises(ValueError, match=r"\['maybe'\] are not in classes"):
        forest.partial_fit(X, ["no", "maybe"])
    with pytest.raises(ValueError, match="differs from an earlier call"):
        forest.partial_fit(X, ["no", "no"], classes=["no", "yes", "maybe"])
    forest.partial_fit(X, ["no", "yes"], classes=["no", "yes"])
    assert forest.predict(X).tolist() == ["no", "yes"]


def test_classes_are_given_by_output_and_never_to_a_regressor():
    X, y = [[0], [1]], [[0, 5], [1, 5]]
    assert RandomForestClassifier(1).partial_fit(X, y, [[0, 1, 2], [5]]).n_classes_ == [3, 1]
    with pytest.raises(ValueError, match="one list for each of the 2 outputs"):
        RandomForestClassifier(1).partial_fit(X, y, [0, 1, 5])
    with pytest.raises(ValueError, match="Only a classifier has classes"):
        RandomForestRegressor(1).partial_fit(X, y, [0, 1])


def test_date_classes_are_compared_by_value():
    X, days = [[0], [1]], np.array(["2024-01-01", "2025-01-01"], "M8[D]")
    forest = RandomForestClassifier(1, bootstrap=False, warm_start=True)
    for _ in range(2):
        forest.partial_fit(X, days.astype("M8[ns]"), classes=days)
    assert_array_equal(forest.set_params(n_estimators=3).fit(X, days).predict(X), days)


def test_tuning_is_settled_on_the_first_batch():
    X, y = numbers()
    forest = RandomForestClassifier(
        "auto", max_features="oob", decision_threshold="oob", max_depth=2, random_state=0
    ).partial_fit(X, y > 0)

    def settled():
        return forest.max_features_, forest.max_features_search_, forest.decision_threshold_

    chosen, n_trees = settled(), len(forest)
    for n_batches in (2, 3):
        forest.partial_fit(X[:9], y[:9] > 1)
        assert (settled(), len(forest)) == (chosen, n_batches * n_trees)


def test_oob_figures_are_never_stale():
    X, y = numbers()
    forest = RandomForestRegressor(24, oob_score=True, random_state=0).fit(X, y)
    forest.partial_fit(*numbers(1))
    trimmed = RandomForestRegressor(24, oob_score=True, max_trees=9, random_state=0)
    for each in (forest, trimmed.partial_fit(X, y)):
        for name in ("oob_score_", "oob_error_curve_", "oob_prediction_", "oob_report_"):
            with pytest.raises(AttributeError, match="partial_fit has changed the trees"):
                getattr(each, name)
    with pytest.raises(ValueError, match="grew on different rows"):
        importance.oob_impurity_importance(forest, X, y)
    assert forest.fit(X, y).oob_score_ > 0


def _batch_of_new_levels(k):
    return [[f"level {k} {i % 20}"] for i in range(80)], np.arange(80) % 2


def test_forgetting_levels_changes_no_kept_tree():
    window, whole = (RandomForestClassifier(2, max_trees=n, random_state=0) for n in (3, None))
    rows = [["unseen"], [None]]
    for k in (0, 1, 2, 3, 4, 0, 5):
        X, y = _batch_of_new_levels(k)
        rows += X[:20]
        kept = window.partial_fit(X, y).apply(rows)
        assert_array_equal(kept, whole.partial_fit(X, y).apply(rows)[:, -3:])
    assert len(window.categories_[0]) <= 60 < len(whole.categories_[0])


def test_memory_is_constant_on_a_stream_of_new_levels():
    forest, held = RandomForestClassifier(2, max_trees=6, random_state=0, n_jobs=1), []
    tracemalloc.start()
    try:
        for k in range(100, 190):
            X, y = _batch_of_new_levels(k)
            forest.partial_fit(X, y, sample_weight=1 + y).predict(X)
            if k in (129, 189):
                gc.collect()
                held.append((len(pickle.dumps(forest)), tracemalloc.get_traced_memory()[0]))
    finally:
        tracemalloc.stop()
    assert held[1][0] < 1.1 * held[0][0]
    assert held[1][1] < held[0][1] + 50_000  # keeping the levels would take over 100,000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"X": X.drop(columns="day")}, "day"),
        (lambda X, y: {"X": X.assign(amount="lots")}, "amount"),
        (lambda X, y: {"X": X.assign(size="huge")}, "can only grow at its end"),
        (lambda X, y: {"y": y[1:]}, "inconsistent numbers"),
        (lambda X, y: {"y": np.c_[y, y]}, "2 outputs"),
        (lambda X, y: {"y": np.arange(len(y))}, "mix numbers and text"),
        (lambda X, y: {"classes": ["new"]}, "not in classes"),
        (lambda X, y: {"sample_weight": -np.ones(len(y))}, "negative"),
    ],
)
def test_a_refused_batch_leaves_the_forest_as_it_was(change, message):
    X, y = table()
    forest, twin = (
        RandomForestClassifier(3, max_trees=2, random_state=np.random.default_rng(0)) for _ in "ab"
    )
    forest.partial_fit(X, thirds(y))
    batch = {"X": X.assign(town="new"), "y": np.full(len(y), "new")}
    with pytest.raises(ValueError, match=message):
        forest.partial_fit(**batch | change(**batch))
    assert everything(forest, X) == everything(twin.partial_fit(X, thirds(y)), X)
    assert everything(forest.partial_fit(**batch), X) == everything(twin.partial_fit(**batch), X)


def test_a_column_that_starts_with_only_gaps_must_be_declared():
    gaps, text, y = [{"town": None}] * 2, [{"town": "a"}, {"town": "b"}], [0, 1]
    with pytest.raises(ValueError, match=r"'town'.*categorical_features"):
        RandomForestRegressor(1).partial_fit(gaps, y).partial_fit(text, y)
    forest = RandomForestRegressor(1, bootstrap=False, categorical_features=["town"])
    assert forest.partial_fit(gaps, y).partial_fit(text, y).predict(text).tolist() == [0.25, 0.75]
    no_dates = pd.DataFrame({"day": np.array(["NaT", "NaT"], "M8[s]")})
    forest = RandomForestRegressor(1).partial_fit(no_dates, y)
    assert forest.partial_fit([{"day": "2024-01-01"}] * 2, y).feature_kinds_ == ["datetime"]


def test_a_warm_start_gives_the_forest_of_one_fit():
    X, y = table()
    warm, whole = (RandomForestRegressor(n, oob_score=True, random_state=0) for n in (24, 30))
    warm.fit(X, y).set_params(warm_start=True, n_estimators=30).fit(X, y)
    assert_array_equal(warm.predict(X), whole.fit(X, y).predict(X))
    assert_allclose(warm.oob_error_curve_, whole.oob_error_curve_)


def test_a_warm_start_takes_new_levels_but_no_other_classes_or_fewer_trees():
    forest = RandomForestClassifier(1, bootstrap=False, warm_start=True).fit([["m"], ["n"]], [0, 1])
    forest.set_params(n_estimators=2).fit([["a"], ["n"]], [0, 1])
    assert forest[1].predict([["a"], ["n"]]).tolist() == [0, 1]
    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.fit([["a"], ["n"]], [0, 1])
    with pytest.raises(ValueError, match="needs the classes of the earlier fit"):
        forest.set_params(n_estimators=3).fit([["a"], ["n"]], [1, 2])
    with pytest.raises(ValueError, match="larger or equal"):
        forest.set_params(n_estimators=1).fit([["a"], ["n"]], [0, 1])
    assert len(forest) == 2


@pytest.fixture(scope="module")
def page():
    """The variables of the code in docs/new-data.md."""
    text = (Path(__file__).parents[2] / "docs" / "new-data.md").read_text("utf-8")
    variables = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), variables)
    return variables


def test_the_documented_stream_recovers_within_one_window(page):
    accuracy, share = np.transpose(page["history"])
    assert accuracy[4:8].min() > 0.95 and share[4:8].max() < 0.05
    assert accuracy[8] < 0.6
    assert accuracy[11:].min() > 0.95 and share[11:].min() > 0.9


def test_the_documented_warm_start_and_merge(page):
    assert len(page["warm"]) == len(page["warm"].oob_error_curve_) == 80
    assert len(page["merged"]) == 60
    assert page["merged"].score(*page["batch"](0)) > 0.95


def _stream(n_batches, new_levels=30):
    """Batches in which two columns bring new levels beside some that recur."""
    rng = np.random.default_rng(0)
    for k in range(n_batches):
        codes = rng.integers(new_levels, size=(200, 2))
        shops = np.where(codes < 3, codes, codes + k * new_levels)
        X = pd.DataFrame({"x": rng.normal(size=200), "a": shops[:, 0], "b": -shops[:, 1]})
        yield X.astype({"a": "category", "b": "category"}), codes.sum(axis=1) % 5 + X.x


@pytest.fixture(scope="module")
def streamed():
    """A forest whose level scores stay listed, its size after each batch, and all its rows."""
    forest, sizes, batches = RandomForestRegressor(2, random_state=0), [], list(_stream(40))
    for X, y in batches:
        sizes.append(len(pickle.dumps(forest.partial_fit(X, y))))
    assert forest._model.trees.tabled(12).is_listed
    X = pd.concat([X[:15].astype(float) for X, _ in batches], ignore_index=True)
    X.loc[::7, "a"] = np.nan
    return forest, sizes, X


def test_new_levels_in_each_batch_grow_the_model_linearly(streamed):
    _, sizes, _ = streamed
    assert sizes[39] - sizes[29] < 1.2 * (sizes[19] - sizes[9])


def test_listed_level_scores_predict_what_their_table_does(streamed, tmp_path):
    forest, _, X = streamed
    tabled = copy.copy(forest)
    tabled._model = forest._model.with_trees(forest._model.trees.tabled(np.inf), forest._model.runs)
    forest.save(tmp_path / "forest")
    expected = tabled.apply(X)
    for each in (forest, load(tmp_path / "forest"), merge([forest])):
        assert_array_equal(each.apply(X), expected)
        assert_array_equal(each.apply(X[20:23]), expected[20:23])
    assert_array_equal(forest[41].apply(X), expected[:, 41])
    assert_array_equal(forest._model.trees.scores_of(41), tabled._model.trees.scores_of(41))
    explained = (importance.shap_values(each, X[::99]).values for each in (forest, tabled))
    assert_array_equal(*explained)


def test_later_batches_change_no_earlier_tree(streamed):
    forest, _, X = streamed
    first = RandomForestRegressor(2, random_state=0).fit(*next(_stream(1)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # most levels are new to it
        assert_array_equal(forest.apply(X)[:, :2], first.apply(X))


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        ("places", lambda places: places[::-1]),
        ("places", lambda places: places + np.uint32(10**6)),
        ("counts", lambda counts: counts + np.uint8(1)),
        ("values", lambda values: values * np.nan),
    ],
)
def test_damaged_listed_scores_are_refused(streamed, entry, change):
    state = streamed[0].__getstate__()
    scores = state["_model"]["members"][0]["trees"]["level_scores"]
    scores[entry] = change(scores[entry])
    with pytest.raises(ValueError, match=r"damaged: model\.members.*trees\.level_scores"):
        RandomForestRegressor().__setstate__(state)


def test_most_batches_copy_no_earlier_tree():
    forest, (X, y), n_moves = RandomForestRegressor(1, random_state=0), numbers(), 0
    forest.partial_fit(X, y)
    for k in range(60):
        before = forest._model.trees.nodes
        forest.partial_fit(np.float32(X) if k % 2 else X, y)
        n_moves += not np.shares_memory(before, forest._model.trees.nodes)
    assert n_moves < 15


def test_copies_of_a_forest_go_their_own_ways():
    X, _ = numbers()

    def grown(*seeds, forest=None):
        forest = forest or RandomForestRegressor(1, random_state=0)
        for seed in seeds:
            forest.partial_fit(*numbers(seed))
        return forest

    for n in range(6, 10):  # some of these leave room for another tree
        start = [0] * n
        forest = grown(*start)
        one, other = grown(1, forest=copy.copy(forest)), grown(2, forest=copy.copy(forest))
        for found, seeds in (forest, start), (one, [*start, 1]), (other, [*start, 2]):
            assert_array_equal(found.predict(X), grown(*seeds).predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", ["partial_fit", "warm_start", "merge"])
def test_five_rows_have_a_small_say(way, tmp_path):
    X = np.random.default_rng(0).normal(size=(5000, 2)).astype(np.float32)
    forest = RandomForestRegressor(20, max_depth=2, random_state=0).fit(X, X[:, 0])
    before, few = forest.predict(X[:50]), (X[:5], np.full(5, 100.0))
    if way == "partial_fit":
        forest.partial_fit(*few)
    elif way == "warm_start":
        forest.set_params(warm_start=True, n_estimators=40).fit(*few)
    else:
        forest = merge([RandomForestRegressor(20).fit(*few), forest])
    say = 5 / 2500  # beside a full one, which half the largest part's rows earn
    expected, X = (before + say * 100) / (1 + say), X[:50]
    forest.save(tmp_path / "forest")
    session = onnxruntime.InferenceSession(forest.to_onnx().SerializeToString())
    explained = shap_values(forest, X)
    for found in (
        forest.predict(X),
        load(tmp_path / "forest").predict(X),
        forest.to_sklearn().predict(X),
        session.run(None, {"X": X.astype(float)})[0].ravel(),
        explained.base_values + explained.values.sum(axis=1),
    ):
        assert_allclose(found, expected, atol=1e-9)


def test_batches_of_about_one_size_vote_alike():
    X, forest = np.arange(100.0)[:, None], RandomForestRegressor(3)
    forest.partial_fit(X, np.zeros(100)).partial_fit(X[:60], np.ones(60))
    assert forest.predict(X[:1]).tolist() == [0.5]


@pytest.mark.parametrize(
    ("name", "word", "in_use"),
    [
        ("decision_threshold", "oob", None),
        ("max_features", "oob", 2),
        ("min_samples_leaf", "oob", 1),
        ("n_estimators", "auto", 3),
    ],
)
def test_a_choice_asked_for_between_batches_is_refused(name, word, in_use):
    X, y = numbers()
    forest = RandomForestClassifier(3).partial_fit(X, y > 0).set_params(**{name: word})
    with pytest.raises(ValueError, match=f"{name}='{word}' was set after.*such as {in_use},"):
        forest.partial_fit(X, y > 0)
    assert len(forest) == 3


@pytest.mark.filterwarnings("error")
def test_choices_of_the_first_batch_stay_in_use_without_a_warning():
    X, y = numbers()
    options = {"min_samples_leaf": "oob", "decision_threshold": "oob", "pos_label": True}
    forest = RandomForestClassifier(40, random_state=0, **options).partial_fit(X, y > 0)
    leaf = forest.min_samples_leaf_
    for _ in range(2):
        forest.partial_fit(X, y > 0).predict(X)
    tree = forest[-1].tree_
    assert forest.min_samples_leaf_ == leaf <= tree.n_node_samples.min()
    assert_array_equal(merge([forest]).predict(X), forest.predict(X))


@pytest.mark.parametrize(
    ("kind", "options", "grouped"),
    [
        (ExtraTreesClassifier, {}, False),
        (RandomForestClassifier, {"replace": False}, False),
        (RandomForestClassifier, {"class_sampling": "balanced"}, False),
        (ExtraTreesClassifier, {"bootstrap": True, "class_sampling": "balanced"}, True),
    ],
)
def test_batches_and_merges_take_every_way_of_sampling(kind, options, grouped):
    X, y = table()
    labels, groups = thirds(y), np.arange(len(y)) // 4 if grouped else None
    forest, whole = (kind(n, random_state=0, **options) for n in (2, 4))
    forest.partial_fit(X, labels, groups=groups).partial_fit(X, labels, groups=groups)
    whole.fit(X, labels, groups=groups)
    for each in (copy.deepcopy(forest), merge([forest])):
        assert type(each) is kind
        assert_array_equal(each.apply(X), whole.apply(X))
        assert_array_equal(each.estimators_samples_[3], whole.estimators_samples_[3])
    rows = labels != labels[0]  # a batch that lacks a class
    forest.partial_fit(X[rows], labels[rows], groups=groups[rows] if grouped else None)
    reloaded = pickle.loads(pickle.dumps(forest))
    assert set(reloaded[-1].predict(X)) == set(labels[rows])


@pytest.mark.parametrize("option", [{"keep_rows": True}, {"calibration": "oob"}])
def test_what_holds_for_one_set_of_trees_never_outlives_them(option):
    X, y = numbers()
    forest = RandomForestClassifier(30, random_state=0, **option).fit(X, y > 0)
    (name,) = option
    with pytest.raises(ValueError, match=f"partial_fit cannot work with {name}"):
        forest.partial_fit(X, y > 0)
    plain = RandomForestClassifier(30, random_state=0).fit(X, y > 0)
    assert_array_equal(pickle.loads(pickle.dumps(forest[3])).apply(X), plain[3].apply(X))
    if name == "calibration":
        with pytest.raises(ValueError, match="merge cannot keep a calibration"):
            merge([plain, forest])
    else:
        with pytest.raises(ValueError, match="merge"):
            pickle.loads(pickle.dumps(merge([forest, forest]))).similar_rows(X)
    forest.set_params(keep_rows=False, calibration=None).partial_fit(X, y > 0)
    assert everything(forest, X) == everything(plain.partial_fit(X, y > 0), X)
    with pytest.raises(ValueError, match="keep_rows"):
        forest.similar_rows(X)

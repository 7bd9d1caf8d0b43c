"""RandomSurvivalForest with every input, option and tool of the other forests."""

import inspect
import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lifetimes import concordance_by_pairs, lifetimes, outcome
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rfcore
from rfcore import DataWarning, RandomSurvivalForest, importance
from rfcore.importance._losses import Outcomes
from rfcore.metrics import concordance_index

matplotlib.use("Agg")

X, Y = lifetimes()
X_NEW, Y_NEW = lifetimes(1500, 1)
EVENT, TIME = Y["event"], Y["time"]


def small(n_estimators=20, **options):
    return RandomSurvivalForest(n_estimators, **{"random_state": 0, "n_jobs": 1} | options)


def answers(forest, X=X):
    return np.c_[forest.predict(X), forest.predict_survival_function(X, return_array=True)]


@pytest.fixture(scope="module")
def forest():
    return small(50, oob_score=True).fit(X, Y)


@pytest.mark.parametrize(
    "y",
    [
        np.c_[EVENT, TIME],
        Y.tolist(),
        np.rec.fromarrays([EVENT.astype("i1"), TIME], names="cens,days"),
        pd.DataFrame(Y),
        pd.DataFrame(Y).convert_dtypes(),
        pd.DataFrame(Y).astype({"event": "category"}),
        pl.DataFrame({"event": EVENT, "time": TIME}),
        pa.table({"event": EVENT, "time": TIME}),
    ],
    ids=lambda y: type(y).__name__,
)
def test_every_form_of_y_gives_the_same_forest(y):
    assert_array_equal(answers(small(3).fit(X, y)), answers(small(3).fit(X, Y)))


@pytest.mark.parametrize(
    ("y", "words"),
    [
        (np.c_[EVENT, TIME - 0.1], "time column of y holds -.* must not be negative"),
        (np.c_[EVENT, np.r_[TIME[1:], np.nan]], "time column of y contains NaN.* row 399"),
        (np.c_[EVENT, np.r_[TIME[1:], np.inf]], "time column of y contains infinity"),
        (pd.DataFrame(Y).convert_dtypes().shift(1), "event column of y contains NaN"),
        (np.c_[0 * EVENT, TIME], "no events"),
        (np.c_[np.arange(400) % 3, TIME], "holds 2 in row 2. It takes two values"),
        (np.c_[EVENT + 1, TIME], "holds 2 .* Recode"),
        (pd.DataFrame(Y).assign(event=np.where(EVENT, "dead", "alive")), "two values"),
        (pd.DataFrame(Y).assign(time=pd.to_timedelta(TIME, "D")), "convert them to numbers"),
        (np.c_[TIME, EVENT], "swapped"),
        (Y[["time", "event"]], "swapped"),
        (Y[["time", "event"]].tolist(), "swapped"),
        (pd.DataFrame(Y)[["time", "event"]], "swapped"),
        (TIME, "1 column.* the event, then the time"),
        (np.c_[EVENT, TIME, TIME], "3 column"),
        (Y[:9], "400 rows and 9 lifetimes"),
        (None, "is None"),
    ],
)
def test_a_bad_y_is_refused_and_leaves_the_forest_as_it_was(forest, y, words):
    before = forest.predict(X)
    with pytest.raises(ValueError, match=words):
        forest.fit(X, y)
    assert_array_equal(forest.predict(X), before)


def test_events_need_weight():
    with pytest.raises(ValueError, match="zero in every row with an event"):
        small().fit(X, Y, ~EVENT)


@pytest.mark.parametrize(
    ("times", "words"),
    [([1, -1], "from 0 up"), ([np.nan], "NaN"), ([], "empty"), ([[1], [2]], "one list")],
)
def test_bad_times_are_refused(forest, times, words):
    with pytest.raises(ValueError, match=words):
        forest.predict_survival_function(X, times=times)


def test_times_in_the_place_of_return_array_are_refused(forest):
    with pytest.raises(TypeError, match="Pass times by name"):
        forest.predict_survival_function(X, [1, 2])


def test_the_regressor_points_lifetimes_here():
    regressor = rfcore.RandomForestRegressor(1)
    with pytest.raises(ValueError, match="use RandomSurvivalForest"):
        regressor.fit(X, Y)
    for frame in pd.DataFrame(Y), pl.DataFrame({"days": TIME, "died": EVENT}):
        with pytest.warns(rfcore.DataWarning, match="use RandomSurvivalForest"):
            regressor.fit(X, frame)
    regressor.fit(X, pd.DataFrame({"events": TIME, "time": TIME}))  # no flags, so no warning


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (X, outcome(np.ones(400), TIME)),
        (X, outcome(EVENT, 0 * TIME)),
        (X, outcome(np.ones(400), np.ones(400))),
        (X, outcome(np.arange(400) == 0, TIME)),
        (X, outcome(EVENT, TIME * 1e-300)),
        (np.c_[np.ones(400), np.full(400, np.nan)], Y),
        (np.where(np.arange(400)[:, None] % 3, X, np.nan), Y),
        (X[:1], outcome([1], [3])),
    ],
)
def test_odd_tables_give_proper_curves(X, y):
    found = answers(small().fit(X, y), X)
    assert ((found >= 0) & (found <= 1)).all()
    assert (np.diff(found[:, 1:]) <= 0).all()
    assert found[:, 0].max() > 0


def test_raw_tables(tmp_path):
    rng = np.random.default_rng(0)
    filler = [" ".join(rng.choice(list("abcdefgh"), 6) + "x") for _ in range(400)]
    columns = {
        "ward": np.where(X[:, 0] > 0, rng.choice(list("abcdef"), 400), "z"),
        "entry": pd.Timestamp("2020") + pd.to_timedelta(X[:, 0].round(1) * 100, "D"),
        "notes": np.where(X[:, 0] > 0, "seems frail ", "seems well ") + filler,
    }
    for name, cells in columns.items():
        table = pd.DataFrame({name: cells, "noise": X[:, 2]})
        forest = small(30, oob_score=True, text_features=["notes"] if name == "notes" else None)
        assert forest.fit(table, Y).oob_score_ > 0.64
        shuffled = importance.oob_permutation_importance(forest, table, Y, random_state=0)
        assert shuffled.importances_mean.argmax() == 0
        forest.save(tmp_path / "model")
        assert_array_equal(answers(rfcore.load(tmp_path / "model"), table), answers(forest, table))


def test_threads_and_sparse_input_change_no_bit(forest):
    expected = answers(forest, X_NEW)
    assert_array_equal(answers(small(50, n_jobs=3).fit(X, Y), X_NEW), expected)
    assert_array_equal(answers(small(50).fit(csr_matrix(X), Y), csr_matrix(X_NEW)), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"max_leaf_nodes": 6},
        {"min_weight_fraction_leaf": 0.1},
        {"max_samples": 0.3},
        {"max_depth": 2},
    ],
)
def test_limits_make_smaller_trees_that_still_learn(forest, options):
    limited = small(replace=False, **options).fit(X, Y)
    assert limited[0].get_n_leaves() < 0.7 * forest[0].get_n_leaves()
    assert limited.score(X_NEW, Y_NEW) > 0.73


def test_the_out_of_bag_score_is_the_concordance_of_the_trees_that_missed_each_row(forest):
    risks = np.array([tree.predict(X) for tree in forest])
    missed = np.array([~np.isin(np.arange(400), drawn) for drawn in forest.estimators_samples_])
    assert_allclose(forest.oob_prediction_, np.average(risks, 0, missed))
    expected = concordance_by_pairs(EVENT, TIME, forest.oob_prediction_, np.ones(400))
    assert forest.oob_score_ == pytest.approx(expected)
    assert forest.oob_score_ == pytest.approx(forest.score(X_NEW, Y_NEW), abs=0.04)
    own = small(50, oob_score=lambda y, risk: concordance_index(y["event"], y["time"], -risk))
    assert own.fit(X, Y).oob_score_ == pytest.approx(1 - expected)


def test_groups_keep_a_patients_rows_out_of_bag_together():
    rng, patients = np.random.default_rng(5), np.arange(400) // 4
    noise, y = rng.normal(size=(100, 4))[patients] + rng.normal(0, 0.01, (400, 4)), Y[patients]
    forest = small(40, oob_score=True, min_samples_leaf=3)
    assert forest.fit(noise, y).oob_score_ > 0.8
    assert forest.fit(noise, y, groups=patients).oob_score_ < 0.6


def test_tuning_keeps_the_best_concordance():
    tuned = small(30, max_features="oob", min_samples_leaf="oob").fit(X, Y)
    assert tuned.oob_score_ == max(tuned.max_features_search_.values())
    assert tuned.min_samples_leaf_ > 1
    plain = small(30, max_features=tuned.max_features_, min_samples_leaf=tuned.min_samples_leaf_)
    assert_array_equal(answers(tuned), answers(plain.fit(X, Y)))
    assert 100 <= small("auto").fit(X, Y).n_estimators_ <= 400


def test_only_survival_has_the_auto_rules():
    wide = small(1).fit(np.tile(X, 9), Y)
    assert (wide.max_features_, wide.min_samples_leaf_) == (9, 7)
    for name in "max_features", "min_samples_leaf":
        with pytest.raises(ValueError, match=name):
            rfcore.RandomForestRegressor(**{name: "auto"}).fit(X, TIME)


def test_importances_find_the_two_columns(forest):
    results = [
        importance.oob_permutation_importance(forest, X, Y, scoring=scoring, random_state=0)
        for scoring in (None, "concordance")
    ] + [importance.oob_impurity_importance(forest, X, Y)]
    for first, second, *noise in (each.importances_mean for each in results):
        assert first > second > 3 * np.abs(noise).max()
    assert 0.1 < results[1].importances_mean[0] < 0.3
    assert forest.feature_importances_.argmax() == 0
    with pytest.raises(ValueError, match="needs the training rows"):
        importance.oob_permutation_importance(forest, X, outcome(EVENT, 2 * TIME))


def test_each_state_of_a_shuffle_moves_only_its_own_rows():
    detours = np.array([[4, 0, 7], [4, 2, 8], [6, 1, 9]])  # group, place, new node
    outcomes = Outcomes(np.arange(3), None, np.array([1, 2, 3]), detours)
    assert_array_equal(list(outcomes.by_state(outcomes.nodes)), [[1, 2, 3], [7, 2, 8], [1, 9, 3]])


def test_explanations_are_of_the_risk(forest):
    why = importance.shap_values(forest, X[:20])
    assert_allclose(why.values.sum(axis=1) + why.base_values, forest.predict(X[:20]))
    found = importance.partial_dependence(forest, X, 0)
    rows = X.copy()
    rows[:, 0] = found.grid[0][-1]
    assert found.average.ravel()[-1] == pytest.approx(forest.predict(rows).mean())


def test_onnx_gives_the_risk(forest):
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(forest.to_onnx().SerializeToString())
    (found,) = session.run(None, {session.get_inputs()[0].name: X})
    assert_allclose(found.ravel(), forest.predict(X), atol=1e-6)


def test_a_warm_start_and_a_merge_keep_every_curve(forest):
    grown = pickle.loads(pickle.dumps(small(10, warm_start=True).fit(X, Y)))
    assert_array_equal(answers(grown.set_params(n_estimators=50).fit(X, Y)), answers(forest))
    other = small(50, random_state=1).fit(X, Y)
    expected = (answers(forest) + answers(other)) / 2
    assert_allclose(answers(rfcore.merge([forest, other])), expected, atol=1e-12)
    with pytest.raises(ValueError, match="same unique_times_"):
        rfcore.merge([forest, small(1).fit(X_NEW, Y_NEW)])
    with pytest.raises(ValueError, match="needs the times of the earlier fit"):
        grown.set_params(n_estimators=60).fit(X_NEW, Y_NEW)
    with pytest.raises(ValueError, match="cannot change low_memory"):
        grown.set_params(low_memory=True).fit(X, Y)


def test_low_memory_keeps_the_risks_alone(forest):
    stored = pickle.dumps(small(50, low_memory=True).fit(X, Y))
    assert_array_equal(pickle.loads(stored).predict(X), forest.predict(X))
    assert len(stored) < 0.7 * len(pickle.dumps(forest))
    with pytest.raises(NotImplementedError, match="low_memory=False"):
        pickle.loads(stored).predict_survival_function(X)


def test_what_it_lacks_is_refused_by_name(forest):
    for name in "partial_fit", "similar_rows", "to_sklearn", "oob_report_":
        with pytest.raises(AttributeError, match=f"RandomSurvivalForest has no {name}"):
            getattr(forest, name)
    with pytest.raises(TypeError, match="RandomSurvivalForest is neither"):
        rfcore.report(forest, X, Y)


def test_a_file_holds_the_whole_forest(forest, tmp_path):
    forest.save(tmp_path / "model")
    loaded = rfcore.load(tmp_path / "model")
    assert (repr(loaded), loaded.oob_score_) == (repr(forest), forest.oob_score_)
    assert_array_equal(answers(loaded), answers(forest))
    assert pickle.loads(pickle.dumps(loaded[0])).to_text() == forest[0].to_text()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("places", lambda places: places + np.uint32(1000)),
        ("places", lambda places: places[::-1]),
        ("counts", lambda counts: counts + 1),
        ("sizes", lambda sizes: sizes * np.nan),
        ("sizes", lambda sizes: sizes[:1]),
        ("times", lambda times: times[:5]),
        ("times", lambda times: times[::-1]),
    ],
)
def test_damaged_curves_are_refused(forest, name, damage):
    state = forest.__getstate__()
    model = state["_model"]
    part = model["task"] if name == "times" else model["members"][0]["trees"]["steps"]
    part[name] = damage(part[name])
    with pytest.raises(ValueError, match="is damaged"):
        small().__setstate__(state)


def test_pipelines_and_searches():
    grid = {"randomsurvivalforest__min_samples_leaf": [400, 10]}
    search = GridSearchCV(make_pipeline(StandardScaler(), small(10)), grid, cv=2).fit(X, Y)
    assert search.cv_results_["mean_test_score"][0] == 0.5
    assert search.best_score_ > 0.72


class FromNumbers(RandomSurvivalForest):
    """scikit-learn's checks know only a y of one column, which this takes for times of events."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self._paired(y), sample_weight)

    def score(self, X, y):
        return super().score(X, self._paired(y))

    @staticmethod
    def _paired(y):
        return y if y is None else np.c_[np.ones(len(np.asarray(y))), np.abs(y)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::rfcore.metrics.UndefinedMetricWarning")
def test_estimator_checks():
    options = {"min_samples_leaf": 1, "min_samples_split": 2, "max_depth": 1, "bootstrap": False}
    results = check_estimator(FromNumbers(3, n_jobs=1, **options), on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40


def test_the_plot_draws_each_rows_steps(forest):
    from matplotlib.figure import Figure

    table = pd.DataFrame(X[:2], index=["Ann", "$b$"])
    ax = rfcore.plot.survival(forest, table, Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["row Ann", "row $b$"]
    for line, curve in zip(ax.lines, forest.predict_survival_function(table), strict=True):
        times, chances = line.get_data()
        assert_array_equal(chances[times.searchsorted(curve.x, "right") - 1], curve.y)
        assert (chances[0], times[-1]) == (1, TIME.max())
    assert rfcore.plot.survival(forest, X[:11], Figure().subplots()).get_legend() is None
    with pytest.raises(ValueError, match="Pass a sample"):
        rfcore.plot.survival(forest, X)
    with pytest.raises(ValueError, match="1 names for 2 rows"):
        rfcore.plot.survival(forest, table, labels=["a"])
    with pytest.raises(TypeError, match="Pass a RandomSurvivalForest"):
        rfcore.plot.survival(rfcore.RandomForestRegressor(), X)


def test_it_has_the_interface_and_the_stumps_of_scikit_survival():
    kind = pytest.importorskip("sksurv.ensemble").RandomSurvivalForest
    assert inspect.signature(kind).parameters.keys() <= small().get_params().keys()
    side, options = X[:, :1] > 0, {"bootstrap": False, "max_depth": 1}
    peer, ours = kind(1, **options).fit(side, Y), small(1, **options).fit(side, Y)
    assert {name for name in dir(kind) if name[0] != "_"} <= set(dir(ours))
    assert_array_equal(ours.unique_times_, peer.unique_times_)
    for name in "predict_survival_function", "predict_cumulative_hazard_function":
        assert_allclose(
            getattr(ours, name)(side, True), getattr(peer, name)(side, True), atol=1e-12
        )


def test_a_column_named_censored_has_two_meanings(forest):
    with pytest.warns(DataWarning, match="'is_censored' of y is read as the event.*opposite"):
        score = forest.score(X, pd.DataFrame({"is_censored": EVENT, "time": TIME}))
    assert score == forest.score(X, Y)

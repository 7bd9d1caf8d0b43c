"""AutoForest as a whole estimator: input, fallbacks, threads, files and explanations."""

import copy
import io
import pickle
import sys
import threading
from functools import cache
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import stored
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator

import rfcore
from rfcore import AutoForestClassifier, AutoForestRegressor, importance, metrics
from rfcore._auto import forests, growth, table, training

KINDS = [AutoForestClassifier, AutoForestRegressor]
TASKS = {
    "numbers": (AutoForestRegressor, np.asarray),
    "two classes": (AutoForestClassifier, lambda y: y > 0),
    "three classes": (AutoForestClassifier, stored.thirds),
}
both_kinds = pytest.mark.parametrize("kind", KINDS)
all_tasks = pytest.mark.parametrize("task", TASKS)
X, Y = stored.numbers()


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """Every step runs, with few trees."""
    monkeypatch.setattr(forests, "TRIAL_TREES", 10)
    monkeypatch.setattr(forests, "TREES", 20)
    monkeypatch.setattr(growth, "MOST_ROUNDS", 20)


def fit(task, rows=None, **options):
    kind, labels = TASKS[task]
    frame, y = stored.table()
    model = kind(**{"n_jobs": 1, "random_state": 0} | options)
    return model.fit(frame if rows is None else rows, labels(y))


fitted = cache(fit)


def outputs(model, rows=None):
    rows = stored.table(1)[0] if rows is None else rows
    return getattr(model, "predict_proba", model.predict)(rows)


def out_of_bag(model):
    return model.oob_decision_function_ if hasattr(model, "classes_") else model.oob_prediction_


def margins(model):
    method = model.predict_set if hasattr(model, "classes_") else model.predict_interval
    return method(stored.table(1)[0], 0.8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@both_kinds
def test_estimator_checks(kind):
    results = check_estimator(kind(n_jobs=1), on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for layout in "dense", "sparse":  # repeated rows make another random draw
        failures.pop(f"check_sample_weight_equivalence_on_{layout}_data", None)
    assert not failures
    assert len(results) > 45


@all_tasks
def test_the_seed_alone_fixes_every_bit(task):
    model, threaded = fitted(task), fit(task, n_jobs=3)
    for read in outputs, out_of_bag, margins:
        assert_array_equal(read(threaded), read(model))
    assert threaded.summary_ == model.summary_
    assert not np.array_equal(outputs(fit(task, random_state=1)), outputs(model))


@all_tasks
def test_sparse_rows_give_the_answers_of_dense_ones(task):
    dense = np.where(X > -0.5, X, 0)
    model = fit(task, sparse.csc_array(dense))
    assert_allclose(outputs(model, sparse.csr_array(dense)), outputs(model, dense))
    y = TASKS[task][1](stored.table()[1])
    assert model.score(dense, y) > fit(task, dense).score(dense, y) - 0.15


@all_tasks
def test_the_summary_follows_the_model(task):
    summary = fitted(task).summary_
    lines, last = str(summary).splitlines(), summary.steps[-1]
    assert lines[0].split()[:3] == ["step", "settings", "trees"] and summary.metric in lines[0]
    starts = [step.name for step in summary.steps] + list(summary.notes)
    assert all(line.startswith(start) for line, start in zip(lines[1:], starts, strict=True))
    assert (last.name, last.kept) == ("blend", True)
    assert last.n_trees == sum(len(each.trees) for each in fitted(task)._model.members)
    assert all(step.kept for step in summary.steps if step.weight)
    assert pickle.loads(pickle.dumps(summary)) == summary
    assert b"_auto" not in pickle.dumps(summary)


@all_tasks
def test_out_of_bag_figures_are_those_of_the_predictions(task):
    model, y = fitted(task), TASKS[task][1](stored.table()[1])
    if task == "numbers":
        expected = metrics.r2_score(y, model.oob_prediction_)
    else:
        expected = np.mean(model.classes_[model.oob_decision_function_.argmax(axis=1)] == y)
    assert model.oob_score_ == pytest.approx(expected)
    assert model.oob_report_.as_dict()["n_scored"] == len(y)
    assert model.feature_importances_.sum() == pytest.approx(1)


@all_tasks
def test_shapley_values_add_up(task):
    result = importance.shap_values(fitted(task), stored.table(1)[0])
    total = result.values.sum(axis=1) + result.base_values
    total = total if task == "numbers" else softmax(total, axis=1)
    assert_allclose(total, outputs(fitted(task)), atol=1e-9)


@all_tasks
def test_partial_dependence_is_the_mean_prediction(task):
    model, frame = fitted(task), stored.table(1)[0]
    result = importance.partial_dependence(model, frame, "amount", grid_size=3)
    expected = [outputs(model, frame.assign(amount=v)).mean(axis=0) for v in result.grid[0]]
    assert_allclose(result.average, expected, atol=1e-9)


@all_tasks
@pytest.mark.parametrize("way", ["file", "pickle"])
def test_a_stored_model_comes_back_whole(task, way, tmp_path):
    model = fitted(task)
    model.save(tmp_path / "auto.rfc")
    back = (
        rfcore.load(tmp_path / "auto.rfc") if way == "file" else pickle.loads(pickle.dumps(model))
    )
    assert type(back) is type(model) and back.get_params() == model.get_params()
    for read in outputs, out_of_bag, margins, lambda each: each.feature_importances_:
        assert_array_equal(read(back), read(model))
    assert back.summary_ == model.summary_ and str(back.oob_report_) == str(model.oob_report_)


def _other_leaves(state):
    state["members"][0]["floor"] = None if state["members"][0]["floor"] else 0.1


def _narrower(state):
    state["members"] = fitted("numbers").__getstate__()["_model"]["members"]


@pytest.mark.parametrize(
    ("damage", "place"),
    [
        (lambda state: state.update(members=[]), "members"),
        (lambda state: state["members"][0].update(weight=float("nan")), "weight"),
        (lambda state: state["members"][0].update(weight=-1.0), "weight"),
        (lambda state: state["members"][0].update(floor=0.0), "floor"),
        (_other_leaves, "trees"),
        (_narrower, "trees"),
        (lambda state: state.update(offsets=np.zeros(2)), "offsets"),
        (lambda state: state.update(offsets=np.full(3, np.inf)), "offsets"),
        (lambda state: state.update(importances=np.zeros(1)), "importances"),
        (lambda state: state["task"].update(hard_voting=True), "hard_voting"),
        (lambda state: state["task"].update(decision_threshold=0.5), "decision_threshold"),
        (lambda state: state["task"].update(outputs=None), "outputs"),
        (lambda state: state["runs"][0].update(rows=7), "means"),
        (lambda state: state["steps"][0].update(name=1), "name"),
        (lambda state: state.pop("margins"), "margins"),
    ],
)
def test_a_damaged_state_is_refused(damage, place):
    state = copy.deepcopy(fitted("three classes").__getstate__())
    damage(state["_model"])
    with pytest.raises(ValueError, match=f"damaged.*{place}"):
        AutoForestClassifier().__setstate__(state)


@pytest.mark.parametrize(
    ("kind", "y", "groups", "reason"),
    [
        (AutoForestRegressor, np.full(60, 0.1), None, "y is constant"),
        (AutoForestClassifier, np.full(60, "a"), None, "y has one class"),
        (AutoForestRegressor, Y[:1], None, "y is constant"),
        (AutoForestClassifier, np.array([True]), None, "y has one class"),
        (AutoForestRegressor, Y[:20], None, "50 rows"),
        (AutoForestClassifier, stored.thirds(Y[:20]), None, "50 rows"),
        (AutoForestClassifier, Y > 0, np.arange(60) % 3, "10 groups"),
    ],
)
def test_the_fallback_is_a_plain_forest(kind, y, groups, reason, monkeypatch):
    monkeypatch.undo()
    rows = X[: len(y)]
    model = pickle.loads(pickle.dumps(kind(random_state=0).fit(rows, y, groups=groups)))
    assert "plain forest" in str(model.summary_) and reason in str(model.summary_)
    plain = getattr(rfcore, kind.__name__.replace("Auto", "Random"))(random_state=0)
    blur = 1e-12 + (0.05 * np.std(y) if kind is AutoForestRegressor else 0)
    assert_allclose(outputs(model, X), outputs(plain.fit(rows, y, groups=groups), X), atol=blur)


def test_constant_columns_give_the_mean():
    model = AutoForestRegressor(random_state=0).fit(np.ones((60, 2)), Y)
    assert_allclose(model.predict(np.ones((1, 2))), Y.mean(), atol=0.1)


@pytest.mark.parametrize(("scale", "shift"), [(2.0**300, 0), (2.0**-300, 0), (1, 2.0**30)])
def test_the_targets_units_do_not_matter(scale, shift):
    model = AutoForestRegressor(random_state=0).fit(X, Y * scale + shift)
    model = pickle.loads(pickle.dumps(model))
    usual = AutoForestRegressor(random_state=0).fit(X, Y)
    assert metrics.r2_score(usual.predict(X), (model.predict(X) - shift) / scale) > 0.98


def test_thresholds():
    frame, y = stored.table()
    model = fit("two classes", decision_threshold="oob", pos_label=False)
    best = metrics.best_threshold(y <= 0, model.oob_decision_function_[:, 0])
    assert model.decision_threshold_ == best.threshold
    shares = model.predict_proba(frame)[:, 0]
    assert_array_equal(model.predict(frame), shares < best.threshold)
    assert_array_equal(model.with_threshold(0.9).predict(frame), shares < 0.9)
    assert not hasattr(model.with_threshold(0.9), "oob_score_")
    with pytest.warns(rfcore.DataWarning, match="set after the fit"):
        model.set_params(decision_threshold=0.9).predict(frame)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"time_limit": 0}, {}, "time_limit"),
        ({"time_limit": "soon"}, {}, "time_limit"),
        ({"time_limit": float("nan")}, {}, "time_limit"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({"decision_threshold": 2}, {}, "decision_threshold"),
        ({"decision_threshold": 0.5}, {}, "two classes"),
        ({}, {"y": np.c_[Y > 0, Y > 1]}, "one output"),
        ({}, {"groups": np.zeros(60)}, "one group"),
        ({}, {"groups": np.arange(9)}, "groups has shape"),
        ({}, {"sample_weight": -np.ones(60)}, "negative"),
    ],
)
def test_bad_input_is_refused_and_the_fit_stays(options, arguments, message):
    model = copy.deepcopy(fitted("three classes"))
    before = model._model
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(**{"X": X, "y": stored.thirds(Y)} | arguments)
    assert model._model is before


@pytest.mark.parametrize("ticks", range(1, 20, 2))
def test_a_time_limit_leaves_a_whole_model_wherever_it_falls(ticks, monkeypatch):
    clock = SimpleNamespace(monotonic=count().__next__)
    unlimited = len(fitted("two classes").summary_.steps)
    for module in table, training:
        monkeypatch.setattr(module, "time", clock)
    model = fit("two classes", time_limit=ticks - 0.5)
    assert_allclose(outputs(model).sum(axis=1), 1)
    assert model.summary_.steps[-1].n_trees < 10 or model.oob_score_ > 0.55  # fewer are no judge
    stopped = "time_limit" in str(model.summary_)
    assert stopped or (ticks > 5 and len(model.summary_.steps) == unlimited)


def test_an_interrupt_ends_the_threads_and_keeps_the_earlier_fit(monkeypatch):
    model, threads = copy.deepcopy(fitted("numbers")), threading.active_count()
    before, calls, extend = model._model, count(), growth.extend

    def interrupted(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return extend(*arguments)

    monkeypatch.setattr(growth, "extend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_jobs=3).fit(X, Y)
    assert model._model is before and threading.active_count() == threads


def test_one_progress_bar_that_ends_full(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    fit("numbers", verbose=1)
    text = sys.stderr.getvalue()
    assert text.count("\n") == 1 and "100%" in text.split("\r")[-1]

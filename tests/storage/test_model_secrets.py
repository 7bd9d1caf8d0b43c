"""Without `keep_rows`, a stored model lists no row's target or label."""

import pickle

import numpy as np
import pytest
from linear_table import linear, thinned
from numpy.testing import assert_array_equal
from stored import read_members

import rfcore
from rfcore.importance import oob_permutation_importance


def arrays_in(model, folder):
    model.save(folder / "model")
    return {k: v for k, v in read_members(folder / "model").items() if isinstance(v, np.ndarray)}


def test_salaries_cannot_be_read_back(tmp_path):
    X, y = linear(1000)
    salaries = np.round(60_000 + 9000 * y)
    auto = rfcore.AutoForestRegressor(random_state=0).fit(X, salaries)
    for name, array in arrays_in(auto, tmp_path).items():
        if array.dtype.kind == "f":
            assert np.isin(salaries, array).mean() < 0.02, name
    margins, predictions = auto._model.margins, auto.oob_prediction_
    centre, scale = (
        margins.trend.centre(predictions),
        margins.trend.scale(predictions, margins.oob_spread),
    )
    assert not np.isin(
        np.round(np.abs(salaries - centre) / scale, 7), margins.distances.values.round(7)
    ).any()
    assert len(margins.distances.values) < 120


def test_no_bar_of_a_set_is_a_rows_own_probability():
    X, y = linear(500)
    auto = rfcore.AutoForestClassifier(random_state=0).fit(X, y > 3)
    assert not np.isin(-auto._model.margins.doubts.values, auto.oob_decision_function_).any()


@pytest.mark.parametrize(
    ("options", "weigh"),
    [
        ({"class_sampling": "balanced"}, None),
        ({"class_weight": "balanced"}, None),
        ({"class_weight": {True: 30}, "oob_score": True}, "at random"),
        ({}, "by class"),
    ],
)
def test_the_draws_tell_no_label(options, weigh, tmp_path):
    X, y, weights = thinned(2000)
    weights = {"by class": weights, "at random": np.exp(X[:, 4] / 3)}.get(weigh)
    forest = rfcore.RandomForestClassifier(60, random_state=0, **options).fit(X, y, weights)
    for name, array in arrays_in(forest, tmp_path).items():
        if array.shape == y.shape:
            assert abs(np.corrcoef(array, y)[0, 1]) < 0.2, name
    loaded = pickle.loads(pickle.dumps(forest))
    with pytest.raises(AttributeError, match="keep_rows=True"):
        loaded.estimators_samples_  # noqa: B018
    found, wanted = (
        oob_permutation_importance(each, X, y, random_state=0) for each in (loaded, forest)
    )
    assert_array_equal(found.importances, wanted.importances)
    forest.set_params(keep_rows=True).fit(X, y, weights)
    assert_array_equal(
        pickle.loads(pickle.dumps(forest)).estimators_samples_, forest.estimators_samples_
    )

"""The forests as scikit-learn estimators: its own checks, and the tools built on them."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr, get_tags
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

from rfcore import (
    AutoForestClassifier,
    AutoForestRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

both_kinds = pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
all_kinds = pytest.mark.parametrize("kind", FORESTS)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
Y = (X[:, 1] + X[:, 3] > 0).astype(int)
TABLE = pd.DataFrame(
    {
        "noise": np.where(X[:, 0] > 1, np.nan, X[:, 0]),
        "town": np.where(Y, RNG.choice(["Oslo", "Pune"], 200), "Lima"),
    }
)


def small(kind=RandomForestClassifier, **options):
    return kind(**{"n_estimators": 15, "random_state": 0, "n_jobs": 1} | options)


class NumbersOnly:
    """The checks round X for an estimator that takes categories, and skip one if it takes text."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = False
        return tags


class NumberClassifier(NumbersOnly, RandomForestClassifier):
    pass


class NumberRegressor(NumbersOnly, RandomForestRegressor):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [*FORESTS, NumberClassifier, NumberRegressor])
def test_estimator_checks(kind):
    results = check_estimator(kind(n_estimators=5, n_jobs=1), on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for layout in "dense", "sparse":  # a bootstrap of repeated rows is another random draw
        if kind().bootstrap:
            failures.pop(f"check_sample_weight_equivalence_on_{layout}_data", None)
    assert not failures
    assert len(results) > 50


@all_kinds
def test_tags_are_scikit_learns_plus_text_and_categories(kind):
    expected = get_tags(getattr(ensemble, kind.__name__)())
    expected.input_tags.categorical = expected.input_tags.string = True
    assert get_tags(kind()) == expected
    assert is_classifier(kind()) != is_regressor(kind())


@all_kinds
def test_every_parameter_has_scikit_learns_default_and_position(kind):
    ours = inspect.signature(kind).parameters
    for name, theirs in inspect.signature(getattr(ensemble, kind.__name__)).parameters.items():
        # From scikit-learn 1.10 on. Its None is accepted here, and means "from_dtype".
        default = "from_dtype" if name == "categorical_features" else theirs.default
        assert (repr(ours[name].default), ours[name].kind) == (repr(default), theirs.kind)


@all_kinds
def test_a_clone_is_unfitted_and_grows_the_same_forest(kind):
    forest = small(kind, max_depth=3, categorical_features=["town"]).fit(TABLE, Y)
    check_is_fitted(forest)
    copy = clone(forest)
    assert copy.get_params() == forest.get_params()
    assert not hasattr(copy, "estimators_")
    assert_array_equal(copy.fit(TABLE, Y).apply(TABLE), forest.apply(TABLE))


class Stumps(RandomForestClassifier):
    def __init__(self, n_estimators=3, flip=False):
        super().__init__(n_estimators, max_depth=1, random_state=0)
        self.flip = flip

    def fit(self, X, y):
        self.n_rows_ = len(y)
        return super().fit(X, 1 - y if self.flip else y)


def test_a_subclass_with_its_own_parameters():
    forest = clone(Stumps(flip=True)).fit(X[:, [1]], Y)
    assert forest.get_params() == {"n_estimators": 3, "flip": True}
    assert repr(forest) == "Stumps(flip=True)"
    assert forest.score(X[:, [1]], Y) < 0.4
    assert forest.to_sklearn().max_depth == 1


@both_kinds
def test_html_before_and_after_a_fit(kind):
    forest = small(kind)
    assert "<span>Not fitted</span>" in estimator_html_repr(forest)
    html = estimator_html_repr(forest.fit(TABLE, Y))
    assert "<span>Fitted</span>" in html
    assert "max_trees" in html


@both_kinds
def test_a_grid_search_over_a_pipeline(kind):
    pipeline = make_pipeline(StandardScaler(), small(kind))
    depth = f"{kind.__name__.lower()}__max_depth"
    search = GridSearchCV(pipeline, {depth: [1, None]}, cv=3).fit(X, Y)
    assert search.best_params_ == {depth: None}
    assert search.score(X, Y) > 0.9


@pytest.mark.parametrize("scoring", [None, "roc_auc", "f1_macro"])
def test_cross_validation_on_a_raw_table(scoring):
    labels = np.array(["no", "yes"])[Y]
    assert cross_val_score(small(), TABLE, labels, cv=3, scoring=scoring).min() > 0.95


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration(method):
    calibrated = CalibratedClassifierCV(small(), method=method, cv=3).fit(TABLE, Y)
    assert np.abs(calibrated.predict_proba(TABLE)[:, 1] - Y).mean() < 0.1


@both_kinds
def test_feature_selection_with_gaps(kind):
    gappy = np.where(X > 2, np.nan, X)
    for selector in RFE(small(kind), n_features_to_select=2), SelectFromModel(small(kind)):
        assert selector.fit(gappy, Y).get_support(indices=True).tolist() == [1, 3]


@both_kinds
def test_permutation_importance_on_a_raw_table(kind):
    forest = small(kind, max_features=None).fit(TABLE, Y)
    noise, town = permutation_importance(forest, TABLE, Y, random_state=0).importances_mean
    assert abs(noise) < 0.05 < 0.3 < town


@both_kinds
def test_partial_dependence(kind):
    forest = small(kind).fit(X, Y)
    found = partial_dependence(forest, X, [1], grid_resolution=5)
    expected = partial_dependence(forest.to_sklearn(), X, [1], grid_resolution=5, method="brute")
    assert_allclose(found["average"], expected["average"], atol=1e-3)
    forest = small(kind, max_features=None).fit(TABLE, Y)
    by_town = partial_dependence(forest, TABLE, ["town"], categorical_features=["town"])
    assert_allclose(by_town["average"], [[0, 1, 1]], atol=0.05)


@both_kinds
def test_metadata_routing_brings_weights_to_fit_and_score(kind):
    weights = RNG.exponential(size=200)
    train, test = np.arange(120), np.arange(120, 200)
    with sklearn.config_context(enable_metadata_routing=True):
        forest = small(kind).set_fit_request(sample_weight="w").set_score_request(sample_weight="w")
        scores = cross_validate(forest, X, Y, cv=[(train, test)], params={"w": weights})
    direct = small(kind).fit(X[train], Y[train], weights[train])
    assert scores["test_score"][0] == direct.score(X[test], Y[test], weights[test])


def test_inside_other_ensembles():
    stack = ensemble.StackingClassifier([("forest", small())], cv=2)
    bag = ensemble.BaggingClassifier(small(), n_estimators=2, random_state=0)
    boost = ensemble.AdaBoostClassifier(small(), n_estimators=2, random_state=0)
    for model in stack, bag, boost:
        assert model.fit(X, Y).score(X, Y) > 0.9
    both = np.c_[Y, 1 - Y]
    assert MultiOutputClassifier(small()).fit(X, both).score(X, both) > 0.9


@pytest.mark.parametrize("kind", [*FORESTS, AutoForestClassifier, AutoForestRegressor])
def test_the_source_of_each_class_is_found(kind):
    assert f"class {kind.__name__}(" in inspect.getsource(kind)


def test_a_bad_parameter_raises_scikit_learns_error():
    with pytest.raises(InvalidParameterError):
        RandomForestClassifier(max_depth=0).fit(X, Y)
    with pytest.raises(InvalidParameterError):
        RandomForestClassifier(criterion="best").partial_fit(X, Y)

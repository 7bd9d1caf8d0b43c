"""Fitted arrays are writable and cheap to read in a loop, and writing leaves the model alone."""

import copy
import pickle

import numpy as np
from numpy.testing import assert_array_equal

from rfcore import RandomForestClassifier


def test_an_attribute_is_one_array_for_each_estimator():
    X = np.random.default_rng(0).random((100, 2))
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, X[:, 0] > 0.5)
    assert forest.oob_decision_function_ is forest.oob_decision_function_
    before, twin = forest.feature_importances_.copy(), copy.deepcopy(forest)
    forest.feature_importances_[0] = 7
    assert forest.feature_importances_[0] == 7
    assert_array_equal(twin.feature_importances_, before)
    assert_array_equal(forest.fit(X, X[:, 0] > 0.5).feature_importances_, before)


def test_writing_to_an_attribute_leaves_the_model_alone():
    X = np.random.default_rng(0).random((1500, 2))
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, X[:, 0] > 0.5)
    before = pickle.dumps(forest)
    forest.oob_decision_function_[1] = forest.feature_importances_[1] = 7
    assert pickle.dumps(forest) == before

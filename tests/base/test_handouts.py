"""Fitted arrays are writable and cheap to read in a loop, and writing leaves the model alone."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rfcore import RandomForestClassifier
from rfcore._base.handouts import Handout


def test_a_loop_reuses_one_copy():
    handout = Handout(np.arange(4000.0).reshape(-1, 2))
    rows = [handout.take()[i] for i in range(5)]
    assert len({id(row.base) for row in rows}) == 1
    assert_array_equal(rows, np.arange(10).reshape(-1, 2))


@pytest.mark.parametrize("size", [10, 4000])
def test_a_held_or_changed_copy_is_not_given_out_again(size):
    original = np.arange(size * 1.0)
    handout = Handout(original.copy())
    held = handout.take()
    held[1] = -1
    assert_array_equal(handout.take(), original)
    handout.take()[:] += 1
    assert_array_equal(handout.take(), original)


def test_writing_to_an_attribute_leaves_the_model_alone():
    X = np.random.default_rng(0).random((1500, 2))
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, X[:, 0] > 0.5)
    before = pickle.dumps(forest)
    forest.oob_decision_function_[1] = forest.feature_importances_[1] = 7
    assert pickle.dumps(forest) == before

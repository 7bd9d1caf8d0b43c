"""Batches become one forest, whatever their order and sizes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import extra_trees_for, forest_for, make_problem
from scipy import sparse

from rfcore._base.threads import Workers
from rfcore._fit.resolving import resolve_rules
from rfcore._fit.training import read_data
from rfcore._grow.bagging import TreeBuilder
from rfcore._grow.gathering import Gatherer


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 50), min_size=1, max_size=8), st.randoms(use_true_random=False))
def test_batches_arrive_in_any_order_from_reused_memory(sizes, random):
    whole, reused = np.arange(2.0 * sum(sizes)).reshape(-1, 2), np.empty((50, 2))
    batches = list(enumerate(np.split(whole, np.cumsum(sizes)[:-1])))
    random.shuffle(batches)
    gatherer = Gatherer(len(sizes))
    for number, part in batches:
        reused[: len(part)] = part
        gatherer.add(number, {"pairs": reused[: len(part)]})
    np.testing.assert_array_equal(gatherer.close()["pairs"], whole)


@pytest.mark.parametrize("make", [forest_for, extra_trees_for])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_trees_draw_only_the_columns_that_the_rules_allow(make, layout):
    X, y = make_problem("regression", 200)
    settings = make("regression")._settings()
    data = read_data(settings, layout(X), y, None)
    rules = resolve_rules(settings, data.schema, data.targets)
    with Workers(1) as workers:
        trees = TreeBuilder(data, workers).grow(
            replace(rules, columns=np.array([1, 4], np.int32)), np.arange(3, dtype=np.uint64)
        )
    assert np.flatnonzero(trees.importances()).tolist() == [1, 4]

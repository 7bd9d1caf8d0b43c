"""Small nodes in groups, against the same nodes alone, in every build."""

from functools import partial

import numpy as np
import pytest
from oracle import assert_every_split_is_best, assert_same_trees, use_build
from problems import FAST_TASKS, forest_for, make_problem
from scipy import sparse

from rfcore._base.processor import usable_suffixes
from rfcore._grow import bagging

TABLES = {  # spans and gaps
    "short rows": ((2, 3, 40, 0), 0),
    "short rows with gaps": ((2, 3, 40, 0), 0.1),
    "rows of several words": ((0, 5, 0) * 6, 0),
    "long rows": ((0, 2, 0, 1) * 20, 0.02),
    "mostly constant": ((1,) * 30 + (2, 2, 3, 9), 0),
}


def assert_all_ways_agree(monkeypatch, make, X, y, weights=None):
    expected = make().fit(X, y, weights)
    for suffix in usable_suffixes():
        for path in ("sorting", "histograms"):
            with monkeypatch.context() as patch:
                use_build(patch, suffix)
                patch.setattr(bagging, "make_splitter", partial(bagging.make_splitter, path=path))
                assert_same_trees(make().fit(X, y, weights), expected)
    return expected


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("max_features", [1, 4, None])
def test_groups_grow_the_trees_of_lone_nodes(task, table, max_features, monkeypatch):
    X, y = make_problem(task, 900, *TABLES[table])
    make = partial(forest_for, task, n_estimators=1, max_features=max_features)
    expected = assert_all_ways_agree(monkeypatch, make, X, y)
    assert_same_trees(make().fit(sparse.csc_array(X), y), expected)


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("min_leaf", [1, 3])
def test_categories_of_few_and_many_levels(task, min_leaf, monkeypatch):
    X, y = make_problem(task, 900, (3, 200, 7, 20, 2), gaps=0.05, noise=0.3)
    options = {"categorical_features": [0, 1, 2, 3], "min_samples_leaf": min_leaf}
    make = partial(forest_for, task, n_estimators=2, max_features=2, **options)
    assert_all_ways_agree(monkeypatch, make, X, y)


@pytest.mark.parametrize("task", FAST_TASKS)
def test_a_group_of_light_and_heavy_nodes(task, monkeypatch):
    X, y = make_problem(task, 300)
    weights = np.where(np.arange(300) % 20, 1.0, 1000.0)
    make = partial(forest_for, task, n_estimators=1, max_features=None, max_samples=60_000)
    forest = assert_all_ways_agree(monkeypatch, make, X, y, weights)
    assert_every_split_is_best(forest, X, y, weights)


def test_a_class_for_every_row(monkeypatch):
    X = np.random.default_rng(0).random((128, 3))
    y = np.arange(128) % 127
    options = {"bootstrap": False, "max_depth": 3, "max_features": None}
    make = partial(forest_for, "seven classes", n_estimators=1, **options)
    assert_every_split_is_best(assert_all_ways_agree(monkeypatch, make, X, y), X, y)

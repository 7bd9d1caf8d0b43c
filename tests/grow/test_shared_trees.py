"""Threads that share the branches of one tree."""

import numpy as np
import pytest
from oracle import assert_same_trees
from problems import extra_trees_for, forest_for, make_problem
from scipy import sparse

from rfcore._grow import bagging

OPTIONS = {
    "plain": {},
    "categories": {"categorical_features": [1, 2]},
    "pruned": {"ccp_alpha": 1e-4},
    "shallow": {"max_depth": 7, "min_samples_leaf": 3},
    "constrained": {"monotonic_cst": [0, 0, 0, 1, 0]},
    "best first": {"max_leaf_nodes": 50},
}


def assert_threads_change_nothing(make, X, y, n_jobs=(3, 16)):
    expected = make(n_jobs=1).fit(X, y)
    for n in n_jobs:
        assert_same_trees(make(n_jobs=n).fit(X, y), expected)


@pytest.mark.parametrize("task", ["two classes", "regression"])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_tree_is_the_same_whoever_grows_its_branches(task, options):
    def make(n_jobs):
        return forest_for(task, n_estimators=2, max_features=2, n_jobs=n_jobs, **options)

    assert_threads_change_nothing(make, *make_problem(task, 30_000, gaps=0.05))


@pytest.mark.parametrize("kind", [forest_for, extra_trees_for])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_search_can_take_up_a_branch(kind, form):
    def make(n_jobs):
        return kind("entropy", n_estimators=1, max_features=2, n_jobs=n_jobs)

    X, y = make_problem("entropy", 30_000)
    assert_threads_change_nothing(make, form(X), y, [64])


def test_idle_threads_do_take_branches(monkeypatch):
    crews = []
    make_crew = bagging.Crew
    monkeypatch.setattr(bagging, "Crew", lambda n: crews.append(make_crew(n)) or crews[-1])
    X, y = make_problem("regression", 100_000)
    forest_for("regression", n_estimators=1, n_jobs=4).fit(X, y)
    assert crews[0].n_lent > 0


def test_a_failing_thread_leaves_none_waiting(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(bagging, "Grower", fail)
    with pytest.raises(MemoryError):
        forest_for("regression", n_estimators=2, n_jobs=4).fit(*make_problem("regression", 30_000))

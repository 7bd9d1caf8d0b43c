"""Each search path by name, on one node, against brute force and against the other paths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_node_split_is_best, split_of_node
from problems import FAST_TASKS, column, forest_for, make_problem
from scipy import sparse

MOST_SORTED = 128


def check_paths(task, X, y, weights=None, seed=0, **options):
    """Every path that can hold the node must find the best split, and the very same one."""
    forest = forest_for(task, **{"max_features": None, "bootstrap": False} | options)
    expected, decrease = assert_node_split_is_best(forest, X, y, weights, "histograms", seed)
    assert expected.decrease == pytest.approx(decrease, rel=1e-8, abs=1e-12)
    others = [split_of_node(forest, sparse.csc_array(X), y, weights, "histograms", seed)]
    if len(y) <= MOST_SORTED:
        others.append(split_of_node(forest, X, y, weights, "sorting", seed))
    for split in others:
        np.testing.assert_equal(vars(split), vars(expected))


@pytest.mark.parametrize("path", ["auto", "sorting", "histograms"])
def test_the_split_that_the_architecture_page_works_out(path):
    forest = forest_for("two classes", bootstrap=False)
    split = split_of_node(forest, column([4, 1.5, 9, 4, 7, 2.5]), [0, 0, 1, 1, 1, 0], path=path)
    assert (split.threshold, split.decrease) == (3.25, 1.5)
    assert split.left.tolist() == [0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("path", ["auto", "sorting", "histograms"])
@pytest.mark.parametrize("task", FAST_TASKS)
def test_nodes_without_a_split(task, path):
    forest = forest_for(task, bootstrap=False)
    for n in (2, 3, 40):
        assert split_of_node(forest, column(range(n)), np.ones(n, int), path=path) is None
        assert split_of_node(forest, np.ones((n, 3)), np.arange(n) % 2, path=path) is None


@pytest.mark.parametrize("task", FAST_TASKS)
def test_every_size_of_sorting_network(task):
    for n_rows in range(2, MOST_SORTED + 1):
        check_paths(task, *make_problem(task, n_rows, (3, 0), seed=n_rows))


@pytest.mark.parametrize("task", FAST_TASKS)
@pytest.mark.parametrize("n_lanes", range(1, 10))
@pytest.mark.parametrize("spans", [(2,), (7,), (0,), (0, 2, 1, 30)], ids=str)
def test_every_count_of_lanes(task, n_lanes, spans):
    X, y = make_problem(task, 120, (spans * n_lanes)[:n_lanes], seed=n_lanes)
    check_paths(task, X, y, bootstrap=True, min_samples_leaf=1 + n_lanes % 2)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    task=st.sampled_from(FAST_TASKS),
    n_rows=st.integers(30, 400),
    spans=st.lists(st.sampled_from([0, 1, 2, 3, 10, 60]), max_size=4),
    gaps=st.sampled_from([0, 0.3]),
    min_leaf=st.integers(1, 4),
    draws=st.sampled_from([1, 30, 3000]),
    seed=st.integers(0, 10**6),
)
def test_any_node(task, n_rows, spans, gaps, min_leaf, draws, seed):
    X, y = make_problem(task, n_rows, [*spans, 0], gaps, seed=seed)
    options = {"bootstrap": True, "max_samples": draws * n_rows, "min_samples_leaf": min_leaf}
    check_paths(task, X, y, seed=seed, **options)

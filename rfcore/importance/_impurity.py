"""The decrease of impurity, judged on rows that had no say in the splits."""

from typing import Any

import numpy as np

from .._base.threads import Workers
from .._estimators.forest import Forest
from ._columns import feature_names
from ._forests import single_forest
from ._held_out import HeldOut, Importances, hold_out, read_training_rows
from ._tree_losses import add_decreases


def oob_impurity_importance(forest: Forest, X: Any, y: Any) -> Importances:
    """Return each column's decrease of impurity, judged on each tree's out-of-bag rows.

    A split scores as far as those rows repeat the difference that the tree found between its
    sides. So a column of noise scores about 0 however many values it has, unlike in
    ``feature_importances_``. The method is MDI-oob (Li et al., 2019), with the targets centred
    within each node.

    The unit is Gini impurity for a classifier and squared error for a regressor, whatever the
    forest's `criterion` and `voting`, as a mean over outputs. The values need not sum to 1.

    Parameters
    ----------
    forest : fitted random forest or extra trees
        One grown with ``bootstrap=True``. Its `n_jobs` sets the threads.
    X, y
        Its training rows and targets, in the same order. Any others are refused.

    Returns
    -------
    result
        With `feature_names`, `importances_mean`, `importances_std` and `importances`
        (features x trees).
    """
    model = single_forest(forest, "oob_impurity_importance")
    with Workers(forest.n_jobs) as workers:
        model, rows = read_training_rows(forest, model, X, y, workers)
        return impurity_decreases(hold_out(forest, model, rows, workers))


def impurity_decreases(held: HeldOut) -> Importances:
    model, trees = held.model, held.model.trees
    router = trees.router() if model.vote.hard else model.router  # impurity needs shares
    slot_counts = trees.class_counts.tolist() or 1
    output_of_slot = np.arange(trees.n_outputs, dtype=np.int32).repeat(slot_counts)

    def score_tree(tree: int, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        reached, sums = held.table.reach(tree, rows, held.stop), np.zeros(trees.n_columns)
        own = np.ones(len(rows)) if weights is None else weights[rows]
        truth = own, held.targets.values, output_of_slot
        add_decreases(router, tree, trees.leaf_weight, reached, rows, *truth, sums, held.stop)
        return model.schema.summed(sums) / (own.sum() * trees.n_outputs)

    return held.by_tree(feature_names(model.schema), score_tree)

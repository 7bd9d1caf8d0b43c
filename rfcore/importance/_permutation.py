"""The score that each tree loses on its out-of-bag rows when columns are shuffled.

The method is Breiman's (Random Forests, 2001). A tree's rows are put in one random circle, and
each takes the shuffled cells from the row before it. Only rows that this sends another way at
some split are walked again, and only from there.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._estimators.forest import Forest
from .._model.sampler import tree_seeds
from .._tasks.metrics import Metric
from ._forests import single_forest
from ._groups import Groups, read_groups
from ._held_out import HeldOut, Importances, hold_out, read_training_rows
from ._losses import Outcomes, scores_by_state
from ._rerouting import shuffle

_OWN_STREAM = 0x53485546464C45  # keeps the shuffles apart from the bootstraps of the same seed


def oob_permutation_importance(
    forest: Forest,
    X: Any,
    y: Any,
    *,
    scoring: str | None = None,
    groups: Mapping[str, Any] | None = None,
    random_state: Any = None,
) -> Importances:
    """Return how much each tree's out-of-bag score falls when a column is shuffled.

    Parameters
    ----------
    forest : fitted random forest or extra trees
        One grown with ``bootstrap=True``. Its `n_jobs` sets the threads.
    X, y
        Its training rows and targets, in the same order. Any others are refused.
    scoring : str, optional
        A name that `oob_score` takes. It follows the forest's `pos_label` and decision threshold.
        By default, the result is the rise in the Brier score or the mean squared error.
    groups : mapping of str to columns, optional
        Columns, by name or position, to shuffle together. The result then has one entry for each
        group and no others. Groups may overlap.
    random_state : int, RandomState or Generator, optional
        The seed of the shuffles.

    Returns
    -------
    result
        With `feature_names`, `importances_mean`, `importances_std` and `importances`
        (features x trees).
    """
    model = single_forest(forest, "oob_permutation_importance")
    chosen = read_groups(groups, model.schema)
    _check_random_state(random_state)
    with Workers(forest.n_jobs) as workers:
        model, rows = read_training_rows(forest, model, X, y, workers)
        metric = None if scoring is None else model.task.metric(scoring, "scoring")
        held = hold_out(forest, model, rows, workers)
        return permutation_losses(held, chosen, metric, draw_seed(random_state))


def permutation_losses(
    held: HeldOut, groups: Groups, metric: Metric | None, seed: int
) -> Importances:
    model, n_groups = held.model, len(groups.names)
    seeds = tree_seeds(seed ^ _OWN_STREAM, 0, len(model.trees))

    def score_tree(tree: int, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        shuffle(rows, seeds[tree])
        walks = [held.table.detours(tree, rows, g, n_groups, held.stop) for g in groups.layers]
        # A row counts by its own weight and by its donor's, as if both were drawn by weight.
        pairs = None if weights is None else weights[rows] * np.roll(weights[rows], 1)
        outcomes = Outcomes(rows, pairs, walks[0][0], np.concatenate([each for _, each in walks]))
        if held.stop[0]:  # the walks were cut short
            return np.zeros(n_groups)
        scores = scores_by_state(metric, outcomes, model, tree, held.targets)
        lost = np.full(n_groups, np.nan if np.isnan(scores[0]) else 0.0)
        lost[outcomes.groups] = scores[0] - scores[1:]
        return lost

    return held.by_tree(groups.names, score_tree)


def _check_random_state(value: Any) -> None:
    is_seed = isinstance(value, Integral) and 0 <= int(value) < 2**64
    if not (is_seed or isinstance(value, np.random.RandomState | np.random.Generator | None)):
        raise ValueError(
            "random_state must be an int from 0 to 2**64 - 1, a NumPy RandomState or Generator, "
            f"or None. Got {value!r} instead."
        )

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
from .._fit.scoring import check_metric
from .._model.sampler import tree_seeds
from ._forests import fitted_model
from ._groups import read_groups
from ._held_out import HeldOut, Importances
from ._losses import Outcomes, scores_by_state
from ._rerouting import shuffle

_OWN_STREAM = 0x53485546464C45  # keeps the shuffles apart from the bootstraps of the same seed


def oob_permutation_importance(
    forest: Any,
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
    forest : fitted RandomForestClassifier or RandomForestRegressor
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
    model = fitted_model(forest)
    chosen = read_groups(groups, model.schema)
    router, n_groups = model.router, len(chosen.names)
    _check_random_state(random_state)
    with Workers(forest.n_jobs) as workers:
        held = HeldOut(forest, X, y, workers)
        if scoring is not None:
            check_metric(scoring, held.targets, "scoring")
        seeds = tree_seeds(draw_seed(random_state) ^ _OWN_STREAM, 0, len(model.trees))

        def judge(tree: int, rows: np.ndarray) -> np.ndarray:
            shuffle(rows, seeds[tree])
            walks = [held.table.detours(tree, rows, g, n_groups, held.stop) for g in chosen.layers]
            outcomes = Outcomes(rows, walks[0][0], np.concatenate([found for _, found in walks]))
            if held.stop[0]:  # the walks were cut short
                return np.zeros(n_groups)
            scores = scores_by_state(scoring, outcomes, router, tree, held.targets, model.vote)
            lost = np.full(n_groups, np.nan if np.isnan(scores[0]) else 0.0)
            lost[outcomes.groups] = scores[0] - scores[1:]
            return lost

        return held.by_tree(chosen.names, judge)


def _check_random_state(value: Any) -> None:
    is_seed = isinstance(value, Integral) and 0 <= int(value) < 2**64
    if not (is_seed or isinstance(value, np.random.RandomState | np.random.Generator | None)):
        raise ValueError(
            "random_state must be an int from 0 to 2**64 - 1, a NumPy RandomState or Generator, "
            f"or None. Got {value!r} instead."
        )

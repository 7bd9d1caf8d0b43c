"""Boosting: in each fold, a chain of small forests, each fitted to the residuals so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._base.threads import Workers
from .._input.targets import Targets
from .._model.model import Member
from .._model.prediction import predict_means
from .._model.sampler import tree_seeds
from .._model.trees import Trees, join_trees
from .candidate import Candidate
from .folds import Folds
from .leaf_sums import sum_by_leaf
from .table import N_FOLDS, Bag, OutOfTimeError, Shape, Table

_PRIOR = 1.0  # added to a leaf's curvature, which bounds its step; 0.5 to 3 did as well
_REACH = 1.15  # of the best loss so far: a chain that will not get this close adds nothing


@dataclass(frozen=True)
class Recipe:
    """A round grows a forest of each shape in turn, in every fold, and is then scored."""

    name: str
    shapes: tuple[Shape, ...]
    n_trees: int  # in each forest
    step: float
    most_rounds: int
    # Deep trees reproduce the rows that they drew, so only out of bag is any residual left.
    out_of_bag: bool


def boost(
    folds: Folds,
    recipe: Recipe,
    rival_loss: float,
    start: tuple[Candidate, Sequence[np.ndarray]] | None = None,
) -> Candidate | None:
    """Go on from `start`, a forest and its scores by fold, or from nothing. None if no time."""
    table, objective = folds.table, folds.table.objective
    scores = list(start[1] if start else [np.zeros_like(objective.truth)] * N_FOLDS)
    bags, parts, losses = folds.bags(replace=False), [], [objective.loss(folds.held_out(scores))]

    def advance(fold: int, seeds: np.ndarray, workers: Workers) -> Trees:
        forests = []
        for shape, own in zip(recipe.shapes, seeds.reshape(-1, recipe.n_trees), strict=True):
            trees = _fit_residuals(table, bags[fold], shape, scores[fold], own, workers)
            if recipe.out_of_bag:
                sums = table.out_of_bag(trees, bags[fold], workers)
                change = sums.sums / sums.n_trees.clip(1)[:, None]
            else:
                change = predict_means(trees.router(), table.data.matrix, 1)
            scores[fold] = scores[fold] + recipe.step * change
            forests.append(trees)
        return join_trees(forests)

    while _goes_on(losses, recipe.most_rounds, rival_loss) and table.has_time():
        before = list(scores)
        try:
            parts += folds.map(advance, len(recipe.shapes) * recipe.n_trees)
        except OutOfTimeError:
            scores[:] = before
            break
        losses.append(objective.loss(folds.held_out(scores)))
    if not (n_steps := (len(losses) - 1) * len(recipe.shapes)):
        return None
    trees = join_trees(parts)
    trees = _with_values(trees, objective.widen(trees.leaf_value))
    member = Member(trees, objective.scale * recipe.step * n_steps, None)
    settings = f"{recipe.shapes[0].describe(folds.n_columns)}, {n_steps} steps of {recipe.step:g}"
    if start:
        members, offsets = (*start[0].members, member), start[0].offsets
        importances = start[0].importances
    else:
        members, offsets = (member,), np.zeros_like(objective.base)
        decreases = np.bincount(trees.decrease_column, trees.decrease_value, table.n_columns)
        importances = decreases / (decreases.sum() or 1)
    held_out = folds.held_out(scores)
    return Candidate(recipe.name, settings, members, offsets, held_out, losses[-1], importances)


def _goes_on(losses: list[float], most_rounds: int, rival_loss: float) -> bool:
    """The last rounds stay: the mean of the folds' chains overfits later than one chain does."""
    done, best = len(losses) - 1, int(np.argmin(losses))
    if done >= most_rounds or done - best >= max(2, best // 5):
        return False
    if done < 4:
        return True
    recent = max(2, done // 4)
    pace = (losses[-1 - recent] - losses[-1]) / recent
    return losses[-1] - pace * min(done, most_rounds - done) < _REACH * rival_loss


def _fit_residuals(
    table: Table, bag: Bag, shape: Shape, scores: np.ndarray, seeds: np.ndarray, workers: Workers
) -> Trees:
    """Regression trees on the residuals, whose leaves hold a Newton step of the log loss."""
    objective, width = table.objective, table.objective.width
    predictions = objective.predict(scores)
    residuals = objective.truth - predictions
    targets = residuals
    if width > 1:
        # Splits follow one random projection, which is as fast as a single output.
        direction = tree_seeds(int(seeds[0]), 0, width) / 2.0**64
        targets = np.einsum("ik,k->i", residuals, direction - direction.mean())[:, None]
    trees = table.grow(bag, shape, seeds, workers, Targets(targets, None), objective.classifies)
    if objective.classifies:
        n_leaves = len(trees.leaf_rows)
        sums = sum_by_leaf(
            np.hstack([residuals, predictions * (1 - predictions)]),
            np.concatenate([each.rows for each in trees.members], dtype=np.int64),
            np.concatenate([each.weights for each in trees.members], dtype=float),
            np.arange(n_leaves).repeat(trees.leaf_rows),
            n_leaves,
        )
        steps = sums[:, :width] / (sums[:, width:] + _PRIOR)
    else:
        steps = trees.leaf_value * (trees.leaf_weight / (trees.leaf_weight + _PRIOR))[:, None]
    return _with_values(trees, steps.astype(np.float32).astype(float))  # halves a model file


def _with_values(trees: Trees, values: np.ndarray) -> Trees:
    no_stats, no_impurity = np.empty((0, 1 + values.shape[1])), np.zeros(len(values))
    return replace(
        trees, leaf_value=values, node_stats=no_stats, leaf_impurity=no_impurity, members=()
    )

"""The sections on what the forest's predictions rest on."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .. import plot
from .._estimators.forest import Forest
from .._model.blend import Blend
from ..importance._columns import cells_of, show_value
from ..importance._dependence import PartialDependence, _choose_grid, dependence_of
from ..importance._forests import output_names, positive_class
from ..importance._groups import read_groups
from ..importance._held_out import HeldOut, NothingToScoreError
from ..importance._impurity import impurity_decreases
from ..importance._permutation import permutation_losses
from ..plot._drawing import INCHES_PER_BAR, shorten
from .blocks import (
    FULL,
    HALF,
    LONGEST_NAME,
    Block,
    Gallery,
    Paragraph,
    UnavailableError,
    amount,
    listing,
    percent,
    picture,
    quoted,
)
from .subject import SAMPLE_ROWS, Subject, sample_of

_MOST_BARS = 15
_MOST_DEPENDENCES = 6
_MOST_WIDE_DEPENDENCES = 4
_DEPENDENCE_ROWS = 5000
_DEPENDENCE_SUMS = 400_000_000
_GRID_SIZE = 20
_TREE_DEPTH = 3


@dataclass(frozen=True, eq=False)
class Ranking:
    values: np.ndarray  # by column
    blocks: list[Block]  # the section that shows them

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.values, kind="stable")


def rank_columns(subject: Subject) -> Ranking:
    """By out-of-bag importance if there is any, else by the trees' own."""
    try:
        return _rank_out_of_bag(subject)
    except (UnavailableError, NothingToScoreError) as reason:
        caption = (
            "How much the trees' splits on each column improved their fit to the training rows. "
            "This favours columns with many values, even if they are noise."
        )
        values = subject.model.importances
        size = FULL, _height(len(values))
        bars = picture(partial(plot.importances, subject.forest, top=_MOST_BARS), caption, size)
        omission = Paragraph(f"Out-of-bag importances are left out. {reason}", "omitted")
        return Ranking(values, [omission, Gallery([bars])])


def _rank_out_of_bag(subject: Subject) -> Ranking:
    model = subject.model
    if isinstance(model, Blend):
        raise UnavailableError(
            "They score single trees, and an AutoForest's only predict together."
        )
    subject.out_of_bag()
    wanted = np.zeros(subject.n_rows, bool)
    wanted[sample_of(subject.n_rows, SAMPLE_ROWS)] = True
    held = HeldOut(model, subject.matrix, subject.targets, subject.workers, wanted)
    by_shuffle = permutation_losses(held, read_groups(None, model.schema), None, 0)
    loss = "squared error" if model.classes is None else "Brier score"
    captions = {
        by_shuffle: f"By shuffling: how much a tree's {loss} rises on rows it never saw when the "
        "column's values are shuffled among them.",
        impurity_decreases(held): "By splits: how far the splits on the column still separate "
        "the target on rows that the tree never saw.",
    }
    size = HALF, _height(model.schema.n_columns)
    pictures = [
        picture(partial(_draw_bars, result), caption, size) for result, caption in captions.items()
    ]
    values = by_shuffle.importances_mean
    leaders = [subject.names[j] for j in np.argsort(-values, kind="stable")[:3] if values[j] > 0]
    text = f"The forest relies most on {listing(map(quoted, leaders))}. " if leaders else ""
    text += (
        "A column of noise scores about 0. Columns that say the same thing share their credit. "
        "Whiskers show how far a bar could move with other trees. None of this shows cause."
    )
    if not wanted.all():
        text += f" It is measured on a random {SAMPLE_ROWS:,} of the rows."
    return Ranking(values, [Paragraph(text), Gallery(pictures)])


def _draw_bars(result: Any, ax: Any) -> None:
    plot.importances(result, ax, top=_MOST_BARS).set_xlabel("Importance")
    ax.locator_params(axis="x", nbins=3)


def _height(n_columns: int) -> float:
    return 1 + INCHES_PER_BAR * min(n_columns, _MOST_BARS)


def dependence(subject: Subject, ranking: Ranking) -> list[Block]:
    rows, model, pictures = subject.sample(_dependence_rows(subject)), subject.model, []
    has_legend = positive_class(model) is None and output_names(model) is not None
    for j in ranking.order[: _MOST_WIDE_DEPENDENCES if has_legend else _MOST_DEPENDENCES].tolist():
        if ranking.values[j] <= 0 or not np.isfinite(cells_of(rows, j)).any():
            continue
        axis = _choose_grid(cells_of(rows, j), None, model.schema, j, _GRID_SIZE)
        result = dependence_of(model, rows, None, [j], [axis], subject.forest.n_jobs)
        caption, levels = _extremes(result), model.schema.levels[j]
        if levels is not None and len(levels) > _GRID_SIZE:
            caption += f" These are the {_GRID_SIZE} commonest of {len(levels):,} levels."
        height = 3.2 if levels is None else max(3.2, 0.8 + 0.16 * len(result.grid[0]))
        size = FULL if has_legend else HALF, height
        pictures.append(picture(partial(plot.partial_dependence, result), caption, size))
    if not pictures:
        raise UnavailableError("No column has any importance.")
    text = (
        "Each picture sets one column to a value in every row, leaves the others as they are, and "
        "shows the mean prediction (the partial dependence). Each has its own scale, so compare "
        "the axes before the slopes."
    )
    if rows.shape[0] < subject.n_rows:
        text += f" The means are over a random {rows.shape[0]:,} of the rows."
    return [Paragraph(text), Gallery(pictures)]


def _dependence_rows(subject: Subject) -> int:
    """Fewer for a blend of classes, which sums every tree by row, grid point and class."""
    model = subject.model
    if not isinstance(model, Blend) or model.classes is None:
        return _DEPENDENCE_ROWS
    n_sums = _GRID_SIZE * sum(len(each.trees) * each.trees.width for each in model.members)
    return min(_DEPENDENCE_ROWS, max(_DEPENDENCE_ROWS // 10, _DEPENDENCE_SUMS // n_sums))


def _extremes(result: PartialDependence) -> str:
    column, names = quoted(result.feature_names[0]), result.output_names
    if names is not None and result._positive is None:
        return f"By {column}, for the classes or outputs that follow it most."
    means = result.average if names is None else result.average[:, result._positive]
    show = amount if names is None else percent
    low, high = (
        f"{show(means[k])} (at {shorten([show_value(result.grid[0][k])], LONGEST_NAME)[0]})"
        for k in (means.argmin(), means.argmax())
    )
    return f"By {column}, it ranges from {low} to {high}."


def first_tree(subject: Subject) -> list[Block]:
    if not isinstance(subject.forest, Forest):
        raise UnavailableError(
            "An AutoForest blends several forests, so no one tree stands for it."
        )
    text = (
        f"The first questions that the first tree asks of a row, down to depth {_TREE_DEPTH}. Each "
        "line has a rule, then what the tree would answer there and how many rows got there. "
        "Other trees ask other questions, and the forest averages all their answers, so read this "
        "as an example and not as the model."
    )
    rules = subject.forest.estimators_[0].to_text(max_depth=_TREE_DEPTH)
    return [Paragraph(text), Paragraph(rules, "code")]

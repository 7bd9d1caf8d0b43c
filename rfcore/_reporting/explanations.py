"""The sections on what the forest's predictions rest on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import plot
from .._estimators.forest import Forest
from .._fit.drawing import plan_draws
from .._fit.settings import Settings
from .._fit.training import train
from .._input.matrices import cells_of, take_rows
from .._inspect.tree_text import tree_text
from .._model.model import Model
from ..importance._columns import show_values
from ..importance._dependence import PartialDependence, dependence_of, spread_values, telling_words
from ..importance._held_out import HeldOut
from ..importance._impurity import impurity_decreases
from ..importance._judging import (
    FOR_FOREST,
    NothingToScoreError,
    has_enough_judges,
    stand_in,
    with_copies_in_bag,
)
from ..plot._drawing import INCHES_PER_BAR, shorten
from ..plot._importances import draw_bars
from . import reliance, shuffling
from .blocks import (
    FULL,
    HALF,
    LONGEST_NAME,
    Block,
    Gallery,
    Paragraph,
    UnavailableError,
    amounts,
    listing,
    percents,
    picture,
    quoted,
)
from .privacy import CROWD, blurred, common_levels, is_identifier
from .subject import SAMPLE_ROWS, Subject, sample_of

_MOST_BARS = 15
_MOST_SHUFFLED = 30  # columns: those whose splits do best out of bag
_SHUFFLED_SUMS = 1 << 24  # rows x columns x classes
_PROXY_LEAF = 3
_HELD_OUT_ROWS = 5000
_MOST_DEPENDENCES = 6
_MOST_WIDE_DEPENDENCES = 4
_DEPENDENCE_ROWS = 5000
_DEPENDENCE_SUMS = 400_000_000
_GRID_SIZE = 20
_TREE_DEPTH = 3


@dataclass(frozen=True, eq=False)
class Ranking:
    values: np.ndarray  # by column
    is_clear: np.ndarray  # by column, whether it is worth a picture
    blocks: list[Block]  # the section that shows them

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.values, kind="stable")


def rank_columns(subject: Subject) -> Ranking:
    """By out-of-bag importance if there is any, else by the trees' own."""
    try:
        return _rank_held_out(subject) if subject.is_held_out else _rank_out_of_bag(subject)
    except (UnavailableError, NothingToScoreError) as reason:
        caption = (
            "How much the trees' splits on each column improved their fit to the training rows. "
            "This favours columns with many values, even if they are noise."
        )
        values = subject.model.importances
        size = FULL, _height(len(values))
        bars = picture(partial(plot.importances, subject.forest, top=_MOST_BARS), caption, size)
        omission = Paragraph(f"Out-of-bag importances are left out. {reason}", "omitted")
        return Ranking(values, values > 0, [omission, Gallery([bars])])


def _rank_out_of_bag(subject: Subject) -> Ranking:
    subject.out_of_bag()
    model = subject.judge or _plain_forest(subject)
    n_shuffled, counted = (
        min(_MOST_SHUFFLED, len(subject.names)),
        np.flatnonzero(subject.rows.weights),
    )
    most = min(SAMPLE_ROWS, _SHUFFLED_SUMS // (n_shuffled * model.trees.width))
    rows, wanted = counted[sample_of(len(counted), most)], np.zeros(subject.n_rows, bool)
    wanted[rows] = True
    held = HeldOut(model, subject.rows, subject.workers, wanted)
    by_splits = impurity_decreases(held)
    order = np.argsort(-by_splits.importances_mean, kind="stable")
    found = reliance.measure(held, rows, order[:n_shuffled])
    loss = model.task.loss_name
    hidden = [*subject.ignored, *order[n_shuffled:]]
    size = HALF, _height(len(subject.names) - len(subject.ignored))
    pictures = [
        picture(
            partial(_draw_bars, subject.names, found.rise, found.error, hidden),
            f"By shuffling: how much the forest's {loss} rises on rows it never saw when the "
            "column's values are shuffled among them. Whiskers are one standard error.",
            size,
        ),
        picture(
            partial(_draw_bars, subject.names, by_splits.importances_mean, None, subject.ignored),
            "By splits: how far the splits on the column still separate the target on rows that "
            "the tree never saw.",
            size,
        ),
    ]
    text = _verdict(subject, found)
    if subject.judge is None:
        text += (
            " An AutoForest's trees only predict together, so this is measured on a random forest "
            "grown on the same rows."
        )
    if len(rows) < len(counted):
        text += f" It is measured on a random {len(rows):,} of the rows."
    return Ranking(found.rise, found.is_clear, [Paragraph(text), Gallery(pictures)])


def _rank_held_out(subject: Subject) -> Ranking:
    subject.out_of_bag()
    model, rows = subject.model, subject.distinct[sample_of(len(subject.distinct), _HELD_OUT_ROWS)]
    order = np.argsort(-model.importances, kind="stable")
    matrix, targets = take_rows(subject.rows.matrix, rows), subject.targets.take(rows)
    found = shuffling.measure(model, matrix, targets, order[:_MOST_SHUFFLED], subject.forest.n_jobs)
    hidden = [*subject.ignored, *order[_MOST_SHUFFLED:]]
    bars = picture(
        partial(_draw_bars, subject.names, found.rise, found.error, hidden),
        f"How much the forest's {model.task.loss_name} rises on {len(rows):,} held-out rows when "
        "the column's values are shuffled among them. Whiskers are one standard error.",
        (FULL, _height(len(subject.names) - len(subject.ignored))),
    )
    return Ranking(
        found.rise, found.is_clear, [Paragraph(_verdict(subject, found)), Gallery([bars])]
    )


def _verdict(subject: Subject, found: reliance.Reliance) -> str:
    leaders = [
        subject.names[j] for j in np.argsort(-found.rise, kind="stable") if found.is_clear[j]
    ]
    text = "No column stands clear of noise."
    if leaders:
        text = f"The forest relies most on {listing(map(quoted, leaders[:3]))}."
    return text + (
        " A column of noise scores about 0. Columns that say the same thing share their credit. "
        "None of this shows cause."
    )


def _plain_forest(subject: Subject) -> Model:
    rows, own = subject.rows, subject.forest._settings()
    settings = Settings(owner=own.owner, task=own.task, n_jobs=own.n_jobs, random_state=0)
    settings = replace(settings, max_features=1 / 3, min_samples_leaf=_PROXY_LEAF)
    data = plan_draws(
        settings, subject.model.schema, rows.matrix, rows.targets, rows.sample_weight, rows.groups
    )
    model = train(settings, data)
    judge = with_copies_in_bag(model, rows)
    if has_enough_judges(judge, rows, FOR_FOREST):
        return judge
    return stand_in(model, settings, rows, 2 * len(model.trees), subject.workers)


def _draw_bars(
    names: list[str], values: np.ndarray, errors: Any, hidden: list[int], ax: Any
) -> None:
    draw_bars(names, values, errors, "Importance", hidden, ax, _MOST_BARS)
    ax.locator_params(axis="x", nbins=3)


def _height(n_columns: int) -> float:
    return 1 + INCHES_PER_BAR * min(n_columns, _MOST_BARS)


def dependence(subject: Subject, ranking: Ranking) -> list[Block]:
    (rows, weights, is_part), model = subject.sample(_dependence_rows(subject)), subject.model
    has_legend = model.task.positive is None and model.task.output_names is not None
    most, pictures = _MOST_WIDE_DEPENDENCES if has_legend else _MOST_DEPENDENCES, []
    for j in ranking.order[ranking.is_clear[ranking.order]][:most].tolist():
        if is_text := model.schema.kinds[j] == "text":
            axis, first = telling_words(model, j, _GRID_SIZE), model.schema.derived[j].start
            axis = axis[[cells_of(rows, first + int(k)).sum() >= CROWD for k in axis]]
        else:
            axis = _grid(subject, cells_of(rows, j), weights, j)
        if len(axis) < 2:
            continue
        result = dependence_of(model, rows, weights, [j], [axis], subject.forest.n_jobs)
        if result._positive is not None:
            result = replace(result, _positive=subject.lead())
        caption, levels = _extremes(result), model.schema.levels[j]
        if levels is not None and len(levels) > len(axis):
            caption += f" These are the {len(axis)} commonest of {len(levels):,} levels."
        caption += " The text is one word, of those that the trees use most." * is_text
        height = 3.2 if levels is None and not is_text else max(3.2, 0.8 + 0.16 * len(axis))
        size = FULL if has_legend else HALF, height
        pictures.append(picture(partial(plot.partial_dependence, result), caption, size))
    if not pictures:
        raise UnavailableError(
            "No column both stands clear of noise and has values that may be shown."
        )
    text = (
        "Each picture sets one column to a value in every row, leaves the others as they are, and "
        "shows the mean prediction (the partial dependence). Each has its own scale, so compare "
        "the axes before the slopes."
    )
    if is_part:
        text += f" The means are over a random {rows.shape[0]:,} of the rows."
    return [Paragraph(text), Gallery(pictures)]


def _grid(subject: Subject, cells: np.ndarray, weights: np.ndarray, column: int) -> np.ndarray:
    """At a rare level or an extreme, the forest repeats the targets of the few rows there."""
    schema = subject.model.schema
    if schema.levels[column] is not None:
        common = np.flatnonzero(common_levels(cells, schema, column))
        totals = np.array([weights[cells == code].sum() for code in common])
        return np.sort(common[np.argsort(-totals, kind="stable")[:_GRID_SIZE]]).astype(float)
    finite = np.isfinite(cells)
    if finite.sum() < 2 * CROWD or is_identifier(cells, len(subject.distinct), schema, column):
        return np.empty(0)
    inner = cells[finite].clip(*np.sort(cells[finite])[[CROWD - 1, -CROWD]])
    values, places = np.unique(inner, return_inverse=True)
    points = spread_values(values, np.bincount(places, weights[finite]), _GRID_SIZE)
    return np.unique(blurred(points, cells, schema.kinds[column]))


def _dependence_rows(subject: Subject) -> int:
    """Fewer if the outputs are not linear, since every tree is then summed by row and point."""
    model = subject.model
    if model.is_linear:
        return _DEPENDENCE_ROWS
    n_sums = _GRID_SIZE * sum(len(each.trees) * each.trees.width for each in model.members)
    return min(_DEPENDENCE_ROWS, max(_DEPENDENCE_ROWS // 10, _DEPENDENCE_SUMS // n_sums))


def _extremes(result: PartialDependence) -> str:
    column, names = quoted(result.feature_names[0]), result.output_names
    if names is not None and result._positive is None:
        return f"By {column}, for the classes or outputs that follow it most."
    means = result.average if names is None else result.average[:, result._positive]
    ends, places = [means.argmin(), means.argmax()], show_values(result.grid[0])
    texts = (
        amounts(*means[ends], spread=10 * np.ptp(means))
        if names is None
        else percents(*means[ends])
    )
    low, high = (
        f"{text} (at {shorten([places[k]], LONGEST_NAME)[0]})"
        for text, k in zip(texts, ends, strict=True)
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
        "as an example and not as the model. Rare levels, and questions that set only a few rows "
        "apart, are not shown."
    )
    tree, schema = subject.forest.estimators_[0], subject.model.schema
    sample, copies = subject.sample(SAMPLE_ROWS).matrix, subject.rows.copies
    named = {
        j: common_levels(cells_of(sample, j), schema, j)
        for j, levels in enumerate(schema.levels)
        if levels is not None
    }
    for j in set(tree.tree_.feature[tree.tree_.feature >= 0].tolist()) - named.keys():
        if (
            j < schema.n_columns
            and (isinstance(sample, np.ndarray) or schema.n_words)
            and is_identifier(cells_of(sample, j), len(subject.distinct), schema, j)
        ):
            named[j] = np.zeros(0, bool)
    least = CROWD * (1 if copies is None else int(np.quantile(np.bincount(copies)[copies], 0.9)))
    rules = tree_text(tree._model, tree.tree_, _TREE_DEPTH, least, named)
    return [Paragraph(text), Paragraph(rules, "code")]

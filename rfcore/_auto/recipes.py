"""What the search tries. Settings follow a table's size and kinds of columns, and nothing else."""

import math
from typing import NamedTuple

from .._boost.chains import Settings
from .table import Shape, Table

LONGEST_STEP = 0.3  # that a chain starts with
_LONG_ROWS = 30_000
_FEW_EXAMPLES = 1200  # with fewer, variance costs more than bias, and smoother models win
_DOUBLING_ROUNDS = 400  # of the step, so that a chain that still gains gets on faster


class Recipe(NamedTuple):
    name: str
    settings: Settings


def length_of(table: Table) -> float:
    """1, or how many times as long as a long table it is."""
    return max(1, table.n_counted / _LONG_ROWS)


def plain_shape(table: Table) -> Shape:
    """A random forest's defaults."""
    root = math.isqrt(len(table.columns)) / len(table.columns)
    return Shape(max(root, table.objective.plain_share))


def forest_shapes(table: Table) -> list[Shape]:
    """On a wide table a fixed share of the columns would cost too much."""
    root = math.sqrt(len(table.columns))
    if table.objective.n_examples < _FEW_EXAMPLES:
        return [Shape(min(0.6, 2 / root), min_leaf, extra=True) for min_leaf in (1, 4)]
    return [Shape(min(1, 7 / root), extra=True), Shape(min(0.4, 2 / root), min_leaf=3)]


def audit_settings(table: Table) -> Settings:
    """Half of the rows propose the cuts, and the other half check them."""
    audit = Settings(64, 0.15, least_bins=32, most_bins=32, row_share=0.5, column_share=0.5)
    return _fitted_to(table, audit._replace(audits=True))


def boosting_recipes(table: Table) -> list[Recipe]:
    """The quick ones come first, to set the mark. The first decides whether to screen columns."""
    n_leaves = max(8, round(0.4 * math.sqrt(table.objective.n_examples)))
    # More rows bear longer steps, and a tree needs a smaller share of them.
    length = length_of(table)
    usual = Settings(row_share=0.8 / length**0.25, focus=0.5, column_share=0.6)
    recipes = {
        "boosted extra trees": usual._replace(
            n_leaves=round(6 * n_leaves * length**0.25),
            step=0.09,
            least_bins=64,
            most_bins=64,
            min_leaf=2,
            ridge=0.3,
            column_share=1,
            random_cuts=True,
        ),
        "boosted coarse trees": usual._replace(
            n_leaves=3 * n_leaves // 2, step=0.08, least_bins=8, most_bins=16, column_share=0.8
        ),
        "boosted trees": usual._replace(
            n_leaves=3 * n_leaves // 2, step=0.035, min_leaf=3, ridge=2
        ),
        "boosted small trees": usual._replace(
            n_leaves=max(4, n_leaves // 6), step=0.12, least_bins=32
        ),
    }
    # A tree must have leaves enough to serve several classes at once.
    least = min(2 * table.objective.width, 6 * n_leaves)
    if table.objective.n_examples < _FEW_EXAMPLES:
        extra = recipes["boosted extra trees"]
        recipes["boosted extra trees"] = extra._replace(n_leaves=max(8, least), step=0.15, ridge=2)
    steps = {name: min(LONGEST_STEP, each.step * length**0.25) for name, each in recipes.items()}
    return [
        Recipe(name, _fitted_to(table, each._replace(step=steps[name])))
        for name, each in recipes.items()
        if each.n_leaves >= least
    ]


def _fitted_to(table: Table, settings: Settings) -> Settings:
    """Few rows need few bins, and many columns a small share."""
    most_bins = min(settings.most_bins, max(32, table.n_counted // 16))
    return settings._replace(
        hurry=settings.step / _DOUBLING_ROUNDS,
        ridge=settings.ridge * table.objective.ridge,
        least_bins=min(settings.least_bins, most_bins),
        most_bins=most_bins,
        column_share=min(settings.column_share, 8 / math.sqrt(max(1, table.bins.bulk.sum()))),
    )

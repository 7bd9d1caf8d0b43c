"""What the search tries. Settings follow a table's size and kinds of columns, and nothing else."""

import math
from typing import NamedTuple

from .._boost.chains import Settings
from .table import Shape, Table


class Recipe(NamedTuple):
    name: str
    settings: Settings


def plain_shape(table: Table) -> Shape:
    """A random forest's defaults."""
    root = math.isqrt(len(table.columns)) / len(table.columns)
    return Shape(max(root, table.objective.plain_share))


def forest_shapes(table: Table) -> list[Shape]:
    d = len(table.columns)
    return [Shape(min(1, 7 / math.sqrt(d)), 1, extra=True), Shape(min(0.4, 2 / math.sqrt(d)), 3)]


def _fitted_to(table: Table, settings: Settings) -> Settings:
    bins = table.bins
    most_bins = min(settings.most_bins, max(32, table.n_counted // 16))
    n_features = len(bins.dense) + len(bins.codes) + len(bins.zero_bins) / 16
    return settings._replace(
        most_bins=most_bins,
        least_bins=min(settings.least_bins, most_bins),
        column_share=min(settings.column_share, 8 / math.sqrt(max(1, n_features))),
    )


def audit_settings(table: Table) -> Settings:
    audit = Settings(64, 0.15, 32, 32, row_share=0.5, column_share=0.5, ridge=5, audits=True)
    return _fitted_to(table, audit)


def boosting_recipes(table: Table) -> list[Recipe]:
    n = table.n_counted
    many = max(8, round(1.2 * math.sqrt(n)))
    b = Settings(row_share=0.7, focus=0.5, min_leaf=5, ridge=5)
    recipes = {
        "boosted trees": b._replace(n_leaves=many // 3, step=0.07, column_share=0.6),
        "boosted small trees": b._replace(
            n_leaves=max(4, many // 18), step=0.12, column_share=0.6, least_bins=32, ridge=2
        ),
        "boosted coarse trees": b._replace(
            n_leaves=many // 2, step=0.1, column_share=0.8, least_bins=8, most_bins=16
        ),
        "boosted extra trees": b._replace(
            n_leaves=many * 2,
            step=0.1,
            random_cuts=True,
            least_bins=64,
            most_bins=64,
            min_leaf=2,
            ridge=1,
        ),
    }
    return [Recipe(name, _fitted_to(table, each)) for name, each in recipes.items()]

"""The kinds of table column: what each computes from a case's figures, and how it sums up."""

import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

Row = dict[str, float]

_UNITS = {"s": 1, "ms": 1e3, "µs": 1e6, "MB": 1e-6}


@dataclass(frozen=True)
class Column:
    title: str
    figures: list[str]
    compute: Callable[..., float]
    show: Callable[[float], str]
    mean: Callable[[list[float]], float] | None = None
    worst: Callable[[list[float]], float] | None = None
    may_be_worst: Callable[[Row], bool] = lambda row: True


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def amount(figure: str, unit: str) -> Column:
    """Seconds or bytes."""
    return Column(f"{figure}, {unit}", [figure], lambda x: x * _UNITS[unit], _three_digits)


def count(figure: str) -> Column:
    return Column(figure, [figure], float, "{:,.0f}".format, statistics.fmean)


def score(figure: str, form: str = "{:.4f}") -> Column:
    return Column(figure, [figure], float, form.format, statistics.fmean)


def ratio(
    title: str,
    top: str,
    bottom: str,
    worst: Callable[[list[float]], float] = min,
    least_top: float = 0,
) -> Column:
    """A case whose `top` is under `least_top` counts in the mean, but not as the worst."""
    return Column(
        title,
        [top, bottom],
        operator.truediv,
        lambda x: _three_digits(x) + "×",
        statistics.geometric_mean,
        worst,
        lambda row: row[top] >= least_top,
    )


def lead(title: str, figure: str, *rivals: str) -> Column:
    """How far a score is ahead of the best of its rivals."""
    return Column(
        title,
        [figure, *rivals],
        lambda own, *others: own - max(others),
        "{:+.4f}".format,
        statistics.fmean,
        min,
    )


def gap(title: str, estimate: str, truth: str) -> Column:
    """An estimate is as wrong above the truth as below it, so the worst gap is the widest."""
    return replace(lead(title, estimate, truth), worst=lambda gaps: max(gaps, key=abs))

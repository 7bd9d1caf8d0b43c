"""Precision, recall and F1 by class, as a table or a dict."""

import numbers
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base.sklearn import InvalidParameterError
from ._checks import check_flag, warn
from ._counts import count_by_class, count_by_row
from ._ratios import PRECISION_RECALL_F, Ratios
from ._targets import Targets, locate, read_label_list, read_targets

_COLUMNS = ("precision", "recall", "f1-score", "support")
_CELL_WIDTH = 9


class _Line(NamedTuple):
    name: str
    scores: list[float]  # precision, recall and F1, or the accuracy alone
    support: float


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: Iterable[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Return precision, recall, F1 and support by class, with their averages.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, zero_division
        As in `precision_recall_fscore_support`.
    target_names : sequence of str, optional
        A name to show for each class.
    digits : int, default=2
        Decimals in the table. The dict is never rounded.
    output_dict : bool, default=False
        Return a dict keyed by line name. Two lines of one name, as with a class called
        "accuracy", are refused.

    Returns
    -------
    str or dict
    """
    check_flag("output_dict", output_dict)
    if not isinstance(digits, numbers.Integral) or digits < 0:
        raise InvalidParameterError(
            f"digits must be a whole number, 0 or more, but got {digits!r}."
        )
    targets = read_targets(y_true, y_pred, sample_weight)
    listed = None if labels is None else read_label_list(labels)
    ratios = Ratios(count_by_class(targets, listed), zero_division)
    scores = np.column_stack([ratios.each(metric) for metric in PRECISION_RECALL_F])
    names = _class_names(targets, listed, target_names)
    by_class = list(map(_Line, names, scores.tolist(), ratios.counts.support.tolist()))
    summary = _summary(targets, listed, ratios)
    return _as_dict(by_class + summary) if output_dict else _as_table(by_class, summary, digits)


def _class_names(
    targets: Targets, listed: np.ndarray | None, target_names: Iterable[str] | None
) -> list[str]:
    classes = targets.classes if listed is None else listed
    names = [str(name) for name in (classes if target_names is None else target_names)]
    if len(names) != len(classes):
        mismatch = f"target_names has {len(names)} names for {len(classes)} classes"
        if listed is None:
            raise ValueError(f"{mismatch}. Give one name per class, or list them in labels.")
        warn(f"{mismatch} in labels; only the pairs are shown.", UserWarning)
    return names


def _summary(targets: Targets, listed: np.ndarray | None, by_class: Ratios) -> list[_Line]:
    support = by_class.counts.support.sum().item()
    # The lines by class have already warned about these counts.
    quiet = Ratios(by_class.counts, by_class.zero_division, warn_for=())
    sources = dict.fromkeys(["micro", "macro", "weighted"], quiet)
    if targets.multilabel:
        sources["samples"] = Ratios(count_by_row(targets, listed), by_class.zero_division)
    lines = []
    for average, ratios in sources.items():
        scores = [ratios.average(each, average, targets.weights) for each in PRECISION_RECALL_F]
        lines.append(_Line(f"{average} avg", scores, support))
    if not targets.multilabel and (listed is None or locate(listed, targets.classes).min() >= 0):
        # Pooled over every class, precision, recall and F1 all equal the accuracy.
        lines[0] = _Line("accuracy", lines[0].scores[:1], support)
    return lines


def _as_dict(lines: list[_Line]) -> dict[str, Any]:
    name, uses = Counter(line.name for line in lines).most_common(1)[0]
    if uses > 1:
        raise ValueError(
            f"The report has {uses} lines named {name!r}, and a dict would keep only one. "
            "Pass target_names that differ from each other and from the summary lines."
        )
    return {
        name: dict(zip(_COLUMNS, [*scores, float(support)], strict=True))
        if len(scores) > 1
        else scores[0]
        for name, scores, support in lines
    }


def _as_table(by_class: list[_Line], summary: list[_Line], digits: int) -> str:
    name_width = max(digits, *(len(line.name) for line in by_class + summary))

    def layout(name: str, cells: Iterable[str]) -> str:
        return f"{name:>{name_width}}  " + " ".join(cell.rjust(_CELL_WIDTH) for cell in cells)

    def render(line: _Line) -> str:
        blanks = [""] * (len(PRECISION_RECALL_F) - len(line.scores))
        scores = [f"{score:.{digits}f}" for score in line.scores]
        # Twelve digits hide the rounding noise in a sum of weights.
        support = line.support if isinstance(line.support, int) else float(f"{line.support:.12g}")
        return layout(line.name, [*blanks, *scores, str(support)])

    rows = [layout("", _COLUMNS), "", *map(render, by_class), "", *map(render, summary)]
    return "\n".join(rows) + "\n"

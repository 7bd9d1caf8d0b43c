"""The section on how well earlier rows predict later ones."""

from collections.abc import Iterator

import numpy as np

from .._model.forward import Forward
from ..importance._columns import own_values, show_value
from . import blocks
from .blocks import Block, Paragraph, Table, percent, quoted
from .subject import Subject

_WORSE = 1.3  # times the out-of-bag loss; smaller fits on fewer rows explain less than this


def _column(subject: Subject) -> str:
    return quoted(subject.names[subject.model.time_column or 0])


def _ratio(forward: Forward) -> float:
    """The loss on later rows over the out-of-bag loss on the same rows."""
    known = ~np.isnan(forward.oob_losses)
    later, between = (
        forward.n_rows[known] @ x[known] for x in (forward.losses, forward.oob_losses)
    )
    return later / between if between else np.inf if later else 1.0


def _score(subject: Subject, value: float) -> str:
    name = subject.model.task.metric_name(getattr(subject.forest, "oob_score", False))
    if name == "accuracy":
        return f"accuracy of {percent(value)}"
    return f"{'R²' if name == 'r2' else name or 'score'} of {blocks.scores(value)[0]}"


def headlines(subject: Subject) -> list[str]:
    if (forward := subject.forward) is None or subject.is_held_out:
        return []
    text = f"That is about rows that lie between the training rows in {_column(subject)}."
    if not np.isnan(forward.score):
        score = _score(subject, forward.score)
        text += f" Fitted on earlier rows, it forecasts later ones with an average {score}."
    return [text]


def caution(subject: Subject) -> Iterator[str]:
    if (forward := subject.forward) and not subject.is_held_out and _ratio(forward) > _WORSE:
        yield (
            f"It predicts later rows much worse than rows between the training rows: its "
            f"{subject.model.task.loss_name} is {_ratio(forward):,.1f} times as large. For a "
            "forecast, go by the section on later rows. Trees do not carry a trend forward."
        )


def section(subject: Subject) -> list[Block]:
    forward, schema, j = subject.forward, subject.model.schema, subject.model.time_column
    assert forward is not None and j is not None
    times = [
        show_value(each) for each in own_values(forward.ends, schema.kinds[j], schema.levels[j])
    ]
    rows = [
        [
            times[k],
            times[k + 1],
            f"{n:,}",
            percent(forward.losses[k]),
            percent(forward.oob_losses[k]),
        ]
        for k, n in enumerate(forward.n_rows.tolist())
    ]
    text = (
        f"In this forward check, smaller forests were fitted on the training rows up to some "
        f"{_column(subject)}, and scored on the period that followed. The last two columns give "
        f"the {subject.model.task.loss_name} on the period's rows, where 100% is that of always "
        "guessing on all rows: as a forecast, and out of bag, by trees that had seen the rows "
        "around them."
    )
    if not np.isnan(forward.score):
        text += f" The forecasts have an average {_score(subject, forward.score)}."
    head = ["Fitted up to", "Scored up to", "Rows", "Loss of the forecast", "Loss out of bag"]
    return [Paragraph(text), Table(head, rows, (2, 3, 4))]

"""Changes the decision threshold of a fitted model, and notices when the user only meant to."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from .._base.sklearn import InvalidParameterError
from .._base.warn import DataWarning, warn
from .._model.model import Model, OutOfBag
from .._tasks.metrics import METRICS


def with_threshold(model: Model, value: Any, pos_label: Any) -> Model:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InvalidParameterError(
            f"with_threshold takes a number from 0 to 1, or None. Got {value!r}. To choose one "
            "from the out-of-bag rows, pass oob_decision_function_ to metrics.best_threshold."
        )
    old: Any = model.task
    task = old.deciding(value, pos_label, "with_threshold")
    vote = task.vote
    oob = model.oob
    if replace(vote, unsure=model.vote.unsure) != model.vote and isinstance(oob, OutOfBag):
        same_score = oob.metric in METRICS and not METRICS[oob.metric].needs_threshold
        same_score &= vote.positive == model.vote.positive
        oob = replace(
            oob,
            score=oob.score if same_score else np.nan,
            error_curve=np.full_like(oob.error_curve, np.nan),
            confusions=tuple(cells[:0] for cells in oob.confusions),
            decided=False,
            forward=oob.forward
            and replace(
                oob.forward, score=oob.forward.score if same_score else np.nan, error=np.nan
            ),
        )
    return replace(model, task=task, oob=oob, chosen=model.chosen - {"decision_threshold"})


def warn_if_not_in_use(model: Model, threshold: Any, pos_label: Any) -> None:
    """Warn if these two parameters no longer say how the model decides."""
    vote = model.vote
    if threshold is None and vote.threshold is None:
        return
    classes: Any = model.classes
    remedy = "Use the forest that with_threshold returns, or fit again."
    if threshold != vote.threshold and not (
        threshold == "oob" and "decision_threshold" in model.chosen
    ):
        in_use = "no threshold" if vote.threshold is None else f"the threshold {vote.threshold:g}"
        warn(
            f"decision_threshold={threshold!r} was set after the fit, and predict still uses "
            f"{in_use}. {remedy}",
            DataWarning,
        )
    elif vote.positive != 1 if pos_label is None else classes[0][vote.positive] != pos_label:
        warn(
            f"pos_label={pos_label!r} was set after the fit, and the threshold still applies to "
            f"class {classes[0].tolist()[vote.positive]!r}. {remedy}",
            DataWarning,
        )

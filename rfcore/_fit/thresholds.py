"""Changes the decision threshold of a fitted model, and notices when the user only meant to."""

from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from .._base.sklearn import InvalidParameterError
from .._base.warn import DataWarning, warn
from .._model.model import Learned, OutOfBag
from .resolving import require_positive, two_class_vote
from .scoring import OF_PROBABILITIES

AnyModel = TypeVar("AnyModel", bound=Learned)


def with_threshold(model: AnyModel, value: Any, pos_label: Any) -> AnyModel:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InvalidParameterError(
            f"with_threshold takes a number from 0 to 1, or None. Got {value!r}. To choose one "
            "from the out-of-bag rows, pass oob_decision_function_ to metrics.best_threshold."
        )
    assert model.classes is not None
    vote = replace(two_class_vote(model.classes, pos_label, value), hard=model.vote.hard)
    if pos_label is None:
        vote = replace(model.vote, threshold=vote.threshold)
    if value is not None:
        require_positive(vote, model.classes, "with_threshold")
    oob = model.oob
    if replace(vote, unsure=model.vote.unsure) != model.vote and isinstance(oob, OutOfBag):
        same_score = oob.metric in OF_PROBABILITIES and vote.positive == model.vote.positive
        oob = replace(
            oob,
            score=oob.score if same_score else np.nan,
            error_curve=np.full_like(oob.error_curve, np.nan),
            confusions=tuple(cells[:0] for cells in oob.confusions),
            decided=False,
        )
    record: Any = model  # every model is a dataclass
    return replace(record, vote=vote, oob=oob, chosen=model.chosen - {"decision_threshold"})


def warn_if_not_in_use(model: Learned, threshold: Any, pos_label: Any) -> None:
    """Warn if these two parameters no longer say how the model decides."""
    vote = model.vote
    if threshold is None and vote.threshold is None:
        return
    assert model.classes is not None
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
    elif vote.positive != 1 if pos_label is None else model.classes[0][vote.positive] != pos_label:
        warn(
            f"pos_label={pos_label!r} was set after the fit, and the threshold still applies to "
            f"class {model.classes[0].tolist()[vote.positive]!r}. {remedy}",
            DataWarning,
        )

"""Predicts classes: trees split on slots, leaves hold shares, and a vote decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from .. import metrics
from .._base.arrays import starts_of
from .._base.text import printable
from .._input.labels import as_labels, encode_labels, label_family
from .._input.targets import (
    Classes,
    Targets,
    as_columns,
    check_class_count,
    class_counts,
    slots_among,
    unite_classes,
)
from .base import OtherRowsError, Task, require_same
from .metrics import METRICS, OF_CLASSES, Metric
from .voting import Vote, to_labels

_FAR_RARER = 0.35  # of the rows: closer to a half, neither class is the evident one to look for
_BY_TREE = 'use class_weight="balanced_subsample"'


@dataclass(frozen=True, eq=False)
class Classification(Task):
    name = "classification"
    criteria: ClassVar = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}
    metrics = tuple(name for name, each in METRICS.items() if each.family in OF_CLASSES)
    loss_name = "Brier score"
    losses = ("brier", "log_loss")
    quantity = "probability"
    read_cells = staticmethod(as_labels)

    classes: Classes = ()
    fixed: bool = False  # by the `classes` of partial_fit

    @classmethod
    def read(cls, y: Any, n_rows: int) -> Targets:
        columns = as_columns(y, n_rows, as_labels).T
        classes, codes = zip(*map(encode_labels, columns), strict=True)
        check_class_count(classes)
        first_slots = starts_of(class_counts(classes))[:-1].astype(np.int32)
        return Targets(np.stack(codes, axis=1) + first_slots, classes)

    @classmethod
    def of(cls, targets: Targets, settings: Any, weights: np.ndarray | None = None) -> Self:
        """An "oob" threshold is still open."""
        return cls._of(targets, settings, _default_is_common(targets, weights))

    def after(self, targets: Targets, settings: Any) -> Self:
        """Which class is the rare one was settled by the first rows."""
        unsure = self.vote.unsure and _has_doubtful_labels(targets)
        return replace(self._of(targets, settings, unsure), fixed=self.fixed)

    @classmethod
    def _of(cls, targets: Any, settings: Any, unsure: bool) -> Self:
        n_outputs, threshold = len(targets.classes), settings.decision_threshold
        for name, other in ("calibration", "set calibration=None"), ("class_sampling", _BY_TREE):
            if getattr(settings, name) and n_outputs > 1:
                raise ValueError(
                    f'{name}="{getattr(settings, name)}" needs one output, and y has {n_outputs}. '
                    f"Fit one forest for each, or {other}."
                )
        task = cls(n_outputs, targets.classes, Vote(settings.voting == "hard", unsure=unsure))
        return task.deciding(threshold, settings.pos_label, f"decision_threshold={threshold!r}")

    def deciding(self, threshold: Any, pos_label: Any, option: str) -> Self:
        """With this threshold. Without a `pos_label`, the positive class stays."""
        classes, vote = self.classes, self.vote
        for name, value in (("pos_label", pos_label), ("decision_threshold", threshold)):
            if value is not None and self.positive is None:
                found = f"{len(classes)} outputs" if classes[1:] else f"{len(classes[0])} class(es)"
                raise ValueError(
                    f"{name} needs exactly two classes, and y has {found}. Set {name}=None, or "
                    "relabel y as one class against the rest."
                )
        if pos_label is not None:
            matches = [k for k, label in enumerate(classes[0]) if label == pos_label]
            if not matches:
                raise ValueError(
                    f"pos_label={pos_label!r} is not a class. Use one of {classes[0].tolist()}."
                )
            vote = replace(vote, positive=matches[0], unsure=False)
        elif threshold is not None:
            self._require_positive(option)
        fixed = None if threshold is None or isinstance(threshold, str) else float(threshold)
        return replace(self, vote=replace(vote, threshold=fixed))

    def _require_positive(self, option: str) -> None:
        if self.vote.unsure:
            rare, common = self.classes[0].tolist()
            raise ValueError(
                f"{option} needs to know the positive class. By default it would be {common!r}, "
                f"which sorts last, but {rare!r} is the rare one. Set pos_label={rare!r}, or "
                f"pos_label={common!r} if that is meant."
            )

    def with_best_threshold(self, truth: Targets, shares: np.ndarray, weights: np.ndarray) -> Self:
        positive = self.vote.positive
        if not (is_positive := truth.values[:, 0] == positive).any():
            raise ValueError(
                'decision_threshold="oob" found no out-of-bag row of the positive class. '
                "Give it rows with weight, or set the threshold to a number."
            )
        best = metrics.best_threshold(is_positive, shares[:, positive], sample_weight=weights)
        return replace(self, vote=replace(self.vote, threshold=float(best.threshold)))

    def read_again(self, y: Any, n_rows: int) -> Targets:
        targets: Any = super().read_again(y, n_rows)
        for found, known in zip(targets.classes, self.classes, strict=True):
            if label_family(found) != label_family(known) or not np.isin(found, known).all():
                raise OtherRowsError("y has labels that the forest was not fitted on")
        return targets.among(self.classes)

    @classmethod
    def for_batch(cls, targets: Any, declared: Any, earlier: Self | None) -> Targets:
        found = targets.classes
        known = [earlier.classes, found] if earlier else [found]
        allowed = earlier.classes if earlier and earlier.fixed else None
        if declared is not None:
            by_output = [declared] if len(found) == 1 else list(declared)
            if len(by_output) != len(found):
                raise ValueError(f"classes needs one list for each of the {len(found)} outputs.")
            stated = tuple(encode_labels(as_labels(c, "classes").ravel())[0] for c in by_output)
            if allowed and not all(map(np.array_equal, allowed, stated)):
                raise ValueError("classes differs from an earlier call's. Pass the same, or None.")
            allowed = stated
        united = unite_classes([*known, allowed] if allowed else known)
        for every, permitted in zip(united, allowed or united, strict=True):
            if len(every) > len(permitted):
                raise ValueError(
                    f"The labels {np.setdiff1d(every, permitted).tolist()} are not in classes="
                    f"{permitted.tolist()}. List every class, or never pass classes."
                )
        return targets.among(united)

    def require_same(self, targets: Any) -> None:
        """By value, so that the same dates in another unit are the same classes."""
        if not all(map(np.array_equal, targets.classes, self.classes)):
            found, known = ([each.tolist() for each in c] for c in (targets.classes, self.classes))
            raise ValueError(
                f"A warm start needs the classes of the earlier fit, {known}, but y has {found}. "
                "Use partial_fit, or set warm_start=False."
            )

    def united(self, others: Sequence[Self]) -> Self:
        classes, votes = unite_classes([each.classes for each in others]), [o.vote for o in others]
        require_same("voting", ["hard" if vote.hard else "soft" for vote in votes])
        require_same("decision thresholds", [vote.threshold for vote in votes])
        if self.vote.threshold is not None:
            if len(classes[0]) > 2:
                raise ValueError(
                    "A decision_threshold needs two classes, and the forests have "
                    f"{classes[0].tolist()} between them. Fit them with decision_threshold=None."
                )
            require_same("pos_label", [classes[0].tolist()[vote.positive] for vote in votes])
        vote = replace(self.vote, unsure=self.vote.unsure and len(classes[0]) == 2)
        return replace(self, classes=classes, vote=vote, fixed=all(o.fixed for o in others))

    def slots_among(self, classes: Any) -> np.ndarray | None:
        wider = class_counts(classes).sum() > self.width
        return slots_among(self.classes, classes) if wider else None

    @property
    def output_names(self) -> list[str]:
        if self.n_outputs == 1:
            return list(map(str, self.classes[0]))
        return [f"y{k} = {label}" for k, own in enumerate(self.classes) for label in own]

    @property
    def positive(self) -> int | None:
        if self.class_counts.tolist() != [2]:
            return None
        return 0 if self.vote.unsure else self.vote.positive  # in doubt, the rare class

    @property
    def description(self) -> str:
        n = len(self.classes[0])
        return f"one of {n:,} class{'es' * (n != 1)}"

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        if self.vote.threshold is None and self.n_outputs == 1:  # the short way, for single rows
            return self.classes[0].take(outputs.argmax(1))
        return to_labels(self.vote.decide(outputs, self.classes), self.classes)

    def true_answers(self, truth: Targets) -> np.ndarray:
        return to_labels(truth.codes, self.classes)

    def describe_leaf(self, values: np.ndarray, show: Callable[[int, float], str]) -> list[str]:
        return [
            f"{printable(labels[shares.argmax()])} {shares.max():.0%}"
            for labels, shares in zip(self.classes, values, strict=True)
        ]

    def metric(self, name: str, argument: str) -> Metric:
        metric, counts = super().metric(name, argument), self.class_counts.tolist()
        if metric.family not in ("ratio", "ranking"):
            return metric
        if len(counts) > 1 and (set(counts) != {2} or metric.average in ("binary", "balanced")):
            raise ValueError(
                f'{argument}={name!r} is not defined for these outputs. Use "accuracy", or for '
                'outputs of two classes each a metric such as "f1_macro".'
            )
        is_binary = metric.average == "binary"
        if (is_binary and counts != [2]) or (metric.family == "ranking" and counts == [1]):
            other = f"{name}_macro" if is_binary else "accuracy"
            raise ValueError(
                f"{argument}={name!r} needs two classes, and y has {counts[0]}. Use {other!r}."
            )
        if metric.of_positive:
            self._require_positive(f"{argument}={name!r}")
        return metric

    def figures(
        self, truth: Targets, outputs: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...], tuple[float, ...]]:
        codes, decided, confusions = truth.codes, self.vote.decide(outputs, self.classes), []
        for k, n in enumerate(self.class_counts.tolist()):
            pairs, counts = np.unique(codes[:, k] * np.int64(n) + decided[:, k], return_counts=True)
            confusions.append(np.stack([*np.divmod(pairs, n), counts], axis=1))
        return (codes != decided).any(axis=1), tuple(confusions), ()

    def as_whole_forest(self, means: np.ndarray, n_trees: np.ndarray) -> np.ndarray:
        """A few trees agree more often than all do, so unanimity stands for half a vote less."""
        return np.minimum(means, 1 - 0.5 / n_trees.clip(1)[:, None])


def _has_doubtful_labels(targets: Any) -> bool:
    """The last of two classes is positive by custom if it is 1 or True, else by the alphabet."""
    is_custom = targets.classes[0].tolist() in ([0, 1], [-1, 1])
    return targets.class_counts.tolist() == [2] and not is_custom


def _default_is_common(targets: Targets, weights: np.ndarray | None) -> bool:
    # Weights may balance the classes as well as undo a thinning, so either count can tell.
    return _has_doubtful_labels(targets) and any(
        0 < np.average(targets.values[:, 0] == 0, weights=each) <= _FAR_RARER
        for each in (None, weights)
    )

"""The forest for classes."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np

from .. import metrics
from .._base.sklearn import ClassifierMixin
from .._fit.thresholds import warn_if_not_in_use, with_threshold
from .._input.pairing import warn_of_other_order
from .._input.targets import Classes
from .._model.voting import split_outputs, to_labels
from .forest import PARAMETER_DOCS, Forest
from .uncertainty import ClassifierUncertainty


class ForestClassifier(ClassifierMixin, ClassifierUncertainty, Forest):
    __doc__ = f"""A forest that predicts classes.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity that splits lower.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        Weights by class. "balanced_subsample" balances each tree's own sample.
    class_sampling : "balanced", optional
        Each tree draws as many rows from each class as the rarest class has.
    calibration : "oob", optional
        Map the trees' mean class shares to probabilities that fit the out-of-bag rows.
    voting : "soft" or "hard", default="soft"
        Whether to average the leaves' class shares, or to give each tree one vote.
    pos_label : optional
        The positive one of two classes; by default ``classes_[1]``.
    decision_threshold : float or "oob", optional
        Predict the positive class from this probability up. "oob" takes the best OOB F1.\
{PARAMETER_DOCS}"""

    _classifies = True
    decision_threshold: float | str | None
    pos_label: Any

    def __init__(
        self,
        n_estimators: int | str = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | str | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_trees: int | None = None,
        class_weight: Any = None,
        voting: str = "soft",
        pos_label: Any = None,
        decision_threshold: float | str | None = None,
        replace: bool = True,
        class_sampling: str | None = None,
        calibration: str | None = None,
        keep_rows: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _classes(self) -> Classes:
        classes = self._fitted().classes
        assert classes is not None
        return classes

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of arrays with several outputs."""
        classes = [each.copy() for each in self._classes]
        return classes[0] if len(classes) == 1 else classes

    @property
    def n_classes_(self) -> Any:
        """The number of classes; a list with several outputs."""
        counts = [len(each) for each in self._classes]
        return counts[0] if len(counts) == 1 else counts

    @property
    def decision_threshold_(self) -> float | None:
        """The threshold in use, or None where the most probable class wins."""
        return self._fitted().vote.threshold

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """Out-of-bag probabilities, (rows, classes) or (rows, classes, outputs); else NaN."""
        means = self._out_of_bag().means
        return self._model.copy_of("oob", lambda: self._by_output(means))

    def _by_output(self, means: np.ndarray) -> np.ndarray:
        outputs = split_outputs(means, self._classes)
        if len(outputs) == 1:
            return outputs[0]
        most = max(self.n_classes_)
        return np.dstack([np.pad(each, [(0, 0), (0, most - each.shape[1])]) for each in outputs])

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class: the most probable, or the one that the threshold picks."""
        shares = self._means(X)
        classes, vote = self._classes, self._model.vote
        warn_if_not_in_use(self._model, self.decision_threshold, self.pos_label)
        if vote.threshold is None and len(classes) == 1:  # the short way, for single rows
            return classes[0].take(shares.argmax(1))
        return to_labels(vote.decide(shares, classes), classes)

    def with_threshold(self, value: float | None, *, pos_label: Any = None) -> Self:
        """Return a new forest that shares these trees, and has `value` as `decision_threshold`.

        `pos_label` names the class that it applies to; None keeps this forest's. The out-of-bag
        figures that depend on the threshold are withdrawn.
        """
        pos_label = self.pos_label if pos_label is None else pos_label
        model = with_threshold(self._fitted(), value, pos_label)
        forest = type(self).__new__(type(self))
        attributes = {name: each for name, each in vars(self).items() if name != "_model"}
        forest.__dict__.update(copy.deepcopy(attributes), decision_threshold=value, _model=model)
        forest.pos_label = pos_label
        return forest

    def predict_proba(self, X: Any) -> Any:
        """Return probabilities of shape (rows, classes); a list of them with several outputs."""
        shares = self._means(X)
        return shares if len(self._classes) == 1 else split_outputs(shares, self._classes)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(each) for each in shares] if self.n_outputs_ > 1 else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict` on these rows."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    @wraps(Forest.to_onnx)
    def to_onnx(self) -> Any:
        warn_if_not_in_use(self._fitted(), self.decision_threshold, self.pos_label)
        return super().to_onnx()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

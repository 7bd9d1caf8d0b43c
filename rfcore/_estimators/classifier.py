"""The forest for classes."""

from collections.abc import Callable
from typing import Any

from .answers import Classifier
from .forest import PARAMETER_DOCS, Forest


class ForestClassifier(Classifier, Forest):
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
        text_features: Any = None,
        time_feature: str | int | None = "auto",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

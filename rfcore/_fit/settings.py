"""An estimator's parameters as one frozen object, which is all that a fit sees of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._tasks import Task

SELF_TUNED = {
    "max_features": "oob",
    "min_samples_leaf": "oob",
    "n_estimators": "auto",
    "calibration": "oob",
    "decision_threshold": "oob",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """Past the first three, the fields are the public parameters of the same names.

    One that an estimator lacks keeps its default here, which asks for nothing.
    """

    owner: str  # the estimator's class name, for messages
    task: type[Task]
    random_thresholds: bool = False  # extra trees

    n_estimators: Any = 100
    criterion: str | None = None  # None for the task's first
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: Any = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    bootstrap: bool = True
    oob_score: bool | str | Callable[..., float] = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    ccp_alpha: float = 0.0
    max_samples: float | None = None
    monotonic_cst: Any = None
    categorical_features: Any = "from_dtype"
    text_features: Any = None
    time_feature: str | int | None = None
    max_trees: int | None = None
    replace: bool = True
    keep_rows: bool = False
    low_memory: bool = False
    class_weight: Any = None
    voting: str = "soft"
    pos_label: Any = None
    decision_threshold: float | str | None = None
    class_sampling: str | None = None
    calibration: str | None = None
    time_limit: float | None = None
    loss: str | None = None
    quantile: float = 0.5
    tweedie_power: float = 1.5

    @property
    def kernel_criterion(self) -> str:
        criteria = self.task.criteria
        return criteria[self.criterion or next(iter(criteria))]

    @property
    def self_tuned(self) -> list[str]:
        """The parameters that the forest is to choose from its out-of-bag rows."""
        return [name for name, word in SELF_TUNED.items() if getattr(self, name) == word]

    @property
    def oob_options(self) -> list[str]:
        """The parameters that ask for out-of-bag figures."""
        asked = {"oob_score": self.oob_score, "keep_rows": self.keep_rows and self.bootstrap}
        return [name for name, value in asked.items() if value] + self.self_tuned

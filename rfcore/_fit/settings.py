"""An estimator's parameters as one frozen object, which is all that a fit sees of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SELF_TUNED = {
    "max_features": "oob",
    "min_samples_leaf": "oob",
    "n_estimators": "auto",
    "calibration": "oob",
    "decision_threshold": "oob",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Settings:
    """Past the first three, the fields are the public parameters of the same names."""

    owner: str  # the estimator's class name, for messages
    classifies: bool
    random_thresholds: bool  # extra trees

    n_estimators: Any
    criterion: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: Any
    min_weight_fraction_leaf: float
    max_features: float | str | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    bootstrap: bool
    oob_score: bool | str | Callable[..., float]
    n_jobs: int | None
    random_state: Any
    verbose: int
    warm_start: bool
    ccp_alpha: float
    max_samples: float | None
    monotonic_cst: Any
    categorical_features: Any
    max_trees: int | None
    replace: bool = True
    keep_rows: bool = False
    # Regressors lack the rest.
    class_weight: Any = None
    voting: str = "soft"
    pos_label: Any = None
    decision_threshold: float | str | None = None
    class_sampling: str | None = None
    calibration: str | None = None

    @property
    def self_tuned(self) -> list[str]:
        """The parameters that the forest is to choose from its out-of-bag rows."""
        return [name for name, word in SELF_TUNED.items() if getattr(self, name) == word]

    @property
    def oob_options(self) -> list[str]:
        """The parameters that ask for out-of-bag figures."""
        asked = {"oob_score": self.oob_score, "keep_rows": self.keep_rows and self.bootstrap}
        return [name for name, value in asked.items() if value] + self.self_tuned

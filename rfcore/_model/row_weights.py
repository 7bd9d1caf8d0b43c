"""How much each training row counts, held so that a model file tells no row's label."""

from dataclasses import dataclass

import numpy as np

from .._input.targets import Targets


@dataclass(frozen=True, eq=False)
class RowWeights:
    """Whatever follows from a row's class is held by class, and takes the targets to undo."""

    by_row: np.ndarray | None = None  # the sample weight, or 0 and 1 if `by_class` has the rest
    by_class: np.ndarray | None = None  # by slot of the first output
    class_weight: np.ndarray | None = None  # by slot; it steers the trees, and no figure
    most_odds: float = np.inf  # of a draw; what a row has beyond it weighs in the tree
    counted: np.ndarray | None = None  # by row: False for a spare copy of another

    @classmethod
    def of(cls, sample_weight: np.ndarray | None, targets: Targets) -> "RowWeights":
        if sample_weight is None:
            return cls()
        if targets.classes is not None:
            by_class, slots = np.zeros(len(targets.classes[0])), targets.values[:, 0]
            np.maximum.at(by_class, slots, sample_weight)
            live = (sample_weight > 0) | (by_class[slots] == 0)
            if np.array_equal(by_class[slots] * live, sample_weight):
                return cls(None if live.all() else live * 1.0, by_class)
        return cls(sample_weight.copy())

    @property
    def tells_labels(self) -> bool:
        """Whether the odds of a draw would."""
        tables = self.by_class, self.class_weight
        return any(each is not None and each.min() < each.max() for each in tables)

    def given(self, targets: Targets) -> np.ndarray:
        """The sample weights."""
        weights = np.ones(len(targets.values)) if self.by_row is None else self.by_row
        return weights if self.by_class is None else weights * self.by_class[targets.values[:, 0]]

    def in_figures(self, targets: Targets) -> np.ndarray:
        """The weights for choices and claims, where copies count once."""
        weights = self.given(targets)
        return weights if self.counted is None else weights * self.counted

    def in_trees(self, targets: Targets) -> np.ndarray:
        weights = self.given(targets)
        if self.class_weight is None:
            return weights
        return self.class_weight[targets.values].prod(axis=1) * weights

    def odds(self, targets: Targets) -> np.ndarray | None:
        """None if all are equal."""
        odds = np.minimum(self.in_trees(targets), self.most_odds)
        return None if (odds == odds[0]).all() else odds

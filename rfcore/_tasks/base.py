"""What every task must say. The defaults are those of a task whose leaves hold numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from .._input.targets import Classes, Targets, class_counts
from .metrics import METRICS, Metric, flat
from .voting import Vote

_RESAMPLED_ROWS = 100_000


class OtherRowsError(ValueError):
    """Rows are not those of a fit. The message is a clause that says how they differ."""


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """The class reads y and checks parameters. An instance is what one fit learned of its y.

    `Targets` are what the trees split on, and leaves hold their means. `outputs` are a model's
    numbers for each row, rows x `width`, and answers are what `predict` makes of them.
    """

    name: ClassVar[str]  # in model files
    criteria: ClassVar[dict[str, str]]  # from the parameter's values to the kernels' criteria
    metrics: ClassVar[tuple[str, ...]]  # of `METRICS`; the first is the default
    takes_auto: ClassVar[tuple[str, ...]] = ()  # parameters that may follow the table's size
    loss_name: ClassVar[str]  # of `Targets.squared_loss`
    losses: ClassVar[tuple[str, ...]] = ()  # that an AutoForest can lower
    quantity: ClassVar[str] = "prediction"  # what an output is
    figure_names: ClassVar[tuple[str, ...]] = ()  # of the `fit` of `figures`

    n_outputs: int
    classes: Classes | None = None
    vote: Vote = field(default_factory=Vote)

    # Reading y

    @staticmethod
    @abstractmethod
    def read_cells(y: Any, name: str = "y") -> np.ndarray:
        """Any y as a checked array."""

    @classmethod
    @abstractmethod
    def read(cls, y: Any, n_rows: int) -> Targets: ...

    @classmethod
    def of(cls, targets: Targets, settings: Any, weights: np.ndarray | None = None) -> Self:
        """The task of a fit. Refuses the settings that these targets cannot have."""
        return cls(targets.values.shape[1])

    def read_again(self, y: Any, n_rows: int) -> Targets:
        """Read y as the fit did."""
        targets = self.read(y, n_rows)
        if (n_outputs := targets.values.shape[1]) != self.n_outputs:
            raise OtherRowsError(f"y has {n_outputs} outputs, and the forest has {self.n_outputs}")
        return targets

    # Adding to a forest

    def after(self, targets: Targets, settings: Any) -> Self:
        """The task of a later fit that adds to this one's trees."""
        return self.of(targets, settings)

    @classmethod
    def for_batch(cls, targets: Targets, declared: Any, earlier: Self | None) -> Targets:
        """A batch's targets among all that the forest knows, and `partial_fit`'s `classes`."""
        if declared is not None:
            raise ValueError("Only a classifier has classes. Leave classes=None.")
        return targets

    def require_same(self, targets: Targets) -> None:  # noqa: B027
        """Refuse targets that a warm start cannot add trees for."""

    def united(self, others: Sequence[Self]) -> Self:
        """The task of forests that are merged; `others` includes this one."""
        return self

    def slots_among(self, classes: Classes | None) -> np.ndarray | None:
        """Where each number of a leaf goes among more classes; None if leaves stay as they are."""
        return None

    # Answering

    @property
    def class_counts(self) -> np.ndarray:
        return class_counts(self.classes)

    @property
    def width(self) -> int:
        return int(self.class_counts.sum()) or self.n_outputs

    @property
    def n_step_places(self) -> int:
        """Where the step functions of its leaves may step. 0 if they hold none."""
        return 0

    @property
    def output_names(self) -> list[str] | None:
        """One for each number of a prediction. None if there is just the one."""
        return [f"y{k}" for k in range(self.n_outputs)] if self.n_outputs > 1 else None

    @property
    def positive(self) -> int | None:
        """The place among the outputs of the one that stands for all, as of two classes."""
        return None

    @property
    def description(self) -> str:
        """What is predicted, in a few words."""
        return "a number"

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return flat(outputs)

    def true_answers(self, truth: Targets) -> np.ndarray:
        return flat(truth.values)

    def describe_leaf(self, values: np.ndarray, show: Callable[[int, float], str]) -> list[str]:
        """From a node's outputs x values. `show` writes a number of some output."""
        return [show(k, value) for k, value in enumerate(values[:, 0])]

    # Scoring

    def metric(self, name: str, argument: str) -> Metric:
        """Refuse a metric that this task cannot have."""
        if name not in self.metrics:
            raise ValueError(
                f"{argument}={name!r} is not a metric of this task. Use one of {self.metrics}."
            )
        return METRICS[name]

    def metric_name(self, metric: str | Callable | bool) -> str | None:
        """The name of what `score` computes; None for a function."""
        return metric if isinstance(metric, str) else None if callable(metric) else self.metrics[0]

    def score(
        self,
        metric: str | Callable | bool,
        truth: Targets,
        outputs: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> float:
        """Higher is better. A flag stands for the default metric."""
        if not len(outputs):
            return np.nan
        weights = None if weights is None or (weights == weights[0]).all() else weights
        if not callable(metric):
            return METRICS[str(self.metric_name(metric))](truth, outputs, self.vote, weights)
        rows: Any = slice(None)
        if weights is not None:  # a function takes none, so it gets each row in proportion
            n = max(2 * len(weights), _RESAMPLED_ROWS)
            marks = (np.arange(n) + 0.5) * (weights.sum() / n)
            rows = weights.cumsum().searchsorted(marks).clip(max=len(weights) - 1)
        return metric(self.true_answers(truth)[rows], self.answers(outputs)[rows])

    @abstractmethod
    def figures(
        self, truth: Targets, outputs: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...], tuple[float, ...]]:
        """Each row's error, and the `confusions` and `fit` of out-of-bag figures."""

    def as_whole_forest(self, means: np.ndarray, n_trees: np.ndarray) -> np.ndarray:
        """Out-of-bag means of a few trees each, made to stand for means of all trees."""
        return means


def require_same(what: str, values: list[Any]) -> None:
    for value in values:
        if value != values[0]:
            raise ValueError(
                f"The forests have different {what}: {values[0]!r} and {value!r}. Merge only "
                "forests that agree in this."
            )

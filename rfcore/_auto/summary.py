"""The record of a search, as a user reads it."""

from dataclasses import dataclass

from .._model.model import Step


@dataclass(frozen=True, repr=False)
class Summary:
    """What an AutoForest tried, in order. Print it for a table.

    Attributes
    ----------
    steps : tuple
        Named tuples of `name`, `settings`, `n_trees`, `loss`, `weight` and `kept`. The last is the
        fitted model. ``pandas.DataFrame(summary.steps)`` makes a frame of them.
    notes : tuple of str
        Sentences on a fallback, a sample or the time limit.
    metric : str
        What `loss` is, such as "Brier score" or "squared error".
    """

    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    metric: str

    def __repr__(self) -> str:
        rows = [("step", "settings", "trees", f"OOB {self.metric}", "kept", "weight")]
        rows += map(_cells, self.steps)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map("{:{}{}}".format, row, "<<>><>", widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self.notes])


def _cells(step: Step) -> tuple[str, str, str, str, str, str]:
    figures = f"{step.n_trees:,}", f"{step.loss:#.4g}".rstrip(".")
    weight = f"{step.weight:.2f}" if step.weight else ""
    return step.name, step.settings, *figures, "yes" if step.kept else "no", weight

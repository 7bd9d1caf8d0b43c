"""The fitted attributes of the estimators. All are read from one model."""

from collections.abc import Callable, Sequence

import numpy as np

from .._inspect.oob_report import OutOfBagReport
from .._inspect.tree_view import TreeView, tree_views
from .._model.forward import Forward
from .._model.model import OutOfBag
from .base import Estimator, Storable


class ColumnAttributes(Storable):
    def _attribute(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        """One plain array, made on first use, so that writing to it changes no prediction."""
        arrays = self._fitted().handed_out
        return arrays[name] if name in arrays else arrays.setdefault(name, make().copy())

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in training."""
        return self._fitted().schema.n_columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names seen in training, if all were strings."""
        names = self._fitted().schema.names
        if names is None:
            raise AttributeError("feature_names_in_ needs a fit on a table with text column names.")
        return self._attribute("names", lambda: np.array(names, object))

    @property
    def feature_kinds_(self) -> list[str]:
        """Each is "number", "datetime", "duration", "ordered", "category", "text" or "ignored"."""
        return list(self._fitted().schema.kinds)

    @property
    def is_categorical_(self) -> np.ndarray | None:
        """By column, whether it is a category, ordered or not. None if none is."""
        marks = np.isin(self.feature_kinds_, ("category", "ordered"))
        return marks if marks.any() else None

    @property
    def categories_(self) -> list[np.ndarray | None]:
        """Each column's levels, or None."""
        return list(self._fitted().schema.levels)


class OutOfBagAttributes(Estimator, ColumnAttributes):
    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity decrease, as a mean over the trees."""
        return self._attribute("importances", lambda: self._model.importances)

    def _out_of_bag(self) -> OutOfBag:
        oob = self._fitted().oob
        if isinstance(oob, str):
            raise AttributeError(f"This forest has no out-of-bag figures: {oob}.")
        return oob

    def _decided(self) -> OutOfBag:
        """For the figures that depend on the decision threshold."""
        if not (oob := self._out_of_bag()).decided:
            raise AttributeError(
                "This out-of-bag figure was for the threshold of the fit, which with_threshold has "
                "changed. Compute it from oob_decision_function_, or fit with the new threshold."
            )
        return oob

    @property
    def oob_score_(self) -> float:
        """The out-of-bag score by the metric of `oob_score`; by default accuracy or R²."""
        score = self._out_of_bag().score
        return self._decided().score if score != score else score

    @property
    def oob_error_(self) -> float:
        """The out-of-bag share misclassified, or mean squared error."""
        return float(self._decided().error_curve[-1])

    @property
    def oob_report_(self) -> OutOfBagReport:
        """The out-of-bag figures, which print as a table and have ``as_dict()``."""
        return OutOfBagReport(self._decided(), self._model.classes, self._model.vote.positive)


class ForwardAttributes(OutOfBagAttributes):
    @property
    def time_feature_(self) -> str | int | None:
        """The name, or else the position, of the column that orders the rows; or None."""
        j, names = self._fitted().time_column, self._model.schema.names
        return names[j] if names and j is not None else j

    def _forward(self) -> Forward:
        if (forward := self._out_of_bag().forward) is not None:
            return forward
        cause = "it has no time column. Name one as time_feature"
        if self.time_feature_ is not None:
            cause = f"too few rows differ in {self.time_feature_!r}. Fit on more"
        raise AttributeError(f"This forest made no forward check: {cause}.")

    @property
    def forward_score_(self) -> float:
        """As `oob_score_`, but of fits on earlier rows: the mean over up to four later periods."""
        if (score := self._forward().score) != score:
            self._decided()
        return score

    @property
    def forward_error_(self) -> float:
        """As `oob_error_`, on those periods."""
        self._decided()
        return self._forward().error


class TreeAttributes(OutOfBagAttributes):
    """Those of a forest whose trees each predict by themselves."""

    @property
    def n_outputs_(self) -> int:
        """The number of columns of y."""
        return self._fitted().trees.n_outputs

    @property
    def n_estimators_(self) -> int:
        """The number of trees."""
        return len(self._fitted().trees)

    @property
    def max_features_(self) -> int:
        """The number of candidate columns at each node."""
        return self._fitted().bagged.max_features

    @property
    def min_samples_leaf_(self) -> int:
        """The fewest distinct rows that a leaf may hold."""
        return self._fitted().bagged.min_leaf

    @property
    def max_features_search_(self) -> dict[int, float]:
        """The best OOB score of each count that ``max_features="oob"`` tried, in order."""
        search = self._fitted().bagged.search
        if search is None:
            raise AttributeError('max_features_search_ needs a fit with max_features="oob".')
        return dict(search)

    @property
    def estimators_(self) -> Sequence[TreeView]:
        """Read-only views of the trees."""
        return tree_views(self._fitted(), type(self).__name__)

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each tree drew, drawn again from its seed."""
        model = self._fitted()
        return [
            run.sampling.sampler.rows(seed)
            for first, run in model.tree_runs()
            for seed in model.trees.seeds[first : first + run.n_trees]
        ]

    @property
    def oob_error_curve_(self) -> np.ndarray:
        """`oob_error_` after 1, 2, ... trees."""
        return self._decided().error_curve.copy()

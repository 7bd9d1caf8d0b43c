"""Which columns a forest relies on, and how its predictions follow them."""

from .._base.pickling import publish
from ._dependence import PartialDependence, partial_dependence
from ._held_out import Importances
from ._impurity import oob_impurity_importance
from ._permutation import oob_permutation_importance
from ._shapley import ShapleyValues, shap_values

__all__ = [
    "oob_impurity_importance",
    "oob_permutation_importance",
    "partial_dependence",
    "shap_values",
]

publish(__name__, *map(globals().get, __all__), Importances, PartialDependence, ShapleyValues)

"""Which columns a forest relies on: judged on its out-of-bag rows, or row by row."""

from ._impurity import oob_impurity_importance
from ._permutation import oob_permutation_importance
from ._shapley import shap_values

__all__ = ["oob_impurity_importance", "oob_permutation_importance", "shap_values"]

"""What every explanation needs from the forest that it is given."""

from .._estimators.base import Estimator
from .._model.model import Model


def fitted_model(forest: Estimator) -> Model:
    if not isinstance(forest, Estimator):
        kind = type(forest)
        raise TypeError(
            "forest must be an rfcore forest, such as a RandomForestClassifier, but is a "
            f"{kind.__module__}.{kind.__name__}. Pass the forest itself, not a pipeline or search "
            "that holds it."
        )
    return forest._fitted()


def single_forest(forest: Estimator, function: str) -> Model:
    """The model of a forest whose trees each predict the target by themselves."""
    model = fitted_model(forest)
    if model.bagging is None:
        raise TypeError(
            f"{function} needs one plain forest, but an {type(forest).__name__} blends several. "
            "Use its summary_, its feature_importances_ or shap_values, or fit a random forest."
        )
    return model

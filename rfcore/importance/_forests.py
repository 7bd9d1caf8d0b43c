"""What every explanation needs from the forest that it is given."""

from .._estimators.base import Estimator
from .._model.blend import Blend
from .._model.model import Model


def fitted_model(forest: Estimator) -> Model | Blend:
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
    if isinstance(model, Blend):
        raise TypeError(
            f"{function} needs one plain forest, but an {type(forest).__name__} blends several. "
            "Use its summary_, its feature_importances_ or shap_values, or fit a random forest."
        )
    return model


def output_names(model: Model | Blend) -> list[str] | None:
    """A name for each number of a prediction. None for a regressor with one output."""
    if model.classes is None:
        n_outputs = 1 if isinstance(model, Blend) else model.trees.n_outputs
        return [f"y{k}" for k in range(n_outputs)] if n_outputs > 1 else None
    if len(model.classes) == 1:
        return list(map(str, model.classes[0]))
    return [f"y{k} = {label}" for k, classes in enumerate(model.classes) for label in classes]


def positive_class(model: Model | Blend) -> int | None:
    """Its place in a prediction, for one output of two classes. In doubt, the rare one's."""
    if [len(each) for each in model.classes or ()] != [2]:
        return None
    return 0 if model.vote.unsure else model.vote.positive

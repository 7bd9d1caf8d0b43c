"""What every importance needs from the forest that it is given."""

from typing import Any

from .._estimators.forest import Forest
from .._input import Schema
from .._model.model import Model


def fitted_model(forest: Any) -> Model:
    if not isinstance(forest, Forest):
        kind = type(forest)
        raise TypeError(
            "forest must be an rfcore RandomForestClassifier or RandomForestRegressor, but is a "
            f"{kind.__module__}.{kind.__name__}. Pass the forest itself, not a pipeline or search "
            "that holds it."
        )
    return forest._fitted()


def feature_names(schema: Schema) -> list[str]:
    return list(schema.names or (f"x{j}" for j in range(schema.n_columns)))

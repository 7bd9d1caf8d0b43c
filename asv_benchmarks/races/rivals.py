"""LightGBM as a careful user would run it: stopped early, bagged over folds, and blended."""

from typing import Any

import lightgbm
import numpy as np
from scipy.optimize import nnls
from sklearn.model_selection import KFold

from ..benchmarks.workloads import sized

COMMON = {"bagging_fraction": 0.85, "bagging_freq": 1, "num_threads": 1, "seed": 0, "verbose": -1}
NAMES = "num_leaves", "min_data_in_leaf", "feature_fraction", "learning_rate"
SETTINGS = [
    dict(zip(NAMES, values, strict=True)) | more
    for values, more in [
        ((31, 20, 0.7, 0.05), {}),
        ((48, 5, 0.9, 0.08), {"extra_trees": True}),
        ((6, 10, 0.6, 0.08), {"cat_smooth": 30}),
        ((128, 4, 0.5, 0.05), {"lambda_l2": 1, "min_data_per_group": 20}),
    ]
]


def stopped_early(
    settings: dict[str, Any], X: Any, y: np.ndarray, fit: np.ndarray, held: np.ndarray
) -> lightgbm.Booster:
    rows = lightgbm.Dataset(X.iloc[fit], y[fit])
    others, stop = (
        rows.create_valid(X.iloc[held], y[held]),
        lightgbm.early_stopping(40, False, False),
    )
    return lightgbm.train(settings, rows, sized(1500, 5), [others], callbacks=[stop])


class TunedRival:
    """Four settings, five folds each, blended by non-negative least squares."""

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.classes_, truth, task = None, y[:, None], {"objective": "regression"}
        if y.dtype.kind == "i":
            self.classes_, y = np.unique(y, return_inverse=True)
            truth, n_classes = np.eye(len(self.classes_))[y], len(self.classes_)
            many = {"objective": "multiclass", "num_class": n_classes}
            task = many if n_classes > 2 else {"objective": "binary"}
        folds = list(KFold(5, shuffle=True, random_state=0).split(X))
        self.bags = [[stopped_early(COMMON | task | s, X, y, *f) for f in folds] for s in SETTINGS]
        held_out = np.empty((len(SETTINGS), *truth.shape))
        for outputs, bag in zip(held_out, self.bags, strict=True):
            for model, (_, held) in zip(bag, folds, strict=True):
                outputs[held] = self._outputs(model, X.iloc[held])
        self.weights = nnls(held_out.reshape(len(SETTINGS), -1).T, truth.ravel())[0]

    def _outputs(self, model: lightgbm.Booster, X: Any) -> np.ndarray:
        found = np.reshape(model.predict(X, num_threads=1), (len(X), -1))
        is_binary = self.classes_ is not None and found.shape[1] == 1
        return np.c_[1 - found, found] if is_binary else found

    def _blend(self, X: Any) -> np.ndarray:
        means = [np.mean([self._outputs(model, X) for model in bag], axis=0) for bag in self.bags]
        return np.tensordot(self.weights, means, 1)

    def predict(self, X: Any) -> np.ndarray:
        return self._blend(X)[:, 0]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._blend(X) / self.weights.sum()

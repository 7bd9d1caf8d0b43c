"""Metrics for classes, rankings, numbers and lifetimes, with scikit-learn's signatures."""

from .._base.pickling import publish
from ._areas import average_precision_score, roc_auc_score
from ._checks import UndefinedMetricWarning
from ._confusion import (
    ConfusionCounts,
    accuracy_score,
    balanced_accuracy_score,
    confusion_counts,
    confusion_matrix,
)
from ._curves import BestThreshold, best_threshold, precision_recall_curve, roc_curve
from ._precision_recall import (
    f1_score,
    fbeta_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
)
from ._probabilities import brier_score_loss, log_loss
from ._regression import (
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from ._report import classification_report
from ._survival import concordance_index, integrated_brier_score

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "brier_score_loss",
    "classification_report",
    "concordance_index",
    "confusion_counts",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "integrated_brier_score",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "specificity_score",
]

publish(__name__, *map(globals().get, __all__))
publish(__name__, BestThreshold, ConfusionCounts, UndefinedMetricWarning)

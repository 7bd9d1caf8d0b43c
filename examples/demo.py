"""Fits, judges and tunes forests on the Wisconsin breast cancer table in scikit-learn."""

import timeit

import numpy as np
from sklearn import datasets, ensemble

from rfcore import AutoForestClassifier, RandomForestClassifier, importance, metrics, report

table = datasets.load_breast_cancer(as_frame=True)
labels = table.target_names[table.target]
train, test = np.split(np.random.default_rng(0).permutation(len(labels)), [4 * len(labels) // 5])
X, y, X_test, y_test = table.data.iloc[train], labels[train], table.data.iloc[test], labels[test]
print(f"Breast cancer: {len(X)} rows to fit, {len(X_test)} to test, {X.shape[1]} columns")


def fit_seconds(forest_class: type) -> float:
    """The best of three fits, each on one core and on all."""
    return min(
        timeit.timeit(lambda n_jobs=n_jobs: forest_class(n_jobs=n_jobs).fit(X, y), number=1)
        for n_jobs in (1, -1) * 3
    )


ours, theirs = fit_seconds(RandomForestClassifier), fit_seconds(ensemble.RandomForestClassifier)
print("\nFit time for 100 trees")
print(f"  rfcore        {1000 * ours:6.1f} ms")
print(f"  scikit-learn  {1000 * theirs:6.1f} ms, {theirs / ours:.1f} times as long")

tuning = {"max_features": "oob", "min_samples_leaf": "oob", "calibration": "oob"}
forest = RandomForestClassifier(oob_score="neg_brier_score", random_state=0, **tuning).fit(X, y)
print("\nTuned and calibrated in one fit, on its out-of-bag (OOB) rows")
print(f"  max_features={forest.max_features_}, min_samples_leaf={forest.min_samples_leaf_}")
print(f"\n{forest.oob_report_}")

print("\nThe columns that lower the OOB impurity most")
merit = importance.oob_impurity_importance(forest, X, y).importances_mean
for column in np.argsort(-merit)[:5]:
    print(f"  {X.columns[column]:<22}{merit[column]:.3f}")
print(f"\nThe top of the first tree\n{forest.estimators_[0].to_text(max_depth=2)}")

auto = AutoForestClassifier(random_state=0).fit(X, y)
print(f"\nAutoForest, which chooses everything itself\n{auto.summary_}")

print('\nOn the test rows, with "malignant" as the positive class')
print(f"  {'':<12}accuracy  precision  recall     F1  Brier score")
for name, fitted in (("Forest", forest), ("AutoForest", auto)):
    predicted = fitted.predict(X_test)
    precision, recall, f1 = (
        score(y_test, predicted, pos_label="malignant")
        for score in (metrics.precision_score, metrics.recall_score, metrics.f1_score)
    )
    accuracy = metrics.accuracy_score(y_test, predicted)
    brier = metrics.brier_score_loss(y_test, fitted.predict_proba(X_test))
    print(f"  {name:<12}{accuracy:8.3f}{precision:11.3f}{recall:8.3f}{f1:7.3f}{brier:13.4f}")

report(forest, X, y).save("report.html")
print("\nreport.html describes the forest on one page.")

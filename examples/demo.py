"""Fits, judges and tunes a forest on the Wisconsin breast cancer table in scikit-learn."""

import timeit

import numpy as np
from sklearn import datasets, ensemble

from rfcore import RandomForestClassifier, metrics

table = datasets.load_breast_cancer()
labels = table.target_names[table.target]
train, test = np.split(np.random.default_rng(0).permutation(len(labels)), [4 * len(labels) // 5])
X, y, X_test, y_test = table.data[train], labels[train], table.data[test], labels[test]
print(f"Breast cancer: {len(X)} rows to fit, {len(X_test)} to test, {X.shape[1]} columns")

forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
print(f"\nOut-of-bag (OOB) error: {forest.oob_error_:.3f}")

print("\nMost important columns")
for column in np.argsort(-forest.feature_importances_)[:5]:
    print(f"  {table.feature_names[column]:<22}{forest.feature_importances_[column]:.3f}")

print('\nOn the test rows, with "malignant" as the positive class')
predicted = forest.predict(X_test)
print(f"  accuracy   {metrics.accuracy_score(y_test, predicted):.3f}")
print(f"  precision  {metrics.precision_score(y_test, predicted, pos_label='malignant'):.3f}")
print(f"  recall     {metrics.recall_score(y_test, predicted, pos_label='malignant'):.3f}")
print(f"  F1         {metrics.f1_score(y_test, predicted, pos_label='malignant'):.3f}")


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

tuned = RandomForestClassifier(max_features="oob", n_estimators="auto", random_state=0).fit(X, y)
print('\nTuned in one fit, with max_features="oob" and n_estimators="auto"')
for count, score in tuned.max_features_search_.items():
    print(f"  max_features={count:<3} OOB accuracy {score:.3f}")
print(f"  chosen: max_features={tuned.max_features_}, n_estimators={tuned.n_estimators_}")
print(f"\n{tuned.oob_report_}")

"""The out-of-bag report against the metrics of the same predictions."""

import numpy as np
import pytest
from problems import make_problem
from sklearn.metrics import classification_report

from rfcore import RandomForestClassifier


def test_the_figures_by_class_are_scikit_learns():
    X, y = make_problem("seven classes", 150)
    forest = RandomForestClassifier(40, max_depth=1, oob_score=True, random_state=0).fit(X, y)
    predicted = forest.oob_decision_function_.argmax(axis=1)
    expected = classification_report(y, predicted, output_dict=True, zero_division=0)
    figures = forest.oob_report_.as_dict()
    for label, own in figures["classes"].items():
        assert list(own.values()) == pytest.approx(list(expected[str(label)].values()))
    assert "positive_class" not in figures


@pytest.mark.parametrize(("pos_label", "named"), [(None, "sound"), ("fraud", "fraud")])
def test_the_positive_class_is_named(pos_label, named):
    X, y = make_problem("two classes", 80)
    forest = RandomForestClassifier(40, oob_score=True, pos_label=pos_label, random_state=0)
    report = forest.fit(X, np.where(y, "fraud", "sound")).oob_report_
    assert report.as_dict()["positive_class"] == named
    assert f"positive class  {named}" in repr(report)

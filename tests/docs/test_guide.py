"""Runs the code of docs/guide.md, and checks what its text says of the results."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rfcore import metrics

matplotlib.use("Agg")

DOCS = Path(__file__).parents[2] / "docs"
NOISE = {"ticket", "branch"}


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    run_guide = runpy.run_path(str(DOCS / "images" / "draw.py"))["run_guide"]
    return SimpleNamespace(**run_guide(folder), folder=folder)


def by_name(result):
    return dict(zip(result.feature_names, result.importances_mean, strict=True))


def test_every_picture_is_drawn_by_the_code_and_present(guide):
    linked = set(re.findall(r"images/(\w+\.png)", (DOCS / "guide.md").read_text("utf-8")))
    assert linked == {path.name for path in guide.folder.iterdir()}
    assert linked <= {path.name for path in (DOCS / "images").glob("*.png")}


def test_accuracy_misleads(guide):
    assert guide.always_stays > 0.9
    assert guide.accuracy > 0.9
    assert guide.recall < 0.5


def test_the_threshold_trades_accuracy_for_recall(guide):
    forest = guide.forest
    assert_array_equal(forest.oob_decision_function_[:, 0], guide.oob_shares)  # the same trees
    assert forest.decision_threshold_ == guide.best.threshold < 0.5
    assert guide.best.recall >= 0.7
    predicted = forest.predict(guide.X_test)
    assert metrics.recall_score(guide.y_test, predicted, pos_label="leaves") > 0.6
    plain = forest.classes_[forest.predict_proba(guide.X_test).argmax(axis=1)]
    assert np.mean(predicted == guide.y_test) < np.mean(plain == guide.y_test)


def test_only_plain_impurity_is_fooled_by_noise(guide):
    plain = dict(zip(guide.X.columns, guide.forest.feature_importances_, strict=True))
    assert plain["ticket"] > plain["autopay"]
    for values in map(by_name, (guide.by_impurity, guide.by_shuffle)):
        weakest_signal = min(values[name] for name in values.keys() - NOISE)
        assert max(abs(values[name]) for name in NOISE) < weakest_signal / 4


def test_twin_columns_overstate_their_pair(guide):
    alone = by_name(guide.by_shuffle)
    assert alone["hours"] + alone["minutes"] > by_name(guide.by_group)["use"] > 0


def test_shapley_values_split_the_probability(guide):
    total = guide.why.values.sum(axis=1) + guide.why.base_values
    assert_allclose(total, guide.forest.predict_proba(guide.X_test[:1]))


def test_calibration_undoes_the_balancing(guide):
    share = np.mean(guide.y_test == "leaves")
    risks = [f.predict_proba(guide.X_test)[:, 0].mean() for f in (guide.balanced, guide.calibrated)]
    assert risks[0] > 2.5 * share
    assert risks[1] == pytest.approx(share, rel=0.15)
    found = guide.balanced.predict(guide.X_test)
    assert metrics.recall_score(guide.y_test, found, pos_label="leaves") > 0.6


def test_selection_drops_the_noise(guide):
    assert set(guide.X.columns) - set(guide.useful) == NOISE


def test_intervals_cover_and_follow_the_house(guide):
    assert 0.87 < guide.price[guide.new].between(guide.low, guide.high).mean() < 0.93
    widths, large = guide.high - guide.low, guide.sales.area[guide.new] > 120
    assert widths[large].mean() > 1.15 * widths[~large].mean()


def test_groups_lower_the_score(guide):
    assert guide.new_town < guide.known - 0.05


def test_the_forecast_is_told_from_filling_in(guide):
    forest, widths = guide.forecaster, guide.highest - guide.lowest
    assert forest.time_feature_ == "day"
    assert forest.forward_score_ < forest.oob_score_ - 0.1
    assert widths[-14:].mean() > 1.2 * widths[:14].mean()
    assert guide.sold[guide.future].between(guide.lowest, guide.highest).mean() > 0.8
    assert "100 held-out rows" in guide.page._page

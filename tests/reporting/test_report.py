"""What the report says. Most tests skip the drawing, which takes nearly all of its time."""

import html
import pickle
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn import metrics

import rfcore
from rfcore import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from rfcore._reporting import blocks, classification, description, explanations, regression

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*never out of bag")

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "noise": RNG.random(400),
        "city": RNG.choice(["Lima", "Oslo", "Rome"], 400),
        "age": np.where(np.arange(400) < 40, np.nan, RNG.integers(18, 80, 400)),
    }
)
AMOUNT = X.age.fillna(50).to_numpy() + 20 * (X.city == "Oslo").to_numpy() + RNG.normal(0, 5, 400)
LABEL = np.where(AMOUNT > 65, "yes", "no")


def sections_of(report):
    """Each section's text, with a bar after each cell of a table."""
    parts = re.findall(
        r'<(?:section id="|(?=header))(\w+)"?>(.*?)</(?:section|header)>', report._page, re.S
    )
    return {
        anchor: html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>", "|", body)))
        for anchor, body in parts
    }


@pytest.fixture
def read(monkeypatch):
    for module in (classification, description, explanations, regression):
        monkeypatch.setattr(
            module, "picture", lambda _, text, size: blocks.Picture("", text, False)
        )
    return lambda forest, X, y: sections_of(rfcore.report(forest, X, y))


def classifier(**options):
    return RandomForestClassifier(30, random_state=0, **options)


def test_a_classifiers_figures_are_those_of_its_out_of_bag_rows(read):
    forest = classifier(oob_score=True).fit(X, LABEL)
    page, truth, given = read(forest, X, LABEL), LABEL == "yes", forest.oob_decision_function_[:, 1]
    share, scores = truth.mean(), page["scores"]
    assert f"Accuracy|{forest.oob_score_:.1%}|{1 - share:.1%}|" in scores
    assert f"|{metrics.balanced_accuracy_score(truth, given > 0.5):.1%}|50.0%|" in scores
    assert f"|{metrics.brier_score_loss(truth, given):.3f}|{share * (1 - share):.3f}|" in scores
    assert f"|{metrics.roc_auc_score(truth, given):.3f}|0.500|" in scores
    assert f"|{metrics.average_precision_score(truth, given):.3f}|{share:.3f}|" in scores
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, given > 0.5, average=None
    )
    assert (
        f"yes|{truth.sum()}|{share:.1%}|{recall[1]:.1%}|{precision[1]:.1%}|{f1[1]:.3f}|"
        in page["errors"]
    )
    assert f"It finds {recall[1]:.1%} of the rows of class “yes”" in page["header"]
    assert "relies most on “age”" in page["importance"]
    assert re.search(r"By “city”, it ranges from .* to .*% \(at Oslo", page["dependence"])
    assert forest[0].to_text() in page["tree"]
    assert "Positive class|“yes”" in page["fit"]
    assert "age|Number|10.0%|" in page["columns"]
    assert "city|Category|none|3|" in page["columns"]
    assert "found nothing" in page["cautions"]
    without = read(classifier().fit(X, LABEL), X, LABEL)  # computes what the fit did not keep
    assert [name for name in page if page[name] != without[name]] == ["fit"]


def test_a_regressors_figures_and_intervals(read):
    forest = RandomForestRegressor(30, keep_rows=True, random_state=0).fit(X, AMOUNT)
    page = read(forest, X, AMOUNT)
    assert f"R²|{forest.oob_score_:.3f}|0.000|" in page["scores"]
    assert f"|{forest.oob_error_**0.5:#.3g}|{AMOUNT.std():#.3g}|" in page["scores"]
    covered = [float(each) for each in re.findall(r"\|([\d.]+)%\|", page["intervals"])]
    assert 90 <= covered[0] <= 91
    assert np.mean(covered[1:]) == pytest.approx(covered[0], abs=0.1)
    plain = forest.set_params(keep_rows=False).fit(X, AMOUNT)
    assert re.search("Left out.*keep_rows=True", read(plain, X, AMOUNT)["intervals"])


def test_a_later_threshold_is_followed(read):
    forest = classifier(oob_score=True).fit(X, LABEL)
    page = read(forest.with_threshold(0.2), X, LABEL)
    accuracy = np.mean((forest.oob_decision_function_[:, 1] >= 0.2) == (LABEL == "yes"))
    assert f"Accuracy|{accuracy:.1%}|" in page["scores"]
    assert "threshold was set to 0.2" in page["cautions"]


RARE = np.where(np.quantile(AMOUNT, 0.95) < AMOUNT, "fraud", "honest")


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")
@pytest.mark.parametrize(
    ("options", "X", "y", "caution"),
    [
        ({}, X, RARE, "rare: “fraud” (5.0% of the rows)"),
        ({}, X, RARE, "too few rows to trust the recall and precision of “fraud” (20 rows)"),
        ({}, X, RARE, "Set pos_label='fraud'"),
        ({"class_weight": "balanced"}, X, RARE, "class 'fraud' are out of bag for only"),
        ({"class_sampling": "balanced"}, X, RARE, "probabilities can be too high"),
        ({}, X.assign(id=[f"r{k}" for k in range(400)]), LABEL, "“id” looks like an identifier"),
        ({}, X.assign(no=RNG.permutation(400)), LABEL, "“no” looks like an identifier"),
        ({}, X.assign(day=np.datetime64("2024-01-01")), LABEL, "have dates (“day”)"),
        ({}, X.assign(leak=LABEL)[["leak"]], LABEL, "nearly perfect"),
        ({}, X[["noise"]], LABEL, "no better than guessing"),
        ({}, X[:50], LABEL[:50], "only 50 rows"),
        ({"max_features": "oob", "calibration": "oob"}, X, LABEL, "chose calibration and max_f"),
        ({"decision_threshold": "oob"}, X, LABEL, "chose decision_threshold on the same"),
        ({"max_samples": 1600}, X, LABEL, "the scores leave those out"),
        ({"max_depth": 1}, np.arange(1200)[:, None] % 6, np.arange(1200) % 6, "percentage points"),
    ],
)
def test_cautions_that_apply_to_the_fit(read, options, X, y, caution):
    assert caution in read(classifier(**options).fit(X, y), X, y)["cautions"]


def test_sections_that_need_out_of_bag_rows_give_the_reason(read):
    batches = classifier().partial_fit(X[:200], LABEL[:200]).partial_fit(X[200:], LABEL[200:])
    no_bootstrap = ExtraTreesClassifier(5).fit(X, LABEL)
    for forest, reason in [(no_bootstrap, "Fit with bootstrap=True"), (batches, "partial_fit")]:
        page = read(forest, X, LABEL)
        assert all(reason in page[name] for name in ("scores", "errors", "importance"))
        assert "By “age”" in page["dependence"]


def test_large_tables_are_sampled(read, monkeypatch):
    for module in (description, explanations):
        monkeypatch.setattr(module, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(explanations, "_DEPENDENCE_ROWS", 100)
    cells = RNG.normal(size=(400, 30)) * (RNG.random((400, 30)) < 0.5)
    y = cells[:, 7] + cells[:, 9] / 2
    forest = RandomForestRegressor(20, random_state=0).fit(cells, y)
    page = read(forest, cells, y)
    assert "relies most on “x7”, “x9”" in page["importance"]
    assert "random 300" in page["importance"] and "random 100" in page["dependence"]
    assert "10 more columns" in page["columns"]
    assert (
        read(forest.fit(sparse.csc_array(cells), y), sparse.csc_array(cells), y)["columns"][:999]
        == page["columns"][:999]
    )


def test_several_outputs_are_scored_in_turn(read):
    y = np.c_[LABEL, X.city].astype(str)
    page = read(classifier().fit(X, y), X, y)
    assert re.search("Output y0.*yes.*Output y1.*Oslo", page["errors"], re.S)
    page = read(RandomForestRegressor(20).fit(X, y := AMOUNT[:, None] + np.arange(6)), X, y)
    assert "first 4 of 6 outputs" in page["scores"]
    assert "one output" in page["intervals"]


@pytest.mark.parametrize(
    ("kind", "X", "y", "said"),
    [
        (RandomForestClassifier, [[1.0]], ["a"], "Fewer than two rows"),
        (RandomForestClassifier, X[:30], ["a"] * 30, "never varies"),
        (RandomForestRegressor, [[np.nan, np.inf]] * 9, [0.1] * 9, "never varies"),
        (RandomForestClassifier, X[["age"]][40:], X.age[40:].astype(int), "the 30 commonest"),
    ],
)
def test_odd_tables_are_drawn_without_a_warning(kind, X, y, said):
    assert said in rfcore.report(kind(20, random_state=0).fit(X, y), X, y)._page


def test_the_file_depends_only_on_the_forest(tmp_path):
    rows = X[["age"]]
    forest = RandomForestRegressor(20, n_jobs=1, random_state=0).fit(rows, AMOUNT)
    before = pickle.dumps(forest), pyplot.get_fignums()
    rfcore.report(forest, rows, AMOUNT).save(tmp_path / "one.html")
    assert (pickle.dumps(forest), pyplot.get_fignums()) == before
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        other = rfcore.report(forest.set_params(n_jobs=2), rows, AMOUNT)
        assert matplotlib.rcParams["font.size"] == 30
    pickle.loads(pickle.dumps(other)).save(str(tmp_path / "two.html"))
    assert (tmp_path / "one.html").read_bytes() == (tmp_path / "two.html").read_bytes()
    with pytest.raises(ValueError, match="is a folder"):
        other.save(tmp_path)


def test_bad_input():
    with pytest.raises(ValueError, match=r"report needs the training rows.*in its order"):
        rfcore.report(classifier().fit(X, LABEL), X[::-1], LABEL[::-1])
    with pytest.raises(ValueError, match="Call fit first"):
        rfcore.report(classifier(), X, LABEL)
    with pytest.raises(TypeError, match="must be an rfcore forest"):
        rfcore.report(X, X, LABEL)


@pytest.mark.parametrize("package", ["jinja2", "matplotlib"])
def test_a_missing_extra_names_the_remedy(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=r'pip install "rfcore\[plot\]"'):
        rfcore.report(classifier(), X, LABEL)


def test_the_name_imports_without_the_extra():
    code = "import sys; sys.modules.update(jinja2=None, matplotlib=None, sklearn=None)\n"
    subprocess.run([sys.executable, "-c", code + "from rfcore import plot, report"], check=True)

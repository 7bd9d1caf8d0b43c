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
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import metrics

import rfcore
from rfcore import (
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    importance,
    plot,
)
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
    return RandomForestClassifier(**{"n_estimators": 30, "random_state": 0} | options)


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
    assert forest[0].to_text(max_depth=1).replace(" ...", "").splitlines()[1] in page["tree"]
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
        ({"class_weight": "balanced"}, X, RARE, "probabilities can be too high"),
        ({"class_sampling": "balanced"}, X, RARE, "probabilities can be too high"),
        ({}, X.assign(no=RNG.permutation(400)), LABEL, "“no” looks like an identifier"),
        ({}, X.assign(leak=LABEL)[["leak"]], LABEL, "nearly perfect"),
        ({}, X[["noise"]], LABEL, "no better than guessing"),
        ({}, X[:50], LABEL[:50], "only 50 rows"),
        ({"n_estimators": 3}, X, LABEL, "the scores leave those out"),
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
    assert "relies most on “x7” and “x9”" in page["importance"]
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
    with pytest.raises(ValueError, match=r"cannot score these rows: many of them are training"):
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


def linear(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=n_rows)


def figure(page, name):
    """The forest's score, and that of guessing."""
    cells = re.search(rf"{name}\|(.*?)\|(.*?)\|", page["scores"]).groups()
    return [float(each.rstrip("%").replace("−", "-").replace(",", "")) for each in cells]


@pytest.mark.parametrize(
    "forest",
    [
        classifier(),
        classifier(decision_threshold="oob"),
        rfcore.AutoForestClassifier(random_state=0),
    ],
)
def test_a_thinned_table_is_scored_by_its_weights(read, forest):
    X, y = linear(8000)
    y = y > np.quantile(y, 0.9)
    kept = np.flatnonzero((y | (np.arange(8000) % 10 == 0))[:4000])
    forest = pickle.loads(pickle.dumps(forest.fit(X[kept], y[kept], np.where(y[kept], 1, 10))))
    page, given = read(forest, X[kept], y[kept]), forest.predict_proba(X[4000:])[:, 1]
    loss, guessing = figure(page, "Brier score")
    assert loss == pytest.approx(metrics.brier_score_loss(y[4000:], given), abs=0.012)
    assert guessing == pytest.approx(0.09, abs=0.006)
    assert figure(page, "Accuracy")[0] == pytest.approx(
        100 * forest.score(X[4000:], y[4000:]), abs=2.5
    )
    assert "guessing" not in page["cautions"] and "percentage points" not in page["cautions"]
    assert "follows the fit's weights" in page["scores"]
    assert "relies most on “x0” and “x1”." in page["importance"]


@pytest.mark.parametrize(
    "forest",
    [RandomForestRegressor(40, keep_rows=True, random_state=0), rfcore.AutoForestRegressor()],
)
def test_rows_of_no_weight_are_left_out(read, forest):
    X, y = linear(400)
    weights = np.arange(400) % 4 > 0
    X[~weights, 4], y[~weights] = 7777, -999
    page = read(forest.set_params(random_state=0).fit(X, y, weights), X, y)
    assert figure(page, "R²")[0] == pytest.approx(forest.oob_score_, abs=0.001)
    assert "cover 300 rows" in page["scores"]
    assert "777" not in page["columns"]


@pytest.mark.parametrize("oob_score", [False, True])
@pytest.mark.parametrize("copied", [slice(0, 20), slice(0, 100), slice(None), "one class"])
@pytest.mark.parametrize("times", [2, 5])
def test_copies_do_not_flatter_the_scores(read, oob_score, copied, times):
    X, y = linear(300)
    y = y > 0
    forest = classifier(n_estimators=60, oob_score=oob_score)
    expected = read(forest.fit(X, y), X, y)
    again = np.arange(300)[y if copied == "one class" else copied]
    rows = np.r_[np.arange(300), np.tile(again, times - 1)]
    page = read(forest.fit(X[rows], y[rows]), X[rows], y[rows])
    assert "cover 300 rows" in page["scores"]
    assert figure(page, "ROC AUC") == pytest.approx(figure(expected, "ROC AUC"), abs=0.025)
    assert not re.search("“x[234]”", page["importance"])


def test_a_class_in_nearly_every_bag_is_scored_as_new_rows_would_be(read):
    X, y = linear(6000)
    y = y > np.quantile(y, 0.95)
    forest = classifier(class_weight="balanced").fit(X[:2000], y[:2000])
    expected = metrics.balanced_accuracy_score(y[2000:], forest.predict(X[2000:]))
    page = read(forest, X[:2000], y[:2000])
    assert figure(page, "Balanced accuracy")[0] == pytest.approx(100 * expected, abs=5)
    assert "cover 2,000 rows" in page["scores"]


def test_the_rare_class_leads_unless_another_is_named(read):
    page = read(classifier().fit(X, RARE), X, RARE)
    assert page["header"].index("Class “fraud” has 5.0%") < page["header"].index("“honest”")
    assert "a row of class “fraud”" in page["scores"]
    assert page["errors"].index("fraud|") < page["errors"].index("honest|")
    page = read(classifier(pos_label="honest").fit(X, RARE), X, RARE)
    assert "a row of class “honest”" in page["scores"]


@pytest.mark.parametrize("seed", range(3))
def test_only_columns_clear_of_noise_are_named(read, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4000, 8))
    X[:, 7] = X[:, 6] + rng.normal(0, 0.2, 4000)  # shuffling one of these makes odd rows
    signal = X[:, 0] + rng.normal(size=4000)
    y = signal > np.quantile(signal, 0.95)
    assert "relies most on “x0”." in read(classifier().fit(X, y), X, y)["importance"]
    y = rng.permutation(y)
    page = read(classifier().fit(X, y), X, y)
    assert "No column stands clear" in page["importance"] and "Left out" in page["dependence"]


@pytest.mark.parametrize("centre", [1e3, 1e9])
def test_close_numbers_are_told_apart(read, centre):
    X, y = linear(400)
    X, y = centre + X / 10, centre + y / 10
    page = read(RandomForestRegressor(30, keep_rows=True, random_state=0).fit(X, y), X, y)
    spans = re.findall(r"from (\S+) \(at (\S+)\) to (\S+) \(at (\S+)\)", page["dependence"])
    assert spans and all(len({a, c}) + len({b, d}) == 4 for a, b, c, d in spans)
    assert all(a != b for a, b in re.findall(r"Mostly (\S+) to (\S+),", page["columns"]))
    assert len(set(re.findall(r"quarter\|(.*?)\|", page["intervals"]))) == 4
    assert len(set(re.findall(r": (\S+) \(", page["tree"]))) > 4
    assert blocks.percents(0.00012, 0.00013) == ["0.012%", "0.013%"]
    assert blocks.scores(0.0001, 0.0002) == ["0.0001", "0.0002"]


def test_the_page_shows_nothing_of_a_single_row(monkeypatch):
    rng = np.random.default_rng(0)
    shops = np.r_[["north", "south"] * 180, [f"kiosk{k // 2}" for k in range(40)]]
    X = pd.DataFrame({"shop": shops, "income": rng.normal(5e4, 1e4, 400).round()})
    X["mail"], X["number"] = [f"p{k}@example.org" for k in range(400)], np.arange(400) + 864_200
    X.loc[7, "income"] = 987_654
    y = (
        (X.income.clip(upper=9e4) + 3e4 * (X.shop == "north") + rng.normal(0, 999, 400))
        .to_numpy()
        .copy()
    )
    y[[7, 398, 399]] = 135_791
    drawn, save = [], Figure.savefig

    def record(figure, *arguments, **options):
        ax = figure.axes[0]
        drawn.extend(line.get_xydata().ravel() for line in ax.lines)
        drawn.extend(np.ravel(each.get_offsets()) for each in ax.collections)
        drawn.extend(path.vertices.ravel() for each in ax.collections for path in each.get_paths())
        texts.extend(each.get_text() for each in figure.findobj(matplotlib.text.Text))
        save(figure, *arguments, **options)

    texts = []
    monkeypatch.setattr(Figure, "savefig", record)
    forest = RandomForestRegressor(30, keep_rows=True, random_state=0).fit(X, y)
    text = " ".join([*sections_of(rfcore.report(forest, X, y)).values(), *texts]).replace(",", "")
    assert "north" in text
    assert not re.search(r"kiosk|@|8642\d\d|8645\d\d|98765|13579|\([1-9] rows?\)", text)
    points = np.concatenate(drawn)
    assert len(points) > 100 and not np.isin(y, points).any()
    assert not ((points > 200_000) & (points < 1e6)).any()


def test_a_counter_that_the_trees_use_is_not_spelled_out(read):
    X = pd.DataFrame({"account": 864_200 + 3 * np.arange(400)})
    y = np.sort(AMOUNT)
    page = read(RandomForestRegressor(30, random_state=0).fit(X, y), X, y)
    assert "“account” looks like an identifier" in page["cautions"]
    assert not re.search(r"86[45],?\d\d\d", " ".join(page.values()))


def test_an_ignored_column_is_listed_and_never_explained(read):
    rows = X.assign(**{"Unnamed: 0": np.arange(400)})
    forest = RandomForestRegressor(30, random_state=0).fit(rows, AMOUNT)
    page = read(forest, rows, AMOUNT)
    assert "Unnamed: 0|Ignored|||" in page.pop("columns")
    assert "Unnamed" not in " ".join(page.values())
    parts = importance.shap_values(forest, rows[:5])
    drawn = [plot.waterfall(parts, ax=Figure().subplots())]
    for each in (forest, parts, importance.oob_impurity_importance(forest, rows, AMOUNT)):
        drawn.append(plot.importances(each, Figure().subplots()))
    assert [len(ax.get_yticklabels()) for ax in drawn] == [3] * 4
    with pytest.raises(ValueError, match="ignores column 'Unnamed: 0'"):
        importance.partial_dependence(forest, rows, "Unnamed: 0")


DAYS = X.assign(day=pd.date_range("2024", periods=400))
DRIFTING = AMOUNT + np.arange(400) / 2


@pytest.mark.parametrize("keep_rows", [True, False])
def test_both_scores_are_shown_with_their_rows(keep_rows, read):
    forest = RandomForestRegressor(40, keep_rows=keep_rows, random_state=0).fit(DAYS, DRIFTING)
    text = read(forest, DAYS, DRIFTING)
    score = forest.set_params(keep_rows=True).fit(DAYS, DRIFTING).forward_score_
    assert "between the training rows in “day”" in text["header"]
    assert f"average R² of {blocks.scores(score)[0]}" in text["header"]
    assert "2024-06-08|2024-08-07|60|" in text["later"].replace("\n", "")
    assert "later rows much worse" in text["cautions"]
    assert ("says nothing of later rows" in text["intervals"]) == keep_rows
    assert "much worse" not in read(forest.fit(DAYS, AMOUNT), DAYS, AMOUNT)["cautions"]


def test_held_out_rows_are_scored_as_such(read):
    forest = RandomForestRegressor(40, keep_rows=True, random_state=0).fit(DAYS[:200], AMOUNT[:200])
    rows, y = DAYS[200:], AMOUNT[200:]
    text, (low, high) = read(forest, rows, y), forest.predict_interval(rows).T
    assert "fitted on 200 rows. This page is about 200 held-out rows" in text["header"]
    assert f"R²|{forest.score(rows, y):.3f}|" in text["scores"].replace("\n", "")
    assert f"|{np.mean((low <= y) & (y <= high)):.1%}|" in text["intervals"].replace("\n", "")
    assert "relies most on “age” and “city”." in text["importance"]
    for mixed in slice(None), slice(100), slice(150, 300):
        with pytest.raises(ValueError, match="many of them are training rows"):
            read(forest, DAYS[mixed], AMOUNT[mixed])


def test_held_out_rows_that_repeat_by_chance_or_are_sparse(read):
    cells = RNG.integers(0, 2, (800, 3))
    labels = cells[:, 1] + RNG.normal(0, 0.4, 800) > 0.5
    for rows in cells, sparse.csr_array(cells):
        forest = classifier().fit(rows[:400], labels[:400])
        assert "relies most on “x1”." in read(forest, rows[400:], labels[400:])["importance"]

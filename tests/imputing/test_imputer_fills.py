"""What ForestImputer fills with, and what it says of its fills."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rfcore
from rfcore import ForestImputer
from rfcore._imputing import fitting, neighbours


@parametrize_with_checks([ForestImputer(3, n_jobs=1)])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def hidden(whole, share=0.15):
    return whole.mask(np.random.default_rng(1).random(whole.shape) < share)


def errors_of(filled, gappy, whole):
    errors = []
    for name, truth in whole.items():
        rows, known = gappy[name].isna(), gappy[name].dropna()
        if truth.dtype.kind == "f":
            own, plain = (
                ((truth - each)[rows] ** 2).sum() for each in (filled[name], known.mean())
            )
        else:
            own, plain = ((truth != each)[rows].sum() for each in (filled[name], known.mode()[0]))
        errors.append(own / plain)
    return np.array(errors)


@pytest.fixture(scope="module")
def whole():
    rng, n = np.random.default_rng(0), 2500
    x = rng.normal(size=n)
    return pd.DataFrame(
        {
            "x": x,
            "twin": x + rng.normal(size=n) / 20,
            "bent": abs(x) + rng.normal(size=n) / 2,
            "side": np.where(x + rng.normal(size=n) / 2 > 0, "right", "left"),
            "noise": rng.normal(5, size=n),
            "lot": rng.choice(list("abc"), n, p=[0.3, 0.4, 0.3]),
        }
    )


@pytest.fixture(scope="module")
def imputer(whole):
    return ForestImputer(random_state=0).fit(hidden(whole))


def test_oob_errors_are_near_those_of_hidden_cells(whole, imputer):
    gappy = hidden(whole)
    errors = errors_of(imputer.transform(gappy), gappy, whole)
    assert (errors[:4] < [0.2, 0.2, 0.6, 0.5]).all()
    assert_allclose(imputer.oob_errors_, errors, atol=0.09)


def test_a_column_with_nothing_to_learn_gets_its_mean_or_commonest_level(whole, imputer):
    gappy = hidden(whole)
    filled = imputer.transform(gappy)
    assert_allclose(filled.noise[gappy.noise.isna()], gappy.noise.mean(), rtol=1e-12)
    assert (filled.lot[gappy.lot.isna()] == "b").all()
    assert imputer.oob_errors_[4:].tolist() == [1, 1]


def test_copies_do_not_vouch_for_each_other(whole):
    gappy = hidden(whole[:300])
    errors = ForestImputer(random_state=0).fit(pd.concat([gappy] * 4)).oob_errors_
    assert errors[0] < 0.3
    assert errors[4:].tolist() == [1, 1]


def test_one_wild_value_does_not_spoil_the_other_fills(whole):
    gappy = hidden(whole[:600])
    gappy.loc[0, "twin"] = 1e9
    filled = ForestImputer(random_state=0).fit_transform(gappy)
    misses = abs(filled.twin - whole.twin[:600])[gappy.twin.isna()]
    assert misses.median() < 0.2
    assert misses.max() < 5


def test_new_rows_are_filled_in_columns_that_had_no_gaps(whole):
    imputer, new = ForestImputer(random_state=0).fit(whole[:800]), whole[800:]
    gappy = hidden(new)
    filled = imputer.transform(gappy)
    assert (errors_of(filled, gappy, new)[:4] < [0.3, 0.3, 0.7, 0.6]).all()
    for row in range(0, 30, 3):
        pd.testing.assert_frame_equal(
            imputer.transform(gappy[row : row + 1]), filled[row : row + 1]
        )


def test_a_second_pass_helps_where_many_columns_go_together():
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(rng.normal(size=(600, 3)) @ rng.normal(size=(3, 8)))
    gappy = hidden(whole, 0.3)
    one, two = (ForestImputer(max_iter=n, random_state=0).fit_transform(gappy) for n in (1, 2))
    assert errors_of(two, gappy, whole).mean() < 0.97 * errors_of(one, gappy, whole).mean()


def test_each_forest_of_a_wide_table_reads_a_few_columns_that_include_its_kin():
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(rng.normal(size=(150, 130)))
    whole[100], whole[129] = whole[0] + whole[100] / 10, abs(whole[1]) + whole[129] / 10
    imputer = ForestImputer(10, random_state=0).fit(hidden(whole, 0.1))
    for column, kin in (0, 100), (100, 0), (129, 1):
        assert kin in imputer._model.fillers[column].inputs and imputer.oob_errors_[column] < 0.8
    assert np.mean(imputer.oob_errors_ == 1) > 0.93
    widths = {len(each.inputs) for each in imputer._model.fillers.values()}
    assert widths == {0, neighbours.MOST_INPUTS}


def test_long_tables_and_many_levels_are_cut_to_size(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_ROWS", 400)
    monkeypatch.setattr(fitting, "MOST_LEVELS", 8)
    codes = np.random.default_rng(0).integers(10, size=2000)
    whole = pd.DataFrame({"code": codes * 1.0, "town": [f"town {k}" for k in codes]})
    gappy = whole.assign(town=hidden(whole).town)
    imputer = ForestImputer(random_state=0).fit(gappy)
    filled = imputer.transform(gappy)
    assert filled.town[gappy.town.isna()].nunique() == 8
    wrong = np.mean((filled.town != whole.town)[gappy.town.isna()])
    assert imputer.oob_errors_[1] == pytest.approx(wrong / 0.9, abs=0.1)


def test_words_and_weekdays_help():
    rng, n = np.random.default_rng(0), 400
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")
    team = rng.choice(["refund", "login"], n)
    notes = [f"please help with my {word} number {k % 50}" for k, word in enumerate(team)]
    whole = pd.DataFrame({"day": days, "shut": days.day_of_week // 5 * 1.0, "note": notes})
    gappy = whole.assign(team=team)
    gappy.loc[:40, ["shut", "team"]], gappy.loc[41, "note"] = None, None
    imputer = ForestImputer(text_features=["note"], random_state=0).fit(gappy)
    filled = imputer.transform(gappy)
    assert_array_equal(filled.team, team)
    assert_allclose(filled.shut, whole.shut, atol=0.3)
    assert pd.isna(filled.note[41])
    assert np.isnan(imputer.oob_errors_[2])


def test_degenerate_rows_and_columns():
    n = 60
    X = pd.DataFrame(
        {
            "empty": np.nan,
            "constant": 0.1,
            "huge": np.linspace(-1, 1, n) * 1.7e308,
            "tiny": np.linspace(1, 2, n) * 1e-310,
            "endless": np.r_[np.inf, 1:n],
            "name": [f"person {k}" for k in range(n)],
        }
    )
    X.iloc[[5, 20]] = np.nan
    imputer = ForestImputer(random_state=0).fit(X)
    filled = imputer.transform(X)
    assert filled.isna().sum().tolist() == [n, 0, 0, 0, 0, 2]
    assert (filled.constant == 0.1).all()
    assert np.isfinite(filled.iloc[5, 1:5].to_numpy(float)).all()
    assert_array_equal(np.isnan(imputer.oob_errors_), [1, 0, 0, 0, 0, 1])
    assert (imputer.oob_errors_[1:5] < 0.1).all()
    assert ForestImputer().fit_transform([[1.0], [np.nan], [2.0]]).ravel().tolist() == [1, 1.5, 2]


def test_threads_change_no_bit(whole):
    gappy = hidden(whole[:700])
    one, three = (ForestImputer(n_jobs=n, random_state=0).fit_transform(gappy) for n in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_files_and_pickles_fill_alike(whole, imputer, tmp_path):
    imputer.save(tmp_path / "fill.rfcore")
    gappy = hidden(whole[:100])
    for twin in rfcore.load(tmp_path / "fill.rfcore"), pickle.loads(pickle.dumps(imputer)):
        assert twin.get_params() == imputer.get_params()
        assert_array_equal(twin.oob_errors_, imputer.oob_errors_)
        assert twin.transform(gappy).equals(imputer.transform(gappy))


@pytest.mark.parametrize(
    ("filler", "entry", "value"),
    [
        (0, "column", 6),
        (0, "inputs", np.array([0, 99], np.uint8)),
        (0, "inputs", np.array([0], np.uint8)),
        (0, "scale", np.nan),
        (3, "codes", np.array([0, 7], np.uint8)),
        (3, "codes", np.array([0], np.uint8)),
        (3, "usual", 5.0),
    ],
)
def test_a_damaged_state_is_refused(imputer, filler, entry, value):
    state = imputer.__getstate__()
    state["_model"]["fillers"][filler][entry] = value
    with pytest.raises(ValueError, match="damaged"):
        ForestImputer().__setstate__(state)


def test_flags_and_names_in_a_pipeline(whole):
    gappy = hidden(whole[["twin", "bent"]][:300]).assign(noise=whole.noise)
    pipeline = make_pipeline(ForestImputer(5, add_indicator=True, random_state=0), Ridge())
    pipeline.set_output(transform="pandas").fit(gappy.to_numpy(), whole.x[:300])
    assert pipeline.fit(gappy, whole.x[:300]).score(gappy, whole.x[:300]) > 0.7
    filled = pipeline[0].transform(gappy)
    assert list(filled) == [*gappy, "missingindicator_twin", "missingindicator_bent"]
    assert_array_equal(filled.iloc[:, 3:], gappy.iloc[:, :2].isna())
    with pytest.raises(ValueError, match="in its order"):
        pipeline[0].transform(gappy.iloc[:, ::-1])


@pytest.mark.parametrize(
    "options", [{"n_estimators": "auto"}, {"max_iter": 0}, {"add_indicator": "yes"}, {"n_jobs": 0}]
)
def test_a_bad_parameter_is_named(whole, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ForestImputer(**options).fit(whole)

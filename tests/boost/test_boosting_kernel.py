"""The boosting kernel against a naive NumPy booster, and against its own trees."""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax

from rfcore._base.threads import Workers
from rfcore._boost import chains, losses
from rfcore._boost.bins import bin_columns, find_cuts
from rfcore._boost.chains import Settings, as_trees, extend
from rfcore._input import SparseMatrix
from rfcore._model.prediction import predict_means

RANDOM = Settings(12, 0.3, 0.01, 8, 64, min_leaf=2, row_share=0.6, focus=0.5, column_share=0.7)


def boosted(X, y, loss, settings, n_trees, weights=None, levels=None, n_jobs=1, **options):
    """The chain, and its trees."""
    n_rows, n_columns = X.shape
    weights = np.ones(n_rows) if weights is None else weights
    levels = np.array([-1] * n_columns if levels is None else levels, np.int32)
    directions = np.array(options.pop("directions", [0] * n_columns), np.int8)
    usable = options.pop("usable", np.ones(n_columns, bool))
    kind, start = options.pop("kind", chains.Chain), np.zeros((n_rows, loss.width))
    with Workers(n_jobs) as workers:
        bins = bin_columns(X, levels, weights > 0, workers)
        chain = kind(
            bins,
            loss,
            y * 1.0,
            weights,
            start,
            settings,
            directions,
            usable,
            workers.stop,
            **options,
        )
        links = extend([chain], np.arange(n_trees, dtype=np.uint64)[None], bins, workers)
    return chain, as_trees(links, bins)


def summed(trees, X):
    return len(trees) * predict_means(trees.router(), X, 1).reshape(len(X), -1)


def tweedie(power):
    def derivatives(y, scores):
        seen, expected = y * np.exp((1 - power) * scores), np.exp((2 - power) * scores)
        return seen - expected, (power - 1) * seen + (2 - power) * expected

    return losses.Tweedie(power), np.exp, derivatives


def of_shares(shares, truth):
    return truth - shares, shares * (1 - shares)


# Each loss, its targets from a signal, and its descents and curvatures.
LOSSES = {
    "squared": (losses.Loss(), np.asarray, lambda y, scores: (y - scores, np.ones_like(scores))),
    "logistic": (losses.Logistic(), lambda z: z > 0, lambda y, scores: of_shares(expit(scores), y)),
    "softmax": (
        losses.Softmax(3),
        lambda z: np.digitize(z, [-0.3, 0.4]),
        lambda y, scores: of_shares(softmax(scores, axis=1), y == np.arange(3)),
    ),
    "poisson": tweedie(1),
    "tweedie": tweedie(1.4),
    "gamma": tweedie(2),
    "pinball": (
        losses.Pinball(0.7),
        np.asarray,
        lambda y, scores: (0.7 * (y > scores) - 0.3 * (y < scores), np.ones_like(scores)),
    ),
}


def naive_leaves(X, descents, curvatures, counted, settings):
    """Best first, by trying every cut with the gaps on either side. Returns masks of rows."""
    curvatures = curvatures.sum(axis=1) / min(2, descents.shape[1])

    def worth(rows):
        return np.square(descents[rows].sum(axis=0)).sum() / (
            curvatures[rows].sum() + settings.ridge
        )

    def best_cut(rows):
        least = (settings.min_leaf - 0.5) * curvatures[rows & counted].mean()
        found = [(0, rows, rows)]
        for column in X.T:
            for value in np.unique(column[rows & ~np.isnan(column)]):
                for goes_left in column <= value, ~(column > value):
                    left, right = rows & goes_left, rows & ~goes_left
                    if min(curvatures[left].sum(), curvatures[right].sum()) >= least:
                        found.append((worth(left) + worth(right) - worth(rows), left, right))
        return max(found, key=lambda each: each[0])

    leaves = [np.ones(len(X), bool)]
    for _ in range(settings.n_leaves - 1):
        cuts = [best_cut(rows) for rows in leaves]
        best = np.argmax([each[0] for each in cuts])
        leaves[best : best + 1] = cuts[best][1:]
    return leaves


def numbers(n_rows, seed=0):
    """Two plain columns, one with gaps and one that is mostly 0; and a noisy signal."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-6, 7, (n_rows, 4)) / 4
    X[:, 3] *= rng.random(n_rows) < 0.11
    signal = 0.4 * X[:, 0] * X[:, 1] + 0.3 * X[:, 2] + X[:, 3] + 0.3 * rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.2, 2] = np.nan
    return X, signal


@pytest.mark.parametrize("name", LOSSES)
def test_a_chain_is_the_naive_one(name):
    (loss, targets, derivatives), (X, signal) = LOSSES[name], numbers(400)
    y, weights = targets(signal) * 1.0, np.random.default_rng(1).uniform(0.5, 2, 400)
    weights[::5] = 0
    settings, scores = Settings(6, 0.4, hurry=0.06, ridge=2), np.zeros((400, loss.width))
    for step in 0.4, 0.46, 0.5:
        descents, curvatures = (weights[:, None] * each for each in derivatives(y[:, None], scores))
        for rows in naive_leaves(X, descents, curvatures, weights > 0, settings):
            total = curvatures[rows].sum(axis=0)
            value = descents[rows].sum(axis=0) / (total + 2)
            if name == "pinball":
                errors, own = (y - scores[:, 0])[rows], weights[rows]
                value = np.quantile(errors, 0.7, weights=own, method="inverted_cdf")
                value = value * total / (total + 2)
            scores[rows] += step * (value.clip(-2, 2) if targets is np.exp else value)
    found = boosted(X, y, loss, settings, 3, weights)[0].scores
    assert_allclose(found[weights > 0], scores[weights > 0], atol=1e-4)


def test_a_category_is_cut_into_its_best_two_sets():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 7, 300)
    y = rng.normal(size=7)[codes] + rng.normal(size=300)
    X = np.where(codes == 6, np.nan, codes)[:, None]
    sets = (np.isin(codes, np.flatnonzero(bits >> np.arange(7) & 1)) for bits in range(1, 64))
    fits = [np.where(left, y[left].mean(), y[~left].mean()) for left in sets]
    settings = Settings(2, 1, ridge=0, level_ridge=1e-6)
    chain, _ = boosted(X, y, losses.Loss(), settings, 1, levels=[6])
    assert_allclose(chain.scores[:, 0], min(fits, key=lambda fit: np.var(y - fit)), atol=1e-6)


def mixed(n_rows):
    """With a fine number, an infinity, and categories of 5 and 400 levels."""
    X, signal = numbers(n_rows)
    rng = np.random.default_rng(2)
    more = np.c_[
        rng.normal(size=n_rows), rng.integers(5, size=n_rows), rng.integers(400, size=n_rows)
    ]
    signal += np.sin(more).sum(axis=1)
    more[rng.random(more.shape) < 0.05], more[3, 0] = np.nan, np.inf
    return np.c_[X, more], signal, [-1] * 5 + [5, 400]


@pytest.mark.parametrize("random_cuts", [False, True])
@pytest.mark.parametrize("n_classes", [0, 3, 20])
def test_the_trees_give_the_scores_of_all_rows(n_classes, random_cuts):
    X, y, levels = mixed(1500)
    y = y.argsort().argsort() * n_classes // len(y) if n_classes else y
    loss = losses.Softmax(n_classes) if n_classes else losses.Loss()
    settings, weights = RANDOM._replace(random_cuts=random_cuts), np.arange(1500) % 3 * 1.0
    chain, trees = boosted(X, y, loss, settings, 15, weights, levels)
    assert_allclose(summed(trees, X), chain.scores, atol=1e-9)
    assert set(trees.unpacked()[0]) >= {-1, 0, 2, 4, 5}
    assert_allclose(trees.leaf_weight.sum(), 15 * weights.sum())


@pytest.mark.parametrize("name", ["squared", "softmax", "pinball"])
def test_threads_the_build_and_the_room_for_histograms_change_no_bit(name):
    (loss, targets, _), (X, signal, levels) = LOSSES[name], mixed(34_000)
    portable = import_module("rfcore._boost.chain").Chain
    first, *others = (
        boosted(X, targets(signal), loss, RANDOM, 4, levels=levels, **options)[0].scores
        for options in [{}, {"n_jobs": 4}, {"kind": portable}, {"histogram_bytes": 0}]
    )
    for scores in others:
        assert_array_equal(scores, first)


def test_sparse_columns_get_the_bins_of_dense_ones():
    X, y = numbers(500)
    stored = sparse.csc_array(X)
    matrix = SparseMatrix(
        X.shape, stored.data, stored.indices, stored.indptr.astype(np.int64), True
    )
    dense, listed = (boosted(each, y, losses.Loss(), RANDOM, 5)[0].scores for each in (X, matrix))
    assert_array_equal(listed, dense)


@pytest.mark.parametrize("name", ["squared", "logistic", "poisson", "pinball"])
def test_every_sum_of_trees_follows_the_constraints(name):
    (loss, targets, _), (X, signal) = LOSSES[name], numbers(600)
    directions = [1, 0, -1, 1]  # the second is against the signal
    trees = boosted(X, targets(signal), loss, RANDOM, 30, directions=directions)[1]
    for j in 0, 2, 3:
        grid = np.repeat(X[:100, None], 25, axis=1)
        grid[:, :, j] = np.linspace(-1.6, 1.6, 25)
        steps = directions[j] * np.diff(summed(trees, grid.reshape(-1, 4)).reshape(100, 25))
        assert steps.min() >= -1e-12
    assert steps.max() > 0.05


def test_unusable_columns_are_never_cut():
    X, y = numbers(300)
    trees = boosted(X, y, losses.Loss(), RANDOM, 10, usable=np.arange(4) % 2 == 0)[1]
    assert set(trees.unpacked()[0]) == {-1, 0, 2}


def test_cuts_lie_between_values_and_share_out_the_rows():
    assert find_cuts(np.array([3.0, -1, 3, np.nan]), 6, 10).tolist() == [-0.5, 1.5]
    close = np.array([1, np.nextafter(1, 2)])
    assert find_cuts(close, 2, 10).tolist() == [1]
    values = np.random.default_rng(0).lognormal(size=1000)
    cuts = find_cuts(values, 5000, 20)  # and 4,000 zeros, which fill one grade
    counts = np.bincount(cuts.searchsorted(values))
    assert len(cuts) >= 17 and counts[0] < 30 and 45 < counts[2:].min() <= counts.max() < 65


@pytest.mark.parametrize(
    ("y", "loss", "settings", "message"),
    [
        (np.zeros(9), losses.Loss(), RANDOM, "do not fit"),
        (np.full(50, 3), losses.Softmax(3), RANDOM, "codes of classes"),
        (np.zeros(50), losses.Loss(), Settings(most_bins=256), "255 bins"),
    ],
)
def test_what_would_overrun_a_buffer_is_refused(y, loss, settings, message):
    with pytest.raises(ValueError, match=message):
        boosted(numbers(50)[0], y, loss, settings, 1)

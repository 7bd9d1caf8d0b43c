"""Tables of lifetimes, and the textbook estimators written out slowly."""

import numpy as np


def outcome(event, time):
    return np.array(list(zip(event, time, strict=True)), [("event", bool), ("time", float)])


def lifetimes(n_rows=400, seed=0):
    """Columns 0 and 1 raise the hazard, and 2 and 3 are noise. Many times are tied."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    lives, follow_up = rng.exponential(size=(2, n_rows))
    lives, follow_up = lives / np.exp(1.2 * X[:, 0] + 0.7 * X[:, 1]), 2 * follow_up
    return X, outcome(lives <= follow_up, np.minimum(lives, follow_up).round(2))


def textbook_curves(y, weights, times):
    """Kaplan-Meier and Nelson-Aalen at each of these ascending times, which include all of y's."""
    alive, hazard, found = 1.0, 0.0, []
    for time in times:
        if failing := weights[y["event"] & (y["time"] == time)].sum():
            share = failing / weights[y["time"] >= time].sum()
            alive, hazard = alive * (1 - share), hazard + share
        found.append((alive, hazard))
    return np.transpose(found)


def concordance_by_pairs(event, time, risk, weights):
    event, time, risk = np.asarray(event, bool), np.asarray(time), np.asarray(risk)
    outlived = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.outer(weights * event, weights) * outlived
    credit = (risk[:, None] > risk) + 0.5 * (risk[:, None] == risk)
    return (pairs * credit).sum() / pairs.sum() if pairs.any() else np.nan

"""What a node's rows add up to in each tree of a grove, in a form that parts can be pooled from."""

from typing import NamedTuple

import numpy as np

from ._grove import Drawn, Grove

_QUANTILES = 1024  # that stand for the targets of a part, where medians are needed


class Summary(NamedTuple):
    """By tree. All is zero for a tree that drew none of the rows."""

    rows: np.ndarray
    weight: np.ndarray
    value: np.ndarray  # trees x slots, or x outputs
    impurity: np.ndarray
    quantiles: np.ndarray | None  # trees x outputs x _QUANTILES


def summarise(rows: Drawn, grove: Grove) -> Summary:
    criterion, targets, n_trees = grove.rules.criterion, rows.targets, len(grove.seeds)
    values, n_outputs = targets.values, targets.values.shape[1]
    width = targets.class_counts.sum() or n_outputs
    weight, value, impurity = np.zeros(n_trees), np.zeros((n_trees, width)), np.zeros(n_trees)
    by_median = criterion == "absolute_error"
    quantiles = np.zeros((n_trees, n_outputs, _QUANTILES)) if by_median else None
    n_rows, room = np.array(list(map(np.count_nonzero, rows.counts))), np.empty(len(values))
    slots = np.ascontiguousarray(values.T, np.intp) if targets.classes else ()
    for tree in np.flatnonzero(n_rows).tolist():
        weights = grove.weights(rows, tree, room)
        weight[tree] = total = weights.sum()
        if targets.classes:
            value[tree] = sum(np.bincount(own, weights, width) for own in slots) / total
            continue
        drawn = np.flatnonzero(weights)
        own, shares = values[drawn], weights[drawn] / total
        if quantiles is not None:
            quantiles[tree], value[tree] = _quantiles(own, shares)
        else:
            value[tree] = _mean(own, shares)
        impurity[tree] = np.einsum("i,ik->", shares, _loss(criterion, own, value[tree])) / n_outputs
    if targets.classes:
        value = value.clip(max=1)
        impurity = _class_impurity(criterion, value, n_outputs)
    return Summary(n_rows, weight, value, impurity, quantiles)


def pooled(parts: list[Summary], criterion: str, n_outputs: int) -> Summary:
    """Exact, except for medians."""
    rows, weights, values, impurities = map(np.array, list(zip(*parts, strict=True))[:4])
    weight = weights.sum(axis=0)
    shares = weights / np.where(weight > 0, weight, 1)
    if parts[0].quantiles is not None:
        quantiles, value = np.zeros_like(parts[0].quantiles), np.zeros_like(values[0])
        impurity, stacked = np.zeros_like(weight), np.array([each.quantiles for each in parts])
        for tree in np.flatnonzero(weight).tolist():
            points = stacked[:, tree].transpose(0, 2, 1).reshape(-1, n_outputs)
            own = shares[:, tree].repeat(_QUANTILES) / _QUANTILES
            quantiles[tree], value[tree] = _quantiles(points[own > 0], own[own > 0])
            impurity[tree] = np.einsum("i,ik->", own, abs(points - value[tree])) / n_outputs
        return Summary(rows.sum(axis=0), weight, value, impurity, quantiles)
    origin = values[shares.argmax(axis=0), np.arange(len(weight))]
    value = origin + np.einsum("pt,ptk->tk", shares, values - origin)
    if criterion in ("gini", "entropy"):
        value = value.clip(0, 1)
        impurity = _class_impurity(criterion, value, n_outputs)
    else:
        impurity = (shares * (impurities + _loss(criterion, values, value).mean(axis=2))).sum(
            axis=0
        )
    return Summary(rows.sum(axis=0), weight, value, impurity, None)


def _mean(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Steps from the heaviest row give back a constant exactly."""
    origin = values[shares.argmax()]
    return origin + np.einsum("i,ik->k", shares, values - origin)


def _quantiles(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By output, evenly spaced quantiles and the median."""
    marks, found = np.append((np.arange(_QUANTILES) + 0.5) / _QUANTILES, 0.5), []
    for own in values.T:
        order = own.argsort(kind="stable")
        found.append(own[order[shares[order].cumsum().searchsorted(marks).clip(max=len(own) - 1)]])
    return np.array(found)[:, :-1], np.array(found)[:, -1]


def _loss(criterion: str, targets: np.ndarray, value: np.ndarray) -> np.ndarray:
    gaps = targets - value
    if criterion != "poisson":
        return abs(gaps) if criterion == "absolute_error" else gaps * gaps
    ratios = np.divide(gaps, value, out=np.zeros_like(gaps), where=value > 0)
    logs = np.log1p(ratios, out=np.zeros_like(gaps), where=ratios > -1)
    return np.maximum(targets * logs - gaps, 0)


def _class_impurity(criterion: str, shares: np.ndarray, n_outputs: int) -> np.ndarray:
    costs = 1 - shares if criterion == "gini" else -np.log2(np.where(shares > 0, shares, 1))
    return (shares * costs).sum(axis=1) / n_outputs

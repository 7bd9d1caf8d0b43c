"""How far to believe a column's values, and its forest's out-of-bag predictions."""

import numpy as np

# In standard errors. On noise about one column in a hundred passes, and is then trusted little.
_LEAST_CORRELATION, _LEAST_LEAD = 3.5, 2.0
_FENCE = 3  # times the range of all but 1% at each end


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ties share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts + len(values)) / 2)[places]


def follows_numbers(truth: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether they correlate beyond chance. By ranks, so that no wild value decides."""
    a, b = centred_ranks(truth), centred_ranks(predicted)
    shared, total = np.sum(a * b), np.sum(a * a) * np.sum(b * b)
    return bool(
        shared > 0 and (len(a) - 2) * shared**2 > _LEAST_CORRELATION**2 * (total - shared**2)
    )


def beats_commonest(truth: np.ndarray, predicted: np.ndarray, commonest: float) -> bool:
    """Whether the forest is right more often beyond chance, on the rows where the two differ."""
    differ = predicted != commonest
    wins, losses = (np.sum(truth[differ] == each) for each in (predicted[differ], commonest))
    return bool(wins - losses > _LEAST_LEAD * np.sqrt(wins + losses))


def fences(values: np.ndarray) -> tuple[float, float]:
    """Bounds that only a wild value or two lie past, which would spoil every fill near them."""
    rising, tail = np.sort(values), 1 + len(values) // 100
    low, high = rising[tail], rising[-1 - tail]
    margin = _FENCE * (high - low)
    return min(low - margin, rising[2]), max(high + margin, rising[-3])


def centre_and_trust(truth: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The least-squares factor on a prediction's distance from the mean, without the extremes."""
    low, high = np.quantile(truth, [0.01, 0.99])
    centre = truth.clip(low, high).mean()
    a, b = truth.clip(low, high) - centre, predicted.clip(low, high) - centre
    if low == high or not (spread := np.sum(b * b)):
        return 0.0, 1.0
    return float(centre), float(np.clip(np.sum(a * b) / spread, 0, 1))

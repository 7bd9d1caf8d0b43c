"""Generated tables in which a category plays a known role."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

CLASS_SHARES = {"50% class": 0.5, "5% class": 0.05, "1% class": 0.01, "0.2% class": 0.002}
CLASS_TARGETS = [*CLASS_SHARES, "5 classes"]
REAL_TARGETS = ["normal target", "Student's t target", "log-normal target"]
ROLES = ["noise", "main effect", "interaction", "main effect and interaction", "proxy of a number"]
_NOISE = 0.7
_CLASS_OFFSETS = np.array([1, 0.5, 0, -1, -3])  # shares from about 35% down to 2%


@dataclass(frozen=True)
class Table:
    X: np.ndarray
    y: np.ndarray
    chances: np.ndarray | None  # rows x classes: the true probabilities
    categories: list[int]


def generate(
    target: str, n_levels: int, zipf: bool, role: str, n_rows: int, rng: np.random.Generator
) -> Table:
    """Four normal columns after one category, or three if they are noise. Codes mean nothing."""
    shares = 1 / rng.permutation(np.arange(1, n_levels + 1)) if zipf else np.ones(n_levels)
    shares /= shares.sum()
    codes = rng.choice(n_levels, (n_rows, 3 if role == "noise" else 1), p=shares)
    numbers = rng.normal(size=(n_rows, 4))

    def effect() -> np.ndarray:
        by_level = rng.normal(size=n_levels)
        by_level -= shares @ by_level
        return by_level[codes[:, 0]] / np.sqrt(shares @ by_level**2)

    def signal(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        if role == "main effect":
            return effect() + u
        if role == "interaction":
            return 1.3 * effect() * u + 0.5 * v
        if role == "main effect and interaction":
            return 0.5 * effect() + 1.3 * effect() * u
        return u + v

    if role == "proxy of a number":  # the level nearly fixes that number, and adds nothing to it
        numbers[:, 0] = effect() + 0.1 * numbers[:, 0]
    y, chances = _outcome(target, signal(*numbers.T[:2]), signal(*numbers.T[2:]), rng)
    X = np.column_stack([codes, numbers]).astype(np.float32)
    return Table(X, y, chances, list(range(codes.shape[1])))


def _outcome(
    target: str, signal: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Only several classes use the second signal."""
    if target == "5 classes":
        angles = np.arange(5) * 2 * np.pi / 5
        logits = 1.5 * (np.outer(signal, np.cos(angles)) + np.outer(second, np.sin(angles)))
        logits += _CLASS_OFFSETS
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, axis=1)
    if target == "Student's t target":
        return signal + _NOISE * rng.standard_t(3, len(signal)), None
    noisy = signal + _NOISE * rng.normal(size=len(signal))
    if target in CLASS_SHARES:
        limit = np.quantile(noisy, 1 - CLASS_SHARES[target])
        chance = ndtr((signal - limit) / _NOISE)
        return (noisy > limit).astype(int), np.column_stack([1 - chance, chance])
    if target == "log-normal target":  # a bounded mean, or one row would decide R²
        return np.exp(1.5 * np.tanh(signal / 1.5) + noisy - signal), None
    return noisy, None

"""A text-like CSR matrix with 40 trees: 20,000 × 50,000 word counts, 0.2% filled, with Zipf's law
for the columns' frequencies. Two classes follow a noisy weighted sum of the 500 commonest words.
Peak is the memory that a fit adds in its own process.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from .harness import data
from .harness.clock import in_turns
from .harness.columns import Row, amount, ratio, score
from .harness.contestants import PAIR, fit, forest
from .harness.isolation import fit_alone
from .harness.scale import sized
from .harness.tracking import Cache, measure_all, named, tracker

TREES = 40
CASES = ["text"]
TABLES = {
    "How many times faster or smaller rfcore is, and test accuracy": [
        *(
            ratio(
                f"{quantity.capitalize()} vs scikit-learn", *(f"{n} {quantity}" for n in PAIR[::-1])
            )
            for quantity in ("fit", "predict", "peak")
        ),
        *(amount(f"{name} fit", "s") for name in PAIR),
        *(amount(f"{name} peak", "MB") for name in PAIR),
        *(score(f"{name} score") for name in PAIR),
    ]
}


def documents() -> data.Workload:
    rng = np.random.default_rng(0)
    n_rows, n_words = sized(25_000, 500), 50_000  # a fifth of the rows are for the test
    length = 124  # with repeats; about 100 distinct words
    odds = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, n_rows * length, p=odds / odds.sum())
    rows = np.repeat(np.arange(n_rows), length)
    X = csr_matrix((np.ones(len(words), np.float32), (rows, words)), (n_rows, n_words))
    signal = X[:, :500].sign() @ rng.normal(size=500)
    signal += rng.normal(0, 0.3 * signal.std(), n_rows)
    return data.split(X, (signal > np.median(signal)).astype(int))


def measure(case: str) -> Row:
    work = documents()
    times, forests = in_turns({name: partial(fit, name, work, TREES) for name in PAIR}, 8)
    predictions = {name: partial(fitted.predict, work.X_test) for name, fitted in forests.items()}
    row = named("fit", times) | named("predict", in_turns(predictions, 1)[0])
    for name, fitted in forests.items():
        row[f"{name} score"] = fitted.score(work.X_test, work.y_test)
        row[f"{name} peak"] = fit_alone(forest(name, work, TREES), work)[1]
    return row


def setup_cache() -> Cache:
    return measure_all(measure, CASES)


track_figure = tracker(CASES, TABLES)

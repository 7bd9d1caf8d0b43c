"""Times calls, with equal treatment for all."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

from .scale import sized

MOST_ROUNDS = 15
_PAUSE_SECONDS = 0.01  # lets the last call's threads stop spinning


def in_turns(
    calls: dict[str, Callable[[], Any]], seconds: float, pick: Callable[[list[float]], float] = min
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each call's picked time and last result. Rounds start until `seconds` have passed."""
    times, results = {name: [] for name in calls}, {}
    deadline = time.perf_counter() + sized(seconds, 0)
    for _ in range(MOST_ROUNDS):
        for name, call in calls.items():
            results[name] = None  # frees the last one outside the timing
            time.sleep(_PAUSE_SECONDS)
            start = time.perf_counter()
            results[name] = call()
            times[name].append(time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    return {name: pick(each) for name, each in times.items()}, results


def one_row_seconds(fitted: Any, X: Any) -> float:
    """The median time to predict one row, over different rows, on one thread or as fitted."""
    rows, n_jobs = [X[i : i + 1] for i in range(min(len(X), sized(50, 3)))], fitted.n_jobs
    return min(_median_seconds(fitted.set_params(n_jobs=n).predict, rows) for n in (1, n_jobs))


def _median_seconds(call: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - start)
    return statistics.median(times)

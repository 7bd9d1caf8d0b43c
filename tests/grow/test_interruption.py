"""Ctrl-C while a thread is inside a kernel, in the middle of a very deep tree."""

import os
import subprocess
import sys

import numpy as np
import pytest

from rfcore._model.sampler import Sampler

# Alternating classes make each split peel off one row. The signal is sent only once the grower
# has been entered, and the script reports that the kernel had not returned by then.
INTERRUPTED = """
import os, signal, threading, numpy as np, rfcore
from rfcore._grow import bagging
signal.signal(signal.SIGINT, signal.default_int_handler)
forest = rfcore.RandomForestClassifier(1, bootstrap=False).fit([[0], [1]], ["a", "b"])
Grower, events = bagging.Grower, []

def interrupt():
    events.append("signalled")
    os.kill(os.getpid(), signal.SIGINT)

class Watched:
    def __init__(self, *arguments):
        self.grower = Grower(*arguments)

    def grow(self, seeds):
        threading.Timer(0.3, interrupt).start()
        fields = self.grower.grow(seeds)
        events.append("returned")
        return fields

bagging.Grower, rows = Watched, np.arange(3_000_000)
try:
    forest.set_params(criterion={criterion!r}).fit(rows[:, None], rows % 2)
except KeyboardInterrupt:
    threads = sum("rfcore" in thread.name for thread in threading.enumerate())
    print(*events, *forest.predict([[0], [1]]), threads)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_ctrl_c_reaches_the_kernel(criterion):
    command = [sys.executable, "-c", INTERRUPTED.format(criterion=criterion)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["signalled", "returned", "a", "b", "0"], done.stderr


# Uninterrupted, a single block of these rows takes half a minute of CPU time.
DEEP_PREDICTION = """
import os, signal, threading, time, numpy as np, rfcore
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.arange(6000)[:, None]
tree = rfcore.RandomForestClassifier(1, bootstrap=False).fit(rows, rows[:, 0] % 2)
forest = rfcore.merge([tree] * 60)
deepest = np.full((130_000, 1), rows[tree.apply(rows).argmax(), 0], np.float32)
forest.predict(deepest[:1])
for n_jobs, method in (1, "predict"), (2, "predict"), (2, "apply"), (1, "decision_path"):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    try:
        getattr(forest.set_params(n_jobs=n_jobs), method)(deepest)
    except KeyboardInterrupt:
        print(time.process_time() - start < 5)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_prediction_in_very_deep_trees():
    command = [sys.executable, "-c", DEEP_PREDICTION]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True"] * 4, done.stderr


def test_the_sampler_stops_drawing_when_told():
    sampler, bits = Sampler(8_000_000, 8_000_000), np.zeros((2, 1_000_000), np.uint8)
    sampler.mark_in_bag(np.ones(1, np.uint64), bits[:1])
    sampler.mark_in_bag(np.ones(1, np.uint64), bits[1:], np.ones(1, np.uint8))
    whole, stopped = np.unpackbits(bits, axis=1).mean(axis=1)
    assert whole == pytest.approx(1 - 1 / np.e, abs=0.01)
    assert stopped < 0.2


# Uninterrupted, each of these takes many seconds.
MANY_DRAWS = """
import os, signal, threading, time, numpy as np, rfcore
from rfcore._model.sampler import Sampler
signal.signal(signal.SIGINT, signal.default_int_handler)
weights, groups = np.linspace(1, 2, 1000), np.arange(1000, dtype=np.int32) // 2
forest = rfcore.RandomForestRegressor(1, max_samples=2**30)
for call in (
    lambda: forest.fit(weights[:, None], weights, weights),
    lambda: Sampler(1000, 2**34).counts(0, 0, 10),
    lambda: Sampler(1000, 2**34, groups=groups).rows(0),
):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    try:
        call()
    except KeyboardInterrupt:
        print(time.process_time() - start < 2)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_the_draws_of_a_huge_sample():
    command = [sys.executable, "-c", MANY_DRAWS]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True"] * 3, done.stderr

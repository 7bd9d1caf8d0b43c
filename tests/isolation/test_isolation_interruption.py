"""Ctrl-C in the calls of the estimators that have no y."""

import os
import subprocess
import sys

import pytest

# Uninterrupted, each call takes over ten seconds. Equal rows make the grower read every column.
INTERRUPTED = """
import os, signal, threading, time, numpy as np, rfcore, scipy.sparse
signal.signal(signal.SIGINT, signal.default_int_handler)
few = np.random.default_rng(0).normal(size=(256, 2))
forest = rfcore.IsolationForest(n_estimators=2000, n_jobs=1).fit(few)
imputer = rfcore.ForestImputer(n_jobs=1).fit(few)
models = forest._model, imputer._model
for call, X in [
    (forest.score_samples, np.broadcast_to(few[0], (5_000_000, 2))),
    (forest.set_params(max_samples=1.0).fit, scipy.sparse.csr_array((100_000, 200_000))),
    (imputer.set_params(n_estimators=300_000).fit, few),
]:
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    try:
        call(X)
    except KeyboardInterrupt:
        print(time.process_time() - start < 5 and models == (forest._model, imputer._model))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_call_and_leaves_the_earlier_fit():
    command = [sys.executable, "-c", INTERRUPTED]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True"] * 3, done.stderr

"""Fitting, predicting and storing a forest."""

import itertools
import pickle
import tempfile
from pathlib import Path

import rfcore

from . import workloads
from .workloads import TREES, available


class Fit:
    params = (available(TREES), ["RandomForest", "ExtraTrees"])
    param_names = ("table", "kind")

    def setup(self, table: str, kind: str) -> None:
        self.work = workloads.load(table)
        self.forest = self.work.forest(rfcore, TREES[table], kind)

    def time_fit(self, *_: str) -> None:
        self.forest.fit(self.work.X, self.work.y)

    def peakmem_fit(self, *_: str) -> None:
        self.forest.fit(self.work.X, self.work.y)


class Fitted:
    params = available(TREES)
    param_names = ("table",)
    repeat = 3  # asv runs setup, and so a fit, before each

    def setup(self, table: str) -> None:
        self.work = workloads.load(table)
        self.forest = self.work.forest(rfcore, TREES[table]).fit(self.work.X, self.work.y)
        self.rows = itertools.cycle(self.work.X_test[:1000, None])
        self.forest.predict(next(self.rows))  # builds what prediction caches

    def time_predict(self, _: str) -> None:
        self.forest.predict(self.work.X_test)

    def time_predict_one_row(self, _: str) -> None:
        self.forest.predict(next(self.rows))

    def time_save_and_load(self, _: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.forest.save(path := Path(folder, "forest.rfcore"))
            rfcore.load(path)

    def track_pickle_bytes(self, _: str) -> int:
        return len(pickle.dumps(self.forest))

    def track_test_error(self, _: str) -> float:
        """One minus the score, since asv takes a rise for a regression."""
        return 1 - self.forest.score(self.work.X_test, self.work.y_test)


class Auto:
    params = available(["adult", "california", "friedman"])
    param_names = ("table",)

    def setup(self, table: str) -> None:
        self.work = workloads.split(*workloads.read(table)).capped(4000, 10_000)
        self.auto = self.work.estimator(rfcore, "AutoForest")(n_jobs=2, random_state=0)

    def time_fit(self, _: str) -> None:
        self.auto.fit(self.work.X, self.work.y)

    def track_test_error(self, _: str) -> float:
        return 1 - self.auto.fit(self.work.X, self.work.y).score(self.work.X_test, self.work.y_test)

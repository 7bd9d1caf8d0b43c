"""rfcore alone on the race's workloads, to compare commits with `asv continuous`."""

import itertools
import pickle

from .harness import data
from .harness.contestants import fit


class Fit:
    params = data.available(data.RACE_TREES)
    param_names = ("workload",)

    def setup(self, name: str) -> None:
        self.work = data.load(name)

    def time_fit(self, name: str) -> None:
        fit("rfcore", self.work, data.RACE_TREES[name])

    def peakmem_fit(self, name: str) -> None:
        fit("rfcore", self.work, data.RACE_TREES[name])


class Fitted:
    params = data.available(data.RACE_TREES)
    param_names = ("workload",)
    repeat = 3  # asv runs setup, and so a fit, before each

    def setup(self, name: str) -> None:
        self.work = data.load(name)
        self.forest = fit("rfcore", self.work, data.RACE_TREES[name])
        self.rows = itertools.cycle(self.work.X_test[:1000, None])
        self.forest.predict(next(self.rows))  # builds what prediction caches

    def time_predict(self, name: str) -> None:
        self.forest.predict(self.work.X_test)

    def time_predict_one_row(self, name: str) -> None:
        self.forest.predict(next(self.rows))

    def track_pickle_bytes(self, name: str) -> int:
        return len(pickle.dumps(self.forest))

    def track_test_error(self, name: str) -> float:
        """One minus the score, since asv takes a rise for a regression."""
        return 1 - self.forest.score(self.work.X_test, self.work.y_test)

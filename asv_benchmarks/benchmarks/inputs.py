"""Tables that are costly to read."""

import rfcore

from . import workloads


class Input:
    params = (["categories", "objects", "numeric text", "sparse"],)
    param_names = ("form",)
    repeat = 3

    def setup(self, form: str) -> None:
        if form == "sparse":
            self.work = workloads.word_counts()
        elif form == "categories":
            self.work = workloads.split(*workloads.many_categories(20))
        else:
            frame, y = workloads.read("friedman")
            frame = frame[:25_000].astype(object if form == "objects" else str)
            self.work = workloads.split(frame, y[:25_000])
        self.forest = self.work.forest(rfcore, 20).fit(self.work.X, self.work.y)

    def time_fit(self, _: str) -> None:
        self.forest.fit(self.work.X, self.work.y)

    def time_predict(self, _: str) -> None:
        self.forest.predict(self.work.X_test)

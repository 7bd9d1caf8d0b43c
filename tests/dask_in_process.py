"""The fit on partitions without a cluster: each task runs at once, in this process."""

import copy
from collections import defaultdict
from itertools import pairwise

import numpy as np

from rfcore.dask._blocks import Block
from rfcore.dask._partitioned import fit_blocks
from rfcore.dask._survey import survey_partition, survey_parts
from rfcore.dask._tasks import add_up


def count_rows(piece):
    return sum(map(count_rows, piece.values())) if isinstance(piece, dict) else len(piece.labels)


class Eager:
    """Stands for `Tasks`, and notes the most rows that came together in one place."""

    most_rows = 0

    def hold(self, value):
        return value

    def each(self, work, columns, *shared):
        return [work(*own, *shared) for own in zip(*columns, strict=True)]

    keep = each

    def total(self, work, columns, *shared):
        return [add_up(*self.each(work, columns, *shared))]

    def exchange(self, deal, columns, finish, n, *shared):
        places = defaultdict(list)
        for pieces in self.each(deal, columns, *shared):
            for place, piece in pieces.items():
                places[place].append(piece)
        sizes = [sum(map(count_rows, own)) for own in places.values()]
        self.most_rows = max(self.most_rows, *sizes)
        return [finish(places.pop(place), place, *shared) for place in range(n)]

    def results(self, results):
        return results


def fit_in_parts(forest, X, y, n_parts, sample_weight=None, groups=None, tasks=None):
    forest, ends = copy.copy(forest), np.linspace(0, len(X), n_parts + 1).astype(int)
    settings, given = forest._settings(), (X, y, sample_weight, groups)
    blocks = [
        Block(*(None if each is None else each[a:b] for each in given)) for a, b in pairwise(ends)
    ]
    marks = settings.categorical_features, settings.text_features

    def surveyor(blocks):
        def ask(whole):
            return [survey_partition(*each, marks, whole, settings.task) for each in blocks]

        return survey_parts(ask, settings.task, set())

    forest._model = fit_blocks(tasks or Eager(), settings, blocks, *surveyor(blocks), surveyor)
    return forest

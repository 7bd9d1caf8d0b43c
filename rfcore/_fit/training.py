"""One call of `fit`: from a checked training set to a model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import read_training
from .._input.fingerprint import digest_rows
from .._input.targets import read_targets
from .._model.model import Model, OutOfBag, Run
from .._model.sampler import tree_seeds
from .._model.trees import Trees, join_trees
from .._model.voting import Vote
from . import tuning
from .drawing import plan_draws
from .oob import OutOfBagSums
from .resolving import resolve_rules, resolve_vote
from .scoring import check_metric, score
from .settings import Settings

NO_OOB = "the last fit did not ask for them. Fit with oob_score=True"

Grow = Callable[..., Trees]  # from rules and seeds


def read_data(settings: Settings, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
    schema, matrix = read_training(X, settings.categorical_features)
    targets = read_targets(y, matrix.shape[0], settings.classifies)
    return plan_draws(settings, schema, matrix, targets, sample_weight)


def train(
    settings: Settings, data: TrainingSet, earlier: Model | None = None, grow: Grow | None = None
) -> Model:
    """Fit by the forest's parameters, adding to the trees of `earlier` in a warm start.

    `grow` replaces this process's threads as the source of trees. It also gets `workers`, to
    report its progress to.
    """
    rules = resolve_rules(settings, data.schema, data.targets)
    vote = resolve_vote(settings, data.targets.classes)
    if isinstance(settings.oob_score, str):
        check_metric(settings.oob_score, data.targets, "oob_score")
    with Workers(settings.n_jobs, settings.verbose) as workers:
        digest = digest_rows(data.matrix, data.targets, workers)
        if earlier and settings.oob_options:
            _check_same_rows(earlier, data, digest)
        grow = partial(grow, workers=workers) if grow else TreeBuilder(data, workers).grow
        job = _Job(settings, data, vote, workers, grow, earlier)
        search = None
        if settings.max_features != "oob":
            stand = job.plant(rules)
        elif earlier and earlier.search:
            stand = job.plant(replace(rules, max_features=earlier.max_features))
            search = earlier.search
        else:
            stand, search = job.search(rules)
        if settings.n_estimators == "auto":
            job.complete(stand)
        return job.finish(stand, digest, search)


def _check_same_rows(earlier: Model, data: TrainingSet, digest: int) -> None:
    for run in earlier.runs:
        same = run.digest == digest and run.sampling.n_rows == data.sampling.n_rows
        if not (same and run.sampling.n_draws):
            raise ValueError(
                "A warm start with out-of-bag figures needs the rows of the earlier fit, in the "
                "same order, and bootstrap=True throughout. Pass those rows, turn the OOB options "
                "off, or set warm_start=False."
            )


class _Stand:
    """Trees grown under one set of rules, with their out-of-bag sums if wanted."""

    def __init__(self, rules: Rules, sums: OutOfBagSums | None) -> None:
        self.rules, self.sums = rules, sums
        self.parts: list[Trees] = []
        self.n_trees = 0
        self.losses: list[float] = []  # after each step of "auto"


class _Job:
    def __init__(
        self,
        settings: Settings,
        data: TrainingSet,
        vote: Vote,
        workers: Workers,
        grow: Grow,
        earlier: Model | None,
    ) -> None:
        self.settings, self.data, self.vote, self.workers = settings, data, vote, workers
        self.grow, self.earlier = grow, earlier
        self.seed = draw_seed(settings.random_state)
        self.n_kept = len(earlier.trees) if earlier else 0
        self.n_dropped = earlier.n_grown - self.n_kept if earlier else 0

    def plant(self, rules: Rules) -> _Stand:
        """Grow the trees asked for, or the least that "auto" takes."""
        stand = _Stand(rules, None)
        if self.earlier:
            stand.parts, stand.n_trees = [self.earlier.trees], self.n_kept
        if self.settings.oob_options:
            stand.sums = OutOfBagSums(self.data, self.vote, self.workers)
            if self.earlier:
                _add_runs(stand.sums, self.earlier.trees, self.earlier.runs)
        if self.settings.n_estimators != "auto":
            self._extend(stand, self.settings.n_estimators)
        else:
            self.complete(stand, tuning.AUTO_FLOOR)
        return stand

    def complete(self, stand: _Stand, enough: int = tuning.AUTO_CAP) -> None:
        assert stand.sums is not None
        while stand.n_trees < enough:
            wanted = tuning.next_tree_count(stand.n_trees, stand.losses)
            if wanted == stand.n_trees:
                return
            self._extend(stand, wanted)
            stand.losses.append(tuning.squared_loss(*stand.sums.scored()))

    def _extend(self, stand: _Stand, n_trees: int) -> None:
        if n_trees == stand.n_trees:
            return
        # Seeds follow the trees' numbers, so all candidates of a search share their samples.
        seeds = tree_seeds(self.seed, self.n_dropped + stand.n_trees, n_trees - stand.n_trees)
        stand.parts.append(self.grow(stand.rules, seeds))
        stand.n_trees = n_trees
        if stand.sums:
            stand.sums.add(stand.parts[-1], self.data.sampling)

    def search(self, rules: Rules) -> tuple[_Stand, dict[int, float]]:
        def attempt(count: int) -> tuple[float, float, _Stand]:
            stand = self.plant(replace(rules, max_features=count))
            assert stand.sums is not None
            truth, means = stand.sums.scored()
            value = score(self.settings.oob_score, truth, means, self._settle_vote(stand.sums))
            return float(value), tuning.squared_loss(truth, means), stand

        return tuning.search_max_features(rules.max_features, self.data.schema.n_columns, attempt)

    def _settle_vote(self, sums: OutOfBagSums) -> Vote:
        if "decision_threshold" not in self.settings.self_tuned:
            return self.vote
        sums.require_classes(self.data.sampling, "decision_threshold")
        return tuning.with_best_threshold(self.vote, *sums.scored())

    def finish(self, stand: _Stand, digest: int, search: dict[int, float] | None) -> Model:
        data, earlier, parts, vote = self.data, self.earlier, stand.parts, self.vote
        trees = parts[0] if len(parts) == 1 else join_trees(parts, self.workers)
        runs = earlier.runs if earlier else ()
        if n_new := len(trees) - self.n_kept:
            runs += (Run(n_new, stand.rules.criterion, data.sampling, digest),)
        oob: OutOfBag | str = NO_OOB
        if sums := stand.sums:
            for name in self.settings.self_tuned:
                sums.require_classes(data.sampling, name)
            sums.warn_of_unscored_rows(data.sampling)
            vote = self._settle_vote(sums)
            if vote != self.vote:  # the error curve follows the threshold too
                sums = OutOfBagSums(data, vote, self.workers)
                _add_runs(sums, trees, runs)
            oob = sums.summarise(self.settings.oob_score)
        return Model(
            schema=data.schema,
            classes=data.targets.classes,
            trees=trees,
            runs=runs,
            vote=vote,
            max_features=stand.rules.max_features,
            search=search,
            oob=oob,
            n_grown=self.n_dropped + len(trees),
            batch_trees=len(trees),
        )


def _add_runs(sums: OutOfBagSums, trees: Trees, runs: tuple[Run, ...]) -> None:
    first = 0
    for run in runs:
        sums.add(trees.take(first, first + run.n_trees), run.sampling)
        first += run.n_trees

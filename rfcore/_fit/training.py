"""One call of `fit`: from a checked training set to a model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._base.seeds import draw_seed
from .._base.threads import Workers
from .._grow.bagging import TreeBuilder
from .._grow.rules import Rules
from .._grow.training_set import TrainingSet
from .._input import Matrix, Schema, read_training
from .._input.fingerprint import digest_rows
from .._input.targets import Targets
from .._model.links import Link
from .._model.model import Bagging, Model
from .._model.runs import Run
from .._model.sampler import tree_seeds
from .._model.trees import Trees, join_trees
from .._tasks import Task
from . import tuning
from .calibrating import fit_calibration
from .cautions import check_unscored_rows, require_classes
from .drawing import plan_draws
from .entities import warn_of_unnamed_entities
from .forward import Refit, forecast, smaller_forests, with_forward
from .keeping import check_kept_start, with_kept_rows
from .oob import OutOfBagSums
from .probes import probes_of
from .recounting import read_counting_copies_once
from .resolving import resolve_rules
from .screening import without_idle_parts
from .settings import Settings
from .side_forests import SideForests
from .timeline import Timeline, find_time_column, timeline_of

NO_OOB = "the last fit did not ask for them. Fit with oob_score=True"
_SHAPING = frozenset({"max_features", "min_samples_leaf"})  # choosing these takes a forest each

Grow = Callable[..., Trees]  # from rules and seeds


def read_table(settings: Settings, X: Any, y: Any) -> tuple[Schema, Matrix, Targets]:
    marks, texts = settings.categorical_features, settings.text_features
    read = partial(read_training, X, marks, text_features=texts)
    return read_counting_copies_once(read, partial(settings.task.read, y), settings.n_jobs)


def read_data(
    settings: Settings, X: Any, y: Any, sample_weight: Any, groups: Any = None
) -> TrainingSet:
    data = plan_draws(settings, *read_table(settings, X, y), sample_weight, groups)
    return without_idle_parts(data, settings.n_jobs)


def train(
    settings: Settings, data: TrainingSet, earlier: Model | None = None, grow: Grow | None = None
) -> Model:
    """Fit by the forest's parameters, adding to the trees of `earlier` in a warm start.

    `grow` replaces this process's threads as the source of trees. It also gets `workers`, to
    report its progress to.
    """
    task = task_of(settings, data, earlier)
    rules = resolve_rules(settings, data.schema, data.targets)
    time_column = find_time_column(settings, data.schema, data.matrix)
    timeline = timeline_of(settings, data, time_column) if settings.oob_options else None
    with Workers(settings.n_jobs, settings.verbose) as workers:
        digest = digest_rows(data.matrix, data.targets, workers)
        if earlier and settings.keep_rows:
            check_kept_start(earlier, data, digest)
        if earlier and settings.oob_options:
            _check_same_rows(earlier, data, digest, settings.oob_options[0])
            earlier = earlier.knowing(data.targets)
        probes = probes_of(data.matrix, workers)
        fit = Fit(settings, data, task, workers, grow, earlier, probes=probes, timeline=timeline)
        return replace(fit.run(rules, digest), time_column=time_column)


def task_of(settings: Settings, data: TrainingSet, earlier: Model | None = None) -> Task:
    if earlier:
        task = earlier.task.after(data.targets, settings)
    else:
        task = settings.task.of(data.targets, settings, data.weights.given(data.targets))
    if isinstance(settings.oob_score, str):
        task.metric(settings.oob_score, "oob_score")
    return task


def _check_same_rows(earlier: Model, data: TrainingSet, digest: int, option: str) -> None:
    for run in earlier.runs:
        same = run.digest == digest and run.sampling.n_rows == data.sampling.n_rows
        groups: Any = run.sampling.groups, data.sampling.groups
        if not (same and run.sampling.n_draws and np.array_equal(*groups)):
            raise ValueError(
                f"A warm start with out-of-bag figures, which {option} asks for, needs the rows of "
                "the earlier fit, in the same order and groups, and bootstrap=True throughout. "
                "Pass those rows, turn the OOB options off, or set warm_start=False."
            )


@dataclass
class _Candidate:
    """Trees grown under one set of rules, with their out-of-bag sums if wanted."""

    rules: Rules
    sums: OutOfBagSums | None = None
    parts: list[Trees] = field(default_factory=list)
    n_trees: int = 0
    losses: list[float] = field(default_factory=list)  # after each step of "auto"


class Fit:
    """Only `grow`, `new_sums`, `side_forests` and `refit` read the matrix. Dask replaces them."""

    def __init__(
        self,
        settings: Settings,
        data: TrainingSet,
        task: Task,
        workers: Workers,
        grow: Grow | None,
        earlier: Model | None,
        *,
        probes: np.ndarray | None = None,
        timeline: Timeline | None = None,
    ) -> None:
        self.settings, self.data, self.task, self.workers = settings, data, task, workers
        self.builder, self.earlier = TreeBuilder(data, workers), earlier
        self.grow: Grow = partial(grow, workers=workers) if grow else self.builder.grow
        self.probes, self.timeline = probes, timeline
        self.seed = draw_seed(settings.random_state)
        self.n_kept = len(earlier.trees) if earlier else 0
        self.n_dropped = earlier.bagged.n_grown - self.n_kept if earlier else 0
        self.search: dict[int, float] | None = None

    def new_sums(self, task: Task, link: Link) -> OutOfBagSums:
        return OutOfBagSums(self.data, task.vote, self.workers, link)

    def side_forests(self) -> SideForests:
        return SideForests(self.data, self.seed, self.workers, self.builder.ranks)

    def refit(self, model: Model, rules: Rules) -> Refit:
        ranks = self.builder.ranks
        return smaller_forests(model, self.settings, self.data, rules, self.workers, ranks)

    def run(self, rules: Rules, digest: int) -> Model:
        candidate = self.choose(rules)
        if self.settings.n_estimators == "auto":
            self.add_until_settled(candidate)
        return self.finish(candidate, digest)

    def choose(self, rules: Rules) -> _Candidate:
        """Grow under these rules, or under the best ones if some are left to the forest."""
        earlier, open_ = self.earlier, set(self.settings.self_tuned) & _SHAPING
        if earlier:  # what the earlier fit chose stands
            kept = open_ if self.settings.n_estimators == self.n_kept else open_ & earlier.chosen
            if "max_features" in kept:
                rules = replace(rules, max_features=earlier.bagged.max_features)
                self.search = earlier.bagged.search
            if "min_samples_leaf" in kept:
                rules = replace(rules, min_leaf=earlier.bagged.min_leaf)
            open_ = open_ - kept
        if not open_:
            return self._grow_candidate(rules)
        search = tuning.Search(rules.max_features, rules.min_leaf, partial(self._attempt, rules))
        if "min_samples_leaf" in open_:
            search.vary_leaf_size(self.data.sampling.n_rows)
        if "max_features" in open_:
            search.vary_max_features(self.data.schema.n_drawable)
            if "min_samples_leaf" in open_ and search.best.rules.max_features != rules.max_features:
                search.vary_leaf_size(self.data.sampling.n_rows)
            self.search = search.scores_by_count()
        return search.best

    def _attempt(self, rules: Rules, count: int, leaf: int) -> tuple[float, float, _Candidate]:
        candidate = self._grow_candidate(replace(rules, max_features=count, min_leaf=leaf))
        assert candidate.sums is not None
        link, task = self._settle(candidate.sums)
        truth, means, weights = candidate.sums.scored(link)
        value = task.score(self.settings.oob_score, truth, means, weights)
        return float(value), truth.squared_loss(means, weights), candidate

    def _grow_candidate(self, rules: Rules) -> _Candidate:
        """Grow the trees asked for, or the least that "auto" takes."""
        candidate = _Candidate(rules)
        if self.earlier:
            candidate.parts, candidate.n_trees = [self.earlier.trees], self.n_kept
        if self.settings.oob_options:
            candidate.sums = self.new_sums(self.task, Link())
            if self.earlier:
                candidate.sums.add_runs(self.earlier.trees, self.earlier.runs)
        if self.settings.n_estimators != "auto":
            self._extend(candidate, self.settings.n_estimators)
        else:
            self.add_until_settled(candidate, tuning.AUTO_FLOOR)
        return candidate

    def add_until_settled(self, candidate: _Candidate, enough: int = tuning.AUTO_CAP) -> None:
        assert candidate.sums is not None
        while candidate.n_trees < enough:
            wanted = tuning.next_tree_count(candidate.n_trees, candidate.losses)
            if wanted == candidate.n_trees:
                return
            self._extend(candidate, wanted)
            truth, means, weights = candidate.sums.scored()
            candidate.losses.append(truth.squared_loss(means, weights))

    def _extend(self, candidate: _Candidate, n_trees: int) -> None:
        if not (n_new := n_trees - candidate.n_trees):
            return
        # Seeds follow the trees' numbers, so all candidates of a search share their samples.
        seeds = tree_seeds(self.seed, self.n_dropped + candidate.n_trees, n_new)
        candidate.parts.append(self.grow(candidate.rules, seeds))
        candidate.n_trees = n_trees
        if candidate.sums:
            candidate.sums.add(candidate.parts[-1], self.data.sampling)

    def _settle(self, sums: OutOfBagSums) -> tuple[Link, Task]:
        """The calibration, and then the threshold on the calibrated probabilities."""
        link, tuned = Link(), self.settings.self_tuned
        task: Any = self.task
        if "calibration" in tuned:
            require_classes(self.data, sums.n_trees, "calibration")
            truth, means, weights = sums.scored()
            link = fit_calibration(means, truth.values[:, 0], weights)
        if "decision_threshold" in tuned:
            require_classes(self.data, sums.n_trees, "decision_threshold")
            task = task.with_best_threshold(*sums.scored(link))
        return link, task

    def finish(self, candidate: _Candidate, digest: int) -> Model:
        data, earlier, rules = self.data, self.earlier, candidate.rules
        trees, runs = join_trees(candidate.parts), earlier.runs if earlier else ()
        n_grown, chosen = self.n_dropped + len(trees), frozenset(self.settings.self_tuned)
        bagging = Bagging(
            trees, rules.max_features, rules.min_leaf, n_grown, len(trees), self.search
        )
        if n_new := len(trees) - self.n_kept:
            balanced = data.sampling.classes is not None
            run = Run(n_new, rules.criterion, data.sampling, digest, data.weights, balanced)
            runs += (replace(run, probes=self.probes),)
        elif earlier:  # no tree grew under the new rules
            bagging = replace(earlier.bagged, batch_trees=len(trees), kept=None)
            chosen = (chosen - _SHAPING) | (earlier.chosen & _SHAPING)
        model = Model(data.schema, self.task, (), runs, NO_OOB, chosen=chosen, bagging=bagging)
        model, side, forecasts = model.with_trees(trees, runs), self.side_forests(), None
        if candidate.sums:
            model = self._with_out_of_bag(model, candidate.sums)
            warn_of_unnamed_entities(side)
        if self.timeline:
            forecasts = forecast(self.timeline, self.refit(model, rules))
            model = with_forward(model, forecasts, data, self.settings.oob_score)
        if self.settings.keep_rows:
            model = with_kept_rows(model, side, candidate.sums, forecasts)
        return model

    def _with_out_of_bag(self, model: Model, sums: OutOfBagSums) -> Model:
        for name in self.settings.self_tuned:
            require_classes(self.data, sums.n_trees, name)
        check_unscored_rows(self.data, sums.n_trees, self.settings.oob_options[0])
        link, task = self._settle(sums)
        if not link.is_identity or task is not self.task:  # the error curve follows them too
            sums = self.new_sums(task, link)
            sums.add_runs(model.trees, model.runs)
        oob = sums.summarise(task, self.settings.oob_score)
        return replace(model, task=task, link=link, oob=oob)

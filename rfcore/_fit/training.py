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
from .._input import read_training
from .._input.fingerprint import digest_rows
from .._input.targets import read_targets
from .._model.calibration import Calibration
from .._model.model import Model, Run
from .._model.sampler import tree_seeds
from .._model.trees import Trees, join_trees
from .._model.voting import Vote
from . import tuning
from .calibrating import fit_calibration
from .cautions import check_unscored_rows, require_classes
from .drawing import plan_draws
from .entities import warn_of_unnamed_entities
from .keeping import check_kept_start, keep_rows
from .oob import OutOfBagSums
from .resolving import resolve_rules, resolve_vote
from .scoring import check_metric, score
from .settings import Settings
from .side_forests import SideForests

NO_OOB = "the last fit did not ask for them. Fit with oob_score=True"
_SHAPING = frozenset({"max_features", "min_samples_leaf"})  # choosing these takes a forest each

Grow = Callable[..., Trees]  # from rules and seeds


def read_data(
    settings: Settings, X: Any, y: Any, sample_weight: Any, groups: Any = None
) -> TrainingSet:
    schema, matrix = read_training(X, settings.categorical_features)
    targets = read_targets(y, matrix.shape[0], settings.classifies)
    return plan_draws(settings, schema, matrix, targets, sample_weight, groups)


def train(
    settings: Settings, data: TrainingSet, earlier: Model | None = None, grow: Grow | None = None
) -> Model:
    """Fit by the forest's parameters, adding to the trees of `earlier` in a warm start.

    `grow` replaces this process's threads as the source of trees. It also gets `workers`, to
    report its progress to.
    """
    rules = resolve_rules(settings, data.schema, data.targets)
    if isinstance(settings.oob_score, str):
        check_metric(settings.oob_score, data.targets, "oob_score")
    if earlier and not earlier.vote.unsure and settings.pos_label is None:
        # The first rows settled the positive class.
        vote = resolve_vote(settings, data.targets.take(slice(0)))
    else:
        vote = resolve_vote(settings, data.targets, data.weights.given(data.targets))
    with Workers(settings.n_jobs, settings.verbose) as workers:
        digest = digest_rows(data.matrix, data.targets, workers)
        if earlier and settings.keep_rows:
            check_kept_start(earlier, data, digest)
        if earlier and settings.oob_options:
            _check_same_rows(earlier, data, digest, settings.oob_options[0])
            earlier = earlier.knowing(data.targets)
        grow = partial(grow, workers=workers) if grow else TreeBuilder(data, workers).grow
        fit = _Fit(settings, data, vote, workers, grow, earlier)
        candidate = fit.choose(rules)
        if settings.n_estimators == "auto":
            fit.add_until_settled(candidate)
        return fit.finish(candidate, digest)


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


class _Fit:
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
        self.search: dict[int, float] | None = None

    def choose(self, rules: Rules) -> _Candidate:
        """Grow under these rules, or under the best ones if some are left to the forest."""
        earlier, open_ = self.earlier, set(self.settings.self_tuned) & _SHAPING
        if earlier:  # what the earlier fit chose stands
            kept = open_ if self.settings.n_estimators == self.n_kept else open_ & earlier.chosen
            if "max_features" in kept:
                rules = replace(rules, max_features=earlier.max_features)
                self.search = earlier.search
            if "min_samples_leaf" in kept:
                rules = replace(rules, min_leaf=earlier.min_leaf or 1)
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
        calibration, vote = self._settle(candidate.sums)
        truth, means, weights = candidate.sums.scored(calibration)
        value = score(self.settings.oob_score, truth, means, vote, weights)
        return float(value), tuning.squared_loss(truth, means, weights), candidate

    def _grow_candidate(self, rules: Rules) -> _Candidate:
        """Grow the trees asked for, or the least that "auto" takes."""
        candidate = _Candidate(rules)
        if self.earlier:
            candidate.parts, candidate.n_trees = [self.earlier.trees], self.n_kept
        if self.settings.oob_options:
            candidate.sums = OutOfBagSums(self.data, self.vote, self.workers)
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
            candidate.losses.append(tuning.squared_loss(*candidate.sums.scored()))

    def _extend(self, candidate: _Candidate, n_trees: int) -> None:
        if not (n_new := n_trees - candidate.n_trees):
            return
        # Seeds follow the trees' numbers, so all candidates of a search share their samples.
        seeds = tree_seeds(self.seed, self.n_dropped + candidate.n_trees, n_new)
        candidate.parts.append(self.grow(candidate.rules, seeds))
        candidate.n_trees = n_trees
        if candidate.sums:
            candidate.sums.add(candidate.parts[-1], self.data.sampling)

    def _settle(self, sums: OutOfBagSums) -> tuple[Calibration | None, Vote]:
        """The calibration, and then the threshold on the calibrated probabilities."""
        calibration, vote, tuned = None, self.vote, self.settings.self_tuned
        if "calibration" in tuned:
            require_classes(self.data, sums.n_trees, "calibration")
            truth, means, weights = sums.scored()
            calibration = fit_calibration(means, truth.values[:, 0], weights)
        if "decision_threshold" in tuned:
            require_classes(self.data, sums.n_trees, "decision_threshold")
            vote = tuning.with_best_threshold(vote, *sums.scored(calibration))
        return calibration, vote

    def finish(self, candidate: _Candidate, digest: int) -> Model:
        data, earlier, parts, rules = self.data, self.earlier, candidate.parts, candidate.rules
        trees = parts[0] if len(parts) == 1 else join_trees(parts, self.workers)
        runs = earlier.runs if earlier else ()
        model = Model(
            schema=data.schema,
            classes=data.targets.classes,
            trees=trees,
            runs=runs,
            vote=self.vote,
            max_features=rules.max_features,
            search=self.search,
            oob=NO_OOB,
            n_grown=self.n_dropped + len(trees),
            batch_trees=len(trees),
            min_leaf=rules.min_leaf,
            chosen=frozenset(self.settings.self_tuned),
        )
        if n_new := len(trees) - self.n_kept:
            balanced = data.sampling.classes is not None
            run = Run(n_new, rules.criterion, data.sampling, digest, data.weights, balanced)
            model = replace(model, runs=(*runs, run))
        elif earlier:  # no tree grew under the new rules
            model = replace(
                model,
                max_features=earlier.max_features,
                min_leaf=earlier.min_leaf,
                search=earlier.search,
                chosen=(model.chosen - _SHAPING) | (earlier.chosen & _SHAPING),
            )
        side = SideForests(data, self.seed, self.workers)
        if candidate.sums:
            model = self._with_out_of_bag(model, candidate.sums)
            if not data.has_groups:
                warn_of_unnamed_entities(side)
        if self.settings.keep_rows:
            model = replace(model, kept=keep_rows(side, candidate.sums, model.importances))
        return model

    def _with_out_of_bag(self, model: Model, sums: OutOfBagSums) -> Model:
        for name in self.settings.self_tuned:
            require_classes(self.data, sums.n_trees, name)
        check_unscored_rows(self.data, sums.n_trees, self.settings.oob_options[0])
        calibration, vote = self._settle(sums)
        if calibration or vote != self.vote:  # the error curve follows them too
            sums = OutOfBagSums(self.data, vote, self.workers, calibration)
            sums.add_runs(model.trees, model.runs)
        oob = sums.summarise(self.settings.oob_score)
        return replace(model, vote=vote, calibration=calibration, oob=oob)

"""Fit, prediction and peak memory against scikit-learn, oneDAL and another build. Needs Linux."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from ..benchmarks import workloads
from ..benchmarks.workloads import GENERATED, TREES, available, load, sized, split
from . import options
from .common import Column, Part, Row, amount, command_line, figure, matching, named, ratio, run
from .contestants import PEERS, Job, measure, measure_in, new_process

HELD_OUT = ["shuttle", "satimage", "insteval", "ames"]
ALL_COLUMNS = {"flights": 6, "diamonds": 30, "california": 30, "friedman": 6}
FEWEST_TREES = 6
FEWEST_ROUNDS = 3  # whoever runs first pays for memory that the machine has not yet touched
SHORTEST_WORST_FIT = 0.02  # seconds; a peer's shorter fit is mostly fixed cost


class Race:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.settings = settings
        self.builds = ["rfcore", "other"] if settings.other else ["rfcore"]
        self.peers = matching(settings.peers, PEERS)
        self.scikit_learn = matching("scikit-learn", self.peers)
        self.other = new_process(settings.other)  # starts on first use

    def once(self, library: str, job: Job, fit_only: bool = False) -> Row:
        if library == "other":
            return measure_in(self.other, library, job, fit_only)
        return measure(library, job, fit_only)

    def in_turns(self, jobs: dict[str, Job]) -> Row:
        """All run equally many rounds, and each keeps its best times."""
        rounds, deadline = [], time.perf_counter() + sized(self.settings.seconds, 0)
        while len(rounds) < self.settings.repeats and (
            len(rounds) < sized(FEWEST_ROUNDS, 1) or time.perf_counter() < deadline
        ):
            rounds.append({})
            for library, job in jobs.items():
                trees = max(FEWEST_TREES, 2 * round(job.trees * self.settings.trees / 2))
                rounds[-1] |= named(library, self.once(library, job._replace(trees=trees)))
        return {name: min(each[name] for each in rounds) for name in rounds[0]}

    def part(self, cases: list[str], job: Callable[[str], Job], peers: list[str]) -> Part:
        """A part in which all get the same job."""
        libraries = self.builds + peers
        return Part(cases, lambda case: self.in_turns(dict.fromkeys(libraries, job(case))), LEADS)

    def many_categories(self, case: str) -> Row:
        """rfcore reads the raw frame within its time, and scikit-learn gets ready codes."""
        frame, y = workloads.many_categories(int(case.split()[0]))
        raw, codes = (Job(split(X, y), 20, {}) for X in (frame, workloads.as_codes(frame)))
        return self.in_turns(
            dict.fromkeys(self.builds, raw) | dict.fromkeys(self.scikit_learn, codes)
        )

    def growth(self, table: str) -> Row:
        """Each fit has a new process. scikit-learn runs once, for its peak."""
        row: Row = {}
        for size, n_rows, peers in ("100k", 10**5, []), ("1M", 10**6, self.scikit_learn):
            job = Job(workloads.tall(table, n_rows), FEWEST_TREES, {})
            for library in self.builds * sized(min(3, self.settings.repeats), 1) + peers:
                with new_process(self.settings.other if library == "other" else None) as process:
                    figures = measure_in(process, library, job, fit_only=True)
                for name, value in named(f"{library} {size}", figures).items():
                    row[name] = (max if "peak" in name else min)(value, row.get(name, value))
        return row

    def one_tree(self, table: str) -> Row:
        work, row = workloads.tall(table, 10**6), {}
        for library in self.builds * sized(min(3, self.settings.repeats), 1):
            for n_jobs, name in (1, f"{library} one thread"), (2, f"{library} two threads"):
                seconds = self.once(library, Job(work, 1, {"n_jobs": n_jobs}), fit_only=True)["fit"]
                row[name] = min(seconds, row.get(name, seconds))
        return row

    def parts(self) -> dict[str, Part]:
        every, extra, one_peer = {"max_features": 1.0}, {"kind": "ExtraTrees"}, self.scikit_learn
        return {
            "main": self.part(available(TREES), lambda t: Job(load(t), TREES[t], {}), self.peers),
            "held-out": self.part(available(HELD_OUT), lambda t: Job(load(t), 100, {}), self.peers),
            "options": self.part(options.CASES, options.job, one_peer),
            "categories": Part(["3 levels", "20 levels"], self.many_categories, LEADS),
            "growth": Part(GENERATED, self.growth, GROWTH),
            "one-tree": Part(GENERATED, self.one_tree, ONE_TREE),
            "all-columns": self.part(
                available(ALL_COLUMNS), lambda t: Job(load(t), ALL_COLUMNS[t], every), self.peers
            ),
            "extra-trees": self.part(
                available(TREES), lambda t: Job(load(t), TREES[t], extra), one_peer
            ),
            "sparse": self.part(
                ["words"], lambda _: Job(workloads.word_counts(), 40, {}), one_peer
            ),
        }


def lead(step: str, rival: str, build: str = "rfcore") -> Column:
    title = f"{step.capitalize()} vs {rival}" if build == "rfcore" else f"Other's {step} vs {rival}"
    least = SHORTEST_WORST_FIT if step == "fit" and rival != "other" else 0
    return ratio(title, f"{rival} {step}", f"{build} {step}", least_top=least)


BUILDS = ["rfcore", "other"]
LEADS = [
    *(lead(step, rival) for step in ("fit", "predict") for rival in [*PEERS, "other"]),
    *(lead("fit", peer, "other") for peer in PEERS),
    *(figure(f"{library} score") for library in BUILDS + PEERS),
    amount("rfcore fit", "s"),
    amount("scikit-learn fit", "s"),
]
GROWTH = [
    *(ratio(f"{b} time, 1M over 100k", f"{b} 1M fit", f"{b} 100k fit", max) for b in BUILDS),
    *(
        ratio(f"{b} peak over scikit-learn's", f"{b} 1M peak", "scikit-learn 1M peak", max)
        for b in BUILDS
    ),
    *(amount(f"{library} 1M fit", "s") for library in [*BUILDS, "scikit-learn"]),
    *(amount(f"{library} 1M peak", "MB") for library in [*BUILDS, "scikit-learn"]),
]
ONE_TREE = [
    *(ratio(f"{b} speed-up", f"{b} one thread", f"{b} two threads") for b in BUILDS),
    *(amount(f"{b} {threads}", "s") for b in BUILDS for threads in ("one thread", "two threads")),
]

if __name__ == "__main__":
    parser = command_line(__doc__)
    add = parser.add_argument
    add("--other", type=lambda path: Path(path).resolve(), help="a checkout that is built in place")
    add("--trees", type=float, default=1, help="a share of each forest's usual size (default 1)")
    add("--repeats", type=int, default=15, help="the most rounds of a case (default 15)")
    add("--seconds", type=float, default=5, help="a case goes on past three rounds for so long (5)")
    settings = parser.parse_args()
    run(Race(settings).parts(), settings)

"""Runs groups of the asv suite on the working tree, and prints their tables as Markdown."""

import os
import platform
import re
import subprocess
import sys
import time
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

from asv.machine import Machine
from asv.results import Results

from .benchmarks.harness import contestants, markdown, scale

FOLDER = Path(__file__).resolve().parent
LOG = FOLDER / ".asv" / "run.log"
ON_REQUEST = ["ten_million"]
_NOT_BY_DEFAULT = {"__init__", "history", *ON_REQUEST}
GROUPS = sorted({path.stem for path in FOLDER.glob("benchmarks/*.py")} - _NOT_BY_DEFAULT)


def asv(*arguments: str) -> int:
    environment = os.environ | {"ASV_PYTHONPATH": str(FOLDER.parent)}
    if "RFCORE_DATA" in environment:  # asv changes folder
        environment["RFCORE_DATA"] = os.path.abspath(environment["RFCORE_DATA"])
    with LOG.open("a") as log:
        command = [sys.executable, "-m", "asv", *arguments]
        return subprocess.call(command, cwd=FOLDER, env=environment, stdout=log, stderr=log)


def run_group(name: str) -> tuple[bool, markdown.Figures]:
    """Return whether every case ran, and the figures that asv stored."""
    benchmark, start = f"{name}.track_figure", time.time()
    status = asv(
        "run", "--python=same", "--set-commit-hash=HEAD", "--show-stderr", f"--bench=^{benchmark}"
    )
    for path in FOLDER.glob(".asv/results/*/*-existing*.json"):
        if path.stat().st_mtime >= start:
            results = Results.load(str(path))
            cases, names = results.get_result_params(benchmark)
            values = iter(results.get_result_value(benchmark, [cases, names]))
            # asv holds each parameter as its repr.
            return not status, {c[1:-1]: {n[1:-1]: next(values) for n in names} for c in cases}
    return False, {}


def describe_setup() -> str:
    machine = Machine.get_defaults()
    packages = ["numpy", "scikit-learn"] + ["scikit-learn-intelex"] * (
        "oneDAL" in contestants.PEERS
    )
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
    return (
        f"{machine['cpu']}, {machine['num_cpu']} cores, {contestants.THREADS} threads; "
        f"Python {platform.python_version()}, {versions}."
        + " **Smoke run: the figures mean nothing.**"
        * scale.SMOKE
    )


def print_group(name: str, group: ModuleType) -> bool:
    print(f"\n## {name}\n\n{group.__doc__}".rstrip(), flush=True)
    if not group.CASES:
        print(f"\nSkipped: set {'RFCORE_TEN_MILLION' if name in ON_REQUEST else 'RFCORE_DATA'}.")
        return True
    start = time.monotonic()
    complete, figures = run_group(name)
    for title, columns in group.TABLES.items():
        print(f"\n{title}:\n\n{markdown.table(columns, figures)}", flush=True)
    outcome = "took" if complete else f"FAILED (see {LOG}) after"
    print(f"\n[{name} {outcome} {time.monotonic() - start:.0f} s]", file=sys.stderr)
    return complete


def main(pattern: str = "") -> None:
    names = [name for name in GROUPS + ON_REQUEST * bool(pattern) if re.search(pattern, name)]
    if not names:
        sys.exit(f"ONLY={pattern} matches no group. They are {', '.join(GROUPS + ON_REQUEST)}.")
    LOG.parent.mkdir(exist_ok=True)
    LOG.write_text("")
    asv("machine", "--yes")
    print(describe_setup())
    groups = {name: import_module(f".benchmarks.{name}", __package__) for name in names}
    if failed := [name for name, group in groups.items() if not print_group(name, group)]:
        sys.exit(f"Failed: {', '.join(failed)}. See {LOG}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

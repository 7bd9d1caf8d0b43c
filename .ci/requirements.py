"""Prints what building and running rfcore needs, and the named extras and dependency groups.

The Makefile installs this list instead of the package, so that it can build incrementally.
"""

import argparse
import tomllib
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="extras and dependency groups of pyproject.toml")
parser.add_argument("--oldest", action="store_true", help="pin each lower bound")
arguments = parser.parse_args()

config = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
named = config["project"]["optional-dependencies"] | config["dependency-groups"]
requirements = config["build-system"]["requires"] + config["project"]["dependencies"]


def expand(name: str) -> list[str]:
    parts = [
        [item] if isinstance(item, str) else expand(item["include-group"]) for item in named[name]
    ]
    return [requirement for part in parts for requirement in part]


for name in arguments.names:
    requirements += expand(name)
for requirement in requirements:
    print(requirement.replace(">=", "==") if arguments.oldest else requirement)

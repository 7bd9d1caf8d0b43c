"""Keeps the figures of slow peers between runs."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from .common import Row


def add_cache_option(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    text = "a folder for the peers' figures, which later runs then read instead of measuring"
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help=text)
    return parser


def remembered(folder: Path | None, key: str, measure: Callable[[], Row]) -> Row:
    if folder is None:
        return measure()
    path = folder / f"{key}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())

"""The source distribution holds what its Makefile uses."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
ALWAYS_SHIPPED = {"rfcore", "setup.py", "pyproject.toml", "README.md", "LICENSE"}


def test_the_manifest_names_all_that_the_makefile_uses():
    makefile, manifest = ((ROOT / name).read_text("utf-8") for name in ("Makefile", "MANIFEST.in"))
    used = re.findall(r"^SOURCES = (.*)", makefile, re.M)[0].split()
    used += re.findall(r"-m (\w+)\.", makefile)
    shipped = " ".join(re.findall(r"^(?:graft|include) (.*)", manifest, re.M)).split()
    assert set(used) <= ALWAYS_SHIPPED | set(shipped)

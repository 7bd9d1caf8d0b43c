"""Runs the guide's code, and saves each block's figure under the name that the guide links to."""

import re
from pathlib import Path
from typing import Any

from matplotlib import pyplot

GUIDE = Path(__file__).resolve().parents[1] / "guide.md"
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n!\[[^\]]*\]\(images/([^)]+)\))?", re.DOTALL)


def run_guide(folder: Path) -> dict[str, Any]:
    """Write the pictures to `folder`, and return the guide's variables."""
    variables: dict[str, Any] = {"__name__": "guide"}
    for code, picture in BLOCK.findall(GUIDE.read_text(encoding="utf-8")):
        exec(compile(code, GUIDE.name, "exec"), variables)
        if picture:
            pyplot.savefig(folder / picture, dpi=80, metadata={"Software": None})
            pyplot.close()
    return variables


if __name__ == "__main__":
    run_guide(GUIDE.parent / "images")

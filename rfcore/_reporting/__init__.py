"""One HTML page about a fitted forest, for a reader who did not fit it.

`page` gathers the sections and fills the template. Each section is a function from a `Subject`
to `blocks`: paragraphs, tables and pictures.
"""

from .._base.pickling import publish
from .page import Report, report

__all__ = ["Report", "report"]

publish("rfcore", Report, report)

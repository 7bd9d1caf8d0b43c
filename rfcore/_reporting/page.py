"""Gathers the sections of a report, and fills the template with them."""

import html
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .._base.threads import Workers
from .._base.version import VERSION
from .._estimators.answers import Classifier, Regressor
from .._estimators.base import Estimator
from .._storage.archive import replacing
from ..importance._forests import fitted_model
from . import description, explanations, forecasts, performance
from .blocks import Block, Paragraph, UnavailableError
from .cautions import cautions
from .subject import Subject, read_subject


class Report:
    """One HTML page about a forest. A notebook shows it, and `save` writes it to a file."""

    def __init__(self, page: str) -> None:
        self._page = page

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one file that needs no network. A failure leaves an old file whole."""
        with replacing(Path(path)) as file:
            file.write(self._page.encode())

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles out, and its MathJax away from a "$" in a name.
        page = self._page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 50rem; border: 1px solid #ccc; resize: vertical"
        return (
            f'<iframe title="Report" sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return '<rfcore report: show it in a notebook, or call save("report.html")>'


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Block]


def report(forest: Estimator, X: Any, y: Any) -> Report:
    """Describe a fitted forest on one page, for a reader who did not fit it.

    The page has cautions that apply to this fit, scores and errors, a forward check, importances,
    partial dependence, the top of one tree, the settings and the columns. A section that the
    forest cannot supply is left out, with the reason. It needs the ``plot`` extra.

    Parameters
    ----------
    forest : fitted forest or AutoForest
        Its `n_jobs` sets the threads. It need not have kept out-of-bag figures.
    X, y
        Its training rows and targets, in the same order, or held-out rows, on which it is then
        scored. A mix of both is refused.

    Returns
    -------
    report
        It shows itself in a notebook, and ``save(path)`` writes it as one HTML file.
    """
    try:
        import jinja2
        import matplotlib  # noqa: F401 (so that its absence is told before the work is done)
    except ImportError as error:
        raise ImportError(
            'rfcore.report needs Matplotlib and Jinja2: pip install "rfcore[plot]"'
        ) from error
    fitted_model(forest)
    if not isinstance(forest, Classifier | Regressor):
        raise TypeError(
            f"rfcore.report describes classifiers and regressors, and {type(forest).__name__} is "
            "neither. Use rfcore.importance and rfcore.plot."
        )
    with Workers(forest.n_jobs) as workers:
        subject = read_subject(forest, X, y, workers)
        sections = _sections(subject)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        estimator=type(forest).__name__,
        summary=[
            description.introduction(subject),
            *performance.headlines(subject),
            *forecasts.headlines(subject),
        ],
        sections=sections,
        version=VERSION,
    )
    return Report(page.encode(errors="backslashreplace").decode())


def _sections(subject: Subject) -> list[Section]:
    ranking = explanations.rank_columns(subject)
    plan: list[tuple[str, str, Callable[[Subject], list[Block]]]] = [
        ("cautions", "Cautions", cautions),
        ("scores", "How well it predicts", performance.scores),
        *[("later", "How well it predicts later rows", forecasts.section)] * bool(subject.forward),
        ("errors", "Where it errs", performance.errors),
        *performance.view_of(subject).SECTIONS,
        ("importance", "Which columns matter", lambda _: ranking.blocks),
        ("dependence", "How they matter", partial(explanations.dependence, ranking=ranking)),
        ("tree", "One tree", explanations.first_tree),
        ("fit", "What was fitted", description.fit),
        ("columns", "The columns", partial(description.columns, order=ranking.order)),
    ]
    sections = []
    for anchor, title, make in plan:
        try:
            blocks = make(subject)
        except UnavailableError as reason:
            blocks = [Paragraph(f"Left out. {reason}", "omitted")]
        sections.append(Section(anchor, title, blocks))
    return sections

"""What could make this fit's figures mislead. Each check yields its cautions, often none."""

from collections.abc import Iterator

import numpy as np

from .._input import SparseMatrix
from .._input.matrices import cells_of
from ..importance._training_rows import has_one_training_set
from . import forecasts
from .blocks import Block, Paragraph, counted, listing, percent, quoted
from .classification import claims
from .performance import view_of
from .privacy import is_identifier
from .subject import SAMPLE_ROWS, Subject

_RARE_SHARE = 0.2  # of an even share: under 10% of the rows for two classes
_FEW_OF_A_CLASS = 30
_FEW_ROWS = 200  # an accuracy then has a standard error of up to 3.5 points
_NO_SKILL, _SUSPECT_SKILL = 0.02, 0.995  # shares of the loss of guessing that the forest removes
_UNSCORED_SHARE = 0.01
_CALIBRATION_GAP = 0.05
_CALIBRATION_ROWS = 1000  # noise alone then gives a gap of about 0.04 at most


def cautions(subject: Subject) -> list[Block]:
    checks = (
        _skill,
        forecasts.caution,
        _rare_classes,
        _identifiers,
        _threshold,
        _sampling,
        _calibration,
        _few_rows,
    )
    found: list[Block] = [Paragraph(text, "caution") for check in checks for text in check(subject)]
    general = (
        "Out-of-bag scores assume that new rows are like these, and that these are unrelated to "
        "each other. Several rows from one person or place flatter them, unless they were fitted "
        "as groups."
    )
    if subject.is_held_out:
        general = "The scores hold for new rows that are like these held-out ones."
    return [*found, Paragraph("The checks on this fit found nothing. " * (not found) + general)]


def _skill(subject: Subject) -> Iterator[str]:
    for output in [] if isinstance(subject.oob, str) else subject.outputs:
        where = f" on output {output.name}" * (len(subject.outputs) > 1)
        if np.ptp(output.truth) == 0:
            yield f"The target never varies{where}, so there is nothing to learn."
        elif (skill := view_of(subject).skill(output)) < _NO_SKILL:
            what = view_of(subject).OUTPUTS
            yield (
                f"The forest's {what} are little or no better than guessing{where}. Do not rely "
                "on them, nor on the explanations below."
            )
        elif skill > _SUSPECT_SKILL:
            yield (
                f"The scores are nearly perfect{where}. Check that no column gives the answer "
                "away, such as one that is only known afterwards."
            )


def _rare_classes(subject: Subject) -> Iterator[str]:
    classes, n_rows = subject.model.classes or (), len(subject.distinct)
    rare, scarce = [], []
    for k, labels in enumerate(classes):
        counts = np.bincount(subject.targets.codes[subject.distinct, k], minlength=len(labels))
        shares = subject.shares(k)
        output = f" of y{k}" * (len(classes) > 1)
        for code in np.argsort(shares, kind="stable").tolist():
            name, n = quoted(labels[code]) + output, int(counts[code])
            if 0 < shares[code] < _RARE_SHARE / len(labels):
                rare.append(f"{name} ({percent(shares[code])} of the rows)")
            if 0 < n < _FEW_OF_A_CLASS and n_rows >= _FEW_ROWS:
                scarce.append(f"{name} ({counted(n, 'row')})")
    if rare:
        yield (
            f"{'A class is' if len(rare) == 1 else 'Some classes are'} rare: {listing(rare)}. "
            "Accuracy hides the errors on a rare class, so read its recall and precision."
        )
    if scarce:
        yield f"There are too few rows to trust the recall and precision of {listing(scarce)}."


def _identifiers(subject: Subject) -> Iterator[str]:
    schema, sample = subject.model.schema, subject.sample(SAMPLE_ROWS).matrix
    if isinstance(sample, SparseMatrix) and not schema.n_words:
        return
    found = [
        quoted(name)
        for j, name in enumerate(subject.names)
        if is_identifier(cells_of(sample, j), len(subject.distinct), schema, j)
    ]
    if found:
        verdict = "looks like an identifier" if len(found) == 1 else "look like identifiers"
        yield (
            f"{listing(found)} {verdict}: most rows have a value of their own. Such a column says "
            "little about new rows, and can leak the answer through the order of the table. "
            "Consider fitting without it."
        )


def _threshold(subject: Subject) -> Iterator[str]:
    threshold, chosen = subject.model.vote.threshold, subject.model.chosen
    if (
        threshold is not None
        and "decision_threshold" not in chosen
        and not subject.is_held_out
        and not isinstance(subject.oob, str)
    ):
        yield (
            f"The decision threshold was set to {threshold:g}. If it was picked by looking at "
            'these rows, they flatter its precision and recall. With decision_threshold="oob", '
            "this page allows for the choice."
        )


def _sampling(subject: Subject) -> Iterator[str]:
    model = subject.model
    if not (has_one_training_set(model) or subject.is_held_out):
        yield (
            "The trees grew on different batches of rows. This page describes the columns from "
            f"the {counted(subject.n_rows, 'row')} that it was given, and cannot score the forest."
        )
    if isinstance(subject.oob, str):
        return
    n_unscored = len(subject.distinct) - int(subject.scored.sum())
    if n_unscored > _UNSCORED_SHARE * len(subject.distinct):
        yield (
            f"Every tree saw {n_unscored:,} of the rows, so the scores leave those out. More "
            "trees would bring them in."
        )
    settings = (getattr(subject.forest, name, None) for name in ("class_weight", "class_sampling"))
    if model.link.is_identity and any(settings):
        yield (
            "The fit gave some classes more weight than their share of the rows, so their "
            'probabilities can be too high. A fit with calibration="oob" corrects them.'
        )


def _calibration(subject: Subject) -> Iterator[str]:
    if isinstance(subject.oob, str) or len(subject.model.task.class_counts) != 1:
        return
    happened, given = claims(subject.outputs[0])
    weights = subject.outputs[0].weights
    gaps = np.bincount((10 * given).astype(int), weights * (happened - given))
    gap, n_effective = np.abs(gaps).sum() / len(given), len(given) / np.mean(weights**2)
    if gap > _CALIBRATION_GAP and n_effective >= _CALIBRATION_ROWS:
        is_open = subject.model.link.is_identity
        yield (
            f"The probabilities are off by {100 * gap:.0f} percentage points on average, so do not "
            "read them as chances." + ' A fit with calibration="oob" corrects them.' * is_open
        )


def _few_rows(subject: Subject) -> Iterator[str]:
    if (n_rows := len(subject.distinct)) < _FEW_ROWS and (
        subject.is_held_out or has_one_training_set(subject.model)
    ):
        yield (
            f"There {'is' if n_rows == 1 else 'are'} only {counted(n_rows, 'row')},"
            " so every figure here could change a good deal with another sample."
        )

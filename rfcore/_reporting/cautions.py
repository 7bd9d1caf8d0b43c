"""What could make this fit's figures mislead. Each check yields its cautions, often none."""

from collections.abc import Iterator

import numpy as np

from .. import metrics
from .._fit.cautions import common_positive, seldom_out_of_bag
from .._input import SparseMatrix
from .._model.blend import Blend
from .._model.model import Model
from ..importance._columns import cells_of
from ..importance._training_rows import has_one_training_set
from .blocks import Block, Paragraph, counted, listing, percent, quoted
from .classification import brier_scores, claims
from .subject import SAMPLE_ROWS, Output, Subject

_RARE_SHARE = 0.2  # of an even share: under 10% of the rows for two classes
_FEW_OF_A_CLASS = 30
_FEW_ROWS = 200  # an accuracy then has a standard error of up to 3.5 points
_LEAST_IDENTIFIERS = 20
_NO_SKILL, _SUSPECT_SKILL = 0.02, 0.995  # shares of the loss of guessing that the forest removes
_UNSCORED_SHARE = 0.01
_CALIBRATION_GAP = 0.05
_CALIBRATION_ROWS = 1000  # noise alone then gives a gap of about 0.04 at most


def cautions(subject: Subject) -> list[Block]:
    checks = (
        _skill,
        _rare_classes,
        _identifiers,
        _tuning,
        _sampling,
        _calibration,
        _few_rows,
        _dates,
    )
    found: list[Block] = [Paragraph(text, "caution") for check in checks for text in check(subject)]
    general = (
        "Out-of-bag scores assume that new rows are like these, and that these are unrelated to "
        "each other. Several rows from one person or place flatter them, unless they were fitted "
        "as groups."
    )
    return [*found, Paragraph("The checks on this fit found nothing. " * (not found) + general)]


def _skill(subject: Subject) -> Iterator[str]:
    for output in [] if isinstance(subject.oob, str) else subject.outputs:
        where = f" on output {output.name}" * (len(subject.outputs) > 1)
        if np.ptp(output.truth) == 0:
            yield f"The target never varies{where}, so there is nothing to learn."
        elif (skill := _skill_of(output)) < _NO_SKILL:
            what = "predictions" if output.classes is None else "probabilities"
            yield (
                f"The forest's {what} are little or no better than guessing{where}. Do not rely "
                "on them, nor on the explanations below."
            )
        elif skill > _SUSPECT_SKILL:
            yield (
                f"The scores are nearly perfect{where}. Check that no column gives the answer "
                "away, such as one that is only known afterwards, and that rows are not repeated."
            )


def _skill_of(output: Output) -> float:
    if output.classes is None:
        return metrics.r2_score(output.truth, output.predicted)
    loss, guessing = brier_scores(output)
    return 1 - loss / guessing


def _rare_classes(subject: Subject) -> Iterator[str]:
    classes, n_rows = subject.model.classes or (), subject.n_rows
    rare, scarce = [], []
    for k, labels in enumerate(classes):
        counts = np.bincount(subject.targets.codes[:, k], minlength=len(labels))
        output = f" of y{k}" * (len(classes) > 1)
        for code in np.argsort(counts, kind="stable")[: len(labels) - 1].tolist():
            name, n = quoted(labels[code]) + output, int(counts[code])
            if 0 < n < _RARE_SHARE * n_rows / len(labels):
                rare.append(f"{name} ({percent(n / n_rows)} of the rows)")
            if 0 < n < _FEW_OF_A_CLASS and n_rows >= _FEW_ROWS:
                scarce.append(f"{name} ({counted(n, 'row')})")
    if rare:
        yield (
            f"{'A class is' if len(rare) == 1 else 'Some classes are'} rare: {listing(rare)}. "
            "Accuracy hides the errors on a rare class, so read its recall and precision."
        )
    if scarce:
        yield f"There are too few rows to trust the recall and precision of {listing(scarce)}."
    is_named = getattr(subject.forest, "pos_label", None) is not None
    if not is_named and [len(each) for each in classes] == [2] and subject.model.vote.positive == 1:
        yield from filter(None, [common_positive(subject.targets, "The forest")])


def _identifiers(subject: Subject) -> Iterator[str]:
    schema, sample = subject.model.schema, subject.sample(SAMPLE_ROWS)
    if isinstance(sample, SparseMatrix):
        return
    found = []
    for j, kind in enumerate(schema.kinds):
        cells = cells_of(sample, j)
        cells = cells[np.isfinite(cells)]
        if len(cells) < _LEAST_IDENTIFIERS or (cells != cells.round()).any():
            continue
        if kind == "category":
            n_filled = subject.n_rows * len(cells) / len(sample)
            is_identifier = schema.level_counts[j] > n_filled / 2
        else:  # a counter: whole numbers that never repeat, and rise or fill their range
            is_identifier = (
                kind == "number"
                and len(np.unique(cells)) == len(cells)
                and ((np.diff(cells) > 0).all() or np.ptp(cells) < 2 * subject.n_rows)
            )
        if is_identifier:
            found.append(quoted(subject.names[j]))
    if found:
        verdict = "looks like an identifier" if len(found) == 1 else "look like identifiers"
        yield (
            f"{listing(found)} {verdict}: most rows have a value of their own. Such a column says "
            "little about new rows, and can leak the answer through the order of the table. "
            "Consider fitting without it."
        )


def _tuning(subject: Subject) -> Iterator[str]:
    model = subject.model
    if isinstance(subject.oob, str):
        return
    if isinstance(model, Blend):
        chosen = {"its settings", "its blend"} if len(model.steps) > 1 else set()
    else:
        # The number of trees is only raised until the loss settles, which flatters nothing.
        chosen = set(model.chosen) - {"n_estimators"}
        chosen |= {"max_features"} if model.search else set()
    if (
        getattr(subject.forest, "decision_threshold", None) == "oob"
        and model.vote.threshold is not None
    ):
        chosen.add("decision_threshold")
    if chosen:
        yield (
            f"The forest chose {listing(sorted(chosen))} on the same out-of-bag rows that score it "
            "here, so the scores are somewhat optimistic. Rows kept aside give a fair figure."
        )
    if model.vote.threshold is not None and "decision_threshold" not in chosen:
        yield (
            f"The decision threshold was set to {model.vote.threshold:.4g}. If it was picked by "
            "looking at these rows, the precision and recall here are somewhat optimistic."
        )


def _sampling(subject: Subject) -> Iterator[str]:
    model = subject.model
    if not has_one_training_set(model):
        yield (
            "The trees grew on different batches of rows. This page describes the columns from "
            f"the {counted(subject.n_rows, 'row')} that it was given, and cannot score the forest."
        )
    if isinstance(subject.oob, str):
        return
    if isinstance(model, Blend):  # it does not remember its rows' weights
        if (n_extra := int(subject.scored.sum()) - subject.oob.n_scored) > 0:
            yield (
                f"The fit gave {counted(n_extra, 'row')} no weight. This page scores all rows "
                "alike, so its figures differ from the forest's own."
            )
        return
    sampling = model.runs[-1].sampling
    yield from filter(None, [seldom_out_of_bag(sampling, subject.targets)])
    n_unscored = int(subject.has_weight.sum() - subject.scored.sum())
    if n_unscored > _UNSCORED_SHARE * subject.n_rows:
        yield f"Every tree saw {n_unscored:,} of the rows, so the scores leave those out."
    favours_classes = sampling.classes is not None or getattr(subject.forest, "class_weight", None)
    if favours_classes and model.calibration is None:
        yield (
            "The fit gave some classes more weight than their share of the rows, so their "
            "probabilities can be too high."
        )
    elif sampling.weights is not None:
        yield "The fit weighted its rows, but this page counts all with any weight equally."


def _calibration(subject: Subject) -> Iterator[str]:
    if isinstance(subject.oob, str) or subject.model.classes is None or len(subject.outputs) > 1:
        return
    happened, given = claims(subject.outputs[0])
    gap = np.abs(np.bincount((10 * given).astype(int), happened - given)).sum() / len(given)
    if gap > _CALIBRATION_GAP and len(given) >= _CALIBRATION_ROWS:
        is_open = isinstance(subject.model, Model) and subject.model.calibration is None
        yield (
            f"The probabilities are off by {100 * gap:.0f} percentage points on average, so do not "
            "read them as chances." + ' A fit with calibration="oob" corrects them.' * is_open
        )


def _few_rows(subject: Subject) -> Iterator[str]:
    if subject.n_rows < _FEW_ROWS and has_one_training_set(subject.model):
        yield (
            f"There {'is' if subject.n_rows == 1 else 'are'} only {counted(subject.n_rows, 'row')},"
            " so every figure here could change a good deal with another sample."
        )


def _dates(subject: Subject) -> Iterator[str]:
    model, kinds = subject.model, subject.model.schema.kinds
    dates = [quoted(subject.names[j]) for j, kind in enumerate(kinds) if kind == "datetime"]
    is_grouped = isinstance(model, Model) and model.runs[-1].sampling.groups is not None
    if dates and not is_grouped and not isinstance(subject.oob, str):
        yield (
            f"The rows have dates ({listing(dates)}). A tree that missed one day has seen the days "
            "around it, so these scores may be better than those of a forecast. To predict the "
            "future, test on later rows."
        )

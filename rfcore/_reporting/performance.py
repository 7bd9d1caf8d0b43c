"""The sections on how well the forest predicts, for classes and numbers alike."""

from collections.abc import Callable
from types import ModuleType

from . import classification, regression
from .blocks import Block, Paragraph, Table, counted
from .subject import Output, Subject


def headlines(subject: Subject) -> list[str]:
    if isinstance(subject.oob, str):
        return []
    several = len(subject.outputs) > 1
    return [
        f"Output {each.name}: " * several + view_of(subject).headline(each)
        for each in subject.outputs
    ]


def scores(subject: Subject) -> list[Block]:
    def table(output: Output) -> list[Block]:
        head = ["Score", "Forest", "Always guessing", "Meaning"]
        return [Table(head, view_of(subject).scores(output), (1, 2))]

    rows = (
        "Each tree is grown on only some of the rows. Here every row is predicted by the trees "
        "that never saw it (it is “out of bag” for them), so these scores estimate how the forest "
        "does on new rows of the same kind" + " and the same period" * bool(subject.forward)
    )
    if subject.is_held_out:
        rows = "These scores are on held-out rows, which played no part in the fit"
    text = (
        f"{rows}. They cover {counted(int(subject.scored.sum()), 'row')}"
        f". Always guessing means giving every row {view_of(subject).GUESS}."
    )
    notes = {
        "Every figure on this page follows the fit's weights.": subject.is_weighted,
        "Copies of a row count once, and rows of weight 0 not at all.": not subject.weights.all(),
        "The forest's own trees saw some rows too often to judge them, so the figures come from "
        "trees grown in the same way, each without a fifth of the rows.": subject.has_stand_in,
        "The decision threshold was chosen again for each fifth of the rows, from the others.": (
            "decision_threshold" in subject.model.chosen and not subject.is_held_out
        ),
    }
    text = " ".join([text, *(note for note, applies in notes.items() if applies)])
    return [Paragraph(text), *_by_output(subject, table)]


def errors(subject: Subject) -> list[Block]:
    return _by_output(subject, view_of(subject).errors)


def view_of(subject: Subject) -> ModuleType:
    """The module that words the task's scores and errors."""
    return {"classification": classification, "regression": regression}[subject.model.task.name]


def _by_output(subject: Subject, make: Callable[[Output], list[Block]]) -> list[Block]:
    outputs, n_outputs = subject.outputs, subject.targets.values.shape[1]
    if n_outputs == 1:
        return make(outputs[0])
    blocks: list[Block] = []
    for output in outputs:
        blocks += [Paragraph(f"Output {output.name}", "heading"), *make(output)]
    if len(outputs) < n_outputs:
        blocks.append(
            Paragraph(f"Only the first {len(outputs)} of {n_outputs:,} outputs are shown.")
        )
    return blocks

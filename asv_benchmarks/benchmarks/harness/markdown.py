"""Lays figures out as a Markdown table."""

import statistics

from .columns import Column, Row

Figures = dict[str, Row]  # by case


def table(columns: list[Column], figures: Figures) -> str:
    cells = [_cells(column, figures) for column in columns]
    ratios = [column.mean is statistics.geometric_mean for column in columns if column.mean]
    mean = "Geometric mean" if all(ratios) else "Mean (geometric for ×)" if any(ratios) else "Mean"
    rows = list(zip([*figures, f"**{mean}**", "**Worst**"], *cells, strict=True))
    rows = [row for row in rows if any(row[1:])][: 1 if len(figures) == 1 else None]
    head = [("", *(column.title for column in columns)), ("---", *["---:"] * len(columns))]
    return "\n".join(f"| {' | '.join(row)} |" for row in head + rows)


def _cells(column: Column, figures: Figures) -> list[str]:
    """A cell for each case, then the mean and the worst. A failed case leaves those two blank."""
    inputs = [[row[name] for name in column.figures] for row in figures.values()]
    values = [None if None in numbers else column.compute(*numbers) for numbers in inputs]
    cells = ["failed" if value is None else column.show(value) for value in values]
    if None in values:
        return [*cells, "", ""]
    rows = zip(values, figures.values(), strict=True)
    eligible = [value for value, row in rows if column.may_be_worst(row)]
    for summarize, sample in (column.mean, values), (column.worst, eligible):
        cells.append(f"**{column.show(summarize(sample))}**" if summarize and sample else "")
    return cells

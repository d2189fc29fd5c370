"""A table of results, for the terminal and for files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sonar_perception.io.csv_files import csv_bytes

Cell = str | int | float | None


class Table(NamedTuple):
    name: str  # Of its CSV file, and its key in JSON.
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def text(self) -> str:
        lines = [list(self.columns), *([shown(cell) for cell in row] for row in self.rows)]
        for number, numeric in enumerate(self.numeric_columns()):
            width = max(len(line[number]) for line in lines)
            for line in lines:
                line[number] = line[number].rjust(width) if numeric else line[number].ljust(width)
        return "\n".join(
            filter(None, (self.title, *("  ".join(line).rstrip() for line in lines), self.note))
        )

    def numeric_columns(self) -> list[bool]:
        return [
            any(isinstance(row[n], int | float) for row in self.rows)
            for n in range(len(self.columns))
        ]

    def csv(self) -> bytes:
        return csv_bytes((self.columns, *self.rows))

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def shown(cell: Cell) -> str:
    return "" if cell is None else str(cell)


def percent(share: float) -> float:
    return round(100 * share, 1)


def confusion_table(pairs: Iterable[tuple[str, str]], note: str = "") -> Table:
    """From pairs of the true class and the answer. Columns are numbered as the rows are."""
    counts = Counter(pairs)
    truths = sorted({truth for truth, _ in counts})
    answers = [*truths, *sorted({answer for _, answer in counts} - set(truths))]
    rows: list[list[Cell]] = [
        [f"{number} {truth}", *(counts[truth, answer] or None for answer in answers)]
        for number, truth in enumerate(truths, 1)
    ]
    columns = [
        "true class",
        *map(str, range(1, len(truths) + 1)),
        *(f"({a})" for a in answers[len(truths) :]),
    ]
    return Table(
        "confusion", "Confusion: rows are true classes, columns are answers", columns, rows, note
    )

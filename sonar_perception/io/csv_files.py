"""CSV files as people and spreadsheets save them, and as spreadsheets open them safely."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sonar_perception.errors import SonarError, blamed_on

MAX_TEXT_BYTES = 1 << 29
TITLE_ROWS = 20
DELIMITERS = ",;\t|"
MIXED = (r"[1-9][0-9]{0,2}\.[0-9]{3}", r"[0-9]+,[0-9]+")  # 1.200 in a file with decimal commas.
PLAIN_DIGITS = str.maketrans(",", ".", "\xa0\u202f")  # No-break spaces group thousands.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's label as a formula."""
    return f"'{cell}" if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """A CSV file in which text stays text."""
    file = io.StringIO()
    safe = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(safe)
    return file.getvalue().encode()


def check_text_size(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SonarError(f"it is past the limit of {MAX_TEXT_BYTES >> 20} MiB")


def read_text(path: Path) -> str:
    check_text_size(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SonarError("it is not UTF-8 text: save it as UTF-8") from error


def column_key(heading: object) -> str:
    """`Start (s)`, `start` and ` START ` are one column."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(heading).casefold())


def names_by_spelling(columns: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """`columns` gives each name's other spellings."""
    return {spelling: name for name, others in columns.items() for spelling in (name, *others)}


def number(text: object, what: str) -> float:
    """A number with a decimal point or comma."""
    cell = str(text).strip()
    if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise SonarError(
            f"{what} {cell!r} may hold thousands or decimals: write it without a comma"
        )
    try:
        value = float(cell.translate(PLAIN_DIGITS))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SonarError(f"{what} must be a number, not {cell!r}")
    return value


class Table(NamedTuple):
    columns: set[str]
    rows: Iterator[tuple[int, dict[str, str]]]  # Each row's line number and its filled cells.


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str], expected: str = ""
) -> Table:
    """Read the cells under the names in `columns`, which gives each name's other spellings.

    The header is the first row that has one of the `required` columns and another known one.
    `expected` describes it to a user whose file has none.
    """
    text, names = read_text(path), names_by_spelling(columns)
    for delimiter in DELIMITERS:
        lines = _lines(text, delimiter)
        for _, cells in islice(lines, TITLE_ROWS):
            header = [names.get(column_key(cell), "") for cell in cells]
            known = set(header) - {""}
            if known.intersection(required) and len(known) > 1:
                if twice := sorted(name for name in known if header.count(name) > 1):
                    raise SonarError(f"more than one column gives the {', '.join(twice)}")
                _check_one_decimal_sign(text)
                return Table(known, _rows(lines, header, names))
    raise SonarError(f"it has no header row with the columns {expected or ', '.join(columns)}")


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    with blamed_on("it is no CSV file", csv.Error):
        for cells in reader:
            yield reader.line_num, cells


def _check_one_decimal_sign(text: str) -> None:
    point, comma = (re.search(rf"(?:^|[;\t|]) *({n}) *(?:[;\t|]|$)", text, re.M) for n in MIXED)
    if point and comma:
        raise SonarError(
            f"beside {comma[1]!r}, {point[1]!r} may hold thousands: leave out the point"
        )


def _rows(
    lines: Iterator[tuple[int, list[str]]], header: Sequence[str], names: Mapping[str, str]
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, cells in lines:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise SonarError(f"line {line} has more cells than the header")
        pairs = zip(header, map(_plain, cells), strict=False)
        row = {name: cell for name, cell in pairs if name and cell}
        # Empty rows go, and so does the header where files were joined.
        if any(names.get(column_key(cell)) != name for name, cell in row.items()):
            yield line, row


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell

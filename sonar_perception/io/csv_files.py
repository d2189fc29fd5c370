"""CSV files as people and spreadsheets save them, and as spreadsheets open them safely."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sonar_perception.errors import SonarError

MAX_TEXT_BYTES = 1 << 29
TITLE_ROWS = 20
MIXED = (r"[1-9][0-9]{0,2}\.[0-9]{3}", r"[0-9]+,[0-9]+")  # 1.200 in a file with decimal commas.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's label as a formula."""
    return f"'{cell}" if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise SonarError(f"it is past the limit of {MAX_TEXT_BYTES >> 20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SonarError("it is not UTF-8 text: save it as UTF-8") from error


def column_key(heading: object) -> str:
    """`Start (s)`, `start` and ` START ` are one column."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(heading).casefold())


def number(text: object, what: str) -> float:
    """A number with a decimal point or comma."""
    cell = str(text).strip()
    if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise SonarError(
            f"{what} {cell!r} may hold thousands or decimals: write it without a comma"
        )
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SonarError(f"{what} must be a number, not {cell!r}")
    return value


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], required: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number and its filled cells, under the names in `columns`.

    `columns` gives each name's other spellings. The header is the first row that has the
    `required` column and another known one.
    """
    text = read_text(path)
    names = {spelling: name for name, others in columns.items() for spelling in (name, *others)}
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for _, cells in zip(range(TITLE_ROWS), rows, strict=False):
            header = [names.get(column_key(cell)) for cell in cells]
            if required in header and len(set(header) - {None}) > 1:
                break
        else:
            continue
        if twice := {name for name in header if name and header.count(name) > 1}:
            raise SonarError(f"more than one column gives the {', '.join(sorted(twice))}")
        point, comma = (re.search(rf"(?:^|[;\t|]) *({n}) *(?:[;\t|]|$)", text, re.M) for n in MIXED)
        if point and comma:
            raise SonarError(
                f"beside {comma[1]!r}, {point[1]!r} may hold thousands: leave out the point"
            )
        for cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise SonarError(f"line {rows.line_num} has more cells than the header")
            pairs = zip(header, map(_plain, cells), strict=False)
            row = {name: cell for name, cell in pairs if name and cell}
            if row and any(names.get(column_key(cell)) != name for name, cell in row.items()):
                yield rows.line_num, row
        return
    raise SonarError(f"it has no header row with the columns {', '.join(columns)}")


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell

"""A CSV of measurements, by column: numbers in the units that the headings name, and times."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import TITLE_ROWS, column_key, number, read_table, read_text
from sonar_perception.sonar.fan import Table
from sonar_perception.stamps import SECOND

METRES = {"m": 1, "metres": 1, "meters": 1, "cm": 0.01, "mm": 0.001, "km": 1000}
METRES |= {"ft": 0.3048, "feet": 0.3048}
RADIANS = {"rad": 1, "radians": 1} | dict.fromkeys(("deg", "degrees", "°"), math.radians(1))
NANOSECONDS = {"s": SECOND, "sec": SECOND, "seconds": SECOND, "ms": 10**6, "us": 1000, "ns": 1}
UNITS = [column_key(unit) for unit in (*METRES, *RADIANS, *NANOSECONDS)]
MISSING = ("", "nan", "na", "n/a", "null", "none", "-")
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))")  # Not thousands.
NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MAX_SECONDS = 9 * 10**9  # The year 2255. A larger time with no unit is in a smaller unit.


class LogTable:
    def __init__(
        self,
        path: Path,
        columns: Mapping[str, Sequence[str]],
        required: Sequence[str],
        expected: str,
    ) -> None:
        """`columns` gives each name's other spellings. Each may also end in a unit.

        The header row has one of the `required` columns. `expected` describes it to the user.
        """
        spellings = {
            name: [spelling + unit for spelling in (name, *others) for unit in ("", *UNITS)]
            for name, others in columns.items()
        }
        top = read_text(path).split("\n", TITLE_ROWS)[:TITLE_ROWS]
        headings = {column_key(cell): cell for line in top for cell in re.split(r"[,;\t|]", line)}
        self._headings = {
            name: headings[key]
            for name, keys in spellings.items()
            for key in keys
            if key in headings
        }
        numbered = list(read_table(path, spellings, required, expected).rows)
        self.lines = [line for line, _ in numbered]
        self._cells = {name: [row.get(name, "") for _, row in numbered] for name in columns}
        self._numbers: dict[str, Table] = {}
        cells = (cell for column in self._cells.values() for cell in column)
        self._decimal_commas = any("," in cell and DECIMAL_COMMA.fullmatch(cell) for cell in cells)

    @property
    def names(self) -> list[str]:
        return [name for name in self._cells if self.has(name)]

    def has(self, *names: str) -> bool:
        return all(any(c.lower() not in MISSING for c in self._cells[name]) for name in names)

    def heading(self, name: str) -> str:
        """As the file spells it."""
        return self._headings.get(name, name)

    def keep(self, rows: NDArray[np.bool_]) -> int:
        """Returns how many rows went."""
        self.lines = list(compress(self.lines, rows))
        self._cells = {name: list(compress(cells, rows)) for name, cells in self._cells.items()}
        self._numbers = {name: values[rows] for name, values in self._numbers.items()}
        return len(rows) - len(self.lines)

    def text(self, name: str) -> list[str]:
        return self._cells[name]

    def numbers(self, name: str, absent: float = math.nan) -> Table:
        """An empty cell is NaN. `absent` fills a column that the file lacks."""
        if not self.has(name):
            return np.full(len(self.lines), float(absent))
        if name not in self._numbers:
            cells = zip(self.lines, self._cells[name], strict=True)
            self._numbers[name] = np.array([self._number(name, *cell) for cell in cells])
        return self._numbers[name]

    def metres(self, name: str, absent: float = math.nan) -> Table:
        return self.numbers(name, absent) * (self._unit(name, METRES) or 1)

    def angle_unit(self, name: str) -> float | None:
        """In radians, where the heading names one."""
        return self._unit(name, RADIANS)

    def stamps(self) -> list[int]:
        """From the columns `time` and `date`. A date with no zone is in UTC."""
        times = self._cells["time"]
        if not all(times):
            raise SonarError(f"line {self.lines[times.index('')]} has no time")
        if not all(map(NUMBER.fullmatch, times)):
            dated = zip(self.lines, self._cells["date"], times, strict=True)
            return [_parse_date(f"{date} {time}".strip(), line) for line, date, time in dated]
        values = [Decimal(time.replace(",", ".")) for time in times]
        largest = max(map(abs, values))
        stated = self._unit("time", NANOSECONDS)
        for unit in [int(stated)] if stated else NANOSECONDS.values():
            if largest * unit < MAX_SECONDS * SECOND:
                return [round(value * unit) for value in values]
        raise SonarError(f"the time {largest} is too large")

    def _unit(self, name: str, units: Mapping[str, float]) -> float | None:
        heading = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.heading(name)).lower()
        words = re.findall(r"[a-z]+|°", heading.replace("µ", "u"))[1:]
        return next((units[word] for word in words if word in units), None)

    def _number(self, name: str, line: int, cell: str) -> float:
        if cell.lower() in MISSING:
            return math.nan
        if self._decimal_commas:
            cell = cell.replace(",", ".")
        return number(cell.rstrip("°"), f"line {line}: {name}")


def _parse_date(text: str, line: int) -> int:
    from dateutil import parser

    if not re.search(r"\d{4}|\d+[./-]\d+[./-]\d+", re.sub(r"\d+:[\d:.,]+", "", text)):
        raise SonarError(f"line {line}: the time {text!r} is neither seconds nor a date and time")
    day_first = bool(re.match(r"\d{1,2}\.", text))
    with blamed_on(f"line {line}: the time {text!r} cannot be read", ValueError, OverflowError):
        moment = parser.parse(text, dayfirst=day_first)
        if re.match(r"\d{1,2}[/-]", text) and moment != parser.parse(text, dayfirst=True):
            raise SonarError("its day and month could be either way round: write it as 2025-12-31")
    since = moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH
    return since // timedelta(microseconds=1) * 1000

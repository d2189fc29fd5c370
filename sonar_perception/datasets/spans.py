"""The list that describes Turntable-style recordings: one object for each recording or span."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from sonar_perception.boxes import parse_box
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import (
    column_key,
    names_by_spelling,
    number,
    read_table,
    read_text,
)
from sonar_perception.io.labels.shapes import BOX_COLUMNS, LABEL_COLUMN, box_from
from sonar_perception.records import Box, checked_label

SUFFIXES = (".yaml", ".yml", ".csv", ".tsv")
COLUMNS = {
    "source": ("recording", "bag", "file", "path"),
    **LABEL_COLUMN,
    "start": ("from",),
    "end": ("stop", "to"),
    "roi": ("crop", "box"),
    **BOX_COLUMNS,
}
EXPECTED = "source, label, start, end, roi"
MAX_YAML_BYTES = 1 << 22


class Span(NamedTuple):
    source: Path
    label: str
    start: float = 0  # Seconds after the recording's first frame.
    end: float = math.inf  # Not included.
    roi: Box | None = None  # None takes the whole frame.


def _seconds(text: object, what: str) -> float:
    parts = str(text).split(":")
    if len(parts) > 3 or not all(re.match(r"\s*[0-9.,]", part) for part in parts):
        raise SonarError(f"{what} must be seconds, m:ss or h:mm:ss, not {text!r}")
    return sum(number(part, what) * 60.0**place for place, part in enumerate(reversed(parts)))


def _span(row: Mapping[str, object], folder: Path) -> Span:
    if missing := [name for name in ("source", "label") if not isinstance(row.get(name), str)]:
        raise SonarError(f"it gives no {' and no '.join(missing)}")
    corners = box_from(row) if row.keys() & BOX_COLUMNS.keys() else None
    roi = row.get("roi", corners)
    span = Span(
        folder / Path(str(row["source"]).strip()).expanduser(),
        checked_label(row["label"]),
        _seconds(row.get("start", 0), "start"),
        _seconds(row["end"], "end") if "end" in row else math.inf,
        None if roi is None else parse_box(roi, "roi"),
    )
    if span.end <= span.start:
        raise SonarError(f"its end, {span.end} s, is not after its start, {span.start} s")
    return span


def _yaml_rows(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise SonarError(f"it is past the limit of {MAX_YAML_BYTES >> 20} MiB")
    # The base loader leaves every value as text, so that a class named `no` or `007` survives.
    with blamed_on("it is not YAML", yaml.YAMLError, RecursionError):
        entries = yaml.load(read_text(path), yaml.BaseLoader)
    if isinstance(entries, dict) and len(entries) == 1:
        [entries] = entries.values()
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise SonarError("expected a list of entries, each with a source and a label")
    names = names_by_spelling(COLUMNS)
    for place, entry in enumerate(entries, 1):
        if unknown := [key for key in entry if column_key(key) not in names]:
            raise SonarError(f"entry {place} has {unknown[0]!r}; expected {EXPECTED}")
        yield place, {names[column_key(key)]: value for key, value in entry.items() if value}


def read_spans(path: Path) -> list[Span]:
    """Sources are named relative to the list's own folder."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    spans = []
    with blamed_on(str(path), OSError):
        rows = _yaml_rows(path) if is_yaml else read_table(path, COLUMNS, ["source"], EXPECTED).rows
        for place, row in rows:
            with blamed_on(f"{'entry' if is_yaml else 'line'} {place}"):
                spans.append(_span(row, path.parent))
        if not spans:
            raise SonarError("it lists no recording")
    return spans

"""A report: one self-contained HTML page, with its tables as CSV and JSON beside it."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec

from sonar_perception import __version__
from sonar_perception.errors import SonarError
from sonar_perception.files import write_whole
from sonar_perception.reports.tables import Table, shown

PAGE, FIGURES = "report.html", "report.json"


class Picture(NamedTuple):
    png: bytes
    caption: str


class Section(NamedTuple):
    title: str
    parts: Sequence[Table | Picture | str]


def check_report_folder(folder: Path) -> None:
    if folder.is_file() or folder.suffix.lower() in (".html", ".json", ".csv"):
        raise SonarError(
            f"a report is a folder that holds {PAGE}, CSV and JSON: name one, not {folder}"
        )


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> Path:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"shown": shown, "base64": lambda data: base64.b64encode(data).decode()}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    page = template.render(title=title, sections=sections, version=__version__)
    tables = [part for section in sections for part in section.parts if isinstance(part, Table)]
    figures = {
        table.name: {"title": table.title, "note": table.note, "rows": table.records()}
        for table in tables
    }
    for table in tables:
        write_whole(folder / f"{table.name}.csv", table.csv())
    write_whole(folder / FIGURES, msgspec.json.format(msgspec.json.encode(figures)))
    write_whole(folder / PAGE, page.encode(errors="replace"))
    return folder / PAGE

"""A report: one self-contained HTML page, with its tables as CSV and JSON beside it."""

import base64
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec

from sonar_perception import __version__
from sonar_perception.errors import SonarError
from sonar_perception.io.files import write_whole
from sonar_perception.io.outputs import Inputs, check_outputs_in
from sonar_perception.reports.tables import Table, shown

PAGE, FIGURES = "report.html", "report.json"
FOOTER = b"<footer>sonar_perception "


class Picture(NamedTuple):
    png: bytes
    caption: str


class Section(NamedTuple):
    title: str
    parts: Sequence[Table | Picture | str]


def _is_own_file(file: Path) -> bool:
    """The figures list the tables, and the page's footer names the package."""
    page = file.with_name(PAGE)
    if not (page.is_file() and FOOTER in page.read_bytes()):
        return False
    with suppress(OSError, msgspec.DecodeError):
        tables = msgspec.json.decode(file.with_name(FIGURES).read_bytes(), type=dict[str, object])
        return file.name in _file_names(tables)
    return False


def _file_names(tables: Iterable[str]) -> list[str]:
    return [PAGE, FIGURES, *(f"{name}.csv" for name in tables)]


def check_report_folder(
    folder: Path, tables: Iterable[str], inputs: Inputs, *, overwrite: bool
) -> None:
    """`tables` names each table that the report may have."""
    if folder.is_file() or folder.suffix.lower() in (".html", ".json", ".csv"):
        raise SonarError(
            f"a report is a folder that holds {PAGE}, CSV and JSON: name one, not {folder}"
        )
    check_outputs_in(folder, _file_names(tables), inputs, is_ours=_is_own_file, overwrite=overwrite)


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
    check_report_folder(folder, figures, (), overwrite=True)
    # The earlier report's tables must not stand beside this one as if they were its own.
    stale = [
        file for file in folder.glob("*.csv") if file.stem not in figures and _is_own_file(file)
    ]
    for file in stale:
        file.unlink()
    # These two come first, since they are how the next run knows the tables for ours.
    write_whole(folder / FIGURES, msgspec.json.format(msgspec.json.encode(figures)))
    write_whole(folder / PAGE, page.encode())
    for table in tables:
        write_whole(folder / f"{table.name}.csv", table.csv())
    return folder / PAGE

"""`evaluate --positions`: a survey's contacts against objects whose places are known."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from sonar_perception.commands.survey import SurveyJob
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.evaluation.contacts import DEFAULT_RADIUS, ContactScore, Mark, score_contacts
from sonar_perception.reports.page import Section
from sonar_perception.reports.tables import Cell, Table, percent
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.survey.conventions import is_named_ned
from sonar_perception.survey.globe import Geodetic, east_north_of
from sonar_perception.survey.log_table import LogTable
from sonar_perception.survey.result import Ellipse, SurveyResult

TABLES = ("contacts", "objects", "false_contacts")
COLUMNS = {
    "id": ("number", "target", "contact"),
    "label": ("class", "name", "type"),
    "x": (),
    "y": (),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
    "frame": (),
    **dict.fromkeys(("ellipsemajor", "ellipseminor", "ellipsebearing", "survey"), ()),
}
HOUR = 3600


class Listed(NamedTuple):
    """A row of a list of contacts or of known objects."""

    name: str
    label: str
    xy: tuple[float, float] | None
    on_globe: tuple[float, float] | None
    ellipse: Ellipse | None


class Listing(NamedTuple):
    rows: list[Listed]
    is_ned: bool = False
    seconds: float = 0.0


def evaluate_contacts(
    source: Path,
    positions: Path,
    radius: float | None,
    settings: PipelineSettings,
    sensor: SensorSettings,
    survey: SurveySettings,
    poses: Path | None,
    jobs: int,
) -> list[Section]:
    """`source` is a CSV that `survey` wrote, or a recording to survey now."""
    radius = DEFAULT_RADIUS if radius is None else radius
    if not 0 < radius < math.inf:
        raise SonarError(f"--radius must be above 0, not {radius}")
    known = _read(positions).rows
    if not known:
        raise SonarError(f"{positions} lists no object")
    if source.suffix.lower() == ".csv":
        given = settings != PipelineSettings() or sensor != SensorSettings() or poses
        if given or survey != SurveySettings(world_axes=survey.world_axes):
            raise SonarError(
                f"{source} holds finished contacts, so options for the model, the sonar or the "
                "navigation have no effect"
            )
        listing = _read(source, survey.world_axes)
    else:
        listing = _listing(SurveyJob([source], settings, sensor, survey, poses, jobs).run())
    score = score_contacts(*_on_one_plane(listing, known), radius)
    return [Section("Contacts", _tables(score, listing.seconds, radius))]


def _listing(result: SurveyResult) -> Listing:
    rows = [
        Listed(str(c.id), c.label, c.position[:2], result.latitude_longitude(c), result.ellipse(c))
        for c in result.contacts
    ]
    return Listing(rows, result.is_ned, result.seconds)


def _read(path: Path, world_axes: str | None = None) -> Listing:
    with blamed_on(str(path)):
        table = LogTable(path, COLUMNS, ("x", "latitude"), "x and y, or latitude and longitude")
        xy = zip(table.metres("x").tolist(), table.metres("y").tolist(), strict=True)
        on_globe = np.column_stack([table.numbers("latitude"), table.numbers("longitude")]).tolist()
        axes = [table.numbers(f"ellipse{name}").tolist() for name in Ellipse._fields]
        rows = []
        for row, (place, (latitude, longitude), *ellipse) in enumerate(
            zip(xy, on_globe, *axes, strict=True)
        ):
            is_on_globe = abs(latitude) <= 90 and abs(longitude) <= 360
            listed = Listed(
                name=table.text("id")[row] or str(row + 1),
                label=table.text("label")[row],
                xy=place if math.isfinite(sum(place)) else None,
                on_globe=(latitude, longitude) if is_on_globe else None,
                ellipse=Ellipse(*ellipse) if math.isfinite(sum(ellipse)) else None,
            )
            if not (listed.xy or listed.on_globe):
                raise SonarError(
                    f"line {table.lines[row]} has neither x and y, nor latitude and longitude in "
                    "decimal degrees"
                )
            rows.append(listed)
        is_ned = world_axes == "ned" if world_axes else any(map(is_named_ned, table.text("frame")))
        return Listing(rows, is_ned, float(np.nan_to_num(table.numbers("survey")).max(initial=0)))


def _on_one_plane(listing: Listing, known: Sequence[Listed]) -> tuple[list[Mark], list[Mark]]:
    """The world frame's where both have it, and else the globe's."""
    both = [*listing.rows, *known]
    if len(xy := [row.xy for row in both if row.xy]) == len(both):
        places = [complex(y, x) if listing.is_ned else complex(x, y) for x, y in xy]
    elif len(on_globe := [Geodetic(*row.on_globe) for row in both if row.on_globe]) == len(both):
        places = [east_north_of(place, on_globe[0]) for place in on_globe]
    else:
        raise SonarError(
            "the contacts and the known positions need the same kind of place, x and y or "
            "latitude and longitude. `survey --origin` gives contacts both"
        )
    marks = [Mark(r.name, r.label, place, r.ellipse) for r, place in zip(both, places, strict=True)]
    return marks[: len(listing.rows)], marks[len(listing.rows) :]


def _share(answers: Sequence[bool | None]) -> float | None:
    given = [answer for answer in answers if answer is not None]
    return percent(sum(given) / len(given)) if given else None


def _tables(score: ContactScore, seconds: float, radius: float) -> list[Table]:
    found, count = score.found, len(score.matches)
    errors = [match.error or 0 for match in found]
    figures: dict[str, Cell] = {
        "known objects": count,
        "found": len(found),
        "missed": count - len(found),
        "duplicated": len(score.duplicated),
        "false": len(score.false),
        "false an hour": round(len(score.false) * HOUR / seconds, 1) if seconds else None,
        "exactly one contact, %": percent((len(found) - len(score.duplicated)) / count),
        "named rightly, %": _share([match.is_named_rightly for match in found]),
        "median error, m": round(median(errors), 3) if errors else None,
        "inside the 95% ellipse, %": _share([match.is_in_ellipse for match in found]),
    }
    objects: list[list[Cell]] = [
        [
            *match.known[:2],
            *(match.contact[:2] if match.contact else ("missed", None)),
            None if match.error is None else round(match.error, 3),
            " ".join(mark.name for mark in match.duplicates),
        ]
        for match in score.matches
    ]
    note = f"A contact within {radius:g} m of an object, seen from above, counts for it."
    return [
        Table(TABLES[0], "Contacts", ["measure", "value"], list(figures.items()), note),
        Table(
            TABLES[1],
            "Known objects",
            ["object", "label", "contact", "named", "error, m", "duplicates"],
            objects,
        ),
        Table(TABLES[2], "False contacts", ["contact", "named"], [m[:2] for m in score.false]),
    ]

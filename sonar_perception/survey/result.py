"""What a survey comes to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sonar_perception.sonar.fan import Table
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import Contact
from sonar_perception.survey.globe import Georeference
from sonar_perception.survey.mosaic import Mosaic

COLUMNS = (
    *("id", "label", "score", "x_m", "y_m", "z_m", "frame", "latitude", "longitude"),
    *("ellipse_major_m", "ellipse_minor_m", "ellipse_bearing_deg", "z_error_m"),
    *("length_m", "width_m", "sightings", "passes", "first_seen", "last_seen"),
    *("best_source", "best_frame", "survey_s"),
)
DEGREE_DIGITS = 8  # A millimetre.
SIGMAS_95 = 1.96
CHI_SQUARED_95 = 5.991  # For two degrees of freedom.


class Ellipse(NamedTuple):
    """Where the object lies with a probability of 95%, seen from above."""

    major: float  # The semi-axes, in metres.
    minor: float
    bearing: float  # Of the major axis, in degrees clockwise from the world's north.


@dataclass(frozen=True)
class SurveyResult:
    contacts: Sequence[Contact]
    world_frame: str
    is_ned: bool = False
    georeference: Georeference | None = None
    paths: Sequence[Table] = ()  # The sonar's unbroken tracks, as rows of east and north.
    mosaic: Mosaic | None = None
    sources: Sequence[str] = ()
    model: str = ""
    frames: int = 0  # Those that were placed.
    seconds: float = 0.0  # That they span.
    started: int = 0  # The stamp of the first.
    distance_run: float = 0.0
    drift: float = 0.0  # The share of the distance run that the uncertainties allow for.
    notes: Sequence[str] = field(default_factory=list)  # What a reader must know to trust it.

    @property
    def compass(self) -> tuple[str, float]:
        """A map's arrow: its letter, and its degrees clockwise from up. North may be unknown."""
        if self.georeference:
            return "N", math.degrees(self.georeference.turn)
        return "N" if self.is_ned else "y", 0.0

    def east_north(self, position: Sequence[float]) -> tuple[float, float]:
        return (position[1], position[0]) if self.is_ned else (position[0], position[1])

    def latitude_longitude(self, contact: Contact) -> tuple[float, float] | None:
        globe = self.georeference
        return globe.latitude_longitude(*self.east_north(contact.position)) if globe else None

    def ellipse(self, contact: Contact) -> Ellipse:
        variances, axes = np.linalg.eigh(np.array(contact.covariance)[:2, :2])
        minor, major = np.sqrt(CHI_SQUARED_95 * variances).tolist()
        bearing = math.atan2(*self.east_north(axes[:, 1].tolist()))
        return Ellipse(major, minor, math.degrees(bearing) % 180)

    def record(self, contact: Contact) -> dict[str, Any]:
        """A contact under COLUMNS, rounded for a file."""
        on_globe, ellipse = self.latitude_longitude(contact), self.ellipse(contact)
        values = (
            *(contact.id, contact.label, round(contact.score, 3)),
            *(round(metres, 3) for metres in contact.position),
            self.world_frame,
            *([round(degrees, DEGREE_DIGITS) for degrees in on_globe] if on_globe else [None] * 2),
            *(round(ellipse.major, 3), round(ellipse.minor, 3), round(ellipse.bearing, 1)),
            round(SIGMAS_95 * math.sqrt(contact.covariance[2][2]), 3),
            *(round(contact.length, 2), round(contact.width, 2), contact.sightings, contact.passes),
            *(round(stamp / SECOND, 3) for stamp in (contact.first_seen, contact.last_seen)),
            *(Path(contact.best.source).name, contact.best.frame, round(self.seconds, 1)),
        )
        return dict(zip(COLUMNS, values, strict=True))

"""A survey as one HTML file that needs no network: a map, and a card for each contact."""

import base64
from collections import Counter
from datetime import datetime, timezone
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import cv2
import jinja2
import numpy as np

from sonar_perception import __version__
from sonar_perception.records import UNKNOWN
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import Contact
from sonar_perception.survey.mosaic import copper
from sonar_perception.survey.result import SurveyResult

# Light colours that stand out on the copper mosaic, and that dark text can be read on.
CLASS_COLOURS = (
    *("#4fd1ff", "#7cf29a", "#ff8fc7", "#ffe66d", "#b9a2ff"),
    *("#5ff0dc", "#ff9e80", "#c6f25a", "#8fb8ff", "#f5c4ff"),
)
UNKNOWN_COLOUR = "#d5dbe1"
MIN_MAP_SIDE, MAP_MARGIN = 5.0, 0.04  # Metres, and a share of the longer side.
QUALITY = 85
FIRST_CALENDAR_STAMP = 946_684_800 * SECOND  # An earlier stamp counts from a run's start.


class Extent(NamedTuple):
    west: float
    south: float
    east: float
    north: float


def report_page(result: SurveyResult, table: bytes) -> bytes:
    """`table` is the CSV, which the page offers for download."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"base64": _base64, "when": _when, "picture": _picture}
    counts = Counter(contact.label for contact in result.contacts)
    names = sorted(counts.keys() - {UNKNOWN})
    mosaic = result.mosaic
    page = environment.get_template("report.html").render(
        result=result,
        title=", ".join(Path(source).name for source in result.sources),
        counts=counts.most_common(),
        colours=dict(zip(names, cycle(CLASS_COLOURS), strict=False)) | {UNKNOWN: UNKNOWN_COLOUR},
        extent=_extent(result),
        mosaic=mosaic and _encoded(".webp", mosaic.picture(), cv2.IMWRITE_WEBP_QUALITY),
        table=table,
        version=__version__,
    )
    return page.encode()


def _extent(result: SurveyResult) -> Extent:
    corners = np.reshape(result.mosaic.bounds, (2, 2)) if result.mosaic else np.zeros((0, 2))
    places = [result.east_north(contact.position) for contact in result.contacts]
    points = np.vstack([corners, *result.paths, *places])
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2),) * 2
    half = np.maximum(high - low, MIN_MAP_SIDE) / 2
    half += 2 * MAP_MARGIN * half.max()
    return Extent(*((low + high) / 2 - half).tolist(), *((low + high) / 2 + half).tolist())


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _encoded(suffix: str, picture: cv2.typing.MatLike, quality_flag: int) -> str:
    return _base64(cv2.imencode(suffix, picture, [quality_flag, QUALITY])[1].tobytes())


def _picture(contact: Contact) -> str:
    """Stretched, since the objects in a dark frame would not show."""
    grey = np.asarray(cv2.imdecode(np.frombuffer(contact.picture, np.uint8), cv2.IMREAD_GRAYSCALE))
    low, high = np.percentile(grey[grey >= min(8, grey.max())], (2, 99.9))
    stretched = ((grey - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)
    return _encoded(".jpg", copper(stretched), cv2.IMWRITE_JPEG_QUALITY)


def _when(stamp: int) -> str:
    if stamp < FIRST_CALENDAR_STAMP:
        return f"{stamp / SECOND:.1f} s"
    return f"{datetime.fromtimestamp(stamp // SECOND, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"

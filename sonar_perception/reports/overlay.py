"""Pictures for people: a frame with its detections, and contact sheets."""

import unicodedata
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from sonar_perception.pipeline.detection import Detection
from sonar_perception.records import UNKNOWN, Box, Grey

Colour = tuple[int, int, int]  # Blue, green, red.

WHITE, GREY = (255, 255, 255), (190, 190, 190)
PALETTE = (
    *((0, 159, 230), (233, 180, 86), (115, 210, 0), (66, 228, 240)),
    *((167, 121, 244), (60, 110, 255), (220, 230, 80), (255, 150, 190)),
)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(label: str) -> Colour:
    return GREY if label == UNKNOWN else PALETTE[zlib.crc32(label.encode()) % len(PALETTE)]


def caption(detection: Detection) -> str:
    track = "" if detection.track_id is None else f"#{detection.track_id} "
    return f"{track}{detection.label} {detection.score:.2f}"


def in_colour(image: Grey) -> Grey:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)


def write_text(picture: Grey, text: str, x: float, y: float, colour: Colour = WHITE) -> None:
    """Text on a dark strip above (x, y), moved inside the picture if it would overhang."""
    # OpenCV 4's fonts have no accents.
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = "".join(letters).encode("ascii", "replace").decode()
    scale = min(max(0.42, len(picture) / 1200), 1)
    (width, height), below = cv2.getTextSize(text, FONT, scale, 1)
    left = int(max(0, min(x, picture.shape[1] - width - 2)))
    top = int(max(0, y - height - below - 2))
    picture[top : top + height + below + 2, left : left + width + 2] //= 4
    cv2.putText(picture, text, (left + 1, top + height + 1), FONT, scale, colour, 1, cv2.LINE_AA)


def draw_box(picture: Grey, box: Box, text: str, colour: Colour) -> None:
    far = max(picture.shape)
    corners = np.clip((box.x, box.y, box.x + box.width, box.y + box.height), -1, far)
    left, top, right, bottom = np.rint(corners).astype(int).tolist()
    cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, 1 + len(picture) // 800)
    write_text(picture, text, left, top, colour)


def overlay(image: Grey, detections: Sequence[Detection]) -> Grey:
    """A BGR picture with the frame's own size, so that boxes drawn on it fit the frame."""
    picture = in_colour(image)
    for detection in reversed(detections):
        draw_box(picture, detection.box, caption(detection), colour_of(detection.label))
    return picture


def letterboxed(picture: Grey, width: int, height: int) -> Grey:
    """A BGR picture of exactly this size, with the proportions kept."""
    picture = in_colour(picture) if picture.ndim == 2 else picture
    scale = min(width / picture.shape[1], height / len(picture))
    columns, rows = max(1, round(picture.shape[1] * scale)), max(1, round(len(picture) * scale))
    canvas = np.zeros((height, width, 3), np.uint8)
    left, top = (width - columns) // 2, (height - rows) // 2
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    canvas[top : top + rows, left : left + columns] = cv2.resize(
        picture, (columns, rows), interpolation=method
    )
    return canvas


def contact_sheet(rows: Sequence[tuple[str, Sequence[Grey]]], width: int, height: int) -> Grey:
    """Titled rows of pictures, each fitted into a cell of this size."""
    title, gap = 22, 4
    columns = max(len(pictures) for _, pictures in rows)
    sheet = np.full(
        (len(rows) * (title + height), max(320, columns * (width + gap)), 3), 40, np.uint8
    )
    for (text, pictures), strip in zip(rows, np.split(sheet, len(rows)), strict=True):
        write_text(strip[:title], text, 2, title - 2)
        for column, picture in enumerate(pictures):
            left = column * (width + gap)
            strip[title:, left : left + width] = letterboxed(picture, width, height)
    return sheet

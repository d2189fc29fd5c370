"""Draw docs/demo.gif: the demo's simulated survey, as the sonar and the map see it.

Run `make demo` first, then `python tools/draw_demo.py`.
"""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import sonar_perception as sp
from sonar_perception.commands.demo.outputs import DIVE, MODEL
from sonar_perception.records import Grey
from sonar_perception.reports.overlay import colour_of, draw_box, write_text
from sonar_perception.settings import SurveySettings
from sonar_perception.survey.contact import Contact
from sonar_perception.survey.mosaic import Mosaic, copper
from sonar_perception.survey.offline import survey_recordings
from sonar_perception.survey.recorded import recorded_navigation
from sonar_perception.survey.surveyor import Surveyor

FOLDER, TARGET = Path("demo-output"), Path(__file__).parents[1] / "docs/demo.gif"
HEIGHT, SONAR_WIDTH, MARGIN, LINE = 320, 400, 8, 18
EVERY, FRAME_MS, LAST_FRAME_MS = 6, 150, 3000
LEVELS = 16  # Speckle does not compress, so few levels keep the file small.
SONAR_BLACK, SONAR_WHITE, SONAR_BLUR = 50, 180, 1.5
BACKGROUND, WHITE = (34, 22, 11), (255, 255, 255)


def in_few_colours(grey: Grey) -> Grey:
    step = 256 // LEVELS
    return copper(grey // step * step)


def sonar_panel(frame: sp.Frame, detections: list[sp.Detection]) -> Grey:
    scale = (SONAR_WIDTH - 2 * MARGIN) / frame.image.shape[1]
    smooth, inside = (
        cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for image in (cv2.GaussianBlur(frame.image, (0, 0), SONAR_BLUR), frame.image)
    )
    grey = np.interp(smooth, (SONAR_BLACK, SONAR_WHITE), (0, 255)).astype(np.uint8)
    panel, top = np.full((HEIGHT, SONAR_WIDTH, 3), BACKGROUND, np.uint8), (HEIGHT - len(grey)) // 2
    panel[top : top + len(grey), MARGIN : MARGIN + grey.shape[1]][inside > 0] = in_few_colours(
        grey
    )[inside > 0]
    for found in detections:
        box = sp.Box(*(np.multiply(found.box, scale) + (MARGIN, top, 0, 0)))
        draw_box(panel, box, found.label, colour_of(found.label))
    write_text(panel, "simulated sonar", MARGIN, HEIGHT - MARGIN)
    return panel


class MapPanel:
    """The finished mosaic, uncovered as the sonar passes over it."""

    def __init__(self, mosaic: Mosaic) -> None:
        self._west, south, east, self._north = mosaic.bounds
        self._scale = HEIGHT / (self._north - south)
        size = round((east - self._west) * self._scale), HEIGHT
        picture = cv2.resize(mosaic.picture(), size, interpolation=cv2.INTER_AREA)
        self._seabed = in_few_colours(picture[..., 2] // 4 * 3 + picture[..., 1] // 4)
        self._seabed[picture[..., 3] < 128] = BACKGROUND
        self._seen, self._path = np.zeros(picture.shape[:2], np.uint8), []

    def _pixels(self, places: np.ndarray) -> np.ndarray:
        return np.rint((places - (self._west, self._north)) * (self._scale, -self._scale)).astype(
            np.int32
        )

    def draw(self, frame: sp.Frame, contacts: list[Contact]) -> Grey:
        in_plane = np.column_stack(frame.geometry.forward_and_left(*frame.fan.outline(9).T))
        footprint = self._pixels(in_plane @ frame.pose[:2, :2].T + frame.pose[:2, 3])
        cv2.fillPoly(self._seen, [footprint], 1)
        self._path.append(self._pixels(frame.pose[:2, 3]))
        panel = np.where(self._seen[..., None], self._seabed, np.uint8(BACKGROUND))
        cv2.polylines(panel, [np.array(self._path), footprint], False, WHITE)
        cv2.line(panel, footprint[0], footprint[-1], WHITE)
        for contact in contacts:
            x, y = self._pixels(np.array(contact.position[:2])).tolist()
            cv2.circle(panel, (x, y), 8, colour_of(contact.label), 2)
        counts = Counter(contact.label for contact in contacts)
        for row, (label, count) in enumerate(sorted(counts.items(), reverse=True)):
            write_text(
                panel, f"{count} {label}", MARGIN, HEIGHT - MARGIN - LINE * row, colour_of(label)
            )
        return panel


def main() -> None:
    recording, settings = sp.open_source(FOLDER / DIVE), SurveySettings()
    chart = MapPanel(survey_recordings([recording], sp.Pipeline(FOLDER / MODEL)).mosaic)
    pipeline, surveyor, pictures = sp.Pipeline(FOLDER / MODEL), Surveyor(settings), []
    surveyor.navigation = recorded_navigation(recording.source, settings)
    surveyor.threshold = pipeline.threshold
    for number, frame in recording.numbered():
        frame = frame._replace(pose=surveyor.navigation.place(frame).pose)
        surveyor.add(frame, detections := pipeline.process(frame))
        if number % EVERY == 0:
            both = np.hstack(
                [sonar_panel(frame, detections), chart.draw(frame, surveyor.contacts())]
            )
            pictures.append(Image.fromarray(both[..., ::-1]))
    samples = np.vstack(pictures[len(pictures) // 2 :: 8] + pictures[-1:])
    palette = Image.fromarray(samples).quantize(63, Image.Quantize.FASTOCTREE)
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures
    )
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(TARGET, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    print(f"{TARGET}: {TARGET.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()

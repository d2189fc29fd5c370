"""A mistake as a picture, with the truth and the model's answer drawn together."""

import cv2
import numpy as np

from sonar_perception.evaluation.scorecard import Mistake
from sonar_perception.records import Box, Grey
from sonar_perception.reports.overlay import draw_box, in_colour
from sonar_perception.reports.page import Picture
from sonar_perception.sonar.pictures import encode_png

SIDE = 260
CONTEXT = 2.4  # The window's side, in lengths of the box's longer side.
TRUTH_COLOUR, ANSWER_COLOUR = (233, 180, 86), (0, 159, 230)
LEGEND = "True boxes are blue, and the model's are orange. Dark frames are brightened."
BRIGHT_QUANTILE, BRIGHT_LEVEL, MAX_GAIN = 0.995, 230, 12


def brightened(image: Grey) -> Grey:
    """A gain that brings the strong echoes near white. It never darkens."""
    lit = image[image > 0]
    gain = BRIGHT_LEVEL / np.quantile(lit, BRIGHT_QUANTILE) if lit.size else 1
    return np.asarray(cv2.convertScaleAbs(image, alpha=float(np.clip(gain, 1, MAX_GAIN))), np.uint8)


def mistake_picture(mistake: Mistake) -> Picture:
    x, y, width, height = mistake.box
    span = min(CONTEXT * max(width, height, 8), max(mistake.image.shape))
    left, top, zoom = x + (width - span) / 2, y + (height - span) / 2, SIDE / span
    warp = np.array([[zoom, 0, -left * zoom], [0, zoom, -top * zoom]])
    window = np.asarray(cv2.warpAffine(mistake.image, warp, (SIDE, SIDE)), np.uint8)
    picture = in_colour(brightened(window))

    def draw(box: Box, text: str, colour: tuple[int, int, int]) -> None:
        placed = Box(
            (box.x - left) * zoom, (box.y - top) * zoom, box.width * zoom, box.height * zoom
        )
        if -placed.width < placed.x < SIDE and -placed.height < placed.y < SIDE:
            draw_box(picture, placed, text, colour)

    for box, _ in mistake.scored.truth:
        draw(box, "", TRUTH_COLOUR)  # The caption names it, and two labels would cover each other.
    for found in mistake.scored.found:
        draw(found.box, f"{found.label} {found.score:.2f}", ANSWER_COLOUR)
    return Picture(encode_png(picture), mistake.caption)

"""Carrying a box along its track, by template matching.

The pipeline's tracker follows only what the detector finds, and a box is usually drawn because
the detector did not find it.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile

import cv2
import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.records import Box, Floats, Grey
from sonar_perception.review.editing import label_over, new_id
from sonar_perception.review.entries import Change, Edit, Label, Snapshot
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.tasks import Tasks

MAX_FRAMES = 30  # Each way. Errors add up, and the box keeps its size.
TEMPLATE_SIDE = 24  # The box is shrunk to about this many pixels, which also averages speckle.
CONTEXT = 0.2  # The template's margin, as a share of the box.
SEARCH_RADIUS = 1.0  # Around the predicted place, in box sizes.
MIN_CORRELATION = 0.6  # Normalised cross-correlation under which the object is lost.
LEARNING_RATE = 0.2  # The weight of the newest view in the template.


def follow(box: Box, image: Grey, later: Iterable[Grey]) -> Iterator[Box]:
    """The box in each of the later pictures, until it is lost or leaves them."""
    sides = np.array(box[2:], float)
    size = float(np.sqrt(sides.prod()))
    scale = min(1.0, TEMPLATE_SIDE / size)
    shape = np.maximum(np.rint(sides * (1 + 2 * CONTEXT) * scale), 3).astype(int)
    radius = max(4, round(SEARCH_RADIUS * size * scale))
    centre, velocity = box[:2] + sides / 2, np.zeros(2)

    def patch(picture: Grey, at: Floats, margin: int = 0) -> Floats:
        width, height = (shape + 2 * margin).tolist()
        full = (round(width / scale), round(height / scale))
        cut = cv2.getRectSubPix(picture, full, tuple(at - 0.5), patchType=cv2.CV_32F)
        small = cv2.resize(cut, (width, height), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), 1), np.float32)

    template = patch(image, centre)
    if template.std() < 1:  # A flat template correlates perfectly with everything.
        return
    for picture in takewhile(lambda picture: picture.shape == image.shape, later):
        window = patch(picture, centre + velocity, radius)
        _, peak, _, at = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED))
        step = velocity + (np.array(at) - radius) / scale
        centre, velocity = centre + step, (velocity + step) / 2
        x, y = np.rint(centre - sides / 2).tolist()
        inside = 0 <= x <= image.shape[1] - box.width and 0 <= y <= image.shape[0] - box.height
        if peak < MIN_CORRELATION or not inside:
            return
        template += LEARNING_RATE * (patch(picture, centre) - template)
        yield Box(x, y, box.width, box.height)


def carrying(label: Label, library: Library, snapshot: Snapshot, tasks: Tasks) -> Edit:
    """Copies of a box in the frames before and after it, up to those that a person has seen to."""
    start = library.place((label.source, label.frame))
    if not start or not label.is_object:
        raise SonarError("only an object's box can be carried")
    image, count = library.frame(start).image, library[start.source].count
    changes = []
    for way in (1, -1):
        numbers = range(start.number + way, start.number + way * (MAX_FRAMES + 1), way)
        places = [Place(start.source, number) for number in numbers if 0 <= number < count]
        pictures = _pictures(tasks.through("Carrying the box", places), library)
        for place, box in zip(places, follow(label.box, image, pictures), strict=False):
            key = library.key(place)
            if key in snapshot.complete or label_over(box, snapshot.labels.get(key, ())):
                break
            track = label.track or label.id
            changes.append(Change(None, Label(new_id(), *key, box, label.name, "carried", track)))
    if not changes:
        raise SonarError(
            "the box could not be carried: the next frames do not show this object, "
            "or it has a box there already"
        )
    return Edit(f"carry the box to {len(changes)} frames", changes)


def _pictures(places: Iterable[Place], library: Library) -> Iterator[Grey]:
    for place in places:
        try:
            yield library.frame(place).image
        except SonarError:
            return

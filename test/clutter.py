"""Frames in which no untaught detector can know what is wanted."""

import cv2
import numpy as np

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou
from sonar_perception.models.lessons import Lesson

SIDE = 36
PLACES = [(x, y) for x in (50, 130, 210) for y in (50, 130, 210)]


def cluttered(seed):
    """A lesson with a faint cross, which is wanted, and two bright discs, which are not.

    The discs' boxes come second.
    """
    random = np.random.default_rng(seed)
    image = np.full((300, 300), 70.0)
    corners = random.permutation(PLACES)[:3] + random.integers(-12, 12, (3, 2))
    (x, y), *discs = corners.tolist()
    image[y + 14 : y + 22, x + 4 : x + 32] = image[y + 4 : y + 32, x + 14 : x + 22] = 100
    for left, top in discs:
        image[top - 25 : top + 18, left + 4 : left + 32] = 25
        cv2.circle(image, (left + 18, top + 18), 15, 220, -1)
    speckle = cv2.GaussianBlur(random.normal(1, 0.3, image.shape), (0, 0), 0.8)
    frame = sp.Frame((image * speckle).clip(1, 255).astype("u1"), stamp=seed)
    return Lesson(frame, [((x, y, SIDE, SIDE), "cross")]), [(*c, SIDE, SIDE) for c in discs]


def names_at(model, frame, box):
    found = sp.Pipeline(model, track=False).process(frame)
    overlaps = pairwise_iou(box, [d.box for d in found])[0]
    return [d.label for d, iou in zip(found, overlaps, strict=True) if iou > 0.4]

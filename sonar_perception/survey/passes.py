"""A pass: the unbroken sightings of one object while the sonar goes by."""

import math
from typing import Literal

import cv2
import msgspec

from sonar_perception.pipeline.detection import Detection
from sonar_perception.records import UNKNOWN, Box, Grey
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import (
    MAX_VIEWS,
    Matrix,
    Vector,
    View,
    as_matrix,
    as_vector,
    spread_over,
)
from sonar_perception.survey.navigation import Placement
from sonar_perception.survey.triangulation import Estimate, Ray, triangulate

MAX_RAYS = 32
MAX_SECONDS = 30  # A longer look is cut into passes, so that drift within one stays small.
PICTURE_SIDE, PICTURE_CONTEXT, PICTURE_QUALITY = 160, 2.0, 85  # Pixels, box sizes, JPEG's scale.
CUT_OFF_WORTH = 0.3  # Of a picture that the fan's edge cuts, against a whole one.

# A still object's box wanders by up to these shares of its length and of its range.
WANDER_OF_LENGTH, WANDER_OF_RANGE = 0.5, 0.02
CREEP = 0.08  # m/s. What is slower cannot be told from a box that wanders.
SLOW = 0.2  # m/s. An object is still once it is sure to be slower.
MIN_WATCH, FULL_WATCH = 0.7, 2.5  # Seconds to tell that, at the least and at the most.

# Clutter that gets past the detector does so narrowly, so such sightings count for little.
CLEAR_MARGIN = 0.7  # Share of the way from the threshold to 1.
MIN_CLARITY = 0.1
UNNAMED = 0.7  # What a sighting counts that the model could not name.
FAINT_PERIOD = 0.2  # Seconds between faint sightings that count as independent.

Motion = Literal["still", "moving", "unsure"]


class Progress(msgspec.Struct, frozen=True, gc=False):
    """What the navigation's error depends on."""

    distance_run: float = 0.0
    jumped: Vector = (0.0, 0.0, 0.0)  # The sum of the jumps in the position so far.


class Pass(msgspec.Struct, frozen=True, gc=False):
    position: Vector
    covariance: Matrix
    line_of_sight: Vector  # The mean of the unit vectors from the sonar to it.
    length: float
    width: float
    motion: Motion
    sightings: int
    support: float  # The sightings, of which a faint one counts as a fraction.
    votes: dict[str, float]  # The sum of the scores under each name.
    first_seen: int
    last_seen: int
    progress: Progress
    views: tuple[View, ...]
    best: View
    picture: bytes
    picture_worth: float


def clarity(detection: Detection, threshold: float) -> float:
    """From near 0 for a detection that just reaches the threshold, to 1 for a clear one."""
    margin = (detection.objectness - threshold) / (CLEAR_MARGIN * (1 - threshold) or 1)
    return min(max(margin, MIN_CLARITY), 1.0) * (UNNAMED if detection.label == UNKNOWN else 1)


def support(clarity: float, elapsed: int) -> float:
    """What a sighting counts. A faint echo is no likelier an object for being sampled faster."""
    return clarity * max(min(elapsed / (FAINT_PERIOD * SECOND), 1.0), clarity)


def ray_of(frame: Frame, detection: Detection, placement: Placement) -> Ray:
    position, geometry = detection.position, frame.geometry
    assert position
    assert geometry
    cosine, sine = math.cos(position.bearing), math.sin(position.bearing)
    rows = placement.pose[:3].tolist()
    distance = max(position.range, geometry.metres_per_pixel)
    to_side = min(position.bearing - geometry.bearing_min, geometry.bearing_max - position.bearing)
    clearance = min(
        geometry.range_max - distance,
        distance - geometry.range_min,
        distance * to_side if geometry.fov < math.tau else math.inf,
    )
    width, length = sorted((position.width, position.length))
    return Ray(
        stamp=frame.stamp,
        origin=[row[3] for row in rows],
        direction=[row[0] * cosine + row[1] * sine for row in rows],
        normal=[row[2] for row in rows],
        range=distance,
        half_beam=geometry.vertical_fov / 2,
        length=length,
        width=width,
        seabed=placement.seabed,
        is_whole=clearance > length / 2,
    )


def _in_plane(ray: Ray) -> list[float]:
    return [start + ray.range * step for start, step in zip(ray.origin, ray.direction, strict=True)]


class OpenPass:
    """Takes sightings in bounded memory, by thinning out those that it has."""

    def __init__(self, key: int, track_id: int, progress: Progress, up: float) -> None:
        self.key, self.track_id = key, track_id
        self.sightings = 0
        self.seen_with: set[int] = set()  # The keys of the passes that shared a frame with it.
        self._progress, self._up = progress, up
        self._kept: list[tuple[Ray, View]] = []
        self._stride, self._support = 1, 0.0
        self._votes: dict[str, float] = {}
        self._last: Ray
        self._best: View
        self._picture: Grey | bytes = b""
        self._worth = -1.0

    @property
    def last_seen(self) -> int:
        return self._last.stamp

    def continues_with(self, ray: Ray) -> bool:
        """False where the track has leapt to a neighbour."""
        last = self._last
        if not 0 <= ray.stamp - self._kept[0][0].stamp <= MAX_SECONDS * SECOND:
            return False
        unknown_elevation = math.dist(last.origin, ray.origin) * 2 * ray.half_beam
        allowed = max(last.length, ray.length) + 2 * WANDER_OF_RANGE * ray.range + unknown_elevation
        return math.dist(_in_plane(last), _in_plane(ray)) <= allowed

    def add(self, ray: Ray, view: View, frame: Frame, clarity: float) -> None:
        elapsed = ray.stamp - self.last_seen if self.sightings else SECOND
        self._support += support(clarity, elapsed)
        if self.sightings % self._stride == 0:
            self._kept.append((ray, view))
            if len(self._kept) > MAX_RAYS:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self.sightings += 1
        self._last = ray
        self._votes[view.label] = self._votes.get(view.label, 0) + view.score
        # Nearer objects span more beams, and so look sharper.
        worth = view.score * (1 if ray.is_whole else CUT_OFF_WORTH) / ray.range**0.25
        if worth > self._worth:
            self._best, self._worth = view, worth
            self._picture = _surroundings(frame.image, view.box)

    def summary(self) -> Pass:
        estimate = triangulate([ray for ray, _ in self._kept], self._up)
        if not isinstance(self._picture, bytes):
            self._picture = _jpeg(self._picture)
        return Pass(
            position=as_vector(estimate.position),
            covariance=as_matrix(estimate.covariance),
            line_of_sight=as_vector(estimate.line_of_sight),
            length=estimate.length,
            width=estimate.width,
            motion=_judge_motion(estimate),
            sightings=self.sightings,
            support=self._support,
            votes=dict(self._votes),
            first_seen=self._kept[0][0].stamp,
            last_seen=self.last_seen,
            progress=self._progress,
            views=spread_over([view for _, view in self._kept], MAX_VIEWS // 3),
            best=self._best,
            picture=self._picture,
            picture_worth=self._worth,
        )


def _judge_motion(estimate: Estimate) -> Motion:
    speed, error, seconds = estimate.speed, estimate.speed_error, estimate.seconds
    wander = WANDER_OF_LENGTH * estimate.length + WANDER_OF_RANGE * estimate.range
    goes_somewhere = speed - 2 * error > CREEP
    if (goes_somewhere and speed * seconds > wander) or estimate.scatter > wander:
        return "moving"
    if seconds >= FULL_WATCH:
        return "still"
    is_slow = speed + 2 * error < SLOW and not goes_somewhere
    return "still" if is_slow and seconds >= MIN_WATCH else "unsure"


def _surroundings(image: Grey, box: Box) -> Grey:
    """A square around the box, which shows the object's shadow too."""
    half = max(box.width, box.height) * PICTURE_CONTEXT / 2
    x, y = box.x + box.width / 2, box.y + box.height / 2
    top, left = (
        min(max(int(c - half), 0), side - 1) for c, side in zip((y, x), image.shape, strict=True)
    )
    return image[top : max(int(y + half), top) + 1, left : max(int(x + half), left) + 1].copy()


def _jpeg(picture: Grey) -> bytes:
    if (scale := PICTURE_SIDE / max(picture.shape)) < 1:
        size = [max(round(side * scale), 1) for side in picture.shape[::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY])[1].tobytes()

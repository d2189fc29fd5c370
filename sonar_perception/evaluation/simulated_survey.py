"""Seeded surveys of a simulated seabed: lanes, clutter, fish and drifting navigation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sonar_perception.io.bags import Write, writing_bag
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.messages.wire import Message, new
from sonar_perception.records import LabelledBox
from sonar_perception.settings.topics import DEFAULT_IMAGE_TOPIC, REGIONS_TOPIC
from sonar_perception.simulation.echoes import Pose
from sonar_perception.simulation.solids import BALL, Material, Solid, part, union
from sonar_perception.simulation.world import Sighting, Sonar, Target, World, scatter_pebbles
from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.globe import Geodetic, Georeference
from sonar_perception.survey.topics import FIX, TRANSFORMS
from sonar_perception.survey.trajectory import pose_matrix, quaternion

CLASSES = ("ring", "crate", "cage")
BEAMS = Beams(np.linspace(1.5, 8, 400), np.radians(np.linspace(45, -45, 256)), np.radians(24))
SONAR_FRAME = "simulated_sonar"
MOUNT = (0.6, 0.25, -0.2, *quaternion(0, math.radians(25), 0))  # Off the centre, and tilted.
ALTITUDE, SPEED, LANE_SPACING = 2.2, 1.0, 5.0  # Of the vehicle, in metres and m/s.
RUN_IN = 5.0  # Metres of each lane outside the field of objects, at either end.
POSE_RATE = 20
START = 1_750_000_000 * SECOND
ORIGIN = Georeference(Geodetic(56.0, 3.0))  # Open sea.

MIN_SEPARATION, SCALES = 1.5, (1.15, 1.45)  # Of the objects: metres, and against their usual size.
PEBBLES, STONES, FISH = 0.6, 0.12, 0.015  # For each square metre.
STONE_RADII, FISH_RADII = (0.04, 0.18), (0.3, 0.07, 0.1)
FISH_SPEEDS, FISH_CIRCLES = (0.25, 0.7), (2.0, 6.0)  # m/s, and the radii that they swim.
DRIFT_VEER = 0.06  # Radians for each root metre, by which the drift's direction wanders.
LESSON_FRAMES, LESSON_GAP = 20, 10 * SECOND


@dataclass(frozen=True)
class SimulatedSurvey:
    seed: int
    objects: int = 30
    lanes: int = 5
    lane_length: float = 36.0
    rate: int = 5  # Frames a second.
    seabed: str = "sand"

    @cached_property
    def targets(self) -> list[Target]:
        random, targets = self._random("targets"), list[Target]()
        while len(targets) < self.objects:
            x, y = random.uniform(self._field[0], self._field[1], 2).tolist()
            if all(math.dist((x, y), (other.x, other.y)) > MIN_SEPARATION for other in targets):
                label = CLASSES[len(targets) % len(CLASSES)]
                yaw, scale = random.uniform(0, math.tau), random.uniform(*SCALES)
                targets.append(Target(label, x, y, yaw=yaw, scale=scale))
        return targets

    @property
    def seconds(self) -> float:
        turns = (self.lanes - 1) * math.pi * LANE_SPACING / 2
        return (self.lanes * self.lane_length + turns) / SPEED

    def vehicle(self, seconds: float) -> tuple[float, ...]:
        """The true position and quaternion, on lanes that are joined by half circles."""
        radius = LANE_SPACING / 2
        lane, along = divmod(seconds * SPEED, self.lane_length + math.pi * radius)
        turned = max(along - self.lane_length, 0) / radius
        x = min(along, self.lane_length) + radius * math.sin(turned)
        y = lane * LANE_SPACING + radius * (1 - math.cos(turned))
        x, yaw = (self.lane_length - x, math.pi - turned) if lane % 2 else (x, turned)
        sway = [math.sin(seconds * rate + self.seed) for rate in (0.9, 0.7, 0.4, 0.25)]
        turn = quaternion(0.03 * sway[0], 0.02 * sway[1], yaw + 0.05 * sway[2])
        return x, y, ALTITUDE + 0.1 * sway[3], *turn

    def frames(self) -> Iterator[tuple[RawFrame, list[Sighting]]]:
        for number in range(1, int(self.seconds * self.rate)):
            # A little off the poses' stamps, as a real sonar's are.
            yield self._render(number / self.rate - 0.013)

    def lessons(self) -> Iterator[tuple[RawFrame, list[LabelledBox]]]:
        """Twenty frames, spread over the survey, with a box on each object that shows."""
        for number, moment in enumerate(np.linspace(0, self.seconds, LESSON_FRAMES, False)):
            views = (self._render(moment + later) for later in (0, 2, 4, 6))
            raw, sightings = max(views, key=lambda view: sum(s.is_whole for s in view[1]))
            boxes = [
                LabelledBox(seen.box, seen.label if seen.is_whole else IGNORED)
                for seen in sightings
            ]
            yield raw._replace(stamp=START - (LESSON_FRAMES - number) * LESSON_GAP), boxes

    def transforms(self, drift: float) -> Iterator[tuple[int, str, Message]]:
        """Each stamp, topic and message. The error grows by `drift` of each metre run."""
        random, step = self._random("drift"), SPEED / POSE_RATE
        direction, error = random.uniform(0, math.tau), 0j
        yield START, "/tf_static", transform_message(START, "base_link", SONAR_FRAME, MOUNT)
        for number in range(int(self.seconds * POSE_RATE) + 2):
            stamp = START + number * SECOND // POSE_RATE
            x, y, *rest = self.vehicle(number / POSE_RATE)
            pose = x + error.real, y + error.imag, *rest
            yield stamp, "/tf", transform_message(stamp, "map", "base_link", pose)
            if number == 0:  # The last fix before the dive.
                yield stamp, "/fix", fix_message(stamp, *ORIGIN.latitude_longitude(x, y))
            direction += random.normal(0, DRIFT_VEER * math.sqrt(step))
            error += drift * step * complex(math.cos(direction), math.sin(direction))

    def record(self, path: Path, drift: float = 0.005) -> list[Target]:
        """Write the bag, and return the objects that came wholly into view."""
        shown: set[int] = set()
        with writing_bag(path, overwrite=True) as write:
            poses = self.transforms(drift)
            for raw, sightings in self.frames():
                _write_until(write, poses, raw.stamp)
                write(DEFAULT_IMAGE_TOPIC, raw.stamp + SECOND // POSE_RATE, frame_message(raw))
                shown.update(seen.target for seen in sightings if seen.is_whole)
        return [self.targets[index] for index in sorted(shown)]

    def record_lessons(self, path: Path) -> None:
        with writing_bag(path, overwrite=True) as write:
            for raw, boxes in self.lessons():
                message = frame_message(raw)
                write(REGIONS_TOPIC, raw.stamp, boxes_message(message.header, boxes))
                write(DEFAULT_IMAGE_TOPIC, raw.stamp, message)

    def _random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    @property
    def _field(self) -> Table:
        """Two corners of where the objects lie."""
        edge = LANE_SPACING / 2
        far = self.lane_length - RUN_IN, (self.lanes - 1) * LANE_SPACING + edge
        return np.array([(RUN_IN, -edge), far])

    def _scattered(self, random: np.random.Generator, density: float) -> Table:
        low, high = self._field + np.array([[-2 * RUN_IN, -RUN_IN], [2 * RUN_IN, RUN_IN]])
        return random.uniform(low, high, (round(density * np.prod(high - low)), 2))

    @cached_property
    def _world(self) -> World:
        random = self._random("clutter")
        places = self._scattered(random, PEBBLES)
        pebbles = scatter_pebbles(random, len(places), places.min(axis=0), places.max(axis=0))
        stones = [
            part(BALL, (x, y, 0), random.uniform(*STONE_RADII, 3))
            for x, y in self._scattered(random, STONES)
        ]
        clutter = union([pebbles, Solid.of(stones, Material(3, 2))])
        return World(self.seed, self.targets, self.seabed, clutter)

    @cached_property
    def _sonar(self) -> Sonar:
        return Sonar(BEAMS)

    @cached_property
    def _fish(self) -> Table:
        """Rows of a circle's centre and radius, a height, a speed and a phase."""
        random = self._random("fish")
        centres = self._scattered(random, FISH)
        low, high = zip(FISH_CIRCLES, (0.3, 1.0), FISH_SPEEDS, (0, math.tau), strict=True)
        return np.column_stack([centres, random.uniform(low, high, (len(centres), 4))])

    def _render(self, seconds: float) -> tuple[RawFrame, list[Sighting]]:
        pose = Pose.from_matrix(pose_matrix(self.vehicle(seconds)) @ pose_matrix(MOUNT))
        body, fish = Solid.of([part(BALL, (0, 0, 0), FISH_RADII)], Material(6, 6)), []
        for x, y, radius, height, speed, phase in self._fish.tolist():
            angle = phase + seconds * speed / radius
            place = x + radius * math.cos(angle), y + radius * math.sin(angle), height
            if math.dist(place, pose[:3]) < BEAMS.ranges[-1]:
                fish.append(body.placed(place, 1.0, angle + math.pi / 2))
        return self._world.render(self._sonar, pose, START + round(seconds * SECOND), fish)


def _write_until(write: Write, messages: Iterator[tuple[int, str, Message]], stamp: int) -> None:
    for time, topic, message in messages:
        write(topic, time, message)
        if time >= stamp:
            return


def transform_message(stamp: int, parent: str, child: str, pose: tuple[float, ...]) -> Message:
    """`pose` is a position and a quaternion."""
    transform = new(
        "geometry_msgs/msg/Transform",
        new("geometry_msgs/msg/Vector3", *pose[:3]),
        new("geometry_msgs/msg/Quaternion", *pose[3:]),
    )
    header = wire.new_header(stamp, parent)
    return new(TRANSFORMS, [new("geometry_msgs/msg/TransformStamped", header, child, transform)])


def fix_message(stamp: int, latitude: float, longitude: float, status: int = 0) -> Message:
    header, state = (
        wire.new_header(stamp, "base_link"),
        new("sensor_msgs/msg/NavSatStatus", status, 1),
    )
    return new(FIX, header, state, latitude, longitude, 0.0, np.zeros(9), 0)

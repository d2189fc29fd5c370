"""A fixed world of objects on a seabed, which a sonar can look at from any pose. In metres."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sonar_perception.records import Box
from sonar_perception.simulation.artefacts import random_artefacts
from sonar_perception.simulation.echoes import Echoes, Pose, cast, fan_geometry
from sonar_perception.simulation.families import random_object
from sonar_perception.simulation.seabed import random_seabed
from sonar_perception.simulation.sensor import Display, Sensor, received_power
from sonar_perception.simulation.solids import BALL, NOTHING, Material, Solid, Vector, part, union
from sonar_perception.sonar.frame import Beams, FanGeometry, RawFrame
from sonar_perception.sonar.polar import FanMap

# Each class's family of shapes, the seed that picks its member, and its usual radius.
CLASSES = {
    "ring": ("tyre", 1, 0.32),
    "crate": ("block", 3, 0.24),
    "wheel": ("wheel", 1, 0.34),
    "pipe": ("fitting", 0, 0.3),
    "cage": ("cage", 2, 0.3),
    "drum": ("drum", 1, 0.22),
}
MATERIAL = Material(diffuse=6, specular=6, shininess=10)
FEATURE_SIZE = 0.25  # Of the seabed's patches and ripples.
BOX_MARGIN = 0.04  # To each side, as a share of the box.
MIN_CELLS = 12  # An object that echoes in fewer cells is not in view.
EDGE_OF_BEAM = 0.75  # In vertical beam widths from the axis. Beyond it an object is barely lit.


@cache
def shape_of(label: str) -> Solid:
    family, seed, _ = CLASSES[label]
    return random_object(np.random.default_rng(seed), family, MATERIAL)


class Target(NamedTuple):
    """An object of one of CLASSES. `x, y, z` is the middle of its base."""

    label: str
    x: float
    y: float
    z: float = 0.0
    yaw: float = 0.0
    scale: float = 1.0  # Against its class's usual size.

    def centre(self) -> Vector:
        """The middle of the box around it."""
        return np.asarray(np.mean(self.solid().bounds(), axis=0))

    def solid(self) -> Solid:
        radius = CLASSES[self.label][2] * self.scale
        return shape_of(self.label).placed((self.x, self.y, self.z), radius, self.yaw)


class Sighting(NamedTuple):
    target: int  # Its index among the world's targets.
    label: str
    box: Box  # In the pixels of the decoded fan.
    is_whole: bool  # Neither cut by the fan's edge nor at the dim edge of the vertical beam.


@dataclass
class Sonar:
    """`beams` needs evenly rising ranges and a vertical field of view."""

    beams: Beams
    sensor: Sensor = field(default_factory=Sensor)
    display: Display = field(default_factory=Display)
    has_artefacts: bool = False  # Interference, surface returns and multipath, anew in each frame.
    geometry: FanGeometry = field(init=False)

    def __post_init__(self) -> None:
        self.geometry = fan_geometry(FanMap(self.beams), self.beams)


def scatter_pebbles(
    random: Generator, count: int, low: tuple[float, float], high: tuple[float, float]
) -> Solid:
    """Clutter between two corners of the seabed."""
    centres = random.uniform((*low, 0), (*high, 0), (count, 3))
    pebbles = [part(BALL, centre, random.uniform(0.008, 0.025, 3)) for centre in centres]
    return Solid.of(pebbles, Material(1, 1)) if pebbles else NOTHING


class World:
    def __init__(
        self, seed: int, targets: Sequence[Target], seabed: str = "sand", clutter: Solid = NOTHING
    ) -> None:
        """`seabed` is one of `SEABEDS`."""
        self.seed, self.targets, self._clutter = seed, list(targets), clutter
        self._seabed = random_seabed(np.random.default_rng(seed), seabed, FEATURE_SIZE)
        self._solids = [target.solid() for target in targets]

    def render(
        self, sonar: Sonar, pose: Pose, stamp: int = 0, passing: Sequence[Solid] = ()
    ) -> tuple[RawFrame, list[Sighting]]:
        """A polar frame, and the targets in it. The noise follows from the seed and the stamp.

        `passing` is clutter in this frame alone, such as fish.
        """
        random = np.random.default_rng([self.seed, stamp])
        clutter = union([self._clutter, *passing])
        echoes = cast(self._solids, clutter, self._seabed, sonar.beams, pose)
        artefacts = random_artefacts(random, echoes) if sonar.has_artefacts else None
        pixels = sonar.display(received_power(echoes, sonar.sensor, random, artefacts))
        frame = RawFrame(pixels, stamp, "simulated_sonar", sonar.beams)
        return frame, self._sightings(echoes, sonar, pose)

    def _sightings(self, echoes: Echoes, sonar: Sonar, pose: Pose) -> list[Sighting]:
        owners, sightings = echoes.owners, []
        cut = echoes.cut_by_the_edge()
        for index in np.flatnonzero(np.bincount(owners[owners > 0])[1:] >= MIN_CELLS).tolist():
            target, tight = self.targets[index], echoes.box(index, sonar.geometry)
            assert tight
            offset = np.subtract((target.x, target.y, target.z), pose[:3]) @ pose.rotation()
            elevation = np.arcsin(offset[2] / np.linalg.norm(offset))
            is_lit = abs(elevation) < EDGE_OF_BEAM * (sonar.beams.vertical_fov or 0)
            margins = 2 + BOX_MARGIN * np.array(tight[2:])
            corner = np.rint(tight[:2] - margins).clip(0)
            sides = np.rint(np.add(tight[:2], tight[2:]) + margins) - corner
            box = Box(*map(int, (*corner, *sides)))
            sightings.append(Sighting(index, target.label, box, bool(is_lit and index not in cut)))
        return sightings

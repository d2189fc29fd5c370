"""A dive along a lane of objects, as a sonar's polar frames with their true boxes."""

from collections.abc import Iterator

import numpy as np

from sonar_perception.records import LabelledBox
from sonar_perception.simulation.echoes import Pose
from sonar_perception.simulation.world import Sonar, Target, World
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.stamps import SECOND

BEAMS = Beams(np.linspace(0.8, 4.4, 420), np.radians(np.linspace(32, -32, 192)), np.radians(28))
RATE, STEP = 10, 0.03  # Frames a second, and metres a frame.
ALTITUDE, SPACING, LANE = 1.0, 0.75, 0.55  # Metres.
PITCH = np.radians(26)
CLASSES = ("ring", "crate", "wheel")


def _lane(random: np.random.Generator, length: float) -> list[Target]:
    labels = random.permutation(CLASSES).tolist()
    return [
        Target(
            labels[number % len(labels)],
            x=float(forward),
            y=(-1) ** number * random.uniform(0.5, 1) * LANE,
            yaw=random.uniform(0, 2 * np.pi),
        )
        for number, forward in enumerate(np.arange(2, length + BEAMS.ranges[-1], SPACING))
    ]


def simulate_dive(seed: int, frames: int) -> Iterator[tuple[RawFrame, list[LabelledBox]]]:
    """The boxes are those of the objects that lie wholly in view, in the fan's pixels."""
    world, sonar = World(seed, _lane(np.random.default_rng(seed), frames * STEP)), Sonar(BEAMS)
    for number in range(frames):
        pose = Pose(number * STEP, 0, ALTITUDE, yaw=0.08 * np.sin(number / 18), pitch=PITCH)
        frame, sightings = world.render(sonar, pose, (number + 1) * SECOND // RATE)
        yield frame, [LabelledBox(seen.box, seen.label) for seen in sightings if seen.is_whole]

"""Single objects seen from random poses, as pre-training material."""

import numpy as np
from numpy.random import Generator

from sonar_perception.records import Box, Grey
from sonar_perception.simulation.acoustics import display, ensonify, seabed
from sonar_perception.simulation.shapes import Shape

SIDE = 88


def random_view(shape: Shape, random: Generator) -> tuple[Grey, Box]:
    """A patch of seabed with the object in it, and the object's box."""
    shape = shape._replace(strength=shape.strength * 10 ** random.normal(0, 0.3))
    radius, grazing = random.uniform(14, 28), np.radians(random.uniform(12, 42))
    echo = ensonify(shape, radius, random.uniform(0, 2 * np.pi), grazing, SIDE)
    ground = seabed(random, (SIDE, SIDE), random.uniform(0.3, 3.5)) * 10 ** random.uniform(
        -0.8, 0.4
    )
    patch = display(
        ground * echo.lit + echo.highlight,
        random,
        beam=float(np.exp(random.uniform(0, 1.5))),
        noise=10 ** random.uniform(-1.8, -0.3),
        seabed_level=random.uniform(70, 130),
    )
    return patch, echo.box

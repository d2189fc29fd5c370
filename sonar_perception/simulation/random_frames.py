"""Endless labelled fans, each of a new scene through a new sonar."""

from typing import NamedTuple

from numpy.random import Generator

from sonar_perception.records import Grey
from sonar_perception.simulation.artefacts import draw_grid, random_artefacts
from sonar_perception.simulation.labelling import label
from sonar_perception.simulation.random_scenes import Scene, random_scene
from sonar_perception.simulation.sensor import (
    random_display,
    random_levels,
    random_sensor,
    received_power,
)
from sonar_perception.simulation.solids import Vector


class Picture(NamedTuple):
    image: Grey
    boxes: Vector  # Rows of x, y, width and height.
    # How surely a person would box each, up to 1. At 0 it counts as neither object nor seabed.
    clarity: Vector


def picture(scene: Scene, random: Generator) -> Picture:
    """The scene as a fan from a random sonar, with boxes as a person would draw them."""
    sensor = random_sensor(random, 0.8)
    echoes = random_levels(random, scene.echoes, is_mid_water=scene.is_mid_water)
    power = received_power(echoes, sensor, random, random_artefacts(random, echoes))
    image = scene.to_fan(random_display(random, power)(power))
    if random.random() < 0.1:
        draw_grid(random, image, scene.geometry)
    return Picture(image, *label(scene, echoes, sensor))


def random_frame(random: Generator, *, with_objects: bool = True) -> Picture:
    """A new scene through a new sonar. Without objects, it holds clutter alone."""
    return picture(random_scene(random, with_objects=with_objects), random)

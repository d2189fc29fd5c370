"""Colour maps as tables of 256 BGR colours: those with a name, and those learned from a picture."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Floats, Grey, Indices

NAMES = (
    *("hot", "jet", "turbo", "inferno", "magma", "plasma", "viridis", "cividis", "parula"),
    *("copper", "bone", "ocean", "pink", "rainbow", "autumn", "winter", "summer", "cool"),
)
SATURATION_PAINT = {"inferno": (0, 255, 0)}  # sonar_image_proc paints its top level green.
KNOTS = 12  # Of a learned map. More would follow a JPEG's noise.
MIN_KNOT_COLOURS = 3
BLACK_REACH = 48  # A learned map that passes this near black starts there.
# BGR to luma and two chroma axes. JPEG and video blur chroma, so it counts for less.
LUMA = np.array([0.114, 0.587, 0.299], np.float32)
PERCEIVED = np.array([2 * LUMA, ((1, 0, 0) - LUMA) / 2, ((0, 0, 1) - LUMA) / 2], np.float32).T


class Palette(NamedTuple):
    name: str
    colours: Grey  # Rows of BGR: the map's own, and then others that stand for a level.
    levels: Grey

    def nearest(self, colours: Grey) -> tuple[Grey, Floats]:
        """The level that each colour is nearest to, and how far from it the colour lies."""
        points, entries = colours @ PERCEIVED, self.colours @ PERCEIVED
        nearest: Indices = ((entries**2).sum(axis=1) - 2 * points @ entries.T).argmin(axis=1)
        return self.levels[nearest], np.linalg.norm(points - entries[nearest], axis=1)


@cache
def colour_table(name: str) -> Grey:
    """A named map's 256 colours as BGR."""
    ramp = np.arange(256, dtype=np.uint8)
    if name == "copper":
        return np.asarray(np.minimum(np.outer(ramp, (0.4975, 0.7812, 1.235)), 255), np.uint8)
    colours = cv2.applyColorMap(ramp[:, None], getattr(cv2, f"COLORMAP_{name.upper()}"))
    return np.asarray(colours[:, 0], np.uint8)


@cache
def named_palette(name: str) -> Palette:
    return _palette(name, colour_table(name))


def learned_palette(sample: Grey) -> Palette | None:
    """The map that brightens steadily through these colours, with levels even along its length.

    A frame seldom holds the top level, so the map runs on to where a channel is full.
    """
    knots = _knots(sample)
    if len(knots) < 2:
        return None
    starts = (_run_on(knots[0], behind) for behind in knots[1 : len(knots) // 2 + 1])
    if min(map(np.linalg.norm, (knots[0], *starts))) < BLACK_REACH:
        knots = np.vstack([np.zeros(3), knots])
    knots = np.vstack([knots, _run_on(knots[-1], knots[max(0, len(knots) - 3)])])
    lengths = np.r_[0, np.linalg.norm(np.diff(knots, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, lengths[-1], 256)
    table = np.stack([np.interp(steps, lengths, channel) for channel in knots.T], axis=1)
    return _palette("unnamed", np.rint(table).astype(np.uint8))


def _knots(sample: Grey) -> Floats:
    """The median colour of each band of brightness, less those that only a drawing explains."""
    brightness = sample.sum(axis=1)
    edges = np.linspace(brightness.min(), brightness.max() + 1, KNOTS + 1)
    bands = (sample[np.digitize(brightness, edges) == band + 1] for band in range(KNOTS))
    knots: list[Floats] = []
    for band in bands:
        if len(band) >= MIN_KNOT_COLOURS:
            knot = np.median(band, axis=0)
            # No channel of such a map falls, and it does not leap to the colour of a line.
            if not knots or ((knot - knots[-1]).min() > -8 and np.ptp(band, axis=0).any()):
                knots.append(knot)
    return np.array(knots, np.float32)


def _run_on(end: Floats, behind: Floats) -> Floats:
    """Where the line through these colours leaves the colour cube, past `end`."""
    step = end - behind
    moving = np.abs(step) > 0.2 * np.abs(step).max()
    room = (np.where(step > 0, 255, 0) - end)[moving] / step[moving]
    return np.asarray((end + step * (room.min() if len(room) else 0)).clip(0, 255), np.float32)


def _palette(name: str, table: Grey) -> Palette:
    """Black and white may be a surround, and stand for the lowest and the highest level."""
    extras = {(0, 0, 0): 0, (255, 255, 255): 255}
    if name in SATURATION_PAINT:
        extras[SATURATION_PAINT[name]] = 255
    colours = np.vstack([table, np.array(list(extras), np.uint8)])
    return Palette(name, colours, np.array([*range(256), *extras.values()], np.uint8))

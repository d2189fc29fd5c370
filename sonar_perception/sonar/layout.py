"""One way in which a viewer lays out its pictures: the fan, its mask and the drawings on it."""

import math
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np

from sonar_perception.records import Grey, Indices
from sonar_perception.sonar.drawings import Drawings, find_drawings
from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.graticule import LineWatch
from sonar_perception.sonar.lettering import find_logos
from sonar_perception.sonar.surround import Colour, Mask, differs, square

# How the fan is known: from its outline, exactly or roughly; from the user; or from echoes that
# show its scale or not.
Origin = Literal["fitted", "rough", "given", "estimated", "unscaled"]

BLACK = 3  # A surround up to this level needs no masking at the fan's very edge.
MAX_NOISE = 24  # Levels by which a JPEG may move the surround next to the fan.
BLACK_MARGIN = 3  # Pixels kept around a fan on black, so that the mask never cuts an echo.
PROBE_INSET, PROBES_PER_PART, INTERIOR_SIDE = 4, 48, 40
STRAY_PROBES = 0.25  # The share of one part's outer probes that text or a pointer may light.
FADING = 0.5  # The change in the lit share of a part's inner probes that calls for a new fit.
SEARCHED_FRAMES, SEARCH_PERIOD = 2, 256  # Drawings are sought in the first frames, then seldom.
QUIET_FRAMES = 32  # For so long after a false alarm, lines in the echoes start no new search.


class Layout:
    """Probes on both sides of the outline tell cheaply whether a picture still has this layout."""

    def __init__(self, picture: Grey, fan: Fan, surround: list[Colour], origin: Origin) -> None:
        self.fan, self.origin = fan, origin
        self.drawings: Drawings | None = None
        self.frames = 0  # How many it has served.
        self._shape = picture.shape[:2]
        self._watch, self._next_watch, self._next_search = LineWatch(fan, self._shape), 0, 0
        bearings = fan.bearing_min + np.linspace(0.02, 0.98, INTERIOR_SIDE) * fan.fov
        radii = fan.near + np.linspace(0.02, 0.98, INTERIOR_SIDE)[:, None] * (fan.far - fan.near)
        self.interior = self._pixels(fan.from_polar(radii, bearings).reshape(-1, 2))

        inset = PROBE_INSET * max(1, max(self._shape) / 800)
        outer = [
            self._pixels(points[fan.clearance(*points.T) < -inset / 2])
            for points in fan.parts(PROBES_PER_PART, -inset)
        ]
        inner = [*map(self._pixels, fan.parts(PROBES_PER_PART, inset)), self.interior[::17]]
        self._probes = np.concatenate([*outer, *inner])
        # A row for each part, which takes the mean over that part's probes.
        counts = np.array([len(part) for part in (*outer, *inner)])
        self._means = np.repeat(np.diag(1 / counts.clip(1)), counts, axis=1)

        self._outer = np.concatenate(outer)
        around = self._sample(picture, self._outer)
        self._surround = (
            np.median(around, axis=0) if len(around) else np.array([*surround, (0,)][0])
        )
        noise = np.quantile(np.abs(around - self._surround), 0.8) if len(around) else 0
        self._tolerance = min(4 * noise + 2, MAX_NOISE) if noise else 0
        outer_shares, inner_shares = self.lit_shares(picture)
        self._outer_limits = outer_shares + STRAY_PROBES
        self._signatures = [inner_shares]

        rows, columns = (np.arange(0.5, side, dtype=np.float32) for side in self._shape)
        rows = rows[:, None]
        clearance = fan.clearance(columns, rows)
        is_black = self._surround.max() <= BLACK
        kept = self._inside = clearance > (-BLACK_MARGIN if is_black else 0.5)
        if is_black and fan.near:  # What lies before the near arc may be quiet water after all.
            is_clear = ~cv2.dilate(
                differs(picture, [(0,) * self._surround.size], MAX_NOISE), square(5)
            ).astype(bool)
            kept = kept | (is_clear & (fan._replace(near=0).clearance(columns, rows) > 0))
        self._mask = kept * np.uint8(255)

    def lit_shares(self, picture: Grey) -> tuple[Table, Table]:
        """For each part of the outline, the share of probes that are not surround: out and in."""
        gaps = np.abs(self._sample(picture, self._probes) - self._surround)
        shares = self._means @ (gaps > self._tolerance).any(axis=1)
        return shares[:4], shares[4:]

    def contains(self, outer: Table) -> bool:
        """Whether nothing new lies along the outside of the fan."""
        return bool((outer <= self._outer_limits).all())

    def is_filled_like(self, inner: Table) -> bool:
        return any(np.abs(inner - known).max() < FADING for known in self._signatures)

    def accept(self, inner: Table) -> None:
        """Take pictures that are filled like this one with no new fit."""
        if not self.is_filled_like(inner):
            self._signatures.append(inner)

    def shares_apex_with(self, fan: Fan) -> bool:
        return math.dist(fan[:2], self.fan[:2]) < 0.02 * self.fan.far

    def cleaned(self, image: Grey, foreign: Callable[[], Mask | None]) -> Grey:
        """A copy of the picture's levels with nothing but echoes left in it."""
        masked = np.asarray(cv2.bitwise_and(image, self._mask), np.uint8)
        if self.drawings and not self.drawings.are_in(masked):
            self.drawings, self._next_search = None, self.frames
        cleaned = self.drawings.inpainted(masked) if self.drawings else masked
        is_alarmed = self.frames >= self._next_watch and self._watch.sees_lines(cleaned)
        if is_alarmed or self.frames >= self._next_search:
            found = find_drawings(masked, self.fan, self._inside, self._marks(image, foreign()))
            # A mask that is about the same is kept, so that a frame always decodes alike.
            if found and (not self.drawings or found.adds_to(self.drawings)):
                self.drawings, cleaned = found, found.inpainted(masked)
            elif is_alarmed:
                self._next_watch = self.frames + QUIET_FRAMES
            is_early = self.frames + 1 < SEARCHED_FRAMES
            self._next_search = self.frames + (1 if is_early else SEARCH_PERIOD)
        self.frames += 1
        return cleaned

    def _marks(self, image: Grey, foreign: Mask | None) -> Mask:
        surround = float(np.median(image.take(self._outer))) if len(self._outer) else 0
        logos = find_logos(image, self._inside, surround)
        return logos if foreign is None else logos | foreign

    def _pixels(self, points: Table) -> Indices:
        """The flat indices of those points that lie in the picture."""
        seen = points[((points >= 0) & (points < self._shape[::-1])).all(axis=1)].astype(np.intp)
        return np.asarray(seen[:, 1] * self._shape[1] + seen[:, 0])

    def _sample(self, picture: Grey, pixels: Indices) -> Grey:
        return picture.reshape(math.prod(self._shape), -1).take(pixels, axis=0)

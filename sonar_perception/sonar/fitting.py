"""Finding the fan whose outline a picture shows, past the text and logos around it."""

import math
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.outline_fit import FULL_SUPPORT, Fit, Outline
from sonar_perception.sonar.surround import Colour, foregrounds, large_shapes

MIN_AREA, MIN_SPAN = 0.05, 0.4  # Of a fan, as shares of the picture and of one of its sides.
CROP_SIDE = 128  # A smaller picture is likely a crop, so only a flawless upright fan counts in it.
# Unless its outline is flawless, so much of a fan is lit, and no more of what lies just past it.
MIN_FILLING, MAX_SPILL = 0.3, 0.12
NEAR_DEPTH = 12  # Pixels for which the echoes last behind a near arc.
NARROW = math.radians(18)  # A narrower fan needs a flawless outline, or it may be a rectangle.
POINTS = 64
INSETS = np.arange(-3.75, 14, 0.5)  # Pixels inside the fitted outline, where its edge is sought.
STROKE_CONTRAST = 45  # Levels by which a drawn outline stands out.
CRISP_SUPPORT, MAX_FRINGE = 0.98, 8  # A less crisp outline may be a fringe, this many pixels deep.


def fit_fan(picture: Grey, surround: list[Colour]) -> Fan | None:
    """The fan of a grey or BGR picture, or None if no outline shows."""
    best: Fit | None = None
    is_small = min(picture.shape[:2]) < CROP_SIDE
    for mask in islice(foregrounds(picture, surround), 2 * len(surround) if is_small else None):
        for shape in large_shapes(mask, MIN_AREA):
            fit = Outline(shape).fit() if shape.any() else None
            if not fit or not _is_credible(fit, picture, mask):
                continue
            # A smaller fan within the first may be no more than a band of even brightness.
            if not best or fit.support * fit.fan.far > best.support * best.fan.far:
                best = fit._replace(fan=_with_near_arc(fit.fan, mask))
            if best.support >= FULL_SUPPORT:
                return _on_the_edge(picture, best)
    return _on_the_edge(picture, best) if best else None


def _at(picture: Grey, points: Table) -> Grey:
    """The pixels at rows of points."""
    x, y = np.moveaxis(points - 0.5, -1, 0).astype(np.float32)
    pixels = cv2.remap(picture, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(pixels, np.uint8)


def _lit_shares(mask: Grey, fan: Fan, radii: Table) -> Table:
    """For each radius, the share of its arc that the mask holds."""
    points = fan.from_polar(radii[:, None], np.linspace(-0.45, 0.45, 24) * fan.fov)
    in_view = ((points >= 0) & (points < mask.shape[::-1])).all(axis=2)
    return np.asarray(((_at(mask, points) > 0) & in_view).mean(axis=1))


def _is_credible(fit: Fit, picture: Grey, mask: Grey) -> bool:
    fan, is_flawless = fit.fan, fit.support >= FULL_SUPPORT
    if min(mask.shape) < CROP_SIDE and (not is_flawless or fan.direction or fan.fov > math.pi):
        return False
    if fan.fov / 2 * (fan.far**2 - fan.near**2) / fan.stretch < MIN_AREA * mask.size:
        return False
    if (np.ptp(fan.outline(), axis=0) < MIN_SPAN * np.array(mask.shape[::-1])).all():
        return False
    # A tilted fan with a level or upright side has more likely borrowed it from a panel.
    sides = (fan.direction + bearing for bearing in (fan.bearing_min, fan.bearing_max))
    if fan.direction % QUARTER_TURN and any(
        abs(math.remainder(s, QUARTER_TURN)) < 0.01 for s in sides
    ):
        return False
    if not is_flawless and fan.fov < NARROW:
        return False
    within, past = (
        _lit_shares(mask, fan, np.linspace(*radii, 24)).mean()
        for radii in ((fan.near, fan.far), (fan.far + 4, 1.1 * fan.far))
    )
    # Where echoes thin out, their ragged end is no far arc.
    if not is_flawless and (within < MIN_FILLING or past > MAX_SPILL):
        return False
    # A surround is flat right up to the outline. Around an echo, the levels fade.
    inside, edge, close, beyond = (
        _at(picture, np.delete(fan.parts(POINTS, inset), 1, axis=0)) for inset in (4, 1, -3, -9)
    )
    step = np.maximum(cv2.absdiff(inside, close), cv2.absdiff(edge, close))
    return bool(np.median(cv2.absdiff(close, beyond)) <= np.quantile(step, 0.75) / 4)


def _with_near_arc(fan: Fan, mask: Grey) -> Fan:
    """The near arc is where the echoes start all at once. Behind quiet water, there is none."""
    shares = _lit_shares(mask, fan, np.arange(0.5, fan.far))
    # A line or a word before the arc is too thin to last.
    lasting = np.lib.stride_tricks.sliding_window_view(shares, NEAR_DEPTH).min(axis=1) > 0.25
    start = int(lasting.argmax())
    is_arc = start > NEAR_DEPTH and shares[start + 2] - shares[start - 3] > 0.5
    return fan._replace(near=float(start) if is_arc else 0.0)


def _on_the_edge(picture: Grey, fit: Fit) -> Fan:
    """The fan without a JPEG's fringe, or the outer half of a drawn outline.

    A pixel or two on the sides of a narrow fan move its apex by ten.
    """
    fan = fit.fan
    rings = np.array([fan.parts(POINTS, inset) for inset in INSETS])
    profiles = [np.atleast_3d(_at(picture, rings[:, part])).astype(int) for part in (0, 2, 3)]
    arc, *sides = (_edge_depth(profile, fit.support < CRISP_SUPPORT) for profile in profiles)
    shift = sum(sides) / 2 / math.sin(fan.fov / 2) if fan.fov < math.pi else 0
    x, y = fan.from_polar(shift, 0.0).tolist()
    near = max(0, fan.near + arc - shift) if fan.near else 0.0
    return fan._replace(apex_x=x, apex_y=y, near=near, far=fan.far - arc - shift)


def _edge_depth(profiles: NDArray[np.int_], has_fringe: bool) -> float:
    """How far in the true edge lies, from a row of pixels along the outline at each inset."""
    # A drawn line is brighter than what lies on both sides of it.
    brightness = np.median(profiles.mean(axis=2), axis=1)
    is_line = brightness >= max(brightness[0], brightness[-1]) + STROKE_CONTRAST
    if is_line.any():
        return float(INSETS[is_line].mean())
    rise = np.median(np.abs(profiles - profiles[0]).max(axis=2)[INSETS < MAX_FRINGE], axis=1)
    first = INSETS[np.argmax(rise > 0.35 * rise.max())]
    is_noisy = (profiles[INSETS < -1] != profiles[0]).mean() > 0.2
    return float(first) - 0.25 if (has_fringe or is_noisy) and rise.any() else 0.0

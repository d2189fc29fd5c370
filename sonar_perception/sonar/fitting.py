"""Finding the fan whose outline a picture shows, past the text and logos around it."""

import math
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.outline_fit import FULL_SUPPORT, Fit, Outline
from sonar_perception.sonar.rivals import has_bezel, has_rival
from sonar_perception.sonar.strokes import stroke_guesses
from sonar_perception.sonar.surround import TOLERANCES, Colour, differs, foregrounds, large_shapes
from sonar_perception.sonar.tracing import Trace, trace

MIN_AREA, MIN_SPAN = 0.05, 0.4  # Of a fan, as shares of the picture and of one of its sides.
CROP_SIDE = 128  # A smaller picture is likely a crop, so only a flawless upright fan counts in it.
# Unless its outline is flawless, so much of a fan is lit, and no more of what lies just past it.
MIN_FILLING, MAX_SPILL = 0.3, 0.12
NEAR_DEPTH = 12  # Pixels for which the echoes last behind a near arc.
NARROW = math.radians(18)  # A narrower fan needs a flawless outline, or it may be a rectangle.
POINTS = 64
MIN_STROKES_SIDE = 200  # A smaller picture has too few strokes to guess from.
CLEAR_SUPPORT = 0.8  # A fan that is traced along this much of its outline ends the search.


def fit_fan(picture: Grey, surround: list[Colour]) -> Trace | None:
    """The fan of a grey or BGR picture, or None if no outline shows."""
    best: Trace | None = None
    for rough in _rough_fits(picture, surround):
        found = trace(picture, rough.fan)
        if not found and rough.support >= FULL_SUPPORT:  # It still serves for boxes.
            found = Trace(rough.fan, 0, math.inf)
        if not found or not _is_large(found.fan, picture.shape):
            continue
        # A smaller fan within the first may be no more than a band of even brightness.
        is_better = not best or found.support * found.fan.far > best.support * best.fan.far
        if is_better and not has_rival(picture, found.fan):
            best = found
        if best and best.support >= CLEAR_SUPPORT:
            break
    return best._replace(error=math.inf) if best and has_bezel(picture, best.fan) else best


def _rough_fits(picture: Grey, surround: list[Colour]) -> Iterator[Fit]:
    is_small = min(picture.shape[:2]) < CROP_SIDE
    for mask in islice(foregrounds(picture, surround), 2 * len(surround) if is_small else None):
        for shape in large_shapes(mask, MIN_AREA):
            fit = Outline(shape).fit() if shape.any() else None
            if fit and _is_credible(fit, picture, mask):
                yield fit._replace(fan=_with_near_arc(fit.fan, mask))
    if max(picture.shape[:2]) >= MIN_STROKES_SIDE:
        lit = differs(picture, surround, TOLERANCES[2])
        for fan in stroke_guesses(picture):
            if _is_large(fan, picture.shape):
                yield Fit(_with_near_arc(fan, lit), 0)


def _is_large(fan: Fan, shape: tuple[int, ...]) -> bool:
    area, size = fan.fov / 2 * (fan.far**2 - fan.near**2) / fan.stretch, np.array(shape[1::-1])
    spans = np.ptp(fan.outline(), axis=0) >= MIN_SPAN * size
    return bool(area >= MIN_AREA * size.prod() and spans.any())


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
    if not _is_large(fan, mask.shape):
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

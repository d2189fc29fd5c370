"""Signs that a traced outline is not the fan's, but a ring's, a spoke's or a panel's."""

import math

import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.edges import FAINTEST, MAX_LINE_WIDTH, Path, find_edges
from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.surround import Mask
from sonar_perception.sonar.tracing import MIN_SEGMENTS, offsets, outline_paths, tolerance

# Where an outline must not go on: in radians past a side, and in radii past the far arc.
PAST_SIDE, PAST_ARC, SEGMENTS = (0.04, 0.34), (1.04, 1.2), 8
GOES_ON, RING_SUPPORT = 0.8, 0.7  # The share of a path that an edge then runs along.
DEPTHS = np.arange(8.0, 18)  # Pixels from the outline, which is past a JPEG's ringing.
MIN_SPECKLE, ALIKE = 1.5, 0.6  # Echoes vary by so many levels, and alike within this ratio.
CLEAR_EDGE = 4  # Levels. A JPEG's noise is fainter, and on a short path it may line up by chance.
EMPTY = 0.3  # A beam is empty if it has this share of the others' speckle.
# An empty wedge is at least so wide: beside a side, and elsewhere, where it may be a shadow.
OUTER_WEDGE, INNER_WEDGE = math.radians(11), math.radians(45)
# A disc may be a sector if it lacks this much of its rim in one piece: in all, or in view.
MAX_HIDDEN, MAX_MISSING = math.radians(160), math.radians(80)
# A bezel's gap is sought from past its line, in pixels, to this share of the radius.
LINE_DEPTH, MAX_BEZEL = 3, 0.25
BAND = 3  # Samples, two pixels apart, for which the echoes last behind it.
MOSTLY = 0.7  # Of such a run of beams. A grid's lines pass for the arc here and there.


def has_rival(picture: Grey, fan: Fan) -> bool:
    signs = _echoes_go_on, _arc_goes_on, _sides_go_on, _has_ring_beyond, _has_empty_wedge
    return any(sign(picture, fan) for sign in signs)


def has_bezel(picture: Grey, fan: Fan) -> bool:
    """Whether all echoes end at once a little inside the far arc. Either may be the range."""
    arc = outline_paths(fan)[0].in_view(picture.shape)
    depths = np.arange(LINE_DEPTH, MAX_BEZEL * fan.far, 2.0)
    if len(arc.points) < MIN_SEGMENTS or len(depths) <= 2 * BAND:
        return False
    speckle = np.median(np.abs(np.diff(arc.colours(picture, depths)[:, :, 0])), axis=2)
    # A JPEG rings beside an edge, but more faintly than the echoes vary.
    lit = (speckle >= max(MIN_SPECKLE, ALIKE * np.median(speckle[:, -BAND:]))).mean(axis=0)
    lasting = np.lib.stride_tricks.sliding_window_view(lit, BAND).min(axis=1) >= MOSTLY
    start = int(lasting.argmax())
    return start >= 2 and bool(max(lit[start - 2], np.median(lit[:start])) <= 1 - MOSTLY)


def _echoes_go_on(picture: Grey, fan: Fan) -> bool:
    """Whether the picture is as speckled just outside a part of the outline as just inside."""
    for whole in outline_paths(fan):
        path = whole.in_view(picture.shape)
        if len(path.points) < MIN_SEGMENTS:
            continue
        inside, outside = (
            np.median(np.abs(np.diff(path.colours(picture, sign * DEPTHS)[:, :, 0])))
            for sign in (1, -1)
        )
        if outside >= max(MIN_SPECKLE, ALIKE * inside):
            return True
    return False


def _arc_goes_on(picture: Grey, fan: Fan) -> bool:
    start, end = (fan.bearing_max + angle for angle in PAST_SIDE)
    paths = (Path.arc(fan, sign * start, sign * end, SEGMENTS) for sign in (-1, 1))
    return fan.fov < math.tau and any(_support(picture, fan, path) >= GOES_ON for path in paths)


def _sides_go_on(picture: Grey, fan: Fan) -> bool:
    """A level side tells nothing, since it may lie along a panel or a grid."""
    start, end = (fan.far * share for share in PAST_ARC)
    return any(
        _support(picture, fan, Path.side(fan, bearing, start, end, SEGMENTS), part) >= GOES_ON
        for part, bearing in enumerate((fan.bearing_min, fan.bearing_max), 1)
        if not fan.is_level_at(bearing)
    )


def _has_ring_beyond(picture: Grey, fan: Fan) -> bool:
    """Whether the strongest edge that runs around the apex further out is a true arc."""
    gaps = np.arange(DEPTHS[0], DEPTHS[-1] + min(fan.far, max(picture.shape)))
    profiles = np.median(outline_paths(fan)[0].colours(picture, -gaps), axis=3)
    slopes = np.linalg.norm(profiles[:, 2:] - profiles[:, :-2], axis=2)
    outer = fan._replace(far=fan.far + gaps[1 + np.median(slopes, axis=0).argmax()])
    return _support(picture, outer, outline_paths(outer)[0]) >= RING_SUPPORT


def _has_empty_wedge(picture: Grey, fan: Fan) -> bool:
    """Whether a run of beams holds no speckle and ends in no far arc."""
    arc = outline_paths(fan)[0]
    in_view, lacks_arc = arc.shows_in(picture.shape), np.ones(len(arc.points), bool)
    lacks_arc[in_view] = ~_on_path(picture, fan, arc, 0, FAINTEST)
    is_empty = lacks_arc & (_relative_speckle(picture, fan, arc) <= EMPTY)

    def has_run(flags: Mask, angle: float) -> bool:
        length = math.ceil(angle / fan.fov * len(arc.points))
        return bool((np.convolve(flags, np.ones(length)) >= MOSTLY * length).any())

    if fan.fov >= math.tau:
        gaps = (lacks_arc, MAX_HIDDEN), (lacks_arc & in_view, MAX_MISSING), (is_empty, INNER_WEDGE)
        return any(has_run(np.tile(flags, 2), angle) for flags, angle in gaps)
    ends = (fan.bearing_min, is_empty), (fan.bearing_max, is_empty[::-1])
    return has_run(is_empty, INNER_WEDGE) or any(
        fan.is_level_at(bearing) and has_run(np.minimum.accumulate(flags), OUTER_WEDGE)
        for bearing, flags in ends
    )


def _relative_speckle(picture: Grey, fan: Fan, arc: Path) -> Table:
    """In the beams behind each segment, against the other beams at the same ranges."""
    insets = np.linspace(0.05, 0.6, 24) * (fan.far - fan.near)
    points = arc.points[:, None] + insets[:, None, None] * arc.inward[:, None]
    in_view = ((points > 0) & (points < picture.shape[1::-1])).all(axis=(2, 3))
    steps = np.abs(arc.colours(picture, insets) - arc.colours(picture, insets + 2))[:, :, 0]
    speckle = np.ma.masked_array(np.median(steps, axis=2), ~in_view)
    ratios = np.ma.median(speckle / (speckle.mean(axis=0) + 0.1), axis=1)  # type: ignore[no-untyped-call]
    return np.asarray(ratios.filled(np.inf))


def _on_path(picture: Grey, fan: Fan, path: Path, part: int, faintest: float) -> Mask:
    """For the segments in view of a path in line with the arc (0) or a side: which have an edge."""
    gaps = offsets(fan, [find_edges(picture, path, 2, faintest).points] * 3)[part]
    seen = gaps[np.isfinite(gaps)]
    # The outside of a drawn line is half its width off.
    usual = np.median(seen).clip(-MAX_LINE_WIDTH / 2, MAX_LINE_WIDTH / 2) if len(seen) else 0
    return np.asarray(np.abs(gaps - usual) <= tolerance(fan))


def _support(picture: Grey, fan: Fan, path: Path, part: int = 0) -> float:
    """The share of those that have one, or 0 if the path is out of view."""
    hits = _on_path(picture, fan, path, part, CLEAR_EDGE)
    return float(hits.mean()) if len(hits) >= MIN_SEGMENTS else 0.0

"""The layouts of one stream. A fit is costly, so it is made once and then only checked."""

import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.faded import estimate_fan
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.fitting import fit_fan
from sonar_perception.sonar.layout import Layout, Origin
from sonar_perception.sonar.outline_fit import MIN_RADIUS
from sonar_perception.sonar.surround import CELLS, flat_cells, is_framed, surround_colours

SETTLED = 2  # Frames that must agree before they speak for one that does not show its layout.
MAX_LAYOUTS = 6
MAX_ERROR = 0.01  # Of the range. A fan that is placed less surely gives no positions.
CHANGED_CELLS = 0.1  # The share of a picture that must turn flat or rough to call for a new fit.
RETRY_ROUGH = 16  # Frames after which a rough fan is fitted again.
RETRY_PERIOD = 256  # Frames after which a stream with no fan is searched again anyway.


class Layouts:
    """The layouts of the pictures of one size. Each picture is checked against those known.

    Among `unrelated` pictures, a known layout only saves the fit, and never speaks for a picture
    that does not show it.
    """

    def __init__(self, given: Fan | None = None, *, unrelated: bool = False) -> None:
        self._given, self._unrelated = given, unrelated
        self._known: list[Layout] = []
        self._misses = 0
        self._rough = 0  # Frames that a rough fan had room for.
        self._was_flat, self._was_rough = np.zeros((2, CELLS, CELLS), bool)  # With no fan found.
        self._polar = 0  # Frames that were taken for polar.

    def may_be_polar(self, picture: Grey) -> bool:
        """For a picture with no fan. A stream of fans, or a screenshot, must not be warped."""
        if sum(layout.frames for layout in self._known) >= max(SETTLED, self._polar):
            return False
        if self._polar < SETTLED and is_framed(picture):
            return False
        self._polar += bool(self._polar >= SETTLED or picture.min() != picture.max())
        return True

    def of(self, picture: Grey) -> Layout | None:
        """The layout of a grey or BGR picture, or None if it holds no fan."""
        if self._given:
            if not self._known or not self._known[0].contains(
                self._known[0].lit_shares(picture)[0]
            ):
                self._known = [Layout(picture, self._given, surround_colours(picture), "given")]
            return self._known[0]
        roomy = []
        for layout in self._known:
            outer, inner = layout.lit_shares(picture)
            if layout.contains(outer):
                # A clearer frame may yet place a fan that gives no positions.
                self._rough += layout.origin == "rough"
                is_due = layout.origin == "rough" and self._rough % RETRY_ROUGH == 1
                if layout.is_filled_like(inner) and not is_due:
                    return layout
                roomy.append((layout, inner))
        if self._unrelated:
            roomy, self._misses = [], 0
        found = self._searched(picture) if roomy or self._is_worth_a_search(picture) else None
        # Dark water hides an outline, or cuts it short. It does not move the apex.
        for layout, inner in sorted(roomy, key=lambda entry: -entry[0].frames):
            if not found or _outranks(layout, found):
                if layout.frames >= SETTLED:
                    layout.accept(inner)
                return layout if layout.frames >= SETTLED or found else None
        if found and (found.origin == "fitted" or not self._unrelated):
            self._known = [known for known in self._known if known.origin != "rough"]
            if len(self._known) == MAX_LAYOUTS:
                self._known.remove(min(self._known, key=lambda layout: layout.frames))
            # An outline is better evidence than echoes, so estimates are asked last.
            self._known = sorted([*self._known, found], key=lambda known: known.origin != "fitted")
        return found

    def _is_worth_a_search(self, picture: Grey) -> bool:
        """Polar pictures and crops hold no fan, however often they are searched."""
        if min(picture.shape[:2]) < MIN_RADIUS:
            return False
        if self._misses <= SETTLED or self._misses % RETRY_PERIOD == 0:
            return True
        is_familiar = np.where(flat_cells(picture), self._was_flat, self._was_rough)
        if is_familiar.mean() < 1 - CHANGED_CELLS:
            return True
        self._misses += 1
        return False

    def _searched(self, picture: Grey) -> Layout | None:
        surround, found = surround_colours(picture), None
        if traced := fit_fan(picture, surround):
            origin: Origin = "fitted" if traced.error <= MAX_ERROR else "rough"
            found = Layout(picture, traced.fan, surround, origin)
        elif estimate := estimate_fan(picture, surround):
            found = Layout(
                picture, estimate.fan, surround, "estimated" if estimate.has_scale else "unscaled"
            )
        if not found:
            is_flat = flat_cells(picture)
            self._was_flat |= is_flat
            self._was_rough |= ~is_flat
        self._misses = 0 if found else self._misses + 1
        return found


def _outranks(known: Layout, found: Layout) -> bool:
    """Whether a known layout that has room for a picture serves it better than its own."""
    if found.origin != "fitted":
        return known.origin in ("fitted", "estimated") or found.origin in ("rough", "unscaled")
    is_cut_short = known.shares_apex_with(found.fan) and abs(known.fan.fov - found.fan.fov) < 0.05
    return known.origin == "fitted" and known.frames >= SETTLED and is_cut_short

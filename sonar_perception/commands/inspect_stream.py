"""What `inspect` finds in one stream of frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from sonar_perception.io.sources.opening import Recording
from sonar_perception.records import Grey
from sonar_perception.reports.fan_picture import fan_picture
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.levels import TOO_SATURATED, Levels, exposure_fault, measure_levels
from sonar_perception.sonar.wording import described, port_side
from sonar_perception.stamps import SECOND, median_period

SHEET_FRAMES = 5
REMEDIES = {
    "blank": "they show nothing. Check that the sonar is in the water and pinging",
    "dark": "raise the gain, or set intensity or full_scale",
}
AXES_IN_WORDS = {
    "rep103": "x forward, y to port",
    "marine": "z forward, y to starboard",
    "optical": "z forward, x to starboard",
    "frd": "x forward, y to starboard",
}
GAP_PERIODS = 2.5
FORMS_SHOWN = 5


class StreamSummary:
    """What the frames of one stream have in common, and a few of them as pictures."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._stamps: list[int] = []
        self._levels: list[Levels] = []
        self._faults: Counter[str | None] = Counter()
        self._seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._doubted, self._is_timed = 0, False
        self.pictures: list[Grey] = []
        wanted = np.unique(np.linspace(0, len(recording) - 1, SHEET_FRAMES).astype(int)).tolist()
        for number, frame in recording.numbered():
            fault = self._add(frame)
            if wanted and number >= wanted[0]:
                self._draw(number, frame, fault)
                del wanted[0]

    @property
    def shows_crops(self) -> bool:
        return self._doubted > (len(self._stamps) - self._faults["blank"]) / 2

    def facts(self) -> dict[str, str]:
        usable, (mean, saturated) = len(self._stamps), np.mean(self._levels, axis=0)
        facts = {
            "frames": f"{usable} usable, {self._recording.refused.total()} refused",
            **{name: _commonest(seen) for name, seen in self._seen.items()},
        }
        facts.setdefault("range", "unknown, so no positions in metres: set range_max")
        if self._is_timed:
            facts |= _timing(self._stamps)
        facts["level"] = f"mean {mean:.0f} of 255"
        facts["saturation"] = f"{saturated:.1%}" + ": too much, lower the gain" * bool(
            saturated > TOO_SATURATED
        )
        for fault, remedy in REMEDIES.items():
            if count := self._faults[fault]:
                facts[fault] = f"{count} of {usable} frames are {fault}: {remedy}"
        if self.shows_crops:
            facts["layout"] = (
                "no fan outline, so each image is taken as one crop. If it is polar, set sensor, "
                "or fov and range_max. If it is part of a fan, set layout to fan"
            )
        return facts

    def _add(self, frame: Frame) -> str | None:
        fault = exposure_fault(frame.image)
        self._stamps.append(frame.stamp)
        self._levels.append(measure_levels(frame.image))
        self._faults[fault] += 1
        self._doubted += bool(frame.doubt)
        self._is_timed = frame.timed
        for name, value in _traits(frame, self._recording.decoder):
            self._seen[name][value] += 1
        return fault

    def _draw(self, number: int, frame: Frame, fault: str | None) -> None:
        if not self.pictures and self._recording.decoder.drawn:
            pixels = self._recording.source.raw_frame(number).pixels
            if pixels.dtype == np.uint8:
                recorded = np.ascontiguousarray(pixels)
                self.pictures.append(fan_picture(recorded, frame.fan, "as recorded"))
        self.pictures.append(fan_picture(frame.image, frame.fan, f"{number} {fault or ''}".strip()))


def _traits(frame: Frame, decoder: Decoder) -> Iterator[tuple[str, str]]:
    yield "form", decoder.form
    if decoder.colours.name:
        yield "colours", f"the {decoder.colours.name} colour map, inverted"
    if frame.fan and (layout := decoder.drawn):
        yield "fan", described(frame.fan, layout.origin)
        yield "sides", port_side(frame.fan)
        if layout.drawings:
            yield "drawings", "lines or text on the fan are painted out"
    if geometry := frame.geometry:
        yield "range", f"{geometry.range_min:.1f} to {geometry.range_max:.1f} m"
        yield "axes", f"{geometry.axes} ({AXES_IN_WORDS[geometry.axes]}) in {frame.frame_id!r}"


def _commonest(seen: Counter[str]) -> str:
    shown = [value for value, _ in seen.most_common(FORMS_SHOWN)]
    return "; ".join(shown) + f"; and {len(seen) - len(shown)} more" * (len(seen) > len(shown))


def _timing(stamps: list[int]) -> dict[str, str]:
    steps = np.diff(stamps) / SECOND
    if (usual := median_period(stamps)) is None:
        return {"rate": "unknown: the stamps do not advance"}
    period = usual / SECOND
    gaps, stalls = steps[steps > GAP_PERIODS * period], int((steps <= 0).sum())
    facts = {
        "rate": f"{1 / period:.1f} Hz over {steps.clip(0).sum():.1f} s",
        "gaps": f"{len(gaps)}, the longest {gaps.max():.2f} s" if len(gaps) else "none",
    }
    return facts | ({"stamps": f"{stalls} repeat or run backwards"} if stalls else {})

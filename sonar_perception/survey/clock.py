"""The offset between the sonar's clock and the vehicle's."""

from collections import deque
from statistics import median

from sonar_perception.log import log
from sonar_perception.stamps import SECOND

MAX_LATENCY = 3 * SECOND  # Stamps that differ by less may just have been delivered late.
SUSPECT_LATENCY = 0.6 * SECOND
WINDOW = 2 * SECOND  # A difference must hold this long, and over this many frames,
MIN_FRAMES = 3
MAX_WANDER = 1.2 * SECOND  # and vary by less: poses may come only once a second.


class SonarClock:
    """Compares each frame's stamp with that of the newest pose when the frame arrived."""

    def __init__(self, stated_seconds: float | None) -> None:
        self.offset = round((stated_seconds or 0) * SECOND)  # To add to the sonar's stamps.
        self.in_doubt = False  # A new offset is being measured.
        self._stated = stated_seconds is not None
        self._differences: deque[tuple[int, int]] = deque()
        self._warned = False

    def compare(self, frame_stamp: int, pose_stamp: int) -> None:
        if self._stated:
            return
        recent = self._differences
        if recent and frame_stamp < recent[-1][0]:
            recent.clear()
        recent.append((frame_stamp, pose_stamp - frame_stamp))
        while len(recent) > MIN_FRAMES and frame_stamp - recent[1][0] >= WINDOW:
            recent.popleft()
        differs = abs(recent[-1][1] - self.offset)
        if len(recent) < MIN_FRAMES or frame_stamp - recent[0][0] < WINDOW:
            self.in_doubt = differs > MAX_LATENCY
            return
        self.in_doubt = False
        if differs > SUSPECT_LATENCY:
            self._judge([difference for _, difference in recent])

    def _judge(self, differences: list[int]) -> None:
        if max(differences) - min(differences) > MAX_WANDER:
            return  # One of the two streams has stalled, or is read ahead of the other.
        # The newest pose is up to one period old, so the largest difference is the truest.
        measured = max(differences)
        if abs(median(differences) - self.offset) > MAX_LATENCY:
            self.offset = measured
            log.warning(
                f"the sonar's clock is not the vehicle's: adding {measured / SECOND:.2f} s to its "
                "stamps, as measured from when messages arrive. Set clock_offset to be exact"
            )
        elif abs(measured - self.offset) > SUSPECT_LATENCY and not self._warned:
            self._warned = True
            log.warning(
                f"frames and poses that arrive together are stamped {measured / SECOND:+.1f} s "
                "apart. That is taken for latency; if the clocks differ, set clock_offset to it"
            )

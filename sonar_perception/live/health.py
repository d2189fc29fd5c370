"""Counts, timings and warnings about a stream, for diagnostics."""

import math
import threading
import time
from collections import Counter, deque

import numpy as np

from sonar_perception.models.model import Model
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.levels import TOO_SATURATED, Levels, measure_levels
from sonar_perception.stamps import median_period

COUNTS = ("received", "processed", "dropped", "refused", "lost")
NOTICE_SECONDS = 5  # How long one event stays among the warnings.
QUIET_SECONDS = 2
LEVELS_SECONDS = 0.1
RECENT_FRAMES = 30
DRIFT_LEVELS = 50  # About 16 dB.


class Health:
    """Several threads write to it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter(dict.fromkeys(COUNTS, 0))
        self._notices: dict[str, tuple[float, str]] = {}
        self._arrivals: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._headers: deque[tuple[str, int]] = deque(maxlen=RECENT_FRAMES)  # frame_id and stamp.
        self._answers: deque[tuple[float, float]] = deque(maxlen=200)  # When, and the latency.
        self._levels: deque[Levels] = deque(maxlen=10)
        self._levels_time = 0.0
        self._unanswered_since: float | None = None
        self._lost_time = -math.inf

    def count(self, what: str, number: int = 1) -> None:
        with self._lock:
            self._counts[what] += number

    def notice(self, kind: str, text: str) -> None:
        """Warn for a few seconds. A newer notice of the same kind takes its place."""
        with self._lock:
            self._notices[kind] = (time.monotonic(), text)

    def lost(self, number: int) -> None:
        self.count("lost", number)
        self._lost_time = time.monotonic()

    def arrived(self, frame_id: str, stamp: int, now: float) -> None:
        self._check_header(frame_id, stamp)
        with self._lock:
            self._counts["received"] += 1
            self._arrivals.append(now)
            self._unanswered_since = self._unanswered_since or now

    def _check_header(self, frame_id: str, stamp: int) -> None:
        latest = dict(self._headers)
        if not stamp:
            self.notice("stamps", "the frames' stamps are zero")
        elif frame_id in latest and stamp <= latest[frame_id]:
            how = "repeat" if stamp == latest[frame_id] else "ran backwards, so tracks were reset"
            self.notice("stamps", f"the frames' stamps {how}")
        if frame_id in latest and self._headers[-1][0] != frame_id:
            self.notice(
                "heads",
                f"frames of {' and '.join(map(repr, sorted(latest)))} share one topic, and so "
                "one set of sensor settings: give each sonar a topic and a node of its own",
            )
        self._headers.append((frame_id, stamp))

    def answered(self, frame: Frame, arrival: float) -> None:
        now = time.monotonic()
        with self._lock:
            self._counts["processed"] += 1
            self._answers.append((now, now - arrival))
            self._unanswered_since = None
            if now - self._levels_time > LEVELS_SECONDS:
                self._levels_time = now
                self._levels.append(measure_levels(frame.image))

    def silence(self) -> float | None:
        """Seconds since the last frame if they have stopped, infinite if none came; else None."""
        with self._lock:
            if not self._arrivals:
                return math.inf
            period = median_period(self._arrivals) or 0
            silence = time.monotonic() - self._arrivals[-1]
        return silence if silence > max(QUIET_SECONDS, 3 * period) else None

    def is_answering(self) -> bool:
        """False once frames have kept coming for a while since the last answer."""
        with self._lock:
            since = self._unanswered_since
            return since is None or self._arrivals[-1] - since < QUIET_SECONDS

    def recent_loss(self) -> str | None:
        if time.monotonic() > self._lost_time + NOTICE_SECONDS:
            return None
        with self._lock:
            lost, received = self._counts["lost"], self._counts["received"]
        return f"{lost} of {lost + received} frames were lost on their way here"

    def notices(self) -> dict[str, str]:
        oldest = time.monotonic() - NOTICE_SECONDS
        with self._lock:
            return {kind: text for kind, (when, text) in self._notices.items() if when > oldest}

    def picture_warnings(self, model: Model) -> dict[str, str]:
        found = {}
        with self._lock:
            levels = list(self._levels)
        if levels:
            mean, saturated = np.mean(levels, axis=0)
            taught = (model.head and model.head.card.mean) or model.encoder.card.mean
            if saturated > TOO_SATURATED:
                found["saturation"] = f"{saturated:.0%} of the picture is saturated: lower the gain"
            elif taught and abs(mean - taught) > DRIFT_LEVELS:
                found["drift"] = (
                    f"drift: the frames' grey level is {mean:.0f}, and the model was taught "
                    f"at {taught:.0f}: check the gain and the intensity setting"
                )
        return found

    def figures(self) -> dict[str, str]:
        now = time.monotonic()
        with self._lock:
            figures = {name: str(count) for name, count in self._counts.items()}
            recent = [answer for answer in self._answers if answer[0] > now - NOTICE_SECONDS]
        span = recent[-1][0] - recent[0][0] if recent else 0
        figures["rate_hz"] = f"{(len(recent) - 1) / span if span else 0:.1f}"
        median, worst = 1000 * np.quantile([latency for _, latency in recent] or [0], [0.5, 0.99])
        return figures | {"latency_ms": f"{median:.2f}", "latency_p99_ms": f"{worst:.2f}"}

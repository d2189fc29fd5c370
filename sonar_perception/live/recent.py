"""Frames and boxes come on different topics, in either order. This pairs them by their headers."""

import struct
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from sonar_perception.messages import wire
from sonar_perception.records import Box

MAX_BYTES, MIN_FRAMES, MAX_FRAMES = 12 << 20, 8, 512
MAX_WAITING = 100
WAIT_SECONDS = 5  # DDS may take 3 s to send a lost frame again.


class Arrival(NamedTuple):
    data: bytes
    msgtype: str
    stamp: int
    time: float  # On the monotonic clock.
    boxes: list[Box] | None = None
    frame_id: str = ""

    @classmethod
    def of(cls, data: bytes, msgtype: str) -> "Arrival":
        return cls(data, msgtype, wire.peek_stamp(data), time.monotonic(), None, _frame_id(data))


def _frame_id(data: bytes) -> str:
    """Of a serialised message that begins with a header. The rest may never need decoding."""
    if len(data) < 16:
        return ""
    [size] = struct.unpack_from("<I" if data[1] & 1 else ">I", data, 12)
    return data[16 : 15 + size].decode(errors="replace")


class Wanted(NamedTuple):
    """A request for the frame that some boxes belong to. Stamp 0 asks for the newest."""

    stamp: int
    frame_id: str
    on_found: Callable[[Arrival], None]
    on_missing: Callable[[], None] = lambda: None


class RecentFrames:
    """The last few frames, and the requests that came before their frame. For one thread."""

    def __init__(self) -> None:
        self._frames: deque[Arrival] = deque()
        self._bytes = 0
        self._waiting: deque[tuple[float, Wanted]] = deque()  # Each with its deadline.

    def add(self, arrival: Arrival) -> None:
        self._frames.append(arrival)
        self._bytes += len(arrival.data)
        while len(self._frames) > (MIN_FRAMES if self._bytes > MAX_BYTES else MAX_FRAMES):
            self._bytes -= len(self._frames.popleft().data)
        for entry in [entry for entry in self._waiting if self._matches(entry[1], arrival)]:
            self._waiting.remove(entry)
            entry[1].on_found(arrival)

    def request(self, wanted: Wanted) -> None:
        """Call `on_found` now or when the frame comes, or `on_missing` if it does not."""
        if found := next((f for f in reversed(self._frames) if self._matches(wanted, f)), None):
            wanted.on_found(found)
            return
        self._waiting.append((time.monotonic() + WAIT_SECONDS, wanted))
        if len(self._waiting) > MAX_WAITING:
            self._waiting.popleft()[1].on_missing()

    def expire(self, now: float) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            self._waiting.popleft()[1].on_missing()

    def _matches(self, wanted: Wanted, frame: Arrival) -> bool:
        if wanted.stamp not in (0, frame.stamp):
            return False
        # Senders often leave frame_id out. It counts only where it names another sonar head.
        return wanted.frame_id == frame.frame_id or all(
            wanted.frame_id != other.frame_id for other in self._frames
        )

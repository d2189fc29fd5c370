"""What every storage file offers."""

from collections import Counter
from typing import NamedTuple, Protocol

MAX_RECORD_BYTES = 1 << 30


class Channel(NamedTuple):
    topic: str
    msgtype: str
    ros1_definition: str = ""


class Entry(NamedTuple):
    """Where one message lies."""

    channel: Channel
    time: int  # When it was recorded.
    offset: int  # In its chunk or, outside of any, in the file. In a database, its row.
    chunk: int = 0  # The chunk's position in the file; 0 for none.


class Storage(Protocol):
    """Its methods raise `SonarError` on damage, and may be called from any thread."""

    counts: Counter[Channel]
    damage: str | None  # What is wrong with the file, if it is not whole.

    def entries(self, topic: str) -> list[Entry]: ...

    def read(self, entry: Entry, limit: int = MAX_RECORD_BYTES) -> bytes:
        """The serialised message, or its first `limit` bytes."""


def cut_off(name: str, counts: Counter[Channel]) -> str:
    return f"{name} is cut off or damaged: only {counts.total()} messages are readable"

"""What a project stores. These records are its format, so a change here needs a migration.

Only a person's decisions are entries. The model's proposals are computed, and never stored.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec import Struct

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.records import BACKGROUND, Box

# A project's number for a recording, and a frame's file name or number in it. Names keep labels
# on their pictures when a folder gains or loses files.
FrameKey = tuple[int, str]
Point = tuple[float, float]


class Label(Struct, frozen=True, tag="label"):
    """A box. One named "background" is a rejected proposal, and "ignore" is neither."""

    id: str
    source: int
    frame: str
    box: Box
    name: str
    origin: Literal["drawn", "accepted", "imported", "contact", "carried"]
    track: str = ""  # The id of the box that it was carried from, or of its contact's verdict.

    @property
    def is_object(self) -> bool:
        return self.name not in (BACKGROUND, IGNORED)


class Complete(Struct, frozen=True, tag="complete"):
    """Says that every object in a frame has a box. Without any box, the frame is empty."""

    source: int
    frame: str

    @property
    def id(self) -> str:
        return f"complete/{self.source}/{self.frame}"


class Verdict(Struct, frozen=True, tag="verdict"):
    """A person's decision on one contact, or on several that are one object."""

    id: str
    navigation: str  # Identifies the poses that gave `places` their meaning.
    places: tuple[Point, ...]  # East and north, of each contact that was merged into this one.
    status: Literal["confirmed", "rejected"]
    name: str
    contact: str  # The contact as JSON, for when a later model no longer finds it.


Entry = Label | Complete | Verdict


class Change(Struct, frozen=True):
    """One entry as it was and as it becomes. None is an entry that does not exist."""

    before: Entry | None
    after: Entry | None

    def __post_init__(self) -> None:
        if len({(type(entry), entry.id) for entry in (self.before, self.after) if entry}) != 1:
            raise SonarError("a change must be of exactly one entry")

    @property
    def entry(self) -> Entry:
        entry = self.after or self.before
        assert entry
        return entry

    @property
    def id(self) -> str:
        return self.entry.id


class Edit(Struct, frozen=True):
    """What one undo takes back."""

    title: str
    changes: list[Change]


class Anchor(Struct, frozen=True):
    """Enough of a frame to recognise it."""

    frame: str
    stamp: int  # 0 where the source has no clock.
    samples: list[float]


class SourceNote(Struct, frozen=True):
    """How to recognise a recording, and how its pictures were drawn when it was labelled."""

    path: str
    anchors: list[Anchor]
    shape: tuple[int, ...]  # Of the first anchor's picture.
    settings: dict[str, str | float | bool]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All entries at one revision. It never changes, so any thread may read it."""

    revision: int
    entries: Mapping[str, Entry]

    @cached_property
    def labels(self) -> Mapping[FrameKey, list[Label]]:
        by_frame = defaultdict(list)
        for entry in self.entries.values():
            if isinstance(entry, Label):
                by_frame[entry.source, entry.frame].append(entry)
        return dict(by_frame)

    @cached_property
    def complete(self) -> frozenset[FrameKey]:
        marks = (entry for entry in self.entries.values() if isinstance(entry, Complete))
        return frozenset((mark.source, mark.frame) for mark in marks)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [entry for entry in self.entries.values() if isinstance(entry, Verdict)]

    @cached_property
    def checked(self) -> Mapping[FrameKey, list[Label]]:
        """The frames and boxes that a person vouches for, which alone teach and are exported.

        A carried box was placed by the program, so it counts only in a complete frame.
        """
        checked = {key: self.labels.get(key, []) for key in self.complete}
        for key, labels in self.labels.items():
            if key not in checked and (own := [one for one in labels if one.origin != "carried"]):
                checked[key] = own
        return checked

    @cached_property
    def names(self) -> Counter[tuple[int, str]]:
        """How many checked objects each recording has of each class, in the order of first use."""
        checked = {label.id for labels in self.checked.values() for label in labels}
        labels = (e for e in self.entries.values() if isinstance(e, Label) and e.id in checked)
        return Counter((label.source, label.name) for label in labels if label.is_object)

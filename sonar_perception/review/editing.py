"""Checks on the edits that the page sends, and the edits that reach past one frame."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import uuid4

from msgspec.structs import replace

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.records import BACKGROUND, UNKNOWN, Box, Spellings, checked_label
from sonar_perception.review.entries import Change, Edit, Label, Snapshot, Verdict
from sonar_perception.review.recordings import Library, Place
from sonar_perception.sonar.crops import visible_part

SAME_OBJECT_IOU = 0.3  # From this overlap, two boxes in one frame mean the same object.


class Sighting(NamedTuple):
    """A box in a frame."""

    source: int
    number: int
    box: Box

    @property
    def place(self) -> Place:
        return Place(self.source, self.number)


def new_id() -> str:
    return uuid4().hex


def label_over(box: Sequence[float], labels: Iterable[Label]) -> Label | None:
    """The label that means the same object as a box."""
    if not (known := list(labels)):
        return None
    overlaps = pairwise_iou(box, [label.box for label in known])[0]
    return known[int(overlaps.argmax())] if overlaps.max() >= SAME_OBJECT_IOU else None


def spelled(name: str, snapshot: Snapshot, *, other_than: str = "") -> str:
    """A class name as the project already spells it, so that "Tire" is no second class."""
    name = checked_label(name)
    if name.casefold() == UNKNOWN:
        raise SonarError(f'"{UNKNOWN}" is what the model calls the unnamed: choose another name')
    known = {BACKGROUND, IGNORED, *(known for _, known in snapshot.names)} - {other_than}
    return Spellings(known)(name)


def checked_edit(edit: Edit, library: Library, snapshot: Snapshot) -> Edit:
    """The page's edit, with its boxes cut to their frames and its names in their one spelling."""
    changes = []
    for change in edit.changes:
        entry, after = change.entry, change.after
        place = None if isinstance(entry, Verdict) else library.place((entry.source, entry.frame))
        if not place:
            raise SonarError("that frame is not open: reload the page")
        if isinstance(after, Label):
            box = visible_part(after.box, library.frame(place).image.shape)
            after = replace(after, box=box, name=spelled(after.name, snapshot))
        changes.append(Change(change.before, after))
    return Edit(edit.title, changes)


def renaming(old: str, new: str, snapshot: Snapshot) -> Edit:
    """Give every box and contact of one class another name."""
    name = spelled(new, snapshot, other_than=old)
    named = (e for e in snapshot.entries.values() if isinstance(e, Label | Verdict))
    changes = [Change(entry, replace(entry, name=name)) for entry in named if entry.name == old]
    return Edit(f"rename {old} to {name}", changes)


def labelling(found: Sequence[Sighting], name: str, library: Library, snapshot: Snapshot) -> Edit:
    """Give one name to boxes in many frames. An object that has a box keeps it."""
    name = spelled(name, snapshot)
    changes: dict[str, Change] = {}
    for sighting in found:
        key = library.key(sighting.place)
        if old := label_over(sighting.box, snapshot.labels.get(key, ())):
            origin = "accepted" if old.origin == "carried" else old.origin
            changes[old.id] = Change(old, replace(old, name=name, origin=origin))
        else:
            box = visible_part(sighting.box, library.frame(sighting.place).image.shape)
            label = Label(new_id(), *key, box, name, "accepted")
            changes[label.id] = Change(None, label)
    return Edit(f"label {len(changes)} similar objects", list(changes.values()))


def accepting_track(track: str, snapshot: Snapshot) -> Edit:
    """Vouch for all the boxes that were carried from one."""
    labels = (label for labels in snapshot.labels.values() for label in labels)
    carried = (label for label in labels if label.track == track and label.origin == "carried")
    changes = [Change(label, replace(label, origin="accepted")) for label in carried]
    return Edit(f"accept {len(changes)} carried boxes", changes)

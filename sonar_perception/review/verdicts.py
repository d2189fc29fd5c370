"""A decision on contacts as one edit: the verdict, and the boxes that teach it to the model."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from sonar_perception.records import BACKGROUND, UNKNOWN
from sonar_perception.review.contacts import ContactDesk, Reviewed
from sonar_perception.review.editing import label_over, new_id, spelled
from sonar_perception.review.entries import Change, Edit, Label, Snapshot, Verdict
from sonar_perception.review.project import ConflictError
from sonar_perception.review.recordings import Library
from sonar_perception.sonar.crops import visible_part
from sonar_perception.survey.contact import Contact, merged

Action = Literal["confirm", "reject", "rename", "merge"]


def deciding(
    keys: Sequence[str],
    action: Action,
    name: str | None,
    desk: ContactDesk,
    library: Library,
    snapshot: Snapshot,
) -> Edit:
    """Renaming and merging confirm too."""
    listed = desk.reviewed(desk.chart, snapshot) if desk.chart else []
    by_key = {one.key: one for one in listed}
    if not keys or any(key not in by_key for key in keys):
        raise ConflictError("the contacts have changed: choose again from the list as it is now")
    chosen = [by_key[key] for key in dict.fromkeys(keys)]
    name = spelled(name or "", snapshot) if action == "rename" else None
    rejected = action == "reject" or name == BACKGROUND
    changes = []
    for group in [chosen] if action == "merge" else [[one] for one in chosen]:
        contact = merged([one.contact for one in group])
        verdict = Verdict(
            id=new_id(),
            navigation=desk.navigation,
            places=tuple(place for one in group for place in one.places),
            status="rejected" if rejected else "confirmed",
            name=name if name and not rejected else _name_of(group, contact),
            contact=msgspec.json.encode(contact).decode(),
        )
        earlier = _earlier_entries(group, snapshot)
        changes += [Change(entry, None) for entry in earlier]
        labels = _lessons(verdict, contact, earlier, desk, library, snapshot)
        changes += [Change(None, verdict), *(Change(None, label) for label in labels)]
    return Edit(f"{action} contact {', '.join(str(one.contact.id) for one in chosen)}", changes)


def _name_of(group: Sequence[Reviewed], contact: Contact) -> str:
    """A name that a person has confirmed goes before the model's vote."""
    verdicts = (one.verdict for one in group if one.verdict)
    return next((one.name for one in verdicts if one.status == "confirmed"), contact.label)


def _earlier_entries(group: Sequence[Reviewed], snapshot: Snapshot) -> list[Verdict | Label]:
    """The verdicts that a new one replaces, and the boxes that they taught."""
    verdicts = {one.verdict.id: one.verdict for one in group if one.verdict}
    labels = (label for labels in snapshot.labels.values() for label in labels)
    return [*verdicts.values(), *(label for label in labels if label.track in verdicts)]


def _lessons(
    verdict: Verdict,
    contact: Contact,
    replaced: Sequence[Verdict | Label],
    desk: ContactDesk,
    library: Library,
    snapshot: Snapshot,
) -> Iterator[Label]:
    """Boxes for up to three views, where a person has neither drawn nor ruled out one."""
    name = BACKGROUND if verdict.status == "rejected" else verdict.name
    if name == UNKNOWN:
        return
    # At the ends of a pass, an object is cut by the edge of the fan.
    inner = (contact.views[len(contact.views) * third // 3] for third in (1, 2))
    views = {(view.source, view.frame): view for view in (*inner, contact.best)}
    for sighting in filter(None, map(desk.sighting, views.values())):
        key = library.key(sighting.place)
        others = [label for label in snapshot.labels.get(key, ()) if label not in replaced]
        was_ours = len(others) < len(snapshot.labels.get(key, ()))
        if (was_ours or key not in snapshot.complete) and not label_over(sighting.box, others):
            box = visible_part(sighting.box, library.frame(sighting.place).image.shape)
            yield Label(new_id(), *key, box, name, "contact", verdict.id)

"""Contacts as RViz markers."""

import heapq
from collections.abc import Sequence

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from sonar_perception.ros.markers import marker_colour
from sonar_perception.survey.contact import Contact

MAX_CAPTIONED = 100  # RViz crawls under thousands of markers, so older contacts become dots.
MIN_METRES = 0.1  # So that a thin object still shows.
DOT_METRES = 0.3
TEXT_METRES = 0.3


def contact_markers(contacts: Sequence[Contact], world: str) -> MarkerArray:
    def marker(namespace: str, number: int, shape: int, **fields: object) -> Marker:
        # Locked to the world, so that it stays in place when RViz follows the sonar.
        return Marker(
            header=header, ns=namespace, id=number, type=shape, frame_locked=True, **fields
        )

    header = Header(frame_id=world)
    colours = {label: marker_colour(label) for label in {contact.label for contact in contacts}}
    newest = heapq.nlargest(MAX_CAPTIONED, contacts, key=lambda contact: contact.last_seen)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for contact in newest:
        colour, size = colours[contact.label], max(contact.length, MIN_METRES)
        body = marker("contacts", contact.id, Marker.SPHERE, color=colour, scale=_cube(size))
        caption = marker("labels", contact.id, Marker.TEXT_VIEW_FACING, color=colour)
        caption.text, caption.scale.z = f"{contact.id} {contact.label}", TEXT_METRES
        body.pose.position, caption.pose.position = _point(contact), _point(contact)
        caption.pose.position.z += size / 2 + TEXT_METRES
        markers += [body, caption]
    captioned = {contact.id for contact in newest}
    if older := [contact for contact in contacts if contact.id not in captioned]:
        dots = marker("older", 0, Marker.SPHERE_LIST, scale=_cube(DOT_METRES))
        dots.points = [_point(contact) for contact in older]
        dots.colors = [colours[contact.label] for contact in older]
        markers.append(dots)
    return MarkerArray(markers=markers)


def _cube(metres: float) -> Vector3:
    return Vector3(x=metres, y=metres, z=metres)


def _point(contact: Contact) -> Point:
    x, y, z = contact.position
    return Point(x=x, y=y, z=z)

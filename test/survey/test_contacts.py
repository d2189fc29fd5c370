import gc
import math
import shutil
import sqlite3
import weakref
from contextlib import closing

import msgspec
import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.messages import wire
from sonar_perception.survey.alerts import contact_alert
from sonar_perception.survey.contact import merged
from sonar_perception.survey.messages import ContactList, alert_message

from helpers import FIXTURES
from scenery import Dive, Thing, frame_at, lane, matrix, ns

EAST, WEST = lane((0, 0, 0), (12, 0, 0)), lane((22, 3, 0), (10, 3, 0))
TIRE, CAN = Thing(12, 1), Thing(11, -1.5, label="can", size=0.3)


def places(contacts):
    return sorted(tuple(round(value, 1) for value in contact.position[:2]) for contact in contacts)


def test_passes_from_any_heading_make_one_contact():
    dive = Dive()
    for poses in (EAST, WEST, lane((11, -11, 0), (11, 0, 0))):
        dive.fly(poses, [TIRE], noise=0.02).pause()
    [contact] = dive.contacts()
    assert contact.position == pytest.approx(TIRE[:3], abs=0.05)
    assert (contact.id, contact.label, contact.passes) == (1, "tire", 3)
    assert (contact.length, contact.width, contact.score) == pytest.approx((0.5, 0.5, 0.9))
    assert contact.picture.startswith(b"\xff\xd8")
    assert [(a.id, a.label, a.frame_id) for a in dive.alerts] == [("1", "tire", "map")]


@pytest.mark.parametrize("depth", [1.6, 2.2, 3])
def test_a_pass_triangulates_the_elevation(depth):
    thing = Thing(12, 1, -depth)
    [contact] = Dive().fly(lane((0, 0, 0), (12, 0, 0), pitch=20), [thing], noise=0.01).contacts()
    assert math.dist(contact.position, thing[:3]) < 0.2  # One sighting is off by up to 1.3 m.


def test_the_seabed_gives_the_elevation_that_hovering_cannot():
    thing, hover = Thing(5, 0, -2.9), [matrix(pitch=20)] * 20
    blind, told = (
        Dive(**given).fly(hover, [thing]).contacts()[0] for given in ({}, {"altitude": 3})
    )
    assert math.dist(told.position, thing[:3]) < 0.1 < 0.7 < math.dist(blind.position, thing[:3])
    assert blind.covariance[2][2] > 10 * told.covariance[2][2]


def test_two_objects_seen_together_never_merge_however_much_the_navigation_drifts():
    pair = [TIRE, TIRE._replace(y=1.6)]
    dive = Dive(navigation_drift=5).fly(EAST, pair).pause().fly(WEST, pair, error=(0, 0.2, 0))
    assert [contact.passes for contact in dive.contacts()] == [2, 2]


def test_like_objects_that_were_never_seen_together_stay_apart():
    dive = Dive().fly(EAST, [TIRE]).pause().fly(WEST, [TIRE._replace(y=3)])
    assert places(dive.contacts()) == [(12, 1), (12, 3)]


@pytest.mark.parametrize("velocity", [(0, 0.3), (0.3, 0), (-0.5, 0), (0.6, 0.6)])
def test_a_moving_thing_is_no_contact(velocity):
    def fish(t):
        return [Thing(9 + velocity[0] * t, velocity[1] * t - 2, label="fish"), TIRE]

    dive = Dive().fly(EAST, fish, noise=0.02)
    assert [contact.label for contact in dive.contacts()] == ["tire"]
    assert [alert.label for alert in dive.alerts] == ["tire"]


def test_a_flash_is_no_contact():
    assert Dive().fly(EAST, lambda t: [TIRE] * (5 < t < 5.35)).contacts() == []


@pytest.mark.parametrize(
    ("objectness", "seconds", "count"), [(0.9, 1.2, 1), (0.6, 3, 0), (0.68, 2.4, 0), (0.68, 5, 1)]
)
def test_an_echo_near_the_threshold_needs_a_longer_look(objectness, seconds, count):
    dive = Dive()
    dive.surveyor.threshold = 0.58
    hover = [matrix(6)] * round(10 * seconds)
    assert len(dive.fly(hover, [TIRE._replace(objectness=objectness)]).contacts()) == count


def test_boxes_that_lie_beyond_their_objects_are_corrected_for():
    things, dive = [Thing(x, 0, size=1) for x in (11, 14, 17, 20, 23)], Dive(altitude=0.2)
    for poses, beyond in (
        (lane((0, 0, 0), (22, 0, 0), 2), 0.2),
        (lane((34, 0, 0), (21, 0, 0), 2), -0.2),
    ):
        dive.fly(poses, [thing._replace(x=thing.x + beyond) for thing in things]).pause()
    seen_once = dive.contacts()[0]
    assert (seen_once.passes, seen_once.position[0]) == (1, pytest.approx(11, abs=0.08))


def test_a_store_of_format_1_opens_whole(tmp_path):
    store = shutil.copy(FIXTURES / "contacts-v1.db", tmp_path / "contacts.db")
    dive = Dive(store).pause(100)
    assert [(c.id, c.label, c.passes) for c in dive.contacts()] == [(1, "can", 1), (2, "tire", 2)]
    assert places(dive.contacts()) == [(11, -1.5), (12, 1)]
    assert all(contact.picture.startswith(b"\xff\xd8") for contact in dive.contacts())
    assert [c.passes for c in dive.fly(EAST, [TIRE, CAN]).contacts()] == [2, 3]


def test_the_name_is_pooled_over_the_views():
    def flickering(t):
        return [
            TIRE._replace(label=("tire", "unknown", "can", "unknown", "tire")[round(10 * t) % 5])
        ]

    [contact] = Dive().fly(EAST, flickering).contacts()
    assert (contact.label, contact.score) == ("tire", pytest.approx(0.36, abs=0.02))


def test_a_jump_in_the_fix_makes_no_second_contact(caplog):
    dive = Dive().fly(EAST[:60], [TIRE]).fly(EAST[60:], [TIRE], error=(0, 4, 0))
    [contact] = dive.contacts()
    assert places([contact]) == [(12, 5)]
    assert contact.covariance[1][1] >= 4
    assert len(dive.alerts) == 1
    assert "jumped by 4.0 m" in caplog.text


def test_drift_is_learned_and_widens_the_ellipses():
    things, rates = [Thing(x, 2) for x in range(10, 60, 4)], []
    for drift in (0, 0.01):
        dive = Dive()
        for run, pose in enumerate(lane((0, 0, 0), (66, 0, 0), 2) + lane((66, 0, 0), (0, 0, 0), 2)):
            dive.fly([pose], things, error=(0, drift * 0.2 * run, 0), noise=0.02)
        contacts = dive.contacts()
        assert len(contacts) == len(things)
        assert all(abs(c.position[1] - 2) < 2.45 * c.covariance[1][1] ** 0.5 for c in contacts)
        rates.append(dive.surveyor.mapper.map.errors.likeliest.drift_rate)
    assert rates == pytest.approx([0, 0.01], abs=0.0015)


def test_late_transforms_give_the_same_contacts():
    prompt, late = Dive().fly(EAST, [TIRE, CAN]), Dive()
    late.report(-0.1, EAST[0])
    for number in range(len(EAST) + 8):
        if number < len(EAST):
            late.look(EAST[number], [TIRE, CAN])
        if number >= 8:
            late.report((number - 8) / 10, EAST[number - 8])
    assert places(late.contacts()) == places(prompt.contacts()) == [(11, -1.5), (12, 1)]
    assert (late.surveyor.unplaced, late.surveyor.navigation.clock.offset) == (0, 0)


@pytest.mark.parametrize(("clock", "stated"), [(-900, None), (37, None), (1.5, -1.5)])
def test_a_sonar_with_its_own_clock_is_placed_rightly(clock, stated):
    dive = Dive(clock_offset=stated).fly(EAST, [TIRE], clock=clock)
    assert (places(dive.contacts()), dive.surveyor.unplaced) == ([(12, 1)], 0)


def test_with_stale_poses_nothing_is_placed_and_the_track_raises_the_alert(caplog):
    dive = Dive().fly(EAST[:10], [])
    for pose in EAST[10:]:
        dive.look(pose, [TIRE])
    [alert] = dive.alerts
    assert (alert.id, alert.frame_id, alert.position[1]) == ("track-1", "sonar", pytest.approx(1))
    assert dive.contacts() == []
    assert "end before the frame's stamp" in dive.surveyor.problem
    assert caplog.text.count("not placed") == 1


def test_a_track_that_leaps_to_another_object_raises_a_second_alert():
    dive = (
        Dive()
        .fly([matrix(6)] * 30, [TIRE])
        .pause(0.4)
        .fly([matrix(6)] * 30, [TIRE._replace(y=1.85)])
    )
    assert [c.position[1] for c in dive.contacts()] == pytest.approx([1, 1.85], abs=0.05)
    assert [alert.id for alert in dive.alerts] == ["1", "2"]


def test_an_object_has_one_alert_when_the_pose_comes_late_in_its_track():
    dive = Dive()
    for pose in EAST[:50]:
        dive.look(pose, [TIRE])
    assert len(dive.fly(EAST[50:], [TIRE]).contacts()) == 1
    assert [alert.id for alert in dive.alerts] == ["track-1"]


@pytest.mark.parametrize("has_pose", [True, False])
def test_alert_classes_limit_the_alerts_and_not_the_contacts(has_pose):
    dive = Dive(alert_classes="Can")
    for pose in EAST:
        dive.fly([pose], [TIRE, CAN]) if has_pose else dive.look(pose, [TIRE, CAN])
    assert len(dive.contacts()) == 2 * has_pose
    assert [alert.label for alert in dive.alerts] == ["can"]


def test_contacts_survive_a_restart_until_they_are_cleared(tmp_path):
    store = tmp_path / "state/contacts.db"
    first = Dive(store).fly(EAST, [TIRE, CAN])
    first.surveyor.close()
    second = Dive(store).pause(100)
    assert second.contacts() == first.contacts()
    assert [c.passes for c in second.fly(WEST, [TIRE]).contacts()] == [1, 2]
    assert second.alerts == []
    with pytest.raises(SonarError, match="contacts so far are in map"):
        Dive(store, world_frame="odom")
    second.surveyor.clear()
    third = Dive(store)
    assert third.contacts() == []
    assert [contact.id for contact in third.fly(EAST, [TIRE]).contacts()] == [3]


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    store = tmp_path / "contacts.db"
    Dive(store).fly(EAST, [TIRE]).surveyor.close()
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE contacts SET json = ? WHERE id = 0", [b'{"format": 2}'])
    with pytest.raises(SonarError, match="it has format 2"):
        Dive(store)
    store.write_bytes(b"notes" * 100)
    with pytest.raises(SonarError, match="is not a database"):
        Dive(store)
    assert store.read_bytes() == b"notes" * 100


def test_the_message_is_what_plain_serialisation_gives():
    [contact], listing = Dive().fly(EAST, [TIRE]).contacts(), ContactList()
    for world in ("map", "site_ned"):
        for first in (1, 98, 9998):
            labels = enumerate(["a", "bottle", "pneu crevé", "can", "tire"], first)
            contacts = [msgspec.structs.replace(contact, id=n, label=label) for n, label in labels]
            for part in (contacts, contacts[1:], []):
                sent = wire.deserialise(listing.serialise(part, ns(0), world), wire.DETECTIONS_3D)
                elements = [alert_message(contact_alert(c, c.last_seen, world)) for c in part]
                plain = wire.new(wire.DETECTIONS_3D, wire.new_header(ns(0), world), elements)
                assert wire.serialise(sent) == wire.serialise(plain)
    pose = alert_message(contact_alert(contact, 0, "map")).results[0].pose
    assert pose.pose.position.x == pytest.approx(12, abs=0.05)
    np.testing.assert_array_equal(pose.covariance.reshape(6, 6)[:3, :3], contact.covariance)


def test_merging_by_hand_pools_the_contacts():
    first, second = Dive().fly(EAST, [TIRE, TIRE._replace(y=2, label="can")]).contacts()
    both = merged([second, first])
    assert (both.id, both.sightings) == (second.id, first.sightings + second.sightings)
    assert both.position[1] == pytest.approx(1.5, abs=0.15)
    assert both.covariance[1][1] > first.covariance[1][1]


def test_a_frame_that_cannot_be_placed_is_freed_at_once():
    surveyor, frame = Dive().surveyor, frame_at(0)._replace(image=np.zeros((8, 8), np.uint8))
    held = weakref.ref(frame.image)
    gc.disable()
    try:
        surveyor.add(frame, [])
        del frame
        assert (surveyor.unplaced, held()) == (1, None)
    finally:
        gc.enable()

import numpy as np
import pytest

from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import Box

from scenery import Thing, box_of, follow, frame_at, matrix

RING = [Thing(6 * np.cos(a), 6 * np.sin(a), size=0.4) for a in np.radians(range(0, 360, 20))]


def ids_by_object(poses, things, times, *, known):
    tracker, ids = Tracker(), {}
    for pose, seconds in zip(poses, times, strict=True):
        seen = {thing: box for thing in things if (box := box_of(thing, pose))}
        frame = frame_at(seconds, pose=pose if known else None)
        for thing, track in zip(seen, follow(tracker, frame, list(seen.values())), strict=True):
            ids.setdefault(thing, set()).add(track.id)
    return list(ids.values())


@pytest.mark.parametrize(("degrees_a_frame", "known"), [(6, False), (6, True), (18, True)])
def test_a_turn_changes_no_id(degrees_a_frame, known):
    poses = [matrix(yaw=degrees_a_frame * max(n - 3, 0)) for n in range(3 + 200 // degrees_a_frame)]
    ids = ids_by_object(poses, RING, np.arange(len(poses)) / 10, known=known)
    assert [len(of_one) for of_one in ids] == [1] * len(set.union(*ids))


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(("gap", "tracks"), [(1.5, 1), (3.5, 2)])
def test_a_track_bridges_a_gap_of_up_to_three_seconds(known, gap, tracks):
    times = [*(np.arange(10) / 10), *(0.9 + gap + np.arange(5) / 10)]
    [ids] = ids_by_object([matrix(x=t) for t in times], [Thing(9, 1)], times, known=known)
    assert len(ids) == tracks


def test_a_track_outlasts_many_frames_without_its_object():
    tracker, box = Tracker(), Box(380, 200, 30, 30)
    [first] = follow(tracker, frame_at(0), [box])
    for number in range(1, 30):
        follow(tracker, frame_at(number / 20), [])
    assert follow(tracker, frame_at(1.5), [box])[0].id == first.id


def test_the_assignment_is_optimal_where_the_nearest_pair_is_wrong():
    tracker = Tracker()
    before = follow(tracker, frame_at(0), [Box(385, y, 30, 30) for y in (200, 230)])
    after = follow(tracker, frame_at(0.1), [Box(385, y, 30, 30) for y in (220, 250)])
    assert [track.id for track in after] == [track.id for track in before]


def test_two_sonars_on_one_topic_keep_their_own_tracks():
    tracker, ids = Tracker(), {"port": set(), "starboard": set()}
    for number in range(15):
        for head, lag in (("port", 0), ("starboard", 0.3)):
            [track] = follow(tracker, frame_at(number / 10 - lag, head), [Box(380, 200, 30, 30)])
            ids[head].add(track.id)
    assert ids == {"port": {1}, "starboard": {2}}


@pytest.mark.parametrize(("timed", "expected"), [(True, 1 / 1.85), (False, 1)])
def test_evidence_is_pooled_only_over_frames_with_real_stamps(timed, expected):
    tracker, boxes = Tracker(), [Box(380, 200, 30, 30)]
    follow(tracker, frame_at(0, timed=timed), boxes, [[1, 0]])
    [track] = follow(tracker, frame_at(0.1, timed=timed), boxes, [[0, 1]])
    np.testing.assert_allclose(track.evidence, [1 - expected, expected], atol=1e-6)


@pytest.mark.parametrize(("weight", "winner"), [(1, 0), (0.05, 1)])
def test_weak_proposals_do_not_outvote_an_object(weight, winner):
    tracker, boxes, looks = Tracker(), np.array([[380, 200, 30, 30]]), np.ones((1, 4), "f4")
    for number in range(10):
        tracker.follow(frame_at(number / 10), boxes, looks, np.float32([[1, 0]]), [weight])
    [track] = tracker.follow(frame_at(1), boxes, looks, np.float32([[0, 1]]), [1])
    assert (track.id, track.evidence.argmax()) == (1, winner)

import time

import numpy as np

from sonar_perception import Frame
from sonar_perception.live.health import QUIET_SECONDS, Health


def test_only_a_lasting_wait_for_answers_is_reported():
    health, now = Health(), time.monotonic()
    health.arrived("head", 1, now)
    assert health.is_answering()
    health.arrived("head", 2, now + QUIET_SECONDS + 1)
    assert not health.is_answering()
    health.answered(Frame(np.ones((8, 8), np.uint8)), now)
    assert health.is_answering()


def test_two_heads_on_one_topic_are_named_and_their_stamps_kept_apart():
    health = Health()
    for frame_id, stamp in (("old", 1), ("port", 50), ("port", 60)):
        health.arrived(frame_id, stamp, 1)
    assert not health.notices()  # A driver that was renamed.
    health = Health()
    for frame_id, stamp in (("port", 50), ("starboard", 10), ("port", 60), ("starboard", 20)):
        health.arrived(frame_id, stamp, 1)
    [text] = health.notices().values()
    assert "'port' and 'starboard' share one topic" in text

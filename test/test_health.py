import time

import numpy as np

from sonar_perception import Frame
from sonar_perception.live.health import QUIET_SECONDS, Health


def test_only_a_lasting_wait_for_answers_is_reported():
    health, now = Health(), time.monotonic()
    health.arrived(1, now)
    assert health.is_answering()
    health.arrived(2, now + QUIET_SECONDS + 1)
    assert not health.is_answering()
    health.answered(Frame(np.ones((8, 8), np.uint8)), [], now)
    assert health.is_answering()

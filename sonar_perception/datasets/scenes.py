"""Which of the frames that a data set is cut from show the same scene."""

from collections.abc import Sequence

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.datasets import similarity
from sonar_perception.records import Box, Floats, Grey, Indices
from sonar_perception.stamps import SECOND

# A moving vehicle changes the picture quickly, but the object in the next frame is the same one.
# Such a frame stays in the scene from this IoU of a box, and this correlation of the pictures.
FOLLOWING_IOU = FOLLOWING_CORRELATION = 0.3
MAX_GAP = SECOND


class SceneFinder:
    def __init__(self) -> None:
        self._signatures = bytearray()  # Half floats, since a long dive has 100,000 frames.
        self._count = 0
        self._links: list[tuple[int, int]] = []
        self._last: tuple[str, int, Sequence[Box], Floats] | None = None

    def add(self, source: str, stamp: int, image: Grey, objects: Sequence[Box]) -> int:
        """Take the next frame, and return its place in what `scenes` gives."""
        signature = similarity.frame_signature(image)
        if self._last:
            last_source, last_stamp, last_objects, last_signature = self._last
            if (
                last_source == source
                and abs(stamp - last_stamp) <= MAX_GAP
                and (pairwise_iou(objects, last_objects) > FOLLOWING_IOU).any()
                and signature @ last_signature > FOLLOWING_CORRELATION
            ):
                self._links.append((self._count - 1, self._count))
        self._signatures += signature.astype(np.float16).tobytes()
        self._last, self._count = (source, stamp, objects, signature), self._count + 1
        return self._count - 1

    def scenes(self) -> Indices:
        """The number of each frame's scene."""
        rows = np.frombuffer(self._signatures, np.float16).reshape(-1, similarity.FRAME_SIDE**2)
        return similarity.connected_groups(rows, similarity.SAME_SCENE, self._links)

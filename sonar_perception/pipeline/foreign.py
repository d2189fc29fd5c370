"""Noticing that a stream is unlike what its model was taught on."""

from collections import deque
from collections.abc import Sequence
from statistics import median

from sonar_perception.models.head import TEXTURE_DISTANCE
from sonar_perception.models.model import Model
from sonar_perception.models.texture import UNUSUAL_DISTANCE
from sonar_perception.records import UNKNOWN, Floats, Prediction

RECENT_REGIONS = 40
MIN_FOR_TEXTURE, MIN_FOR_UNKNOWN = 5, 20  # The regions that each judgement needs.
MOSTLY_UNKNOWN = 0.7
REMEDY = "teach it this sonar from about twenty boxes, with `sonar-perception review` or `teach`"


class ForeignStreamWatch:
    """Many regions show a foreign sonar far more surely than one does."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._distances: deque[float] = deque(maxlen=RECENT_REGIONS)
        self._unknown: deque[bool] = deque(maxlen=RECENT_REGIONS)
        self.warning: str | None = None

    def screen(self, evidence: Floats, predictions: Sequence[Prediction]) -> list[Prediction]:
        """Take note of a frame's regions. On a foreign stream, only the usual ones keep a name."""
        distances, head = evidence[:, TEXTURE_DISTANCE].tolist(), self._model.head
        if not self._model.labels or not predictions:
            return list(predictions)
        self._distances.extend(filter(None, distances))
        self._unknown.extend(label == UNKNOWN for label, _ in predictions)
        unknown, name = sum(self._unknown) / len(self._unknown), self._model.name
        self.warning = None
        if (
            head
            and len(self._distances) >= MIN_FOR_TEXTURE
            and median(self._distances) > head.card.novelty_limit
        ):
            self.warning = f"these frames are unlike those that {name} was taught on, so names "
            self.warning += f"are withheld: {REMEDY}"
            return [
                prediction._replace(label=UNKNOWN) if distance > UNUSUAL_DISTANCE else prediction
                for prediction, distance in zip(predictions, distances, strict=True)
            ]
        if len(self._unknown) >= MIN_FOR_UNKNOWN and unknown > MOSTLY_UNKNOWN:
            self.warning = f"most regions are unlike any class that {name} was taught: {REMEDY}"
        return list(predictions)

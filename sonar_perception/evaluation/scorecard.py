"""One pass over a labelled recording, gathered into figures."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sonar_perception.evaluation.detection import Found, ScoredFrame, pair_up
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.io.sources.source import NOMINAL_PERIOD
from sonar_perception.records import Box, Grey, LabelledBox
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND, median_period, stamp_text

MISTAKES_KEPT = 12
MISSED, NOTHING = "not found", "(no object)"


class Outcome(NamedTuple):
    frame: Frame
    truth: Sequence[LabelledBox] | None  # None where the frame is not labelled.
    found: Sequence[Found] | None  # None where the node gave no answer.
    seconds: float


class Mistake(NamedTuple):
    confidence: float
    caption: str
    box: Box
    image: Grey


class Scorecard:
    """It keeps boxes, and only the worst mistakes' pictures, so a long dive fits in memory."""

    def __init__(self, outcomes: Iterable[Outcome], training_prints: Iterable[str] = ()) -> None:
        self.frames: list[ScoredFrame] = []
        self.pairs: list[tuple[str, str]] = []  # The true class, or NOTHING; the answer, or MISSED.
        self.false_alarms: list[Found] = []
        self.seconds: list[float] = []
        self.lost = 0
        self.trained_on = False
        self._mistakes: dict[tuple[str, str], Mistake] = {}
        self._stamps: list[int] = []
        prints = set(training_prints)
        for frame, truth, found, seconds in outcomes:
            self._stamps.append(frame.stamp)
            self.trained_on = self.trained_on or fingerprint(frame.image) in prints
            if found is None:
                self.lost += 1
            else:
                self.seconds.append(seconds)
            if truth is not None:
                self._score(frame, ScoredFrame(truth, found or []))

    def _score(self, frame: Frame, scored: ScoredFrame) -> None:
        self.frames.append(scored)
        claims = pair_up(scored, named=False)
        for found, claim in zip(scored.found, claims, strict=True):
            if claim is None:
                self.false_alarms.append(found)
            truth = NOTHING if claim is None else scored.truth[claim].label
            self._note(frame, (truth, found.label), found.box, found.score)
        for number, (box, label) in enumerate(scored.truth):
            if number not in claims:
                self._note(frame, (label, MISSED), box, 0.5)

    def _note(self, frame: Frame, pair: tuple[str, str], box: Box, confidence: float) -> None:
        """Neighbouring frames repeat a mistake, so only the worst of each kind is kept."""
        self.pairs.append(pair)
        truth, answer = pair
        earlier = self._mistakes.get(pair)
        if truth != answer and (not earlier or confidence > earlier.confidence):
            what = (
                f"{truth} missed"
                if answer == MISSED
                else f"{truth} taken for {answer} ({confidence:.2f})"
            )
            caption = f"{what}, at {frame.name or stamp_text(frame.stamp)}"
            self._mistakes[pair] = Mistake(confidence, caption, box, frame.image)
            if len(self._mistakes) > MISTAKES_KEPT:
                del self._mistakes[
                    min(self._mistakes, key=lambda key: self._mistakes[key].confidence)
                ]

    @property
    def worst_mistakes(self) -> list[Mistake]:
        return heapq.nlargest(MISTAKES_KEPT, self._mistakes.values(), key=lambda m: m.confidence)

    @property
    def accuracy(self) -> float | None:
        """The share of the objects found that got their right name."""
        named = [
            truth == answer for truth, answer in self.pairs if truth != NOTHING and answer != MISSED
        ]
        return float(np.mean(named)) if named else None

    @property
    def minutes(self) -> float:
        """The time that the labelled frames stand for."""
        period = median_period(self._stamps) or NOMINAL_PERIOD
        return len(self.frames) * float(period) / SECOND / 60

    def threshold_for(self, alarms_per_minute: float, lowest: float) -> float:
        """The lowest threshold, in hundredths, that lets no more false alarms through."""
        scores = sorted((found.objectness for found in self.false_alarms), reverse=True)
        allowed = int(alarms_per_minute * self.minutes)
        return (
            min(1, math.floor(100 * scores[allowed] + 1) / 100) if allowed < len(scores) else lowest
        )

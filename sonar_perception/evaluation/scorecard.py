"""One pass over a labelled recording, gathered into figures."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sonar_perception.errors import SonarError
from sonar_perception.evaluation.detection import (
    Found,
    ScoredFrame,
    Scoring,
    match_boxes,
    without_ignored,
)
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.pipeline.pipeline import OBJECT
from sonar_perception.records import UNKNOWN, Box, Grey, LabelledBox
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND, median_period, stamp_text

MISTAKES_KEPT = 12
MISS_CONFIDENCE = 0.5  # Where a missed object ranks among the wrong answers' scores.
MISSED, NOTHING = "not found", "(no object)"


class Outcome(NamedTuple):
    frame: Frame
    truth: Sequence[LabelledBox] | None  # None where the frame is not labelled.
    found: Sequence[Found] | None  # None where the node gave no answer.
    seconds: float | None  # None where the frame was not timed.
    candidates: Sequence[Found] | None = None  # Found at the lowest threshold, where that is known.


class Mistake(NamedTuple):
    confidence: float
    caption: str
    box: Box
    image: Grey
    scored: ScoredFrame


class Counts(NamedTuple):
    found: int
    missed: int
    false: int
    rightly_named: int  # This and the next two share out `found`.
    wrongly_named: int
    unnamed: int


def _fingerprints(frame: Frame, truth: Sequence[LabelledBox] | None) -> Iterator[str]:
    """A model that was taught from bare crops knows only those, and not their frames."""
    yield fingerprint(frame.image)
    for box, _ in truth or ():
        with suppress(SonarError):  # The box lies outside the frame.
            yield fingerprint(cut(frame.image, box))


class Scorecard:
    """It keeps boxes, and only the worst mistakes' pictures, so a long dive fits in memory."""

    def __init__(self, outcomes: Iterable[Outcome], training_prints: Iterable[str] = ()) -> None:
        self.frames: list[ScoredFrame] = []
        sweep: list[ScoredFrame] = []  # The same frames, with every candidate.
        self.pairs: list[tuple[str, str]] = []  # The true class, or NOTHING; the answer, or MISSED.
        self.seconds: list[float] = []
        self.lost = 0
        self.trained_on = False
        self._mistakes: dict[tuple[str, str], Mistake] = {}
        self._stamps: list[int] = []
        prints = set(training_prints)
        for frame, truth, found, seconds, candidates in outcomes:
            if frame.timed:
                self._stamps.append(frame.stamp)
            if prints and not self.trained_on:
                self.trained_on = not prints.isdisjoint(_fingerprints(frame, truth))
            if found is None:
                self.lost += 1
            elif seconds is not None:
                self.seconds.append(seconds)
            if truth is not None:
                self._score(frame, without_ignored(truth, found or []))
                if candidates is not None:
                    sweep.append(without_ignored(truth, candidates))
        self.reported, self.sweep = Scoring.of(self.frames), Scoring.of(sweep) if sweep else None

    def _score(self, frame: Frame, scored: ScoredFrame) -> None:
        self.frames.append(scored)
        matches = match_boxes(scored, named=False)
        for found, match in zip(scored.found, matches, strict=True):
            truth = NOTHING if match is None else scored.truth[match].label
            self._note(frame, scored, (truth, found.label), found.box, found.score)
        for number, (box, label) in enumerate(scored.truth):
            if number not in matches:
                self._note(frame, scored, (label, MISSED), box, MISS_CONFIDENCE)

    def _note(
        self, frame: Frame, scored: ScoredFrame, pair: tuple[str, str], box: Box, confidence: float
    ) -> None:
        """Neighbouring frames repeat a mistake, so only the worst of each kind is kept."""
        self.pairs.append(pair)
        truth, answer = pair
        earlier = self._mistakes.get(pair)
        if truth == answer or (earlier and confidence <= earlier.confidence):
            return
        what = "missed" if answer == MISSED else f"taken for {answer} ({confidence:.2f})"
        caption = f"{truth} {what}, at {frame.name or stamp_text(frame.stamp)}"
        self._mistakes[pair] = Mistake(confidence, caption, box, frame.image, scored)
        if len(self._mistakes) > MISTAKES_KEPT:
            del self._mistakes[min(self._mistakes, key=lambda key: self._mistakes[key].confidence)]

    @property
    def worst_mistakes(self) -> list[Mistake]:
        return heapq.nlargest(MISTAKES_KEPT, self._mistakes.values(), key=lambda m: m.confidence)

    @property
    def counts(self) -> Counts:
        hits = [pair for pair in self.pairs if pair[0] != NOTHING and pair[1] != MISSED]
        right = sum(truth == answer for truth, answer in hits)
        unnamed = sum(truth != answer and answer in (UNKNOWN, OBJECT) for truth, answer in hits)
        return Counts(
            found=len(hits),
            missed=sum(answer == MISSED for _, answer in self.pairs),
            false=sum(truth == NOTHING for truth, _ in self.pairs),
            rightly_named=right,
            wrongly_named=len(hits) - right - unnamed,
            unnamed=unnamed,
        )

    @property
    def minutes(self) -> float | None:
        """The time that the labelled frames stand for; None if their stamps do not tell."""
        period = median_period(self._stamps)
        return period and len(self.frames) * period / SECOND / 60

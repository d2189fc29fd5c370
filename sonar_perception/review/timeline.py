"""Where the newest model detects something. Each refit starts the pass over the frames again."""

from collections.abc import Iterator

from sonar_perception.errors import SonarError
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.review.coach import Coach, Fit
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.scanner import Scanner, as_sequence

MAX_FRAMES = 1500  # Evenly spread: about one for each of the timeline's pixels.
FIRST_LOOK = 100  # Frames from all over a long recording, before the pass in order.
NEAR_MISS = 0.5  # Of the threshold. Scores from here are kept, since they show doubt.


class Timeline:
    def __init__(self, library: Library, coach: Coach, scanner: Scanner) -> None:
        self._library, self._coach, self._scanner = library, coach, scanner
        self.stride = -(-library.count // MAX_FRAMES)
        sample = [place for place in library.places() if place.number % self.stride == 0]
        gap = len(sample) // FIRST_LOOK
        self._first_look, self._sample = sample[::gap] if gap > 2 else [], sample
        self.total = len(self._first_look) + len(sample)
        self.scores: dict[Place, list[float]] = {}  # A frame keeps old ones until its turn comes.
        self.revision = 0  # Counts the changes to `scores`.
        self._start(coach.fit)

    @property
    def done(self) -> int:
        """How many of `total` steps the newest model has been through."""
        return self._done if self._generation == self._coach.fit.generation else 0

    def step(self) -> bool:
        """Score one more frame. False when all are done."""
        if self._generation != self._coach.fit.generation:
            self._start(self._coach.fit)
        if stepped := next(self._pass, False):
            self._done += 1
        return stepped

    def _start(self, fit: Fit) -> None:
        self._done = 0
        self._generation, self._pass = fit.generation, self._score_all(fit)

    def _score_all(self, fit: Fit) -> Iterator[bool]:
        threshold = fit.pipeline.threshold
        tracks: dict[int, int] = {}
        pipeline = Pipeline(fit.pipeline.model, threshold=NEAR_MISS * threshold)
        for turn, place in enumerate([*self._first_look, *self._sample]):
            if not place.number and pipeline.tracker:
                pipeline.tracker.forget()
            try:
                frame = self._library.read(place)
                detections = pipeline.process(as_sequence(frame))
            except SonarError:  # The page gives the reason when this frame is looked at.
                yield True
                continue
            self.scores[place] = [one.objectness for one in detections]
            self.revision += 1
            if fit.pipeline.model.refiner and turn >= len(self._first_look):
                found = [one for one in detections if one.objectness >= threshold]
                self._scanner.add_detections(place, frame, found, tracks)
            yield True

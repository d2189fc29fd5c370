"""A pipeline whose settings and model can change while frames flow through it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sonar_perception.errors import SonarError
from sonar_perception.live.journal import Journal
from sonar_perception.live.memory import release_freed_memory
from sonar_perception.live.recent import Arrival
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.frames import raw_frame
from sonar_perception.models.catalogue import load_model
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.sonar.crops import check_inside
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame

MAX_HEADS = 8  # Sonar heads on one topic, told apart by frame_id.


class Answer(NamedTuple):
    header: wire.Message
    frame: Frame
    detections: list[Detection]
    pipeline: Pipeline
    form: str  # The size, number type and layout that the frame came in.


class Decoders:
    """A decoder learns its stream's fan and levels, so each sonar head has its own."""

    def __init__(self, sensor: SensorSettings) -> None:
        self.settings = Decoder(sensor).settings
        self._of = lru_cache(MAX_HEADS)(lambda _frame_id: Decoder(self.settings))

    def decode(self, arrival: Arrival) -> tuple[wire.Message, Frame, str]:
        """The message's header, its frame, and the form that it came in."""
        message = wire.deserialise(arrival.data, arrival.msgtype)
        decoder = self._of(message.header.frame_id)
        return message.header, decoder.decode(raw_frame(message, self.settings)), decoder.form


class Change(NamedTuple):
    """New settings that have been tried, with all that was slow to make for them."""

    settings: PipelineSettings
    decoders: Decoders
    journal: Journal


class Engine:
    """Slow work never holds the lock that frames need, and a change that fails changes nothing."""

    def __init__(self, settings: PipelineSettings, sensor: SensorSettings, folder: Path) -> None:
        self._folder = folder
        self.journal_lock = threading.Lock()  # Held for as long as a lesson takes.
        self._building = threading.Lock()  # Held while the next pipeline is made.
        self._processing = threading.Lock()  # Held for one frame, or to swap the pipeline.
        self._last_good: tuple[Arrival, Frame] | None = None  # None after a refused frame.
        self._decoders = Decoders(sensor)
        self.settings, self.journal = settings, self._open_journal(settings)
        self.pipeline = _warm_pipeline(settings, self.journal)
        release_freed_memory()

    def answer(
        self, arrival: Arrival, with_motion: Callable[[Frame], Frame] = lambda frame: frame
    ) -> Answer:
        """`with_motion` gives the frame its pose, for the tracker."""
        with self._processing:
            try:
                header, frame, form = self._decoders.decode(arrival)
                frame = with_motion(frame)
                detections = self.pipeline.process(frame, arrival.boxes)
            except SonarError:
                self._last_good = None
                raise
            self._last_good = arrival, frame
            return Answer(header, frame, detections, self.pipeline, form)

    def validate(
        self, settings: PipelineSettings, sensor: SensorSettings, *, reload: bool
    ) -> Change:
        """Try the settings, and leave the running ones alone.

        `reload` reads the model and its lessons again. Hold `journal_lock` from then until `apply`,
        or a lesson that falls between the two is left out.
        """
        decoders = Decoders(sensor)
        journal = self.journal
        if reload:
            journal.drop_cache()  # Two models and a fit are the most that the node ever holds.
            release_freed_memory()
            journal = self._open_journal(settings)
        pipeline = _warm_pipeline(settings, journal)
        if decoders.settings == self._decoders.settings:
            decoders = self._decoders
        self._check_on_last_frame(pipeline, decoders)
        return Change(settings, decoders, journal)

    def apply(self, change: Change) -> None:
        with self._building:
            self._swap_in(change)

    @contextmanager
    def editing(self) -> Iterator[Journal]:
        """The journal, to change. Frames get its model once the block has ended."""
        with self.journal_lock:
            yield self.journal
            with self._building:
                self._swap_in(Change(self.settings, self._decoders, self.journal))

    def frame_of(self, arrival: Arrival) -> Frame:
        with self._processing:
            return self._decoders.decode(arrival)[1]

    def _check_on_last_frame(self, pipeline: Pipeline, decoders: Decoders) -> None:
        """Refuse settings under which a stream that works now would be refused."""
        last = self._last_good
        if not last or decoders.settings.live_topic != self._decoders.settings.live_topic:
            return
        arrival, frame = last
        if decoders is not self._decoders:
            frame = decoders.decode(arrival)[1]
        if pipeline.regions == "detect":
            frame.require_fan()
        elif pipeline.regions == "roi" and pipeline.roi:
            check_inside(pipeline.roi, frame.image.shape)

    def _open_journal(self, settings: PipelineSettings) -> Journal:
        model = load_model(settings.model, threads=settings.threads, device=settings.device)
        journal = Journal(model, self._folder)
        for note in journal.notes:
            log.warning(note)
        if journal.lessons:
            log.info(f"resuming with {journal.lessons} lessons from {journal.folder}")
        return journal

    def _swap_in(self, change: Change) -> None:
        # Made from the journal's model as it is now: a lesson may have ended since `validate`.
        pipeline = _warm_pipeline(change.settings, change.journal)
        with self._processing:
            pipeline.resume(self.pipeline)
            self.settings, self._decoders, self.journal = change
            self.pipeline = pipeline
        release_freed_memory()


def _warm_pipeline(settings: PipelineSettings, journal: Journal) -> Pipeline:
    pipeline = Pipeline.from_settings(settings, journal.model)
    pipeline.warm_up()
    return pipeline

"""A pipeline whose settings and model can change while frames flow through it."""

import ctypes
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sonar_perception.errors import SonarError
from sonar_perception.live.journal import Journal
from sonar_perception.live.recent import Arrival
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.frames import raw_frame
from sonar_perception.models.catalogue import load_model
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import LabelledBox
from sonar_perception.settings import PipelineSettings, SensorSettings
from sonar_perception.sonar.crops import check_inside, cut
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame

MAX_LESSON_BOXES = 100


class Answer(NamedTuple):
    header: wire.Message
    frame: Frame
    detections: list[Detection]
    pipeline: Pipeline
    form: str  # The size, number type and layout that the frame came in.


def state_folder(given: str | None, node_name: str) -> Path:
    ros_home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
    return Path(given or ros_home / "sonar_perception").expanduser() / node_name.lstrip("/")


class Engine:
    """Every change is made ready first, so one that fails leaves the old state running."""

    def __init__(self, settings: PipelineSettings, sensor: SensorSettings, folder: Path) -> None:
        self._folder = folder
        self._changing, self._processing = threading.Lock(), threading.Lock()
        self._shape: tuple[int, ...] | None = None
        self.settings, self.journal = settings, self._open_journal(settings)
        self.pipeline = self._prepared(settings, self.journal)
        self._decoder = Decoder(sensor, need_fan=self.pipeline.needs_fan)

    def reconfigure(
        self, settings: PipelineSettings, sensor: SensorSettings, *, reload: bool
    ) -> None:
        """`reload` reads the model again, which may be a new file under the old name."""
        with self._changing:
            journal = self._open_journal(settings) if reload else self.journal
            pipeline = self._prepared(settings, journal)
            decoder = Decoder(sensor, need_fan=pipeline.needs_fan)
            same_sensor = decoder.settings == self._decoder.settings
            if pipeline.regions == "roi" and pipeline.roi and self._shape and same_sensor:
                check_inside(pipeline.roi, self._shape)
            with self._processing:
                if not same_sensor or decoder.need_fan != self._decoder.need_fan:
                    self._decoder = decoder
                self.settings, self.journal = settings, journal
                self._replace(pipeline)

    def answer(self, arrival: Arrival) -> Answer:
        with self._processing:
            header, frame = self._decode(arrival)
            self._shape = frame.image.shape
            detections = self.pipeline.process(frame, arrival.boxes)
            return Answer(header, frame, detections, self.pipeline, self._decoder.form)

    def teach(self, arrival: Arrival, boxes: Sequence[LabelledBox]) -> None:
        if not 0 < len(boxes) <= MAX_LESSON_BOXES:
            raise SonarError(f"a lesson takes 1 to {MAX_LESSON_BOXES} boxes, not {len(boxes)}")
        with self._processing:
            image = self._decode(arrival)[1].image
        crops, labels = [cut(image, box) for box, _ in boxes], [label for _, label in boxes]
        with self._changing:
            self.journal.record(self.journal.model.extend(crops, labels))
            self._follow_journal()

    def undo(self) -> None:
        with self._changing:
            self.journal.undo()
            self._follow_journal()

    def save(self) -> Path:
        with self._changing:
            return self.journal.save()

    def _decode(self, arrival: Arrival) -> tuple[wire.Message, Frame]:
        message = wire.deserialise(arrival.data, arrival.msgtype)
        return message.header, self._decoder.decode(raw_frame(message, self._decoder.settings))

    def _open_journal(self, settings: PipelineSettings) -> Journal:
        model = load_model(settings.model, threads=settings.threads, device=settings.device)
        journal = Journal(model, self._folder)
        if journal.lessons:
            log.info(f"resuming with {journal.lessons} lessons from {journal.folder}")
        return journal

    def _prepared(self, settings: PipelineSettings, journal: Journal) -> Pipeline:
        pipeline = Pipeline.from_settings(settings, journal.model)
        pipeline.warm_up()
        # Building sessions leaves megabytes of freed weights in glibc's heap.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        return pipeline

    def _follow_journal(self) -> None:
        pipeline = self._prepared(self.settings, self.journal)
        with self._processing:
            self._replace(pipeline)

    def _replace(self, pipeline: Pipeline) -> None:
        old, self.pipeline = self.pipeline, pipeline
        if old.tracker and pipeline.tracker:
            pipeline.tracker = old.tracker
            if (old.model.encoder.digest, old.tap) != (pipeline.model.encoder.digest, pipeline.tap):
                old.tracker.forget()
            elif old.model is not pipeline.model:
                old.tracker.forget_classes(len(pipeline.model.labels))

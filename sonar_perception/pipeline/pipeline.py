"""One frame in, its detections out. The node and the offline commands both call this."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sonar_perception.boxes import parse_box
from sonar_perception.errors import SonarError
from sonar_perception.models.catalogue import default_detector, load_model
from sonar_perception.models.detector import DETAILS, Detector
from sonar_perception.models.model import Model
from sonar_perception.models.sectors import detector_for
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.foreign import ForeignStreamWatch
from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import BACKGROUND, UNKNOWN, Box, Floats, Grey, Prediction
from sonar_perception.settings import PipelineSettings
from sonar_perception.sonar.crops import check_inside
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Frame, check_size
from sonar_perception.sonar.positions import locate

OBJECT = "object"  # What a model without classes calls all that its detector finds.
MAX_REGIONS = 1000
REGIONS = ("detect", "roi", "frame", "topic")


class Regions(NamedTuple):
    """What the networks make of one frame, before tracking. Each array has a row for each box."""

    boxes: list[Box]
    objectness: Floats | None  # None where the regions were given.
    features: Floats
    evidence: Floats

    def above(self, threshold: float) -> "Regions":
        """The regions that `detect` keeps at this threshold. Given regions all stay."""
        if self.objectness is None:
            return self
        kept = np.flatnonzero(self.objectness >= threshold)
        boxes = [self.boxes[row] for row in kept]
        return Regions(boxes, self.objectness[kept], self.features[kept], self.evidence[kept])


class Pipeline:
    """Finds, names and tracks objects in frames. The arguments are the node's parameters.

    Args:
        model: A model, or a name or path for `load_model`.
        regions: Where to look. "detect" searches the fan, "roi" takes one fixed box, "frame" the
            whole picture, and "topic" the boxes that `process` is given. The default is "detect",
            or "roi" where one is set.
        roi: x, y, width and height in pixels: the fixed box, or with "detect" where to search.
        tap: The layer that gives each detection's features.
        threshold: The least score that is reported. A weaker proposal is dropped, and a weaker
            name becomes "unknown". The default is the model's own, and 0 for given regions.
        detail: Above 1, the detector finds smaller objects and takes longer.
        track: Whether to give track ids and pool evidence over frames. On by default for "detect".

    Example:
        >>> pipeline = sp.Pipeline("mine.sonar")
        >>> for frame in sp.open_source("dive.mcap"):
        ...     for found in pipeline.process(frame):
        ...         print(found.track_id, found.label, found.score, found.position)
    """

    def __init__(
        self,
        model: Model | str | PathLike[str] | None = None,
        *,
        regions: str | None = None,
        roi: str | Sequence[float] | None = None,
        tap: str | None = None,
        threshold: float | None = None,
        detail: float = 1.0,
        track: bool | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self.tap = self.model.tap_named(tap)
        self.roi = None if roi is None else parse_box(roi, "roi")
        self.regions = regions or ("roi" if self.roi else "detect")
        self.detail = detail
        if self.regions not in REGIONS:
            raise SonarError(f"regions must be one of {', '.join(REGIONS)}, not {regions!r}")
        if self.regions == "roi" and not self.roi:
            raise SonarError("regions roi needs roi set to x,y,width,height")
        if threshold is not None and not 0 <= threshold <= 1:
            raise SonarError(f"threshold must be from 0 to 1, not {threshold}")
        if not DETAILS[0] <= detail <= DETAILS[1]:
            raise SonarError(f"detail must be from {DETAILS[0]} to {DETAILS[1]}, not {detail}")
        self.detector = None
        if self.regions == "detect":
            self.detector = self.model.detector or default_detector(self.model.encoder.runtime)
        own_threshold = self.detector.card.threshold if self.detector else 0.0
        self.threshold = own_threshold if threshold is None else threshold
        tracking = self.regions == "detect" if track is None else track
        self.tracker = Tracker() if tracking else None
        self._watch = ForeignStreamWatch(self.model)

    @classmethod
    def from_settings(cls, settings: PipelineSettings, model: Model | None = None) -> "Pipeline":
        """Load the settings' model, unless one is given."""
        return cls(
            model or load_model(settings.model, threads=settings.threads, device=settings.device),
            regions=settings.regions,
            roi=settings.roi,
            tap=settings.tap,
            threshold=settings.threshold,
            detail=settings.detail,
            track=settings.track,
        )

    @property
    def needs_fan(self) -> bool:
        """Whether a plain image that may be polar has to be refused."""
        return self.regions == "detect"

    @property
    def foreign_warning(self) -> str | None:
        """What to tell the user while the frames are unlike what the model was taught on."""
        return self._watch.warning

    def warm_up(self) -> None:
        """Build the sessions now, so that the first frame is quick and a bad graph fails early."""
        blank = np.zeros((64, 64), np.uint8)
        self.model.analyse([blank], self.tap)
        if self.detector:
            self.detector.prepare()
        if self.detector and self.model.refiner:
            self.model.refiner.prepare(self.model.encoder)

    def process(
        self, image: Frame | ArrayLike, boxes: Sequence[Sequence[float]] | None = None
    ) -> list[Detection]:
        """Find and name what is in one frame.

        Args:
            image: A `Frame`, in the order of the stream, or a bare grey or BGR image. A bare
                image is not tracked, and leaves no trace in the pipeline.
            boxes: Regions to name, as x, y, width and height, in place of the pipeline's own.

        Returns:
            The detections, best first. With `boxes`, one for each of them, in their order.

        Example:
            >>> [found] = pipeline.process(frame, [(120, 200, 40, 30)])
        """
        if isinstance(image, Frame):
            return self.track_and_classify(image, self.extract_regions(image, boxes))
        frame = Decoder.decode_alone(_checked_pixels(image))
        regions = self.extract_regions(frame, boxes)
        return self._detections(frame, regions, None, ForeignStreamWatch(self.model))

    def extract_regions(
        self, frame: Frame, boxes: Sequence[Sequence[float]] | None = None
    ) -> Regions:
        """The costly half of `process`. It keeps no state, so frames can go through in parallel."""
        view, objectness = frame.upright(), None
        if boxes is None and self.detector:
            frame.require_fan()
            found, objectness = self._detect(detector_for(self.detector, view.fan), view.image)
            found = view.to_frame(found).astype(int)
            if self.roi:
                centres = found[:, :2] + found[:, 2:] / 2 - self.roi[:2]
                inside = ((centres >= 0) & (centres <= self.roi[2:])).all(axis=1)
                found, objectness = found[inside], objectness[inside]
            boxes = found.tolist()
        elif boxes is None:
            boxes = [self._fixed_region(frame.image.shape)]
        if len(boxes) > MAX_REGIONS:
            raise SonarError(
                f"{len(boxes)} regions in one frame are past the limit of {MAX_REGIONS}"
            )
        regions = [Box(*box) for box in boxes]
        crops = (view.crop(box) for box in regions)
        features, evidence = self.model.analyse(crops, self.tap, len(view.image))
        return Regions(regions, objectness, features, evidence)

    def track_and_classify(self, frame: Frame, regions: Regions) -> list[Detection]:
        """The other half of `process`, to be called in the order of the frames."""
        return self._detections(frame, regions, self.tracker, self._watch)

    def with_threshold(self, threshold: float) -> "Pipeline":
        """A pipeline with tracks of its own, to finish regions extracted at a lower threshold."""
        return Pipeline(
            self.model,
            regions=self.regions,
            roi=self.roi,
            tap=self.tap,
            threshold=threshold,
            detail=self.detail,
            track=self.tracker is not None,
        )

    def resume(self, earlier: "Pipeline") -> None:
        """Carry on with the tracks of the pipeline that this one replaces."""
        if not (earlier.tracker and self.tracker):
            return
        self.tracker = earlier.tracker
        if (earlier.model.encoder.digest, earlier.tap) != (self.model.encoder.digest, self.tap):
            self.tracker.forget()
        elif earlier.model is not self.model:
            self.tracker.forget_classes(self.model.analyse([], self.tap)[1].shape[1])

    def _detect(self, detector: Detector, image: Grey) -> tuple[NDArray[Any], Floats]:
        if not self.model.refiner:
            return detector.propose(image, self.threshold, self.detail)
        found = self.model.refiner.detect(self.model.encoder, detector, image, self.detail)
        return found.take(found.scores >= self.threshold)

    def _fixed_region(self, shape: tuple[int, ...]) -> Box:
        if self.regions == "topic":
            raise SonarError("regions topic needs the frame's boxes")
        if self.regions == "roi" and self.roi:
            check_inside(self.roi, shape)
            return self.roi
        return Box(0, 0, shape[1], shape[0])

    def _detections(
        self, frame: Frame, regions: Regions, tracker: Tracker | None, watch: ForeignStreamWatch
    ) -> list[Detection]:
        boxes, objectness, features, evidence = regions.above(self.threshold)
        ids: list[int | None] = [None] * len(boxes)
        if tracker:
            rows, weights = np.array(boxes).reshape(-1, 4), self._evidence_weights(objectness)
            tracks = tracker.follow(frame, rows, features, evidence, weights)
            ids = [track.id for track in tracks]
            evidence = np.array([t.evidence for t in tracks], np.float32).reshape(evidence.shape)
        probabilities, predictions = self.model.predict(evidence)
        predictions, detections = watch.screen(evidence, predictions), []
        for row, (box, prediction) in enumerate(zip(boxes, predictions, strict=True)):
            if objectness is not None and prediction.label.casefold() == BACKGROUND:
                continue
            label, score = self._reported(
                prediction, None if objectness is None else float(objectness[row])
            )
            detection = Detection(
                box=box,
                label=label,
                score=score,
                features=features[row],
                probabilities=probabilities[row],
                objectness=1.0 if objectness is None else float(objectness[row]),
                track_id=ids[row],
                position=locate(box, frame.geometry) if frame.geometry else None,
            )
            detections.append(detection)
        if objectness is not None:
            detections.sort(key=lambda detection: -detection.score)
        return detections

    def _evidence_weights(self, objectness: Floats | None) -> Floats | None:
        """Under a lowered threshold, weak proposals must not outvote an object on their track."""
        if objectness is None or not self.detector:
            return None
        weights: Floats = (objectness / (self.detector.card.threshold or 1)).clip(0.01, 1) ** 2
        return weights

    def _reported(self, prediction: Prediction, objectness: float | None) -> Prediction:
        """No name is given under the threshold. An unnamed proposal scores as an object."""
        label, score = prediction
        if objectness is None:
            return Prediction(label if score >= self.threshold else UNKNOWN, score)
        if not self.model.labels:
            return Prediction(OBJECT, objectness)
        if label == UNKNOWN or score * objectness < self.threshold:
            return Prediction(UNKNOWN, objectness)
        return Prediction(label, score * objectness)


def _checked_pixels(image: ArrayLike) -> NDArray[Any]:
    pixels = np.asarray(image)
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
    if not is_picture or pixels.dtype.kind not in "uif":
        raise SonarError(f"expected a grey or BGR image, not {pixels.dtype} shaped {pixels.shape}")
    check_size(*pixels.shape[:2])
    if pixels.ndim == 3:
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., :3]
    return pixels

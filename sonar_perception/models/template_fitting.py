"""Fitting templates to the taught objects that the detector does not propose."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.models.box_coding import Boxes
from sonar_perception.models.card import TemplateCard
from sonar_perception.models.lesson_cache import LessonCache
from sonar_perception.models.lessons import Scene
from sonar_perception.models.teaching import evenly_spaced
from sonar_perception.models.templates import Background, Templates, pyramid_sides
from sonar_perception.records import Floats, Indices

PROPOSED_IOU = 0.35  # The refiner can move a proposal this close onto its object.
MAX_TEMPLATES = 2  # The most overlooked class has its own, and the others share one.
PROPOSED_WEIGHT = 0.3  # Of an example that is proposed anyway, against one that is overlooked.
BACKGROUND_FRAMES = 10
ASPECT_LIMITS = (0.05, 20)


@dataclass(frozen=True, eq=False)
class TemplateExamples:
    """A row for each object of the classes that are sometimes overlooked."""

    windows: Floats
    weights: Floats
    log_aspects: Floats
    templates: Indices
    scenes: Indices
    sides: tuple[float, ...]
    background: Background

    @classmethod
    def gather(
        cls,
        cache: LessonCache,
        scenes: Sequence[Scene],
        proposed: Sequence[Boxes],
        tolerated: float,
    ) -> "TemplateExamples | None":
        """None where no more than the `tolerated` share of the objects is overlooked."""
        objects = [
            (number, box, label, bool(overlaps.max(initial=0) < PROPOSED_IOU))
            for number, (scene, boxes) in enumerate(zip(scenes, proposed, strict=True))
            for box, label, overlaps in zip(
                scene.objects, scene.object_labels, pairwise_iou(scene.objects, boxes), strict=True
            )
        ]
        missed = Counter(label for _, _, label, overlooked in objects if overlooked)
        if missed.total() <= tolerated * len(objects):
            return None
        rank = {label: place for place, (label, _) in enumerate(missed.most_common())}
        numbers, boxes, labels, overlooked = zip(*(o for o in objects if o[2] in rank), strict=True)
        widths, heights = np.array(boxes, np.float32)[:, 2:].T
        fans = np.array([len(scenes[number].image) for number in numbers], np.float32)
        sides = pyramid_sides(np.sqrt(widths * heights) / fans)
        shown = [scenes[place] for place in evenly_spaced(len(scenes), BACKGROUND_FRAMES)]
        windows = [cache.window(scenes[n], b.tolist()) for n, b in zip(numbers, boxes, strict=True)]
        return cls(
            windows=np.array(windows),
            weights=np.where(overlooked, 1, PROPOSED_WEIGHT).astype(np.float32),
            log_aspects=np.log((widths / heights).clip(*ASPECT_LIMITS)),
            templates=np.array([min(rank[label], MAX_TEMPLATES - 1) for label in labels]),
            scenes=np.array(numbers),
            sides=sides,
            background=cache.get(
                (sides, *(scene.digest for scene in shown)),
                lambda: Background.fit([scene.image for scene in shown], sides),
            ),
        )

    def fit(self, left_out: Collection[int] = ()) -> Templates | None:
        """From the objects of all scenes but these."""
        used = ~np.isin(self.scenes, list(left_out))
        filters, biases, aspects = [], [], []
        for template in np.unique(self.templates[used]):
            weights = self.weights * used * (self.templates == template)
            window = np.average(self.windows, axis=0, weights=weights)
            coefficients, bias = self.background.discriminant(window)
            filters.append(coefficients)
            biases.append(bias)
            aspects.append(float(np.exp(np.average(self.log_aspects, weights=weights))))
        card = TemplateCard(sides=self.sides, aspects=tuple(aspects), biases=tuple(biases))
        return Templates(card, np.array(filters, np.float32)) if filters else None

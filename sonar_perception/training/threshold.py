"""A detector's default threshold, chosen on simulated validation frames of clutter alone."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from sonar_perception.models.card import DetectorCard
from sonar_perception.models.detector import Detector
from sonar_perception.records import Grey
from sonar_perception.simulation.random_frames import random_frame

VALIDATION_SEED, VALIDATION_FRAMES = 1_000_003, 1500
FALSE_ALARMS_PER_FRAME = 1 / 30  # Under the promised 1 in 20, because the sample is finite.
LOWEST_THRESHOLD, USUAL_THRESHOLD, HIGHEST_THRESHOLD = 0.25, 0.45, 0.99
# Scores also learn how well a box fits, so even a plain object's is far from 1. On validation
# scenes, a proposal that passes the threshold by this margin is an object this often.
SURE_MARGIN, SURE = 0.12, 0.9


def clutter_frames(seed: int, count: int) -> Iterator[Grey]:
    random = np.random.default_rng(seed)
    return (random_frame(random, with_objects=False).image for _ in range(count))


def choose_threshold(detector: Detector) -> float:
    """The lowest that keeps to the rate of false alarms, rounded up to a hundredth."""
    frames = clutter_frames(VALIDATION_SEED, VALIDATION_FRAMES)
    scores = [score for image in frames for score in detector.propose(image, LOWEST_THRESHOLD)[1]]
    surplus = sorted(scores, reverse=True)[int(FALSE_ALARMS_PER_FRAME * VALIDATION_FRAMES) :]
    return min(int(100 * surplus[0] + 1) / 100, HIGHEST_THRESHOLD) if surplus else LOWEST_THRESHOLD


def calibrated(card: DetectorCard) -> DetectorCard:
    """The card with its scores stretched, so that the same proposals pass at USUAL_THRESHOLD.

    A name is given only if its probability times the score reaches the threshold. The network's
    own scores would leave too little room for that.
    """
    sure = min(card.threshold + SURE_MARGIN, (card.threshold + 1) / 2)
    curve = ((0.0, 0.0), (card.threshold, USUAL_THRESHOLD), (sure, SURE), (1.0, 1.0))
    return structs.replace(card, calibration=curve, threshold=USUAL_THRESHOLD)

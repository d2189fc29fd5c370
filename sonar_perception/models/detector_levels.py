"""Undoing a frame's gain and display curve, so that a detector sees every sonar alike."""

import numpy as np

from sonar_perception.records import Grey

SAMPLE_SIDE = 96  # The histogram is of about this many rows and columns.
WHITE_QUANTILE = 0.995
MEAN_AFTER_GAMMA, GAMMAS = 0.45, (0.4, 1.5)
MEAN, DEVIATION = 72, 24  # Of the result, in grey levels. Echoes get the room above the mean.
LEVELS = np.arange(256)


def levelling_table(image: Grey) -> Grey:
    """A look-up table for `cv2.LUT`: a gamma correction, and then standardisation.

    Pixels that are 0 have no say, since they lie outside the fan.
    """
    step = min(image.shape) // SAMPLE_SIDE + 1
    counts = np.bincount(image[::step, ::step].ravel(), minlength=len(LEVELS))
    counts[0] = 0
    if not counts.any():
        return LEVELS.astype(np.uint8)
    shares = counts / counts.sum()
    levels = LEVELS / np.searchsorted(shares.cumsum(), WHITE_QUANTILE)
    gamma = np.log(MEAN_AFTER_GAMMA) / np.log(min(shares @ levels, 0.99))
    levels **= np.clip(gamma, *GAMMAS)
    levels -= shares @ levels
    levels /= np.sqrt(shares @ levels**2 + 1e-3)  # The constant keeps a blank frame blank.
    table: Grey = np.rint(MEAN + DEVIATION * levels).clip(0, 255).astype(np.uint8)
    return table

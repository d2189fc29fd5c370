"""Plain types that every layer shares."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

BACKGROUND = "background"
UNKNOWN = "unknown"
MAX_LABEL_LENGTH = 200


class Box(NamedTuple):
    """A region in pixels; `x, y` is its top-left corner."""

    x: float
    y: float
    width: float
    height: float


class LabelledBox(NamedTuple):
    box: Box
    label: str


class Prediction(NamedTuple):
    label: str
    score: float


def checked_label(label: object) -> str:
    """A class name in its one spelling: accents composed, and no space at either end."""
    if not isinstance(label, str) or not 0 < len(label.strip()) <= MAX_LABEL_LENGTH:
        raise SonarError(f"a label must be text of 1 to {MAX_LABEL_LENGTH} characters: {label!r}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label.strip()):
        raise SonarError(f"the label {label!r} holds a control character")
    return unicodedata.normalize("NFC", str(label).strip())

"""Plain types that every layer shares."""

import unicodedata
from collections.abc import Iterable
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
    """A region of a frame, in pixels.

    Attributes:
        x, y: Its top-left corner.
        width, height: Its size.

    Example:
        >>> pipeline.process(frame, [sp.Box(x=120, y=200, width=48, height=32)])
    """

    x: float
    y: float
    width: float
    height: float


class LabelledBox(NamedTuple):
    """A box, and the class of the object in it.

    Example:
        >>> sp.LabelledBox(sp.Box(120, 200, 48, 32), "tire")
    """

    box: Box
    label: str


class Prediction(NamedTuple):
    """What a model calls one crop.

    Attributes:
        label: One of the model's classes, or "unknown".
        score: The probability of the likeliest class, from 0 to 1.

    Example:
        >>> [(label, score)] = model.classify([crop])
    """

    label: str
    score: float


def checked_label(label: object) -> str:
    """A class name in its one spelling: accents composed, and no space at either end."""
    if not isinstance(label, str) or not 0 < len(label.strip()) <= MAX_LABEL_LENGTH:
        raise SonarError(f"a label must be text of 1 to {MAX_LABEL_LENGTH} characters: {label!r}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label.strip()):
        raise SonarError(f"the label {label!r} holds a control character")
    return unicodedata.normalize("NFC", str(label).strip())


class Spellings:
    """Names that differ only in letter case are one class: a known one, or the first that came.

    Example:
        >>> list(map(Spellings(["tire"]), ["Tire", "Can", "can"]))
        ['tire', 'Can', 'Can']
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        # A model of release 0.1 may know two classes that differ only in case.
        self._known = dict.fromkeys(known)
        self._chosen = {label.casefold(): label for label in reversed(self._known)}

    def __call__(self, label: str) -> str:
        return label if label in self._known else self._chosen.setdefault(label.casefold(), label)

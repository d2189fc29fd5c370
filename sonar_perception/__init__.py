"""Features, classes and detections from imaging sonars.

Example:
    >>> import sonar_perception as sp
    >>> pipeline = sp.Pipeline("mine.sonar")
    >>> for frame in sp.open_source("dive", sp.SensorSettings(range_max=10)):
    ...     for found in pipeline.process(frame):
    ...         print(found.label, found.score, found.position)
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sonar_perception.errors import SonarError
    from sonar_perception.io.sources.opening import Recording, open_source
    from sonar_perception.models.catalogue import load_model
    from sonar_perception.models.lessons import Lesson
    from sonar_perception.models.model import Model
    from sonar_perception.pipeline.detection import Detection
    from sonar_perception.pipeline.pipeline import Pipeline
    from sonar_perception.records import Box, LabelledBox, Prediction
    from sonar_perception.settings import SensorSettings
    from sonar_perception.sonar.frame import Frame

# ONNX Runtime's official builds report to Microsoft, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.2.0"
__all__ = [
    "Box",
    "Detection",
    "Frame",
    "LabelledBox",
    "Lesson",
    "Model",
    "Pipeline",
    "Prediction",
    "Recording",
    "SensorSettings",
    "SonarError",
    "load_model",
    "open_source",
]

# Imported on first use, so that `--help` does not wait for NumPy and ONNX Runtime.
_HOMES = {
    "Box": "records",
    "Detection": "pipeline.detection",
    "Frame": "sonar.frame",
    "LabelledBox": "records",
    "Lesson": "models.lessons",
    "Model": "models.model",
    "Pipeline": "pipeline.pipeline",
    "Prediction": "records",
    "Recording": "io.sources.opening",
    "SensorSettings": "settings",
    "SonarError": "errors",
    "load_model": "models.catalogue",
    "open_source": "io.sources.opening",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

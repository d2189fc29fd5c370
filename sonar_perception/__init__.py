"""Features, classes and detections from imaging sonars."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sonar_perception.errors import SonarError
    from sonar_perception.frames.frame import Frame
    from sonar_perception.perception.catalogue import load_model
    from sonar_perception.perception.detection import Detection
    from sonar_perception.perception.model import Model
    from sonar_perception.perception.pipeline import Pipeline
    from sonar_perception.records import Box, Prediction
    from sonar_perception.sources.opening import open_source

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Detection",
    "Frame",
    "Model",
    "Pipeline",
    "Prediction",
    "SonarError",
    "load_model",
    "open_source",
]

# Imported on first use, so that `--help` does not wait for NumPy and ONNX Runtime.
_HOMES = {
    "Box": "records",
    "Detection": "perception.detection",
    "Frame": "frames.frame",
    "Model": "perception.model",
    "Pipeline": "perception.pipeline",
    "Prediction": "records",
    "SonarError": "errors",
    "load_model": "perception.catalogue",
    "open_source": "sources.opening",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

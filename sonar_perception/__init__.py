"""Features, classes and detections from imaging sonars."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sonar_perception.errors import SonarError
    from sonar_perception.io.sources.opening import open_source
    from sonar_perception.models.catalogue import load_model
    from sonar_perception.models.model import Model
    from sonar_perception.pipeline.detection import Detection
    from sonar_perception.pipeline.pipeline import Pipeline
    from sonar_perception.records import Box, Prediction
    from sonar_perception.sonar.frame import Frame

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
    "Detection": "pipeline.detection",
    "Frame": "sonar.frame",
    "Model": "models.model",
    "Pipeline": "pipeline.pipeline",
    "Prediction": "records",
    "SonarError": "errors",
    "load_model": "models.catalogue",
    "open_source": "io.sources.opening",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""The figures in the docs. They need SONAR_DATA, and the timings need an idle machine."""

import sonar_perception  # noqa: F401 (It turns ONNX Runtime's telemetry off, so it comes first.)

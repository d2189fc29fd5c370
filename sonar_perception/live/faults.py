"""Telling bad input from our own bugs, in a process that has to outlive both."""

import traceback

from sonar_perception.errors import SonarError
from sonar_perception.log import log

_logged: set[tuple[type[BaseException], str, int | None]] = set()


def explain(error: Exception) -> str:
    """The reason to give the user. A bug's traceback is logged, once for each place in the code."""
    if isinstance(error, SonarError | OSError):
        return str(error)
    origin = traceback.extract_tb(error.__traceback__)[-1]
    if (place := (type(error), origin.filename, origin.lineno)) not in _logged:
        _logged.add(place)
        log.error("a bug in sonar_perception:", exc_info=error)
    return f"{type(error).__name__}: {error} (a bug: the log has its traceback)"

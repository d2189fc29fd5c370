"""What one run of a command costs."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child's peak memory begins at its parent's, so a small process has to stand in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of its largest process.


def cost_of(*arguments: object, folder: str | Path | None = None) -> Cost:
    """Run `sonar-perception` with these arguments."""
    line = [sys.executable, "-m", "sonar_perception", *map(str, arguments)]
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *line], cwd=folder)
    return Cost(*map(float, printed.split()))

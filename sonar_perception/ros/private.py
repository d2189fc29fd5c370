"""A real node in its own process, on a network of its own, for the demo and the benchmarks."""

import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

EXIT_SECONDS = 10


def isolate() -> None:
    """Keep this process and its children on loopback, in a domain that is likely to be free."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(random.SystemRandom().randrange(10, 100))
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":  # It knows no discovery range.
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def running(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Python with these arguments, ended by Ctrl-C, or by force if that does not do."""
    with subprocess.Popen([sys.executable, *arguments]) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(EXIT_SECONDS)
            finally:
                process.kill()

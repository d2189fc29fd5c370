"""The folder in which a node keeps its lessons and contacts."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sonar_perception.errors import SonarError
from sonar_perception.log import log

LOCK_NAME = "node.lock"
HANDOVER_SECONDS = 3  # For a node that is restarted while its predecessor is still ending.


def state_folder(given: str | None, node_name: str) -> Path:
    ros_home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
    return Path(given or ros_home / "sonar_perception").expanduser() / node_name.lstrip("/")


@contextmanager
def claimed(folder: Path) -> Iterator[bool]:
    """Keep every other node out of the folder. Yields whether it can be written.

    The system frees the lock when the process ends, also by a kill.
    """
    with ExitStack() as stack:
        writable = False
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_NAME, timeout=HANDOVER_SECONDS))
            writable = True
        except Timeout as error:
            raise SonarError(
                f"another node of this name keeps its lessons and contacts in {folder}: "
                "stop it, or give this one another namespace or state_folder"
            ) from error
        except OSError as error:  # A vehicle's disk may be read-only, and detection needs none.
            log.warning(f"lessons and contacts cannot be kept: {error}; set state_folder")
        yield writable

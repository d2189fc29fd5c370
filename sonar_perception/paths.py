"""Where the package's own files and the user's cache live."""

import os
from pathlib import Path

from sonar_perception.errors import SonarError


def shipped(folder: str) -> Path:
    """Find `models`, `config` or `launch`, in a checkout or under an install prefix."""
    package = Path(__file__).resolve().parent
    if (package.parent / "package.xml").is_file():
        return package.parent / folder
    for prefix in package.parents:
        if (share := prefix / "share" / "sonar_perception" / folder).is_dir():
            return share
    raise SonarError(f"the package's {folder} folder is missing: install sonar_perception again")


def cache_folder() -> Path:
    """The per-user folder for downloads."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sonar_perception"

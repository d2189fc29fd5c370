"""The installed command. It moves to the Python that has our libraries, if this one lacks them.

Each `colcon build` writes its own Python into the command's first line, and that is usually the
system's. So this module imports the standard library alone.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

VENV_VARIABLE, DEFAULT_VENV = "SONAR_VENV", "~/sonar-venv"
LIBRARIES = ("typer", "msgspec", "onnxruntime", "rosbags")


def main() -> None:
    chosen = os.environ.get(VENV_VARIABLE)
    venv = Path(chosen or DEFAULT_VENV).expanduser().absolute()
    missing = [name for name in LIBRARIES if not find_spec(name)]
    if (chosen or missing) and venv.resolve() != Path(sys.prefix).resolve():
        if not (venv / "pyvenv.cfg").is_file():
            sys.exit(
                f"error: there is no virtual environment at {venv}. Make one with the libraries in "
                f"requirements/runtime.txt, as the README says, or set {VENV_VARIABLE} to yours"
            )
        python = venv / "bin" / "python"
        os.execv(python, [str(python), *sys.argv])
    if missing:
        sys.exit(
            f"error: {venv} lacks {', '.join(missing)}: "
            f"run {venv}/bin/pip install -r requirements/runtime.txt"
        )
    from sonar_perception.cli import app

    app.main()

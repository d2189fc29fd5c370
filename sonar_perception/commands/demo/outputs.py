"""The files that the demo writes, and how a second run knows them for its own."""

from contextlib import suppress
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.bags import check_bag_output
from sonar_perception.io.outputs import SIGNATURE, Inputs, check_outputs_in
from sonar_perception.models.catalogue import load_model
from sonar_perception.reports.pictures import is_own_picture

PICTURE, REPORT, MODEL = "demo.png", "demo.html", "demo.sonar"
LESSONS, DIVE, OBJECTS = "simulated-lessons", "simulated-dive", "simulated-objects.csv"
OBJECT_COLUMNS = "id,label,x_m,y_m,z_m,simulated_yaw_deg"
HEADER_BYTES = 512


def check_demo_folder(folder: Path, inputs: Inputs, *, simulated: bool, overwrite: bool) -> None:
    names = [PICTURE, REPORT, *([MODEL, OBJECTS] if simulated else [])]
    check_outputs_in(folder, names, inputs, is_ours=_is_ours, overwrite=overwrite)
    for bag in (LESSONS, DIVE) if simulated else ():
        check_bag_output(folder / bag, inputs, overwrite=overwrite)


def _is_ours(path: Path) -> bool:
    if path.name == PICTURE:
        return is_own_picture(path)
    if path.name == MODEL:
        with suppress(SonarError):
            head = load_model(path).head
            return bool(head and head.card.provenance.data.endswith(LESSONS))
        return False
    with path.open("rb") as file:
        return (SIGNATURE if path.name == REPORT else OBJECT_COLUMNS).encode() in file.read(
            HEADER_BYTES
        )

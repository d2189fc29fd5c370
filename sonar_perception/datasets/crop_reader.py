"""Reading picture files as crops: colours and depth are decoded, and no fan is looked for."""

from pathlib import Path

from sonar_perception.errors import blamed_on
from sonar_perception.io.listing import printable
from sonar_perception.io.picture_files import Page
from sonar_perception.records import Grey
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.colormaps import ColourInverter
from sonar_perception.sonar.intensity import IntensityScale

OF_LEVELS = ("colormap", "intensity", "full_scale")


class CropReader:
    """Reads the crops of one data set, which share a colour map and a scale."""

    def __init__(self, sensor: SensorSettings | None = None) -> None:
        self._sensor = sensor or SensorSettings()
        self._sensor.refuse_unused(
            (name for name in self._sensor.values() if name not in ("sensor", *OF_LEVELS)),
            "a data set holds crops, not frames",
        )
        settings = self._sensor.with_preset()
        self._colours = ColourInverter(settings.colormap)
        self._intensity = IntensityScale(settings.intensity, settings.full_scale)
        self._has_seen_colour = False

    def read(self, file: Path) -> Grey:
        return self.read_page(Page(file))

    def read_page(self, page: Page) -> Grey:
        with blamed_on(printable(page.file), OSError):
            pixels = page.read()
            self._has_seen_colour |= pixels.ndim == 3
            return self._intensity(pixels if pixels.ndim == 2 else self._colours(pixels))

    def check_settings_were_used(self, *, all_decoded: bool) -> None:
        """Call after the last crop. `all_decoded` says that `dataset` had cut every one."""
        if all_decoded:
            self._sensor.refuse_unused(
                ("sensor", *OF_LEVELS), "these crops were decoded when they were cut"
            )
        if not self._has_seen_colour:
            self._sensor.refuse_unused(["colormap"], "these crops are not in colour")

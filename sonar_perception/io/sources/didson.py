"""Sound Metrics DIDSON recordings: `.ddf` files of versions 3 and 4."""

import math
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.sound_metrics import VERTICAL_FOV, SoundMetricsFile, read_fields
from sonar_perception.io.sources.source import NOMINAL_PERIOD, stamp_from
from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.frame import Beams, RawFrame

MAGIC = b"DDF"
HEADER_BYTES = {3: (512, 256), 4: (1024, 1024)}  # The file's and each frame's, by version.
FILE_FIELDS = {
    "version": ("B", 3),
    "high_frequency": ("<I", 12),
    "beams": ("<I", 16),
    "sample_rate": ("<f", 20),
    "samples": ("<I", 24),
    "window_length": ("<I", 36),
    "reversed": ("<I", 40),
    "serial": ("<I", 44),
    "lens": ("B", 377),
    "sound_speed": ("<I", 384),
}
CLOCK = ("year", "month", "day", "hour", "minute", "second", "hundredths")
FRAME_FIELDS = {name: ("<i", 20 + 4 * index) for index, name in enumerate(CLOCK)} | {
    "window_start": ("<I", 52),
    "window_length": ("<I", 56),
    "configuration": ("<I", 192),
}
# A window starts at a count of delay periods, which are twice as long at the low frequency. Its
# length is a code, and each step doubles it by halving the sample rate.
CLASSIC_DELAY, EXTENDED_DELAY = 512e-6, 572e-6  # Seconds.
LAST_START, LAST_LENGTH = 31, 3
LAST_CLASSIC_SERIAL = 18  # Later sonars say in bit 0 of their configuration whether they are.
NOMINAL_SOUND_SPEED = 1465  # In m/s: the one behind the window lengths that the maker lists.
PLAUSIBLE_SOUND_SPEEDS = range(1350, 1651)  # Older software leaves the field unused.
# The maker's fit of the lens: a beam's number, from port, as a cubic in degrees to starboard.
LENS_FITS = {
    48: np.array([0.0015, -0.0036, 1.3351, 24.0976]),
    96: np.array([0.0030, -0.0055, 2.6829, 48.04]) * 1.012,
}
TELEPHOTO_LENSES = (2, 3)  # In the low half of their byte. They halve every bearing.


def _bearings(header: dict[str, float]) -> Table:
    beams, degrees = int(header["beams"]), np.linspace(-16, 16, 321)
    from_port = np.interp(np.arange(beams), np.polyval(LENS_FITS[beams], degrees), degrees)
    zoom = 2 if header["lens"] % 16 in TELEPHOTO_LENSES else 1
    # Beam 0 is the starboard one, unless the file says that the sonar was mounted upside down.
    bearings: Table = -np.radians(from_port if header["reversed"] else from_port[::-1]) / zoom
    return bearings


def _seconds(header: dict[str, float]) -> float | None:
    """The sonar's clock, taken as UTC; None if it was never set."""
    year, month, day, hour, minute, second, hundredths = (int(header[name]) for name in CLOCK)
    try:
        time = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except ValueError:
        return None
    return time.timestamp() + hundredths / 100


class DidsonFile(SoundMetricsFile):
    kind = "DIDSON recording"

    def __init__(self, path: Path, sound_speed: float | None = None) -> None:
        with path.open("rb") as file:
            content = file.read(min(HEADER_BYTES.values())[0])
        with blamed_on(f"{path} is no DIDSON recording"):
            if not content.startswith(MAGIC):
                raise SonarError("it lacks the DDF signature")
            self._file = header = read_fields(content, FILE_FIELDS)
            if (version := int(header["version"])) not in HEADER_BYTES:
                raise SonarError(f"it is of version {version}, and only 3 and 4 are read")
            if header["beams"] not in LENS_FITS:
                raise SonarError(f"it has {header['beams']} beams, not 48 or 96")
            if not 0 < header["sample_rate"] < math.inf or header["window_length"] > LAST_LENGTH:
                raise SonarError("its sample rate or its window length is impossible")
            shape = int(header["samples"]), int(header["beams"])
            super().__init__(path, *HEADER_BYTES[version], shape)
        stored = header["sound_speed"] if header["sound_speed"] in PLAUSIBLE_SOUND_SPEEDS else None
        self._sound_speed = sound_speed or stored or NOMINAL_SOUND_SPEED
        self._bearings = _bearings(header)

    def stamp(self, number: int) -> int:
        seconds = _seconds(read_fields(self.header(number), FRAME_FIELDS))
        return (number + 1) * NOMINAL_PERIOD if seconds is None else stamp_from(seconds)

    def raw_frame(self, number: int) -> RawFrame:
        header = read_fields(self.header(number), FRAME_FIELDS)
        beams = Beams(self._ranges(header), self._bearings, VERTICAL_FOV)
        timed = _seconds(header) is not None
        return RawFrame(self.samples(number), self.stamp(number), beams=beams, timed=timed)

    def _ranges(self, header: dict[str, float]) -> Table:
        if header["window_start"] > LAST_START or header["window_length"] > LAST_LENGTH:
            raise SonarError("the frame's header gives an impossible window")
        is_classic = self._file["serial"] <= LAST_CLASSIC_SERIAL or header["configuration"] % 2
        delay = CLASSIC_DELAY if is_classic else EXTENDED_DELAY
        start = header["window_start"] * delay * (1 if self._file["high_frequency"] else 2)
        doublings = header["window_length"] - self._file["window_length"]
        period = 2.0**doublings / self._file["sample_rate"]
        ranges: Table = (start + (np.arange(self.shape[0]) + 0.5) * period) * self._sound_speed / 2
        return ranges

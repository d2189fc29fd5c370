"""Sound Metrics `.aris` recordings."""

from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.sound_metrics import VERTICAL_FOV, SoundMetricsFile, read_fields
from sonar_perception.io.sources.source import stamp_from
from sonar_perception.sonar.frame import Beams, RawFrame

MAGIC = b"DDF\x05"
HEADER_BYTES = 1024
SIGNATURE = 0x05464444
FIELDS = {
    "pc_time": ("<Q", 4),
    "signature": ("<I", 12),
    "sonar_time": ("<Q", 20),
    "ping_mode": ("<I", 436),
    "sample_period": ("<I", 452),
    "sound_speed": ("<f", 464),
    "samples": ("<I", 468),
    "sample_delay": ("<I", 476),
    "telephoto": ("<I", 480),
    "reordered": ("<I", 516),
}
BEAMS_OF_MODE = dict(enumerate([48] * 2 + [96] * 3 + [64] * 3 + [128] * 4, 1))
# Beam centres in degrees are a*u + b*u**3, with u from -1 to 1. Keyed by beams and telephoto lens.
BEAM_FITS = {
    (128, False): (15.145, -0.125),
    (64, False): (15.024, -0.128),
    (96, False): (16.135, -2.404),
    (48, False): (15.879, -2.384),
    (96, True): (7.603, -0.180),
    (48, True): (7.522, -0.179),
}


def _read_header(content: bytes) -> dict[str, float]:
    header = read_fields(content, FIELDS)
    if header["signature"] != SIGNATURE:
        raise SonarError("the frame header lacks the ARIS signature")
    if header["ping_mode"] not in BEAMS_OF_MODE:
        raise SonarError(f"ping mode {header['ping_mode']} is not one of 1 to 12")
    return header


def _shape(header: dict[str, float]) -> tuple[int, int]:
    return int(header["samples"]), BEAMS_OF_MODE[int(header["ping_mode"])]


def _stamp(header: dict[str, float]) -> int:
    return stamp_from((header["sonar_time"] or header["pc_time"]) / 10**6)


class ArisFile(SoundMetricsFile):
    kind = "ARIS recording"

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file, blamed_on(f"{path} is no ARIS recording"):
            file.seek(HEADER_BYTES)
            shape = _shape(_read_header(file.read(HEADER_BYTES)))
            super().__init__(path, HEADER_BYTES, HEADER_BYTES, shape)

    def stamp(self, number: int) -> int:
        return _stamp(_read_header(self.header(number)))

    def raw_frame(self, number: int) -> RawFrame:
        header = _read_header(self.header(number))
        samples, beams = _shape(header)
        if (samples, beams) != self.shape:
            raise SonarError(f"a frame is {beams}x{samples}, unlike the file's first")
        if (fit := BEAM_FITS.get((beams, bool(header["telephoto"])))) is None:
            raise SonarError(f"the bearings of a telephoto lens with {beams} beams are not known")
        if not header["reordered"]:
            raise SonarError("the samples are in the sonar's wire order: export it from ARIScope")
        delays = header["sample_delay"] + np.arange(samples) * float(header["sample_period"])
        across = np.linspace(-1, 1, beams)  # Beam 0 is the rightmost.
        table = Beams(
            delays * 1e-6 * header["sound_speed"] / 2,
            np.radians(fit[0] * across + fit[1] * across**3),
            VERTICAL_FOV,
        )
        return RawFrame(self.samples(number), _stamp(header), beams=table)

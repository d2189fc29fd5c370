"""Sound Metrics `.aris` recordings."""

import math
import struct
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.source import Source
from sonar_perception.sonar.frame import Beams, RawFrame, check_size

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
VERTICAL_FOV = math.radians(14)


def _read_header(content: bytes) -> dict[str, float]:
    if len(content) < HEADER_BYTES:
        raise SonarError("it holds no frame")
    header = {name: struct.unpack_from(f, content, at)[0] for name, (f, at) in FIELDS.items()}
    if header["signature"] != SIGNATURE:
        raise SonarError("the frame header lacks the ARIS signature")
    if header["ping_mode"] not in BEAMS_OF_MODE:
        raise SonarError(f"ping mode {header['ping_mode']} is not one of 1 to 12")
    return header


def _shape(header: dict[str, float]) -> tuple[int, int]:
    return int(header["samples"]), BEAMS_OF_MODE[int(header["ping_mode"])]


def _stamp(header: dict[str, float]) -> int:
    microseconds = int(header["sonar_time"] or header["pc_time"])
    if microseconds >= (1 << 31) * 10**6:
        raise SonarError("the frame's time is past what a ROS stamp holds")
    return microseconds * 1000


class ArisFile(Source):
    kind = "ARIS recording"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            file.seek(HEADER_BYTES)
            try:
                self._shape = _shape(_read_header(file.read(HEADER_BYTES)))
                check_size(*self._shape)
            except SonarError as error:
                raise SonarError(f"{path} is no ARIS recording: {error}") from error
        self._frame_bytes = HEADER_BYTES + math.prod(self._shape)
        # The file header's own count is wrong when a recording was not closed.
        self.count, rest = divmod(path.stat().st_size - HEADER_BYTES, self._frame_bytes)
        if rest:
            self.note_loss(f"it is cut off in frame {self.count + 1}, which is left out")

    def _read(self, number: int, size: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(HEADER_BYTES + number * self._frame_bytes)
            return file.read(size)

    def stamp(self, number: int) -> int:
        return _stamp(_read_header(self._read(number, HEADER_BYTES)))

    def raw_frame(self, number: int) -> RawFrame:
        content = self._read(number, self._frame_bytes)
        header = _read_header(content)
        samples, beams = _shape(header)
        if (samples, beams) != self._shape:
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
        pixels = np.frombuffer(content, np.uint8, offset=HEADER_BYTES).reshape(samples, beams)
        return RawFrame(pixels, _stamp(header), beams=table)

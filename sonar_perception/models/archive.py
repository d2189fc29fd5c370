"""The model file: a zip of a JSON card, ONNX graphs and safetensors. It holds no code."""

import lzma
import zipfile
import zlib
from pathlib import Path

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.files import staged
from sonar_perception.io.versions import decode_versioned
from sonar_perception.models.card import Card

FORMAT = 2
SUFFIX = ".sonar"
MAX_BYTES = 1 << 30

CARD = "card.json"
ENCODER = "encoder.onnx"
HEAD = "head.safetensors"
DETECTOR = "detector.onnx"
REFINER = "refiner.safetensors"

# What zipfile and msgspec raise on a damaged file. RuntimeError is for an encrypted member.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    UnicodeDecodeError,
    msgspec.DecodeError,
)


def read_archive(path: Path) -> tuple[Card, dict[str, bytes]]:
    with blamed_on(f"{path} is not a readable model", *DAMAGE), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise SonarError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
        card = decode_versioned(archive.read(CARD), Card, FORMAT)
        present = {
            ENCODER: card.encoder,
            HEAD: card.head,
            DETECTOR: card.detector,
            REFINER: card.refiner,
        }
        return card, {name: archive.read(name) for name, part in present.items() if part}


def write_archive(path: Path, card: Card, parts: dict[str, bytes]) -> None:
    members = {CARD: msgspec.json.format(msgspec.json.encode(card)), **parts}
    with staged(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

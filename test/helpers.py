"""Inputs that several test files build."""

import csv
import io
import struct
from pathlib import Path

import cv2
import numpy as np

from sonar_perception.io.bags import writing_bag
from sonar_perception.io.sources import aris
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.simulation.scene import simulate_dive

FIXTURES = Path(__file__).parent / "fixtures"
ROOT = Path(__file__).parents[1]


def write_dive(path, seed, frames, gap=1):
    with writing_bag(path, overwrite=False) as write:
        for raw, boxes in list(simulate_dive(seed, frames * gap))[::gap]:
            message = frame_message(raw)
            write("/sonar/regions", raw.stamp, boxes_message(message.header, boxes))
            write("/sonar/image", raw.stamp, message)
    return path


def write_images(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"frame{number}.png"), image)
    return folder


def write_classes(folder, crops, labels):
    for label in set(labels):
        write_images(
            folder / label, [c for c, name in zip(crops, labels, strict=True) if name == label]
        )
    return folder


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def aris_bytes(frames=3, samples=200, **changes):
    """48 beams, with a target in beam 5, which lies to the right."""
    values = {
        "pc_time": 0,
        "signature": aris.SIGNATURE,
        "ping_mode": 1,
        "sample_period": 10,
        "sound_speed": 1500,
        "samples": samples,
        "sample_delay": 2000,
        "telephoto": 0,
        "reordered": 1,
    } | changes
    pixels = np.full((samples, 48), 40, np.uint8)
    pixels[100:110, 4:7] = 250
    content = bytearray(aris.HEADER_BYTES)
    for number in range(frames):
        header = bytearray(aris.HEADER_BYTES)
        for name, value in (values | {"sonar_time": 10**6 + number * 10**5}).items():
            struct.pack_into(aris.FIELDS[name][0], header, aris.FIELDS[name][1], value)
        content += header + pixels.tobytes()
    return bytes(content)

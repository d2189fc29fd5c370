"""Every architecture by name."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sonar_perception.errors import SonarError
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.training.nets import compact
from sonar_perception.training.nets.autoencoder import Autoencoder
from sonar_perception.training.nets.densenet121 import DenseNet121
from sonar_perception.training.nets.detector import DetectorNet
from sonar_perception.training.nets.layers import Network
from sonar_perception.training.nets.minixception import MiniXception
from sonar_perception.training.nets.mobilenet import MobileNet
from sonar_perception.training.nets.resnet20 import ResNet20
from sonar_perception.training.nets.squeezenet import SqueezeNet

SIZES = range(32, 257, 8)


class Architecture(NamedTuple):
    build: Callable[[int, int, int], Network]
    width: int  # For the paper's networks, its choice in Table I.


ARCHITECTURES = {
    "resnet20": Architecture(ResNet20, 32),
    "mobilenet": Architecture(MobileNet, 32),
    "densenet121": Architecture(DenseNet121, 16),
    "squeezenet": Architecture(SqueezeNet, 32),
    "minixception": Architecture(MiniXception, 16),
    "autoencoder": Architecture(Autoencoder, 128),
    "compact": Architecture(compact.Compact, compact.WIDTH),
}


def architecture_named(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise SonarError(f"no architecture {name!r}; choose from {', '.join(ARCHITECTURES)}")
    return ARCHITECTURES[name]


def build_network(name: str, width: int, size: int, classes: int) -> Network:
    """Build a network with fresh weights. The first tap that it returns is its default."""
    if size not in SIZES:
        raise SonarError(f"size must be a multiple of 8 from 32 to 256, not {size}")
    if not 2 <= width <= 1024:
        raise SonarError(f"width must be from 2 to 1024, not {width}")
    return architecture_named(name).build(width, size, classes)


def build_detector(design: DetectorDesign) -> DetectorNet:
    return DetectorNet(design.sizes.widths, design.sizes.depths, design.sizes.neck, design.stride)


AUTOENCODER_SIZE = 96


def parse_network(name: str) -> tuple[str, int, int]:
    """The architecture, width and size that a name such as `resnet20-96` stands for."""
    if name.lower() == "compact":
        return "compact", compact.WIDTH, compact.SIZE
    if not (parts := re.fullmatch(r"(\w+)-([0-9]{1,4})", name.lower())):
        raise SonarError(f"network must be like resnet20-96, or compact, or detector; not {name!r}")
    if parts[1] == "autoencoder":
        return parts[1], int(parts[2]), AUTOENCODER_SIZE
    return parts[1], architecture_named(parts[1]).width, int(parts[2])

"""A stored model's network in eager torch, as the yardstick for speed and for the export."""

from collections.abc import Callable, Sequence

import torch

from sonar_perception.models.encoder import Encoder
from sonar_perception.records import Floats, Grey
from sonar_perception.sonar.crops import resize
from sonar_perception.training.export import import_weights
from sonar_perception.training.nets.registry import ARCHITECTURES, build_network

Eager = Callable[[Sequence[Grey]], dict[str, Floats]]


def eager_encoder(encoder: Encoder) -> Eager | None:
    """Crops to flattened taps; or None for a network that is not one of ours."""
    card = encoder.card
    if card.architecture not in ARCHITECTURES:
        return None
    if card.architecture == "compact" and "shape" not in card.taps:  # An earlier design.
        return None
    network = build_network(card.architecture, card.width, card.size, len(card.labels))
    import_weights(network, encoder.graph, skip=["decoder"])  # Autoencoders store none.
    network.eval()
    torch.set_num_threads(encoder.runtime.threads)

    def run(crops: Sequence[Grey]) -> dict[str, Floats]:
        with torch.inference_mode():
            taps = network(torch.from_numpy(resize(crops, card.size)).float())
        return {name: tap.flatten(1).numpy() for name, tap in taps.items()}

    return run

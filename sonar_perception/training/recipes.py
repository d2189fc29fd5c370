"""Training recipes by name."""

from dataclasses import dataclass
from functools import partial

from sonar_perception.errors import SonarError


@dataclass(frozen=True)
class Recipe:
    name: str
    epochs: int
    learning_rate: float
    batch_size: int
    one_cycle: bool = True
    warm_up: float = 0.15  # The share of a cycle in which the learning rate rises.
    muon: bool = False  # For the hidden layers, in place of AdamW.
    simulated: float = 0.0  # The share of simulated examples, where there are real ones too.
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    shift: float = 0.0  # The largest shift, as a share of the side.
    mirror: bool = False
    flip_up_down: bool = False
    # The weight of a similarity-preserving loss, which keeps the default tap varied.
    similarity_loss: float = 0.0
    bfloat16: bool = True  # Where the processor has it.


_mixed = partial(Recipe, warm_up=0.04, muon=True, weight_decay=0.05)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "paper",
            epochs=200,
            learning_rate=1e-3,
            batch_size=64,
            one_cycle=False,
            shift=0.1,
            mirror=True,
            flip_up_down=True,
            bfloat16=False,
        ),
        # Shadows point away from the sonar, so this one never flips up and down.
        Recipe(
            "short",
            epochs=30,
            learning_rate=4e-3,
            batch_size=32,
            weight_decay=0.05,
            label_smoothing=0.1,
            shift=0.05,
            mirror=True,
        ),
        # Deep taps collapse onto the training classes, and then transfer badly. This undoes that.
        Recipe(
            "transferable",
            epochs=8,
            learning_rate=3e-3,
            batch_size=32,
            label_smoothing=0.1,
            shift=0.05,
            mirror=True,
            similarity_loss=20,
        ),
        _mixed("compact", epochs=90, learning_rate=4e-3, batch_size=64, simulated=0.5),
        _mixed("detector", epochs=140, learning_rate=4e-3, batch_size=32, simulated=0.5),
        _mixed("detector-tuning", epochs=10, learning_rate=1e-3, batch_size=16, simulated=0.5),
    )
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise SonarError(f"no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]

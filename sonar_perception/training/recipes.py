"""Training recipes by name."""

from dataclasses import dataclass

from sonar_perception.errors import SonarError


@dataclass(frozen=True)
class Recipe:
    name: str
    epochs: int
    learning_rate: float
    batch_size: int
    one_cycle: bool = True
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    shift: float = 0.0  # The largest shift, as a share of the side.
    mirror: bool = False
    flip_up_down: bool = False
    keep_likeness: float = 0.0  # Of a loss that keeps the default tap as varied as the crops are.
    bfloat16: bool = True  # Where the processor has it.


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
            keep_likeness=20,
        ),
        Recipe("compact", epochs=12, learning_rate=6e-3, batch_size=128, weight_decay=0.03),
        Recipe("detector", epochs=70, learning_rate=4e-3, batch_size=16, weight_decay=0.05),
        Recipe("detector-tuning", epochs=10, learning_rate=1e-3, batch_size=16, weight_decay=0.05),
    )
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise SonarError(f"no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]

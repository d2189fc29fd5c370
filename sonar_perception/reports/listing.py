"""Models described for people."""

import msgspec
import yaml

from sonar_perception.perception.archive import read_archive
from sonar_perception.perception.catalogue import shipped_models
from sonar_perception.perception.model import Model
from sonar_perception.reports.tables import Cell, Table, percent

FOR_MACHINES = ("int8_ranges", "sources")


def models_table() -> Table:
    rows: list[list[Cell]] = []
    for name, path in shipped_models().items():
        card = read_archive(path)[0]
        encoder, origin = card.encoder, (card.head or card.encoder).provenance
        accuracy = None if origin.accuracy is None else percent(origin.accuracy)
        costs = round(path.stat().st_size / 1e6, 2), round(encoder.flops / 1e6), encoder.parameters
        rows.append(
            [name, *costs, next(iter(encoder.taps)), accuracy, origin.split if accuracy else ""]
        )
    return Table(
        "models",
        "",
        ["model", "MB", "MFLOP", "parameters", "default tap", "accuracy %", "on"],
        rows,
    )


def describe_model(model: Model) -> str:
    def readable(value: object) -> object:
        if isinstance(value, dict):
            return {
                k: readable(v) for k, v in value.items() if k not in FOR_MACHINES and v is not None
            }
        return value

    card = readable(msgspec.json.decode(msgspec.json.encode(model.card)))
    return yaml.safe_dump(
        card, sort_keys=False, allow_unicode=True, default_flow_style=None
    ).rstrip()

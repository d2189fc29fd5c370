"""`models`: list the shipped models, describe one, or import a network."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import yaml

from sonar_perception.io.csv_files import number
from sonar_perception.io.outputs import check_output
from sonar_perception.models.archive import read_archive
from sonar_perception.models.catalogue import load_model, shipped_models
from sonar_perception.models.importing import import_encoder
from sonar_perception.models.model import Model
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


def describe_model(name: str) -> str:
    def readable(value: object) -> object:
        if isinstance(value, dict):
            return {
                k: readable(v) for k, v in value.items() if k not in FOR_MACHINES and v is not None
            }
        return value

    model = load_model(name)
    card = msgspec.json.decode(msgspec.json.encode(model.card))
    return yaml.safe_dump(
        readable({"name": model.name, "licence": model.licence} | card),
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
    ).rstrip()


def import_model(
    network: Path,
    output: Path,
    *,
    size: int | None,
    mean: str,
    std: str,
    taps: Sequence[str],
    overwrite: bool,
) -> str:
    check_output(output, [network], overwrite=overwrite)
    means, deviations = (
        [number(cell, what) for cell in text.split(",")]
        for what, text in (("mean", mean), ("std", std))
    )
    encoder = import_encoder(network, size, means, deviations, taps)
    Model(output.stem, encoder).save(output)
    return f"wrote {output}, with the taps {', '.join(encoder.card.taps)}"

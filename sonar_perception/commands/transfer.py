"""The few-shot protocol for several models on one data set, always beside raw pixels."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sonar_perception.datasets.public import open_split
from sonar_perception.errors import SonarError
from sonar_perception.evaluation.few_shot import SAMPLES, Curve, check_split, svm_curves
from sonar_perception.io.files import write_whole
from sonar_perception.io.outputs import check_output
from sonar_perception.jobs import Workers
from sonar_perception.log import log
from sonar_perception.models.catalogue import PIXELS, load_model, model_file, portable_name
from sonar_perception.models.encoder import LOGITS
from sonar_perception.reports.tables import Cell, Table, percent
from sonar_perception.settings import SensorSettings

ALL_TAPS = "all"


class TransferRun(NamedTuple):
    model: str
    taps: tuple[str, ...]
    data: Path
    split: str | None
    sensor: SensorSettings
    draws: int


_split = lru_cache(maxsize=1)(open_split)


def run_job(job: TransferRun) -> dict[str, Curve]:
    return svm_curves(
        load_model(job.model), job.taps, _split(job.data, job.split, job.sensor), job.draws
    )


def chosen_taps(names: Sequence[str], taps: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each model takes the named taps that it has, or else its default. MODEL:TAP names its own."""
    chosen: dict[str, tuple[str, ...]] = {}
    for given in (*names, PIXELS):
        name, _, own = (
            given.rpartition(":") if ":" in given and not Path(given).exists() else (given, "", "")
        )
        model = load_model(name)
        if ALL_TAPS in (own, *taps):
            wanted = [tap for tap in model.taps if tap != LOGITS]
        else:
            wanted = [model.tap_named(own)] if own else [tap for tap in model.taps if tap in taps]
        chosen[name] = tuple(
            dict.fromkeys((*chosen.get(name, ()), *(wanted or [model.tap_named(None)])))
        )
    if missing := set(taps) - {ALL_TAPS, *(tap for used in chosen.values() for tap in used)}:
        raise SonarError(
            f"none of the models has a tap {missing.pop()!r}: see `sonar-perception models`"
        )
    return chosen


def transfer(
    data: Path,
    names: Sequence[str],
    output: Path | None,
    *,
    sensor: SensorSettings,
    taps: Sequence[str],
    split: str | None,
    draws: int,
    workers: Workers,
    overwrite: bool,
) -> str:
    if output:
        check_output(
            output,
            [data, sensor.sensor, *map(model_file, chosen_taps(names, taps))],
            overwrite=overwrite,
        )
    table = transfer_table(data, names, taps, split, draws, workers, sensor)
    if output:
        write_whole(output, table.csv())
    return table._replace(columns=["sd" if c.endswith(" sd") else c for c in table.columns]).text()


def transfer_table(
    data: Path,
    names: Sequence[str],
    taps: Sequence[str],
    method: str | None,
    draws: int,
    workers: Workers,
    sensor: SensorSettings,
) -> Table:
    data = data.resolve()
    _split.cache_clear()
    split = _split(data, method, sensor)
    check_split(split)
    jobs = {
        n: TransferRun(portable_name(n), t, data, method, sensor, draws)
        for n, t in chosen_taps(names, taps).items()
    }
    results = {}
    for job, curves in workers.run(run_job, list(jobs.values())):
        results[job] = curves
        log.info(f"{job.model} is done")
    rows: list[list[Cell]] = [
        [
            name,
            tap,
            *(percent(v) for pair in zip(*curve, strict=True) for v in pair),
            percent(curve.auscc),
        ]
        for name, job in jobs.items()
        for tap, curve in results[job].items()
    ]
    note = f"Linear SVM, {draws} draws. Tested on {split.method} ({len(split.test)} crops)."
    if (fewest := min(Counter(split.train.labels).values())) < SAMPLES[-1]:
        note += f" The smallest class has only {fewest} examples to draw from."
    columns = [name for count in SAMPLES for name in (f"{count}-shot", f"{count}-shot sd")]
    return Table(
        "transfer",
        f"Accuracy in % on {split.train.name}",
        ["model", "tap", *columns, "AUSCC"],
        rows,
        note,
    )

"""Tables III and IV, Figures 4 to 8, and the tests that go past the paper."""

from collections.abc import Mapping, Sequence

import numpy as np

from sonar_perception.datasets.checking import class_sheet, evenly
from sonar_perception.evaluation.few_shot import SAMPLES, Curve
from sonar_perception.models.catalogue import DEFAULT, PIXELS, load_model
from sonar_perception.reports.overlay import contact_sheet
from sonar_perception.reports.page import Picture, Section
from sonar_perception.reports.tables import Cell, Table, percent
from sonar_perception.reproduce import paper, tasks
from sonar_perception.reproduce.figures import Line, plot
from sonar_perception.reproduce.results import COMPARED, Results
from sonar_perception.reproduce.tasks import split_of
from sonar_perception.sonar.pictures import encode_png

Printed = Mapping[tuple[str, str], Sequence[float]]
SHEET_CELL = 84


def _line(curve: Curve) -> Line:
    return Line(
        SAMPLES, [100 * mean for mean in curve.means], [100 * spread for spread in curve.deviations]
    )


def _default_curve(results: Results, model: str, task: str) -> Curve:
    return next(iter(results.curves(model, task).values()))


def _beside_paper(
    name: str, title: str, note: str, results: Results, task: str, printed: Printed
) -> Table:
    rows: list[list[Cell]] = []
    for (model, tap), theirs in printed.items():
        curve = results.curves(model, task)[tap]
        row: list[Cell] = [model, tap, theirs[-1], percent(curve.auscc)]
        for shots, value in zip(paper.SHOTS, theirs, strict=False):
            place = SAMPLES.index(shots)
            row += [value, f"{100 * curve.means[place]:.1f} ± {100 * curve.deviations[place]:.1f}"]
        rows.append(row)
    columns = [f"{what} {whose}" for what in ("AUSCC", *paper.SHOTS) for whose in ("paper", "ours")]
    return Table(name, title, ["model", "tap", *columns], rows, note)


def watertank(results: Results) -> Section:
    split = split_of(results.tasks[tasks.WATERTANK])
    note = (
        f"Linear SVM, 10 draws, tested on {split.method}. The paper's split and background "
        "patches are not published: ours are cut again, so compare each side with its own pixels."
    )
    title = "Table III: accuracy in % by examples per class"
    table = _beside_paper("table3", title, note, results, tasks.WATERTANK, paper.WATERTANK)
    panels = {
        network: {
            tap: _line(curve)
            for tap, curve in results.curves(f"{network}-96", tasks.WATERTANK).items()
        }
        for network in paper.NETWORKS
    }
    panels["autoencoder"] = {
        m: _line(_default_curve(results, m, tasks.WATERTANK)) for m in paper.AUTOENCODERS
    }
    for lines in panels.values():
        lines[PIXELS] = _line(_default_curve(results, PIXELS, tasks.WATERTANK))
    costs: dict[str, dict[str, Line]] = {"FLOPs": {}, "parameters": {}}
    for model in (
        *(f"{network}-96" for network in paper.NETWORKS),
        paper.AUTOENCODERS[-1],
        DEFAULT,
    ):
        card = load_model(results.path(model)).encoder.card
        best = 100 * max(curve.auscc for curve in results.curves(model, tasks.WATERTANK).values())
        costs["FLOPs"][model] = Line([card.flops], [best])
        costs["parameters"][model] = Line([card.parameters], [best])
    curves = plot(
        panels,
        "Figure 5. Few-shot curves on Watertank, with one deviation.",
        "examples per class",
        "accuracy %",
    )
    return Section(
        "Watertank",
        [
            table,
            curves,
            plot(
                costs,
                "Figure 8. Each model's best AUSCC against its cost.",
                "count",
                "AUSCC %",
                "x",
            ),
        ],
    )


def second_sonar(results: Results) -> Section:
    task = results.second_sonar
    split = split_of(results.tasks[task])
    note = (
        "A substitute: the paper's Gemini Panel-Pipe set is not public. Ours are on "
        f"{split.train.name} ({len(split.train.classes)} classes, tested on {split.method}), "
        "so the two sides are not comparable."
    )
    title = f"Table IV's protocol on {split.train.name}, a substitute"
    lines = {
        m: _line(_default_curve(results, m, task)) for m in (*(m for m, _ in paper.GEMINI), DEFAULT)
    }
    caption = f"Figure 7. Few-shot curves on {split.train.name}, a substitute for the Gemini set."
    figure = plot(
        {split.train.name.replace("$", r"\$"): lines}, caption, "examples per class", "accuracy %"
    )
    return Section(
        "Another sonar", [_beside_paper("table4", title, note, results, task, paper.GEMINI), figure]
    )


def beyond(results: Results) -> Section:
    rows: list[list[Cell]] = []
    for model in reversed(COMPARED):
        taught = [results.taught(model, task) for task in (tasks.SCENES, tasks.NKSID)]
        scores = [
            percent(float(summary(draws))) for draws in taught for summary in (np.mean, np.std)
        ]
        rows.append([model, percent(_default_curve(results, model, tasks.OBJECTS).auscc), *scores])
    columns = ["model", "crops AUSCC", "scenes 10-shot", "scenes sd", "NKSID 10-shot", "NKSID sd"]
    note = (
        "Crops: the paper's protocol on the ten object classes of Watertank, split at random. "
        "Scenes: teach on 10 boxes per class from the 24 train scenes, tested on the 18 test "
        "scenes. NKSID: teach on 10 per class from the first 70% in time, tested on the rest. "
        "Ten draws each, and unknown counts as wrong."
    )
    return Section(
        "Past the paper",
        [Table("beyond", "Accuracy in % with each model's default tap", columns, rows, note)],
    )


def samples(results: Results) -> Section:
    whole = split_of(results.tasks[tasks.ORDERED])
    examples = whole.train.examples + whole.test.examples
    rows = []
    for pose in sorted(
        {example.group for example in examples if example.group.startswith("metal-bottle")}
    ):
        turn = [example.crop for example in examples if example.group == pose]
        rows.append((pose, evenly(turn)))
    sheets = {
        "Figure 4. The Turntable classes.": class_sheet(whole.train),
        "Figure 6. The metal bottle through one turn.": contact_sheet(rows, SHEET_CELL, SHEET_CELL),
    }
    credit = "Marine Debris images by Matias Valdenegro-Toro and colleagues, CC BY-NC-SA 4.0."
    return Section(
        "Samples", [*(Picture(encode_png(sheet), text) for text, sheet in sheets.items()), credit]
    )

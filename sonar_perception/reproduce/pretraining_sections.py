"""Tables I and II, and Figures 1 and 2."""

import numpy as np

from sonar_perception.models.catalogue import load_model
from sonar_perception.reports.page import Picture, Section
from sonar_perception.reports.tables import Cell, Table, percent
from sonar_perception.reproduce import paper, tasks
from sonar_perception.reproduce.figures import Line, plot
from sonar_perception.reproduce.results import Results
from sonar_perception.reproduce.studies import ORDERED_SIZE, Ordered, WidthSearch

SHIPPED = " These runs were made earlier and ship with the models; --retrain repeats them."


def architectures(results: Results, search: WidthSearch | None, *, shipped: bool) -> Section:
    rows: list[list[Cell]] = []
    for network, width in paper.WIDTHS.items():
        card = load_model(results.path(f"{network}-96")).encoder.card
        best = (
            max(search.folds[network].items(), key=lambda item: np.mean(item[1]))[0]
            if search
            else None
        )
        rows.append([network, width, card.width, best, card.parameters, round(card.flops / 1e6)])
    columns = ["network", "paper's width", "our width", "best in our search", "parameters", "MFLOP"]
    table = Table("table1", "Table I: widths, and cost at 96x96", columns, rows)
    return Section(
        "Architectures", [table, *(_search_figures(search, shipped=shipped) if search else ())]
    )


def _search_figures(search: WidthSearch, *, shipped: bool) -> list[Picture]:
    accuracy = {}
    for network, folds in search.folds.items():
        scores = 100 * np.array(list(folds.values()))
        accuracy[network] = {
            "5 folds": Line(list(folds), scores.mean(1).tolist(), scores.std(1).tolist())
        }
    flops = {
        network: {
            f"{s}x{s}": Line(list(widths), [sizes[s] / 1e6 for sizes in widths.values()])
            for s in paper.SIZES
        }
        for network, widths in search.flops.items()
    }
    reduced = search.size != paper.SIZES[-1] or search.recipe != "the paper recipe for 200 epochs"
    caption = (
        "Figure 1. Width search by 5-fold cross-validation on the Turntable training part, "
        f"at {search.size}x{search.size} with {search.recipe}."
        f"{' This is a smaller search than the paper made.' * reduced}{SHIPPED * shipped}"
    )
    return [
        plot(accuracy, caption, "width", "accuracy %"),
        plot(
            flops,
            "Figure 2. The cost of one forward pass, by width and input size.",
            "width",
            "MFLOP",
            "y",
        ),
    ]


def classification(results: Results, ordered: Ordered | None, *, shipped: bool) -> Section:
    shuffled = [results.pixels(size, tasks.SHUFFLED) for size in paper.SIZES]
    ours = {
        n: [percent(results.accuracy(f"{n}-{size}")) for size in paper.SIZES]
        for n in paper.NETWORKS
    }
    ours["pixels"] = [percent(result["accuracy"]) for result in shuffled]
    ours["image mean"] = [round(result["mean"], 2) for result in shuffled]
    theirs = paper.ACCURACY | {"image mean": paper.MEANS}
    rows: list[list[Cell]] = [
        [name, *(v for pair in zip(theirs[name], row, strict=True) for v in pair)]
        for name, row in ours.items()
    ]
    columns = ["model", *(f"{size} {whose}" for size in paper.SIZES for whose in ("paper", "ours"))]
    note = "Turntable, on the paper's shuffled 70/30 split. The pixels row is a linear SVM."
    table = Table("table2", "Table II: test accuracy in % by input size", columns, rows, note)

    place = paper.SIZES.index(ORDERED_SIZE)
    both: list[list[Cell]] = [
        [f"{network}-{ORDERED_SIZE}", ours[network][place], percent(accuracy)]
        for network, accuracy in (ordered.accuracy.items() if ordered else ())
    ]
    for size, accuracy in zip(paper.SIZES, ours["pixels"], strict=True):
        both.append(
            [
                f"pixels at {size}",
                accuracy,
                percent(results.pixels(size, tasks.ORDERED)["accuracy"]),
            ]
        )
    note = "In time order, the first 70% of each rotation trains and the rest tests."
    if ordered:
        note += (
            f" Those networks were trained from scratch with {ordered.recipe}.{SHIPPED * shipped}"
        )
    hidden = "The shuffled split puts neighbouring video frames on both sides, so it flatters."
    splits = Table(
        "splits", "Accuracy in % on both splits", ["model", "shuffled", "in time order"], both, note
    )
    return Section("Turntable", [table, hidden, splits])

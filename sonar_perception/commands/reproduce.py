"""What `reproduce` was asked for, measured and written as one report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sonar_perception.datasets.public import NKSID_CLASSES, find_folder, marine_debris_root
from sonar_perception.errors import SonarError, refuse_unused
from sonar_perception.evaluation.few_shot import check_split
from sonar_perception.jobs import Workers
from sonar_perception.reports.page import check_report_folder, write_report
from sonar_perception.reproduce import paper, pretraining_sections, tasks, transfer_sections
from sonar_perception.reproduce.ledger import JOBS_FOLDER
from sonar_perception.reproduce.results import Results
from sonar_perception.reproduce.studies import Studies
from sonar_perception.reproduce.tasks import Task, split_of

PARTS = ("models", "ordered", "widths")
RECIPE = "paper"
TABLES = ("table1", "table2", "table3", "table4", "splits", "beyond")
TITLE = "Pre-trained Models for Sonar Images, reproduced"


@dataclass(frozen=True)
class Reproduction:
    output: Path
    data: Path | None
    own_data: Path | None
    retrain: Sequence[str]
    recipe: str | None
    epochs: int | None
    search_size: int | None
    search_widths: Sequence[int]
    workers: Workers

    def __post_init__(self) -> None:
        if unknown := set(self.retrain) - {"all", *PARTS}:
            raise SonarError(f"--retrain takes all, {', '.join(PARTS)}; not {unknown.pop()!r}")
        search = {"--search-size": self.search_size, "--search-width": self.search_widths}
        training = {"--recipe": self.recipe, "--epochs": self.epochs}
        if not self.retrain:
            refuse_unused(filter(training.get, training), " without --retrain")
        if "widths" not in self.parts:
            refuse_unused(filter(search.get, search), " without --retrain widths")

    @property
    def parts(self) -> Sequence[str]:
        return PARTS if "all" in self.retrain else self.retrain


def _retrain(request: Reproduction, root: Path) -> dict[str, str]:
    """Store the studies in the output folder, and return the new models' paths."""
    from sonar_perception.reproduce.retraining import Retraining
    from sonar_perception.training.recipes import recipe_named

    parts, recipe = request.parts, recipe_named(request.recipe or RECIPE)
    training = Retraining(
        replace(recipe, epochs=request.epochs or recipe.epochs), request.output, request.workers
    )
    studies, shuffled = Studies.read(request.output), Task(tasks.SHUFFLED, root)
    if "ordered" in parts:
        studies.ordered = training.ordered(Task(tasks.ORDERED, root))
        studies.write(request.output)
    if "widths" in parts:
        widths = sorted(set(request.search_widths or paper.SEARCHED_WIDTHS))
        studies.widths = training.widths(shuffled, request.search_size or paper.SIZES[-1], widths)
        studies.write(request.output)
    return training.models(shuffled) if "models" in parts else {}


def reproduce(request: Reproduction, *, overwrite: bool) -> Path:
    # Running it again is how it resumes, so a folder with its finished jobs needs no --overwrite.
    resuming = (request.output / JOBS_FOLDER).is_dir()
    check_report_folder(
        request.output, TABLES, [request.data, request.own_data], overwrite=overwrite or resuming
    )
    Studies.read(request.output)  # Another program's file of that name is refused now.
    root = marine_debris_root(request.data).resolve()
    folders = dict.fromkeys(
        (tasks.SHUFFLED, tasks.ORDERED, tasks.WATERTANK, tasks.OBJECTS, tasks.SCENES), root
    )
    folders[tasks.NKSID] = find_folder(request.data, NKSID_CLASSES[0]).parent.resolve()
    if request.own_data:
        folders[tasks.OWN] = request.own_data.resolve()
        check_split(split_of(Task(tasks.OWN, folders[tasks.OWN])))
    paths = _retrain(request, root) if request.retrain else {}
    results = Results(folders, paths, request.output, request.workers)
    own, shipped = Studies.read(request.output), Studies.read(None)
    sections = [
        pretraining_sections.architectures(
            results, own.widths or shipped.widths, shipped=not own.widths
        ),
        pretraining_sections.classification(
            results, own.ordered or shipped.ordered, shipped=not own.ordered
        ),
        transfer_sections.watertank(results),
        transfer_sections.second_sonar(results),
        transfer_sections.beyond(results),
        transfer_sections.samples(results),
    ]
    recipe = request.recipe or RECIPE
    weights = f"retrained with the {recipe} recipe" if paths else "the shipped weights"
    return write_report(request.output, f"{TITLE} ({weights})", sections)

"""The server's addresses. Each one only decodes a request and hands it on."""

from collections.abc import Callable
from typing import Literal

from sonar_perception.boxes import parse_box
from sonar_perception.errors import SonarError
from sonar_perception.review import answers, editing, exchange
from sonar_perception.review.answers import Answer
from sonar_perception.review.carrying import carrying
from sonar_perception.review.editing import Sighting
from sonar_perception.review.entries import Change, Edit, Label, Verdict
from sonar_perception.review.project import ConflictError
from sonar_perception.review.recordings import Place
from sonar_perception.review.searching import more_like
from sonar_perception.review.suggesting import most_instructive
from sonar_perception.review.verdicts import Action, deciding
from sonar_perception.review.workbench import Workbench
from sonar_perception.sonar.pictures import encode_png
from sonar_perception.survey.exports import write_contacts

Handler = Callable[..., object]

FRAME = "{source:int}/{number:int}"
HANDLERS: list[tuple[str, str, Handler]] = []


def route(method: str, path: str) -> Callable[[Handler], Handler]:
    """A handler takes the workbench, and typed arguments from the path or the JSON body."""

    def register(handler: Handler) -> Handler:
        HANDLERS.append((method, path, handler))
        return handler

    return register


@route("GET", "status")
def status(bench: Workbench) -> Answer:
    return answers.status(bench)


@route("GET", f"frames/{FRAME}")
def frame(bench: Workbench, source: int, number: int) -> Answer:
    return answers.frame(bench, Place(source, number))


@route("GET", f"frames/{FRAME}/picture")
def picture(bench: Workbench, source: int, number: int) -> bytes:
    return encode_png(bench.library.frame(Place(source, number)).image)


@route("GET", f"frames/{FRAME}/crop/{{box}}")
def crop(bench: Workbench, source: int, number: int, box: str) -> bytes:
    image = bench.library.frame(Place(source, number)).image
    return answers.thumbnail(image, parse_box(box, "the box"))


@route("GET", f"frames/{FRAME}/proposals")
def proposals(bench: Workbench, source: int, number: int) -> list[Answer]:
    return answers.proposals(bench, Place(source, number))


@route("GET", "timeline/{source:int}")
def timeline(bench: Workbench, source: int) -> Answer:
    return answers.timeline(bench, source)


@route("POST", "suggestion")
def suggestion(bench: Workbench, passed: list[Place]) -> Place | None:
    complete = filter(None, map(bench.library.place, bench.project.snapshot().complete))
    done, threshold = {*passed, *complete}, bench.coach.fit.pipeline.threshold
    return most_instructive(bench.library, done, dict(bench.timeline.scores), threshold)


def _saved(bench: Workbench, edit: Edit) -> Answer:
    bench.project.apply(edit)
    return {"title": edit.title}


@route("POST", "edit")
def edit(bench: Workbench, title: str, changes: list[Change]) -> Answer:
    sent = Edit(title, changes)
    return _saved(bench, editing.checked_edit(sent, bench.library, bench.project.snapshot()))


def _travelled(bench: Workbench, edit: Edit) -> Answer:
    entries = (change.entry for change in edit.changes)
    keys = ((entry.source, entry.frame) for entry in entries if not isinstance(entry, Verdict))
    return {"title": edit.title, "place": next(filter(None, map(bench.library.place, keys)), None)}


@route("POST", "undo")
def undo(bench: Workbench) -> Answer:
    return _travelled(bench, bench.project.undo())


@route("POST", "redo")
def redo(bench: Workbench) -> Answer:
    return _travelled(bench, bench.project.redo())


@route("POST", "rename-class")
def rename_class(bench: Workbench, old: str, new: str) -> Answer:
    return _saved(bench, editing.renaming(old, new, bench.project.snapshot()))


@route("POST", "carry")
def carry(bench: Workbench, id: str) -> Answer:
    snapshot = bench.project.snapshot()
    if not isinstance(label := snapshot.entries.get(id), Label):
        raise ConflictError("that box was deleted in another tab")
    return _saved(bench, carrying(label, bench.library, snapshot, bench.tasks))


@route("POST", "accept-track")
def accept_track(bench: Workbench, id: str) -> Answer:
    return _saved(bench, editing.accepting_track(id, bench.project.snapshot()))


@route("POST", "similar")
def similar(bench: Workbench, like: list[Sighting], unlike: list[Sighting]) -> Answer:
    matches = more_like(like, unlike, bench.scanner, bench.library, bench.project.snapshot())
    searched = bench.scanner.scanned / bench.library.count
    return {"matches": [match._asdict() for match in matches], "searched": searched}


@route("POST", "label-all")
def label_all(bench: Workbench, found: list[Sighting], name: str) -> Answer:
    return _saved(bench, editing.labelling(found, name, bench.library, bench.project.snapshot()))


@route("POST", "save-model")
def save_model(bench: Workbench) -> Answer:
    path, launch_line = bench.save_model()
    return {"path": path, "launch_line": launch_line}


@route("POST", "export")
def export(bench: Workbench, format: exchange.LabelFormat, partial: bool) -> Answer:
    project, library = bench.project, bench.library
    return exchange.export_labels(format, project, library, bench.tasks, partial=partial)._asdict()


@route("POST", "import")
def import_labels(bench: Workbench, source: int, files: dict[str, bytes], complete: bool) -> Answer:
    with exchange.uploaded(files) as location:
        return {"title": bench.import_labels(location, source, complete=complete)}


@route("GET", "contacts")
def contacts(bench: Workbench) -> Answer:
    return answers.contacts(bench)


@route("GET", "contacts/mosaic")
def mosaic(bench: Workbench) -> bytes:
    if not (bench.desk.chart and bench.desk.chart.result.mosaic):
        raise SonarError("there is no map yet: build it first")
    return encode_png(bench.desk.chart.result.mosaic.picture())


@route("POST", "contacts/survey")
def survey(bench: Workbench) -> None:
    bench.desk.run(bench.tasks)


@route("POST", "contacts/decide")
def decide(bench: Workbench, keys: list[str], action: Action, name: str | None) -> Answer:
    snapshot = bench.project.snapshot()
    return _saved(bench, deciding(keys, action, name, bench.desk, bench.library, snapshot))


@route("POST", "contacts/export")
def export_contacts(bench: Workbench, format: Literal["csv", "geojson", "kml", "html"]) -> Answer:
    result = bench.desk.corrected(bench.project.snapshot())
    pattern = f"exports/contacts-{{}}.{format}"
    with exchange.new_output(bench.project, bench.library, pattern) as target:
        write_contacts(target, result)
    return {"path": target, "contacts": len(result.contacts)}

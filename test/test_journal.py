"""Live lessons, without ROS."""

import shutil
from dataclasses import replace

import pytest
from clutter import cluttered, names_at

import sonar_perception as sp
from sonar_perception.datasets.store import read_dataset
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.live.journal import Journal
from sonar_perception.models.lessons import Lesson

from helpers import FIXTURES

LESSON = replace(cluttered(0)[0], complete=False, source="/sonar/image")
FRAME, CROSS = LESSON.frame, LESSON.boxes[0][0]


def test_a_lesson_teaches_finding_and_gets_an_answer(model, tmp_path):
    journal = Journal(model, tmp_path)
    assert journal.add(LESSON) == (
        1,
        "learned cross; 1 of 1 boxes now come out as taught in that frame",
    )
    assert journal.model.labels == [*model.labels, "cross"]
    later = cluttered(1)[0]
    assert names_at(journal.model, later.frame, later.boxes[0][0]) == ["cross"]
    assert fingerprint(FRAME.image) in journal.model.card.head.provenance.sources


def test_this_is_nothing_silences_that_object_and_no_other(taught, dive, tmp_path):
    journal = Journal(sp.load_model(taught), tmp_path)
    (frame, boxes), (later, later_boxes) = dive[0], dive[2]
    before = [names_at(journal.model, later, box) for box, _ in later_boxes[:3]]
    assert all(before)
    journal.add(Lesson(frame, [(boxes[0].box, "background")], complete=False))
    after = [names_at(journal.model, later, box) for box, _ in later_boxes[:3]]
    assert after == [[], *before[1:]]


def test_an_empty_frame_silences_its_clutter_and_not_the_known_objects(taught, dive, tmp_path):
    journal, (frame, boxes) = Journal(sp.load_model(taught), tmp_path), dive[0]
    before = [names_at(journal.model, frame, box) for box, _ in boxes]
    assert sp.Pipeline(journal.model).process(FRAME)
    assert "0 detections remain" in journal.add(Lesson(FRAME, [])).message
    assert [names_at(journal.model, frame, box) for box, _ in boxes] == before


def test_lessons_survive_a_restart_and_a_change_of_model(model, tmp_path):
    first = Journal(model, tmp_path)
    first.add(LESSON)
    assert Journal(model, tmp_path).model.digest == first.model.digest
    other = Journal(sp.load_model("resnet20-48"), tmp_path)
    [entry] = other.entries()
    assert (entry.number, entry.source, entry.boxes) == (1, "/sonar/image", [(CROSS, "cross")])
    assert names_at(other.model, FRAME, CROSS) == ["cross"]


def test_an_old_lesson_is_relabelled_or_removed(model, tmp_path):
    journal, discs = Journal(model, tmp_path), cluttered(0)[1]
    journal.add(LESSON)
    journal.add(Lesson(FRAME, [(box, "disc") for box in discs], complete=False))
    journal.relabel(1, "anchor")
    assert journal.model.labels == [*model.labels, "anchor", "disc"]
    assert names_at(journal.model, FRAME, CROSS) == ["anchor"]
    journal.remove(1)
    journal.relabel(2, "buoy", box=1)
    assert Journal(model, tmp_path).model.labels == [*model.labels, "disc", "buoy"]
    journal.undo()
    assert journal.model is model
    assert [path.name for path in journal.folder.iterdir()] == ["lessons.json"]
    assert journal.add(LESSON).number == 3


def test_a_refused_change_changes_nothing(model, tmp_path):
    journal = Journal(model, tmp_path)
    with pytest.raises(sp.SonarError, match="nothing was taught"):
        journal.undo()
    journal.add(LESSON)
    fitted = journal.model
    for message, change in {
        "there is no lesson 7": lambda: journal.remove(7),
        "has 1 boxes": lambda: journal.relabel(1, "a", box=1),
        "when no class fits": lambda: journal.relabel(1, "unknown"),
        "takes 1 to 100 boxes": lambda: journal.add(replace(LESSON, boxes=[])),
    }.items():
        with pytest.raises(sp.SonarError, match=message):
            change()
    (journal.folder / "000002.png").mkdir()
    with pytest.raises(IsADirectoryError):
        journal.add(LESSON)
    assert (journal.model, journal.lessons) == (fitted, 1)
    assert Journal(model, tmp_path).model.digest == fitted.digest


def test_a_damaged_store_is_named_and_left_alone(model, tmp_path):
    Journal(model, tmp_path).add(LESSON)
    (tmp_path / "lessons/000001.png").write_bytes(b"no picture")
    with pytest.raises(sp.SonarError, match=r"000001\.png is not readable"):
        Journal(model, tmp_path)
    (tmp_path / "lessons/lessons.json").write_text('{"format": 9}')
    with pytest.raises(sp.SonarError, match="has format 9"):
        Journal(model, tmp_path)


@pytest.fixture
def released(tmp_path):
    """Release 0.1 taught model-v1 to call rings `hoop`, and then crates `case`."""
    return shutil.copytree(FIXTURES / "live-v1", tmp_path / "state")


def test_the_lessons_of_release_one_open_whole(released):
    base, data = sp.load_model(FIXTURES / "model-v1.sonar"), read_dataset(FIXTURES / "dataset-v1")
    journal, renamed = Journal(base, released), {"ring": "hoop", "crate": "case", "wheel": "wheel"}
    assert (journal.lessons, journal.notes) == (2, [])
    assert [p.label for p in journal.model.classify(data.crops)] == [
        renamed[n] for n in data.labels
    ]
    assert journal.add(LESSON).number == 3
    assert Journal(base, released).model.labels == [*base.labels, "hoop", "case", "cross"]
    journal.undo()
    journal.undo()
    assert Journal(base, released).model.labels == [*base.labels, "hoop"]


def test_lessons_on_the_default_model_of_release_one_outlive_it(model, released):
    for path in released.glob("*/*.sonar"):
        sp.load_model(path).save(path, name="default+taught")
    journal = Journal(model, released)
    assert journal.model.labels[-2:] == ["hoop", "case"]
    assert "running the default model of release 0.1" in journal.notes[0]


def test_lessons_of_release_one_on_another_model_are_pointed_to(model, released):
    journal = Journal(model, released)
    assert journal.model is model
    assert journal.notes[0].endswith(f"model:={next(released.glob('*/000002.sonar'))}")

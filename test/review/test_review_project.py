"""The project store: durability, history, two writers, and the folder's rule."""

import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from sonar_perception import Box, SonarError
from sonar_perception.review.coach import syllabus_of
from sonar_perception.review.contacts import stored_contact
from sonar_perception.review.entries import Change, Complete, Edit, Label
from sonar_perception.review.project import DATABASE, ConflictError, Project, check_project_folder
from sonar_perception.review.recordings import Library, Place, open_recordings
from sonar_perception.settings import SensorSettings

from helpers import FIXTURES, write_images

TIRE = Label("a", 1, "0", Box(10, 20, 30, 40), "tire", "drawn")
POLAR = {"layout": "polar", "fov": 70.0, "range_max": 10.0}

WRITER = """
import sys
from pathlib import Path
from sonar_perception.records import Box
from sonar_perception.review.coach import syllabus_of
from sonar_perception.review.contacts import stored_contact
from sonar_perception.review.entries import Change, Edit, Label
from sonar_perception.review.project import Project
project = Project(Path(sys.argv[1]))
for n in range(10**6):
    pair = [Label(f"{sys.argv[2]}{n}{k}", 1, "0", Box(1, 1, 9, 9), "x", "drawn") for k in "+-"]
    project.apply(Edit("add", [Change(None, label) for label in pair]))
    print(n, flush=True)
"""


def change(project, before, after):
    project.apply(Edit("an edit", [Change(before, after)]))


def test_history_outlives_the_server(tmp_path):
    first, moved = Project(tmp_path / "p"), replace(TIRE, box=Box(1, 2, 3, 4))
    change(first, None, TIRE)
    change(first, TIRE, moved)
    change(first, moved, None)
    first.undo()
    first.close()

    second = Project(tmp_path / "p")
    assert second.snapshot().entries == {"a": moved}
    second.undo()
    assert second.snapshot().entries == {"a": TIRE}
    second.redo()
    assert second.snapshot().entries == {"a": moved}
    change(second, None, Complete(1, "0"))
    with pytest.raises(SonarError, match="nothing to redo"):
        second.redo()


def test_a_second_server_sees_edits_and_cannot_overwrite_unseen_ones(tmp_path):
    one, other = Project(tmp_path / "p"), Project(tmp_path / "p")
    change(one, None, TIRE)
    assert other.snapshot().labels == {(1, "0"): [TIRE]}
    renamed = replace(TIRE, name="wheel")
    change(one, TIRE, renamed)
    with pytest.raises(ConflictError, match="changed in another tab"):
        other.apply(Edit("two", [Change(None, Complete(1, "0")), Change(TIRE, None)]))
    assert other.snapshot().entries == one.snapshot().entries == {"a": renamed}
    change(other, renamed, None)
    assert one.snapshot().entries == {}


def test_killed_writers_keep_every_acknowledged_edit_whole(tmp_path):
    def writer(name):
        line = [sys.executable, "-c", WRITER, tmp_path / "p", name]
        return subprocess.Popen(line, stdout=subprocess.PIPE, text=True)

    writers, acknowledged = {name: writer(name) for name in "ab"}, set()
    for name, process in writers.items():
        with process:
            lines = [process.stdout.readline() for _ in range(10)]
            process.kill()
            acknowledged |= {f"{name}{int(line)}" for line in [*lines, *process.stdout]}
    stored = Project(tmp_path / "p").snapshot().entries
    pairs = {key[:-1] for key in stored}
    assert acknowledged <= pairs
    assert len(stored) == 2 * len(pairs)


def test_a_carried_box_counts_only_once_its_frame_is_complete(tmp_path):
    project, carried = Project(tmp_path / "p"), replace(TIRE, origin="carried")
    change(project, None, carried)
    assert project.snapshot().checked == {}
    change(project, None, Complete(1, "0"))
    assert project.snapshot().checked == {(1, "0"): [carried]}


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    Project(tmp_path / "p").close()
    with sqlite3.connect(tmp_path / "p" / DATABASE) as database:
        database.execute("PRAGMA user_version = 2")
    content = (tmp_path / "p" / DATABASE).read_bytes()
    with pytest.raises(SonarError, match="has format 2, and this release reads up to 1"):
        Project(tmp_path / "p")
    assert (tmp_path / "p" / DATABASE).read_bytes() == content


def test_the_folder_is_never_in_a_source_nor_someone_elses(tmp_path):
    source = write_images(tmp_path / "frames", [np.zeros((4, 4), np.uint8)])
    with pytest.raises(SonarError, match="would lie inside the input"):
        check_project_folder(source / "p", [source])
    with pytest.raises(SonarError, match=r"holds frame0\.png, which we did not write"):
        check_project_folder(source, [])
    (tmp_path / "theirs").mkdir()
    with sqlite3.connect(tmp_path / "theirs" / DATABASE) as database:
        database.execute("CREATE TABLE entries (x)")
    with pytest.raises(SonarError, match="is not an earlier result of ours"):
        check_project_folder(tmp_path / "theirs", [])
    Project(tmp_path / "p").close()
    (tmp_path / "p" / "notes.txt").write_text("A user may keep files in a project.")
    check_project_folder(tmp_path / "p", [source])


def pictures(folder, seed):
    return write_images(folder, np.random.default_rng(seed).integers(1, 255, (9, 80, 48), np.uint8))


def library_of(project, *folders, **settings):
    return Library(open_recordings(folders, SensorSettings(**POLAR | settings)), project)


@pytest.fixture
def labelled(tmp_path):
    """A project with one box on the fifth picture of a folder."""
    project = Project(tmp_path / "p")
    key = library_of(project, pictures(tmp_path / "dive", 0)).key(Place(1, 4))
    change(project, None, replace(TIRE, frame=key[1]))
    return project, key


def test_labels_follow_their_picture_when_files_go_and_the_folder_moves(labelled, tmp_path):
    project, key = labelled
    (tmp_path / "dive" / "frame1.png").unlink()
    assert library_of(project, tmp_path / "dive").place(key) == Place(1, 3)
    (tmp_path / "dive").rename(tmp_path / "moved")
    library = library_of(project, pictures(tmp_path / "other", 1), tmp_path / "moved")
    assert library.place(key) == Place(1, 3)
    assert library[1].path == tmp_path / "moved"
    assert not library.warnings


def test_other_pictures_in_the_same_place_do_not_inherit_labels(labelled, tmp_path):
    project, key = labelled
    library = library_of(project, pictures(tmp_path / "dive", 1))
    assert library.place(key) is None
    assert "labels are kept" in library.warnings[0]
    assert library_of(project, pictures(tmp_path / "dive", 0)).place(key) == Place(1, 4)


@pytest.mark.parametrize("setting", [{"fov": 100.0}, {"mirror": True}, {"far_first": True}])
def test_options_that_would_misplace_the_boxes_are_refused(labelled, tmp_path, setting):
    with pytest.raises(SonarError, match=r"was labelled with .*--fov=70\.0"):
        library_of(labelled[0], tmp_path / "dive", **setting)
    assert library_of(labelled[0], tmp_path / "dive").place(labelled[1]) == Place(1, 4)


def test_format_1_opens_whole(tmp_path):
    stored = shutil.copytree(FIXTURES / "project-v1", tmp_path / "stored")
    check_project_folder(stored / "project", [stored / "frames"])
    project = Project(stored / "project")
    library, snapshot = library_of(project, stored / "frames"), project.snapshot()
    assert syllabus_of(snapshot, library) == {
        Place(1, 0): (((Box(10, 8, 12, 9), "tire"),), True),
        Place(1, 1): (((Box(24, 6, 5, 5), "background"),), False),
        Place(1, 2): ((), True),
    }
    assert snapshot.entries["b"] == Label(
        "b", 1, "frame1.png", Box(11, 9, 12, 9), "tire", "carried", "a"
    )
    [verdict] = snapshot.verdicts
    assert (verdict.status, stored_contact(verdict).position) == ("rejected", (3, 4, 0))
    assert project.history() == ("reject contact 1", "accept a box")
    project.redo()
    assert project.snapshot().entries["d"].name == "chaîne"

"""The server as the page uses it: guards, teaching, search, and files in and out."""

import base64
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou
from sonar_perception.datasets.lessons import stored_lessons
from sonar_perception.review.guards import MAX_BODY

from helpers import write_images


def test_every_request_needs_the_token_and_our_own_host_and_origin(serve, lesson_bag, truth):
    client = serve(lesson_bag)
    client.draw(0, truth[0])
    status, page, headers = client.request("")
    assert (status, page[:9]) == (200, b"<!doctype")
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    for path in ("/", "/main.js", "/api/status", "/guess/api/frames/1/0/picture", "/%C3%A9/"):
        assert client.request(path)[0] == 403
    for header in (
        {"Host": "sonar.invalid"},
        {"Origin": "http://sonar.invalid"},
        {"Origin": "null"},
    ):
        assert client.request("api/undo", {}, header)[0] == 403
    assert client.request("api/undo", {}, {"Content-Length": str(MAX_BODY + 1)})[0] == 413
    assert client.request("api/undo")[0] != 200
    for path in ("../server.py", "%2e%2e/server.py", "..%2fserver.py"):
        assert client.request(path)[0] == 404
    assert len(client.labels(0)) == len(truth[0])


def test_bad_edits_are_refused_with_their_cause_and_change_nothing(serve, lesson_bag):
    client = serve(lesson_bag)
    label = {"type": "label", "id": "a", "source": 1, "frame": "0", "origin": "drawn"}
    label |= {"box": [5, 5, 20, 20], "name": "tire"}
    for wrong, cause in (
        ({"box": [9000, 5, 20, 20]}, "lies outside"),
        ({"box": [5, 5, 0, 20]}, "positive width"),
        ({"box": "large"}, "malformed"),
        ({"name": " "}, "a label must be text"),
        ({"name": "Unknown"}, "choose another name"),
        ({"frame": "99"}, "not open"),
    ):
        edit = {"title": "x", "changes": [{"before": None, "after": label | wrong}]}
        assert cause in client.refused("edit", edit)
    assert "no frame 11 among 10" in client.refused("frames/1/10")
    assert "draw a box" in client.refused("save-model", {})
    assert client("status")["revision"] == 0


def test_names_have_one_spelling_and_a_class_is_renamed_as_one_edit(serve, lesson_bag):
    client = serve(lesson_bag)
    for number, name in enumerate(["tire", " Tire ", "wheel"]):
        client.draw(number, [([150, 100, 30, 30], name)], complete=False)
    assert client("status")["names"] == [
        {"name": "tire", "count": 2},
        {"name": "wheel", "count": 1},
    ]
    client("rename-class", {"old": "tire", "new": "WHEEL"})
    assert client("status")["names"] == [{"name": "wheel", "count": 3}]
    client("undo", {})
    assert len(client("status")["names"]) == 2


def test_the_saved_model_gives_the_proposals_and_timeline_that_the_page_shows(
    serve, lesson_bag, truth
):
    client = serve(lesson_bag)
    for number in range(8):
        client.draw(number, truth[number])
    first, second = (client("save-model", {}) for _ in range(2))
    assert [Path(saved["path"]).name for saved in (first, second)] == [
        "model-1.sonar",
        "model-2.sonar",
    ]
    assert {f"model:={first['path']}", f"bag:={lesson_bag}"} < set(
        shlex.split(first["launch_line"])
    )
    check = client("status")["model"]["check"]
    assert check["found"] + check["missed"] == sum(map(len, truth[:8]))
    assert check["found"] > check["missed"]

    frame = sp.open_source(lesson_bag).frame(9)
    detections = sp.Pipeline(first["path"]).process(frame)
    proposals = client("frames/1/9/proposals")
    assert [one["name"] for one in proposals] == [one.label for one in detections]
    assert {one["name"] for one in proposals} & {name for _, name in truth[9]}
    assert client.labels(9) == []
    client.wait_until_idle()
    best = max(one.objectness for one in detections)
    assert dict(client("timeline/1")["scores"])[9] == round(best, 2)


def test_similar_objects_come_once_for_each_track_from_all_recordings(
    serve, dive_bag, lesson_bag, dive, truth
):
    client = serve(dive_bag, lesson_bag)
    client.wait_until_idle()
    truths = {1: [boxes for _, boxes in dive], 2: truth}

    def class_of(source, number, box):
        boxes, names = zip(*truths[source][number], strict=True)
        overlaps = pairwise_iou(box, boxes)[0]
        return names[overlaps.argmax()] if overlaps.max() > 0.3 else None

    box, name = max(truths[1][10], key=lambda true: sum(n == true[1] for f in truth for _, n in f))
    query = [1, 10, list(map(float, box))]
    found = [
        match["sighting"] for match in client("similar", {"like": [query], "unlike": []})["matches"]
    ]
    assert {source for source, _, _ in found} == {1, 2}
    assert name in [class_of(*sighting) for sighting in found[:3]]
    neighbours = [box for source, number, box in found if source == 1 and abs(number - 10) <= 2]
    assert (pairwise_iou(query[2], neighbours) < 0.5).all()

    client("label-all", {"found": found[:3], "name": "thing"})
    assert client("status")["names"] == [{"name": "thing", "count": 3}]


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_exports_hold_only_a_persons_objects_and_import_again(serve, lesson_bag, truth, form):
    client = serve(lesson_bag)
    client.draw(1, truth[1], complete=False)
    assert "no frame is marked complete" in client.refused(
        "export", {"format": form, "partial": False}
    )
    client.draw(2, [*truth[2], ([200, 30, 9, 9], "background")])
    client.draw(3, [])
    drawn = [(label["box"], label["name"]) for label in client.labels(2)[:-1]]
    exported = client("export", {"format": form, "partial": False})
    assert (exported["frames"], exported["frames_left_out"]) == (2, 1)
    again = client("export", {"format": form, "partial": True})
    assert (again["frames"], Path(again["path"]).name) == (3, f"{form}-2")

    client("undo", {})
    client("undo", {})
    folder = Path(exported["path"])
    files = {
        str(file.relative_to(folder.parent)): base64.b64encode(file.read_bytes()).decode()
        for file in folder.rglob("*.*")
        if file.suffix != ".png"
    }
    for _ in range(2):
        client("import", {"source": 1, "files": files, "complete": True})
        assert sorted((one["box"], one["name"]) for one in client.labels(2)) == sorted(drawn)
    assert client("timeline/1")["complete"] in ([2, 3], [3, 2])


def test_an_import_takes_the_boxes_that_teach_would(serve, dive):
    folder = write_images(Path("frames"), [frame.image for frame, _ in dive[:3]])
    (folder / "frame2.png").write_bytes(b"damaged")
    rows = "frame0.png,90,90,30,40,", "frame1.png,9000,90,30,40,a", "frame2.png,90,90,30,40,a"
    table = "\n".join(["file,x,y,width,height,label", *rows]).encode()
    client, files = serve(folder), {"labels.csv": base64.b64encode(table).decode()}
    title = client("import", {"source": 1, "files": files, "complete": True})["title"]
    assert title.startswith("import 1 new boxes from 3 frames (in 2, a box lies outside or")
    assert [(one["box"], one["name"]) for one in client.labels(0)] == [
        ([90, 90, 30, 40], "unlabelled")
    ]


def test_the_launch_line_holds_all_that_the_node_needs(serve, run, dive_bag, truth, tmp_path):
    Path("mine.yaml").write_text("range_max: 10")
    run("pack", dive_bag, "--image-topic", "/oculus/image", "-o", "bag")
    client = serve(Path("bag"), sensor=sp.SensorSettings(sensor="mine.yaml"))
    client.draw(0, truth[0])
    assert shlex.split(client("save-model", {})["launch_line"])[5:] == [
        f"sensor:={tmp_path}/mine.yaml",
        "image_topic:=/oculus/image",
        f"bag:={tmp_path}/bag",
    ]


def test_past_the_limit_an_edit_swaps_one_lesson(serve, run, dive_bag, monkeypatch):
    monkeypatch.setattr("sonar_perception.review.coach.MAX_LESSONS", 8)
    client = serve(dive_bag)
    client.bench.import_labels("/sonar/regions", 1, complete=True)
    before = {place.number for place in client.bench.coach.catch_up().syllabus}
    assert len(before) == 8
    assert np.diff([-1, *sorted(before), 20]).max() <= 5
    edited = min(set(range(20)) - before)
    client.draw(edited, [([200, 30, 9, 9], "background")], complete=False)
    assert {place.number for place in client.bench.coach.catch_up().syllabus} - before == {edited}
    assert client("status")["model"]["frames_left_out"] == 12


def test_a_data_set_keeps_which_frames_are_complete(serve, lesson_bag, truth):
    client = serve(lesson_bag)
    client.draw(1, truth[1], complete=False)
    client.draw(2, truth[2])
    lessons = stored_lessons(
        Path(client("export", {"format": "dataset", "partial": False})["path"])
    )
    assert sorted((one.complete, len(one.boxes)) for one in lessons) == [
        (False, len(truth[1])),
        (True, len(truth[2])),
    ]


def test_an_upload_stays_in_its_scratch_folder(serve, lesson_bag, tmp_path):
    client = serve(lesson_bag)
    for name in ("../labels.json", str(tmp_path / "labels.json")):
        upload = {"source": 1, "files": {name: "e30="}, "complete": True}
        assert "is no file name" in client.refused("import", upload)
    upload = {"source": 1, "files": {"labels.json": "ew=="}, "complete": True}
    assert client.refused("import", upload).startswith("labels.json")


def test_a_damaged_frame_is_explained_and_the_others_serve(serve, dive, tmp_path):
    folder = write_images(tmp_path / "frames", [frame.image for frame, _ in dive[:4]])
    (folder / "frame0.png").write_bytes(b"not a picture")
    client = serve(folder)
    client.wait_until_idle()
    assert "frame0.png" in client.refused("frames/1/0")
    assert client("suggestion", {"passed": [[1, 3]]}) == [1, 1]
    picture = np.frombuffer(client.request("api/frames/1/2/picture")[1], np.uint8)
    assert np.array_equal(cv2.imdecode(picture, 0), sp.open_source(folder).frame(2).image)


def test_the_command_prints_its_address_and_a_kill_loses_nothing(
    lesson_bag, truth, client_at, tmp_path
):
    opener = tmp_path / "browser"
    opener.write_text('#!/bin/sh\necho "opened $1"\n')
    opener.chmod(0o755)

    def start(*options):
        line = [sys.executable, "-m", "sonar_perception", "review", lesson_bag, *options]
        environment = os.environ | {"BROWSER": str(opener)}
        return subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment)

    with start("--boxes", "/sonar/regions") as first:
        try:
            client = client_at(first.stdout.readline().strip())
            assert client.address.startswith("http://127.0.0.1:")
            assert first.stdout.readline() == f"opened {client.address}\n"
            client.draw(0, [([200, 30, 9, 9], "mine")], complete=False)
        finally:
            first.kill()
    with start("--no-browser") as second:
        try:
            labels = client_at(second.stdout.readline().strip()).labels(0)
        finally:
            second.send_signal(signal.SIGINT)
        assert (second.stdout.read(), second.wait()) == ("", 0)
    assert sorted(label["origin"] for label in labels) == ["drawn"] + ["imported"] * len(truth[0])


def test_bad_arguments_leave_no_project_behind(run, lesson_bag, tmp_path):
    assert "does not exist" in run.fails("review", "missing.mcap")
    assert "is given twice" in run.fails("review", lesson_bag, lesson_bag)
    assert "no model 'other'" in run.fails("review", lesson_bag, "--model", "other")
    assert "--mount has no effect" in run.fails("review", lesson_bag, "--mount", "1,0,0")
    assert "nowhere.csv" in run.fails("review", lesson_bag, "--poses", "nowhere.csv")
    assert "inside the input" in run.fails("review", lesson_bag, "--project", lesson_bag / "p")
    assert not (tmp_path / "sonar-review").exists()


def test_a_users_own_model_keeps_its_classes_and_is_checked_too(serve, lesson_bag, truth, taught):
    client = serve(lesson_bag, model=str(taught))
    for number in range(4):
        client.draw(number, [(box, f"new {name}") for box, name in truth[number]])
    saved = sp.load_model(client("save-model", {})["path"])
    assert set(sp.load_model(taught).labels) < set(saved.labels)
    check = client("status")["model"]["check"]
    assert (check["frames"], check["found"] + check["missed"]) == (1, len(truth[3]))

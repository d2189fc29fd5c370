import http.server
import io
import subprocess
import sys
import threading
import zipfile

import cv2
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.messages import wire

from helpers import csv_rows, write_images


def test_help_and_the_core_import_nothing_heavy():
    script = """
import sys, sonar_perception.cli.app as app
app.build_app()
assert "numpy" not in sys.modules
from sonar_perception import Pipeline
Pipeline().warm_up()
assert not {"torch", "rclpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_classify_writes_every_kind_of_output(run, tmp_path, dive_bag, dive, taught):
    run(
        "classify",
        dive_bag,
        "--model",
        taught,
        *("-o", "a.csv", "-o", "a.npz", "-o", "a.mp4", "-o", "bag"),
    )
    pipeline = sp.Pipeline(sp.load_model(taught))
    expected = [found for frame, _ in dive for found in pipeline.process(frame)]
    rows = csv_rows((tmp_path / "a.csv").read_text())
    assert list(rows[0])[:7] == ["stamp", "x", "y", "width", "height", "label", "score"]
    assert [(row["label"], int(row["track"])) for row in rows] == [
        (d.label, d.track_id) for d in expected
    ]
    np.testing.assert_allclose(
        np.load("a.npz")["features"], [d.features for d in expected], atol=1e-4
    )
    assert cv2.VideoCapture("a.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == len(dive)
    assert sum(map(len, sp.open_source("bag").source.boxes().values())) == len(expected)


def test_several_sources_give_a_file_each(run, tmp_path, dive_bag, lesson_bag):
    run("classify", dive_bag, lesson_bag, "-o", "results")
    assert (tmp_path / "results/dive.csv").read_text() == run("classify", dive_bag, "--jobs", 1)
    assert (tmp_path / "results/lessons.csv").is_file()


def test_a_failure_leaves_an_earlier_output_whole(run, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    (tmp_path / "bad.png").write_text("no picture")
    assert "no usable frame" in run.fails("classify", "bad.png", "-o", "out.csv", "--overwrite")
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_no_command_writes_over_its_input(run, dive_bag):
    for command in ("classify", "pack", "dataset"):
        assert "would replace the input" in run.fails(
            command, dive_bag, "-o", dive_bag, "--overwrite"
        )


@pytest.mark.parametrize("name", ["bag", "bag.mcap"])
def test_pack_keeps_pixels_and_boxes(run, tmp_path, dive, name):
    images = [frame.image for frame, _ in dive[:3]]
    (tmp_path / "boxes.csv").write_text("file,x,y,width,height,label\nframe1.png,1,2,3,4,tyre\n")
    run("pack", write_images(tmp_path / "images", images), "--boxes", "boxes.csv", "-o", name)
    recording = sp.open_source(name)
    frames = list(recording)
    np.testing.assert_array_equal([frame.image for frame in frames], images)
    assert recording.source.boxes() == {frames[1].stamp: [((1, 2, 3, 4), "tyre")]}


def test_inspect_ends_with_the_launch_line(run, tmp_path, dive_bag):
    printed = run("inspect", dive_bag)
    assert wire.PROJECTED in printed
    assert (
        printed.splitlines()[-1]
        .strip()
        .startswith("ros2 launch sonar_perception classify.launch.py")
    )
    assert cv2.imread(str(tmp_path / "dive-sheet.png")).any()


def test_bench_says_what_fits_a_rate(run):
    assert run("bench", "--model", "default", "--rate", 1e6).splitlines()[1].endswith("no")


@pytest.fixture
def mirror():
    """A local server, whose /broken ends the transfer early."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("top/a.txt", "hello")
        archive.writestr("../escape.txt", "hello")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content.getvalue())))
            self.end_headers()
            self.wfile.write(content.getvalue()[: 50 if self.path == "/broken" else None])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_whole_or_absent(run, tmp_path, mirror, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert "cannot download" in run.fails(
        "download", "nksid", "--data", "data", "--url", f"{mirror}/broken"
    )
    assert not any((tmp_path / "data").iterdir())
    run("download", "nksid", "--data", "data", "--url", mirror)
    assert (tmp_path / "data/nksid/top/a.txt").read_text() == "hello"
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["nksid"]

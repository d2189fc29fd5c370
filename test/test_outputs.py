"""No command destroys a file: one rule decides what each may write."""

import hashlib
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest

from sonar_perception import SonarError
from sonar_perception.cli.app import build_app
from sonar_perception.io.files import staged, staged_folder, write_whole
from sonar_perception.io.outputs import check_output, check_output_folder, check_outputs_in

from helpers import FIXTURES, write_images

CROPS = FIXTURES / "dataset-v1"


def snapshot(folder=Path()):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file): hashlib.sha256(file.read_bytes()).digest() for file in files}


@pytest.fixture
def bag(run, dive):
    """A short bag of the test's own, with boxes."""
    write_images(Path("frames"), [frame.image for frame, _ in dive[:2]])
    Path("frames/labels.csv").write_text("file,x,y,width,height,label\nframe1.png,90,90,30,40,a\n")
    run("pack", "frames", "--boxes", "frames/labels.csv", "-o", "bag")
    return "bag"


@pytest.fixture
def refused(run):
    """The message of a command that must fail, and must leave every file as it was."""

    def attempt(*arguments):
        before, message = snapshot(), run.fails(*arguments)
        assert snapshot() == before
        return message

    return attempt


def test_every_command_with_an_output_takes_overwrite():
    from typer.main import get_command

    commands = dict(get_command(build_app()).commands)
    commands |= commands["models"].commands
    options = {name: {p.name for p in command.params} for name, command in commands.items()}
    writers = {name for name, names in options.items() if "output" in names}
    assert writers >= {"classify", "teach", "evaluate", "inspect", "train", "import"}
    assert {name for name in writers if "overwrite" not in options[name]} == set()


FILE_OUTPUTS = [
    *(("classify", "bag", f"old.{suffix}") for suffix in ("csv", "npz", "mp4", "avi", "mcap")),
    ("pack", "bag", "old.mcap"),
    ("inspect", "bag", "old.png"),
    ("teach", CROPS, "old.mcap"),
    ("dataset", "check", CROPS, "old.png"),
    ("transfer", CROPS, "--draws", "1", "--jobs", "1", "--split", "shuffled", "old.csv"),
]


@pytest.mark.parametrize("words", FILE_OUTPUTS, ids=lambda words: f"{words[0]}-{words[-1]}")
def test_a_file_is_replaced_only_with_overwrite(run, refused, bag, words):
    *command, output = words
    Path(output).write_text("precious")
    assert "pass --overwrite" in refused(*command, "-o", output)
    run(*command, "-o", output, "--overwrite")
    assert Path(output).read_bytes() != b"precious"


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("classify frames -o frames/labels.csv", "inside the input frames"),
        ("classify frames -o frames/new.csv", "inside the input frames"),
        ("classify frames/*.png --boxes frames/labels.csv -o frames/labels.csv", "replace the in"),
        ("inspect frames/frame0.png -o frames/frame0.png", "replace the input"),
        ("inspect frames/*.png -o frames/frame0.png", "inside the input"),
        ("classify bag -o bag/r.mcap", "inside the input bag"),
        ("classify bag/metadata.yaml -o bag/r.csv", "inside the input"),
        ("classify frames -o bag/r.mcap", "part of the bag"),
        ("classify bag -o a.csv -o ./a.csv", "replace each other"),
        ("classify bag -o out -o out/a.csv", "replace each other"),
        ("classify bag frames -o frames", "frames/bag.csv would lie inside"),
        ("evaluate bag -o bag", "inside the input bag"),
        ("dataset bag -o .", "replace the input bag"),
        ("pack frames -o frames/bag", "inside the input frames"),
        ("classify bag -o frames/labels.csv/r.csv", "no writable folder"),
        ("classify bag --regions detect --boxes nosuchfile.json -o r.csv", "no effect"),
        ("classify bag frames --boxes frames/labels.csv -o out", "belongs to one source"),
        ("classify bag -o out --jobs 2 --scheduler nowhere", "--jobs has no effect"),
        ("classify bag --format npz -o r.csv", "is for several sources"),
    ],
)
def test_what_overwrite_never_allows(refused, bag, words, reason):
    assert reason in refused(*words.split(), "--overwrite")


def test_a_pattern_stands_for_what_it_matches_and_no_more(run, refused, bag):
    run("inspect", "frames/*.png", "-o", "frames/sheets/a.png")
    shutil.copytree(CROPS, "set")
    cutting = ("dataset", "set/ring/*.png", "--label", "a", "-o", "set", "--overwrite")
    assert "replace the input set/ring/*.png" in refused(*cutting)
    shutil.copytree("frames", "dive [1]")
    with pytest.raises(SonarError, match="inside the input"):
        check_output(Path("dive [1]/new.png"), [Path("dive [1]/*.png")], overwrite=False)


def test_a_preset_is_an_input(refused, bag):
    Path("mine.yaml").write_text("range_max: 10")
    arguments = ("teach", bag, "--sensor", "mine.yaml", "-o", "mine.yaml", "--overwrite")
    assert "replace the input mine.yaml" in refused(*arguments)


def test_a_model_is_an_input(refused):
    shutil.copy(FIXTURES / "model-v1.sonar", "mine.sonar")
    arguments = ("teach", CROPS, "--model", "mine.sonar", "-o", "mine.sonar", "--overwrite")
    assert "replace the input mine.sonar" in refused(*arguments)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(tmp_path, link):
    Path("input").write_text("x")
    link(tmp_path / "input", "other")
    with pytest.raises(SonarError, match="would replace the input input"):
        check_output(Path("other"), ["input"], overwrite=True)


def test_the_frames_behind_a_folder_of_links_are_inputs(tmp_path):
    Path("chosen").mkdir()
    for name in ("a.png", "b.png"):
        Path(name).write_text("x")
    Path("chosen/a.png").symlink_to(tmp_path / "a.png")
    check_output(Path("b.png"), ["chosen"], overwrite=True)
    with pytest.raises(SonarError, match="inside the input chosen"):
        check_output(Path("a.png"), ["chosen"], overwrite=True)


def test_files_and_folders_are_not_mixed_up():
    Path("folder").mkdir()
    Path("file").touch()
    os.mkfifo("pipe")
    with pytest.raises(SonarError, match=r"^folder is a folder"):
        check_output(Path("folder"), [], overwrite=True)
    with pytest.raises(SonarError, match=r"^pipe is no regular file"):
        check_output(Path("pipe"), [], overwrite=True)
    with pytest.raises(SonarError, match="pipe is no regular file"):
        write_whole(Path("pipe"), b"")
    with pytest.raises(SonarError, match=r"^file is a file"):
        check_output_folder(Path("file"), [], own_names=lambda _: (), overwrite=True)
    with pytest.raises(SonarError, match=r"^file is a file"):
        check_outputs_in(Path("file"), ["a"], [], is_ours=lambda _: True, overwrite=True)
    check_output_folder(Path("folder"), [], own_names=lambda _: (), overwrite=False)


def test_a_bags_metadata_is_never_an_output(bag):
    with pytest.raises(SonarError, match="is part of the bag"):
        check_output(Path("bag/metadata.yaml"), [], overwrite=True)


@pytest.mark.parametrize("manifest", ['{"name": "my web app"}', '{"format": 1}', "[]"])
def test_another_programs_manifest_does_not_make_a_data_set(refused, bag, manifest):
    Path("app").mkdir()
    Path("app/manifest.json").write_text(manifest)
    assert "which we did not write" in refused("dataset", bag, "-o", "app", "--overwrite")


def test_a_data_set_is_replaced_unless_someone_added_to_it(run, refused, bag):
    shutil.copytree(CROPS, "set")
    assert "pass --overwrite" in refused("dataset", bag, "-o", "set")
    Path("set/ring/mine.png").write_text("added")
    assert "holds ring/mine.png" in refused("dataset", bag, "-o", "set", "--overwrite")
    Path("set/ring/mine.png").rename("set/.DS_Store")
    for _ in range(2):
        run("dataset", bag, "-o", "set", "--overwrite")
    assert Path("set/a").is_dir()
    assert not Path("set/ring").exists()


def test_only_our_own_bag_folder_is_replaced(run, refused, bag):
    run("pack", "frames", "-o", bag, "--overwrite")
    metadata = Path("bag/metadata.yaml")
    metadata.write_text(metadata.read_text().replace("sonar-perception", "a recorder"))
    assert "which we did not write" in refused("pack", "frames", "-o", bag, "--overwrite")


def test_a_report_leaves_other_files_alone(run, refused, bag):
    Path("project").mkdir()
    Path("project/classes.csv").write_text("mine")
    assert "not an earlier result" in refused("evaluate", bag, "-o", "project", "--overwrite")
    Path("project/classes.csv").rename("project/labels.csv")
    run("evaluate", bag, "-o", "project")
    assert "pass --overwrite" in refused("evaluate", bag, "-o", "project")
    assert Path("project/thresholds.csv").exists()
    run("evaluate", bag, "-o", "project", "--regions", "topic", "--overwrite")
    assert not Path("project/thresholds.csv").exists()
    assert Path("project/labels.csv").read_text() == "mine"


@pytest.mark.parametrize("suffix", ["csv", "npz", "mp4", "avi", "mcap"])
def test_in_a_results_folder_only_our_own_files_are_replaced(run, refused, bag, suffix):
    command = ("classify", bag, "frames", "-o", "out", "--format", suffix, "--jobs", "1")
    run(*command)
    assert "pass --overwrite" in refused(*command)
    run(*command, "--overwrite")
    if suffix in ("mp4", "avi"):
        assert cv2.VideoCapture(f"out/bag.{suffix}").get(cv2.CAP_PROP_FRAME_COUNT) == 2
    Path(f"out/frames.{suffix}").write_text("file,x,y,width,height,label\n")
    assert "not an earlier result" in refused(*command, "--overwrite")


@pytest.mark.parametrize(
    ("command", "written"),
    [
        (("inspect", "bag"), "bag-sheet.png"),
        (("evaluate", "bag"), "bag-report/report.html"),
        (("dataset", "check", CROPS), "dataset-v1-sheet.png"),
    ],
)
def test_outputs_that_we_name_can_be_run_twice(run, refused, bag, command, written):
    run(*command)
    run(*command)
    Path(written).write_text("someone else's")
    assert written in refused(*command)


def command_line(*arguments):
    return [sys.executable, "-m", "sonar_perception", *map(str, arguments)]


def test_a_full_disk_under_a_bag_gives_one_line(dive_bag):
    result = subprocess.run(
        command_line("pack", dive_bag, "-o", "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert result.stderr.startswith("error: the bag out cannot be written")
    assert result.stderr.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_scratch_folder_behind(dive_bag, ending):
    arguments = command_line("dataset", *[dive_bag] * 500, "--label", "a", "-o", "set")
    with subprocess.Popen(arguments) as process:
        while not any(Path().glob(".partial-*/*/set/a")):
            assert process.poll() is None
            time.sleep(0.01)
        write_whole(Path("beside"), b"")  # A run that is alive keeps its folder.
        assert any(Path().glob(".partial-*/*/set/a"))
        process.send_signal(ending)
    assert process.returncode in (128 + ending, -ending)
    assert any(Path().glob(".partial-*")) == (ending == signal.SIGKILL)
    Path(".partial-notes").mkdir()
    write_whole(Path("next"), b"")
    assert sorted(map(str, Path().iterdir())) == [".partial-notes", "beside", "next"]


def test_a_folder_that_fails_to_arrive_leaves_the_old_one():
    write_whole(Path("set/old"), b"old")
    with pytest.raises(FileNotFoundError), staged_folder(Path("set")):
        pass  # No draft is made, so the move fails after the old folder has been set aside.
    assert list(snapshot()) == ["set/old"]


def test_a_link_is_written_through(tmp_path):
    Path("link").symlink_to(tmp_path / "deep" / "file")
    with staged(Path("link")) as draft:
        draft.write_text("new")
    assert Path("link").is_symlink()
    assert Path("deep/file").read_text() == "new"


def test_onnx_runtime_sends_no_telemetry(monkeypatch):
    """Its uploader, when it is on, stores a device id and its queue in the user's cache."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)
    script = "import sonar_perception as sp; sp.Pipeline().warm_up()"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert snapshot() == {}


LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    "words",
    [
        *(("classify", "bag", "-o", LATIN_1 + end) for end in (".mp4", "/r.avi", "", ".mcap")),
        ("teach", CROPS, "-o", f"{LATIN_1}.sonar"),
        ("teach", LATIN_1, "--boxes", "frames/labels.csv", "-o", "mine.sonar"),
        ("evaluate", LATIN_1, "--boxes", "frames/labels.csv", "-o", "report"),
        ("review", LATIN_1, "--no-browser", "--model", "missing"),
    ],
)
def test_a_latin_1_name_is_refused_before_the_work(refused, bag, words):
    shutil.copytree("frames", LATIN_1)
    assert re.match(r"error: the name \S+/caf\\xe9\S* is not UTF-8: rename it", refused(*words))

"""Data sets as users leave them: in parts, re-sorted, poured together, or from the release."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from sonar_perception import SonarError
from sonar_perception.datasets.lessons import source_lessons, stored_lessons, write_lessons
from sonar_perception.datasets.manifest import read_manifest
from sonar_perception.datasets.public import open_dataset, open_split
from sonar_perception.datasets.splits import scenes_of
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import Box, LabelledBox
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import Frame

from helpers import FIXTURES, write_images
from test_labels import HEADER, write
from test_picture_files import save_pages

CAN, TYRE, CROWD = Box(10.25, 20, 30, 20), Box(60, 20, 20, 30), Box(0, 60, 100, 10)


def noise(seed, shape=(20, 20)):
    return np.random.default_rng(seed).integers(20, 200, shape, np.uint8)


def write_crops(folder, *names):
    return write(folder, {name: noise(number) for number, name in enumerate(names)})


def lesson(seed, source="dive", boxes=((CAN, "can"), (TYRE, "tyre")), **fields):
    frame = Frame(noise(seed, (160, 100)), seed * 10**10, name=f"{seed}.png", timed=False)
    return Lesson(frame, [LabelledBox(*box) for box in boxes], source=source, **fields)


def test_train_and_val_are_parts_and_not_classes(tmp_path, caplog):
    write_crops(tmp_path, "train/can/1.png", "train/tyre/1.png", "Valid/can/1.png")
    assert open_dataset(tmp_path).labels == ["can", "tyre", "can"]
    assert "using train and val together" in caplog.text
    train, test, method = open_split(tmp_path)
    assert (train.labels, test.labels) == (["can", "tyre"], ["can"])
    assert method == "the val folder, with train for training"
    assert open_dataset(tmp_path / "train").overlaps(train.sources)
    assert not open_dataset(tmp_path / "Valid").overlaps(train.sources)
    write_crops(tmp_path, "test/tyre/1.png")
    train, test, method = open_split(tmp_path)
    assert (len(train), test.labels) == (3, ["tyre"])
    assert method == "the test folder, with train and val for training"
    with pytest.raises(SonarError, match="has no train folder with a val or test folder"):
        open_split(tmp_path / "train", "folders")


def test_every_picture_is_read_or_named(tmp_path, caplog):
    write_crops(tmp_path, "can/1.png", "can/dive/2.png", "Can/3.png", "net/1.jfif", "net/2.gif")
    write_crops(tmp_path, "loose.png", "train/1.png")
    save_pages(tmp_path / "train/2.tif", [noise(1), noise(2)])
    data = open_dataset(tmp_path)
    assert data.labels == ["can"] * 3 + ["net"] + ["train"] * 3
    np.testing.assert_array_equal(data.crops[-1], noise(2))
    assert [message.split(": ")[1][:35] for message in caplog.messages] == [
        "skipped what is no PNG, JPEG, BMP, ",
        "skipped the pictures that lie in no",
        "the class Can counts as can",
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.png", "b/1.gif"], r"/b has no picture that can be read: .*\(1 \.gif\)"),
        (["train/1.png", "val/1.png"], "/train has no class folders with images"),
        (["train/a/1.png", "b/1.png"], "holds b beside train, so it is unclear"),
        (["train/images/1.png"], "/train holds whole frames, .* --boxes"),
        (["1.png"], " has no class folders with images"),
    ],
)
def test_an_unclear_folder_is_refused(tmp_path, names, message):
    with pytest.raises(SonarError, match=message):
        open_dataset(write_crops(tmp_path, *names))


def test_sensor_settings_decode_the_crops_or_are_refused(tmp_path):
    colours = cv2.applyColorMap(noise(0), cv2.COLORMAP_VIRIDIS)
    write(tmp_path, {"colour/a/1.png": colours[..., ::-1], "deep/a/1.png": np.uint16(noise(0)) * 4})
    [crop] = open_dataset(tmp_path / "colour", SensorSettings(colormap="luminance")).crops
    np.testing.assert_array_equal(crop, cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY))
    [crop] = open_split(tmp_path / "deep", "none", SensorSettings(intensity="10")).train.crops
    np.testing.assert_allclose(crop, np.int16(noise(0)), atol=1)
    for folder, settings, message in (
        (tmp_path / "colour", {"fov": 70}, "^fov has no effect: a data set holds crops"),
        (write_crops(tmp_path / "grey", "a/1.png"), {"colormap": "jet"}, "are not in colour"),
        (FIXTURES / "dataset-v1", {"intensity": "db"}, "were decoded when they were cut"),
    ):
        with pytest.raises(SonarError, match=message):
            open_dataset(folder, SensorSettings(**settings))


def test_a_lazy_data_set_leaves_what_is_past_its_budget_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("sonar_perception.datasets.store.LAZY_FROM_BYTES", 400)
    data = open_dataset(write_crops(tmp_path, "a/1.png", "a/2.png", "b/3.png"), lazy=True)
    assert [callable(example.pixels) for example in data.examples] == [False, True, True]
    np.testing.assert_array_equal(data.crops[1:], [noise(1), noise(2)])
    np.testing.assert_array_equal(list(data.crops), open_dataset(tmp_path).crops)


def test_lessons_follow_crops_that_are_moved_or_deleted(tmp_path):
    given = [lesson(1, ignored=[CROWD]), lesson(2, boxes=[]), lesson(3, complete=False)]
    assert write_lessons(tmp_path / "set", given) == {"can": 2, "tyre": 2, "background": 2}
    for stored, expected in zip(stored_lessons(tmp_path / "set"), given, strict=True):
        np.testing.assert_array_equal(stored.frame.image, expected.frame.image)
        assert stored.frame[1:] == expected.frame[1:]
        assert (stored.boxes, stored.ignored) == (expected.boxes, list(expected.ignored))
        assert (stored.complete, stored.source) == (expected.complete, "dive")

    first_patch, second_patch = sorted((tmp_path / "set/background").iterdir())
    patch = read_manifest(tmp_path / "set").crops[second_patch.name].box
    first_patch.unlink()
    shutil.move(second_patch, tmp_path / "set/tyre")
    shutil.move(min((tmp_path / "set/can").iterdir()), tmp_path / "set/background")
    min((tmp_path / "set/tyre").iterdir()).unlink()
    (tmp_path / "set/can").rename(tmp_path / "set/tin")
    assert [(each.boxes, each.ignored) for each in stored_lessons(tmp_path / "set")] == [
        ([(CAN, "background")], [TYRE, CROWD]),
        ([(patch, "tyre")], []),
        ([(CAN, "tin"), (TYRE, "tyre")], []),
    ]


def test_the_stored_frames_of_a_long_recording_are_evenly_spread(tmp_path, monkeypatch):
    monkeypatch.setattr("sonar_perception.datasets.writer.MAX_FRAMES", 4)
    write_lessons(tmp_path / "set", map(lesson, range(15)))
    names = [each.frame.name for each in stored_lessons(tmp_path / "set")]
    assert names == ["0.png", "4.png", "8.png", "12.png"]
    assert open_dataset(tmp_path / "set").labels.count("can") == 15


def test_a_data_set_holds_the_lessons_of_its_source_upright(run, tmp_path, dive, caplog):
    frame, [(box, _), *_] = dive[0]
    x, y, width, height = map(round, box)
    rows, columns = frame.image.shape
    write_images(tmp_path / "turned", [np.pad(np.rot90(frame.image, 2), ((0, 0), (200, 0)))])
    turned = f"{200 + columns - x - width},{rows - y - height},{width},{height}"
    others = "frame0,300,200,9,9,Wall\nframe0,5,5,9,9,margin"
    write(tmp_path, {"b.csv": f"{HEADER}frame0,{turned},can\n{others}"})
    run(
        "dataset", "turned", "--boxes", "b.csv", "--ignore", "wall", "--backgrounds", 0, "-o", "set"
    )
    assert "left out a box of frame frame0.png" in run.stderr
    [crop] = open_dataset(tmp_path / "set").crops
    np.testing.assert_array_equal(crop, frame.image[y : y + height, x : x + width])
    [direct] = source_lessons(tmp_path / "turned", SensorSettings(), "b.csv", ["wall"])
    [stored], view = stored_lessons(tmp_path / "set"), direct.frame.upright()
    np.testing.assert_array_equal(stored.frame.image, view.image)
    assert stored.boxes == [(tuple(view.from_frame(direct.boxes[0].box)[0]), "can")]
    assert stored.ignored == [tuple(view.from_frame([(300, 200, 9, 9)])[0])]


def test_an_ignored_region_gives_no_example_and_no_background(tmp_path):
    lessons = [lesson(n, boxes=[(CAN, "can")], ignored=[Box(0, 0, 100, 120)]) for n in range(20)]
    assert set(write_lessons(tmp_path / "set", lessons)) == {"can", "background"}
    records = read_manifest(tmp_path / "set").crops.values()
    assert all(record.box.y >= 120 for record in records if record.box != (10, 20, 30, 20))


def test_a_crop_that_is_moved_to_another_set_keeps_its_origin(tmp_path):
    write_lessons(tmp_path / "crops", [lesson(1, "/home/dive1"), lesson(2, "/home/dive1")])
    write_lessons(tmp_path / "unsure", [lesson(n, "/home/dive2") for n in (3, 4)])
    write_lessons(tmp_path / "again", [lesson(2, "/home/dive1", [(CROWD, "rope")], complete=False)])
    assert not open_dataset(tmp_path / "unsure").overlaps(open_dataset(tmp_path / "crops").sources)
    moved = shutil.move(max((tmp_path / "unsure/can").iterdir()), tmp_path / "crops/tyre")
    shutil.move(tmp_path / "again/rope", tmp_path / "crops")

    data = open_dataset(tmp_path / "crops")
    assert fingerprint(lesson(4).frame.image) in data.sources
    assert open_dataset(tmp_path / "unsure").overlaps(data.sources)
    rope, tyre = data.examples[-2:]
    assert [example.moved_in for example in data.examples] == [False] * 6 + [True] * 2
    assert rope.recording == "/home/dive1"
    assert tyre.recording.startswith("recording-")
    scenes = scenes_of(data)
    assert [scenes.index(scene) for scene in scenes] == [0, 0, 0, 3, 3, 3, 3, 7]
    assert json.loads(Image.open(moved).text["sonar_perception"])["stamp"] == 4 * 10**10
    assert b"home" not in (tmp_path / moved).read_bytes()


def test_sets_that_are_poured_together_keep_their_lessons_and_origins(tmp_path):
    write_lessons(tmp_path / "a", [lesson(1, "dive1", ignored=[CROWD])])
    write_lessons(tmp_path / "b", [lesson(2, "dive2")])
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    data = open_dataset(tmp_path / "a")
    assert set(data.sources) == {fingerprint(lesson(n).frame.image) for n in (1, 2)}
    assert len(set(scenes_of(data))) == 2
    stored = sorted(stored_lessons(tmp_path / "a"), key=lambda each: each.frame.stamp)
    assert [(each.boxes, each.ignored) for each in stored] == [
        (lesson(1).boxes, [CROWD]),
        (lesson(2).boxes, []),
    ]


def test_crops_without_a_record_are_recognised_by_their_pixels_unless_blank(tmp_path):
    blank, tiny = np.zeros((20, 20), np.uint8), noise(0, (15, 20))
    for name, seed in (("a", 1), ("b", 2), ("c", 1)):
        write(
            tmp_path / name, {"x/1.png": noise(seed, (16, 16)), "x/2.png": blank, "x/3.png": tiny}
        )
    sources = open_dataset(tmp_path / "a").sources
    assert [open_dataset(tmp_path / name).overlaps(sources) for name in "bc"] == [False, True]


def test_format_1_opens_whole():
    data = open_dataset(FIXTURES / "dataset-v1")
    assert data.labels == ["wheel", "ring", "crate", "crate", "wheel", "ring"]
    assert [e[2:4] for e in data.examples[2:4]] == [
        (f"scene-{n}", f"simulated-{n}") for n in (1, 2)
    ]
    assert data.crops[0].shape == (67, 68)
    assert {"8e5936917183", "0114f29cfabd"} <= set(data.sources)
    assert stored_lessons(FIXTURES / "dataset-v1") == []


@pytest.mark.parametrize("with_manifest", [True, False])
def test_format_2_opens_whole(tmp_path, with_manifest):
    folder = shutil.copytree(FIXTURES / "dataset-v2", tmp_path / "set")
    if not with_manifest:
        (folder / "manifest.json").unlink()
    data, (first, second) = open_dataset(folder), stored_lessons(folder)
    assert sorted(data.labels) == ["background", "can", "can", "tyre"]
    assert len({example.group for example in data.examples}) == 2
    assert {fingerprint(each.frame.image) for each in (first, second)} == set(data.sources)
    assert (first.boxes, first.ignored) == ([(CAN, "can"), (TYRE, "tyre")], [CROWD])
    assert (first.complete, second.complete, second.boxes) == (True, False, [(CAN, "can")])
    [tyre] = [example.crop for example in data.examples if example.label == "tyre"]
    np.testing.assert_array_equal(tyre, first.frame.image[20:50, 60:80])


def test_a_newer_format_is_refused(tmp_path):
    write(write_crops(tmp_path, "a/1.png"), {"manifest.json": '{"format": 3, "crops": 1}'})
    with pytest.raises(SonarError, match="it has format 3, and this release reads up to 2: upgr"):
        open_dataset(tmp_path)

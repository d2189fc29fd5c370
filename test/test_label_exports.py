"""Labels find their frames: in the tools' folders, on polar pictures, and in our own exports."""

import cv2
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.datasets.store import read_dataset
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.io.labels.lookup import find_annotations, labelled_numbers
from sonar_perception.io.labels.writing import picture_name, write_coco, write_yolo
from sonar_perception.records import Box, LabelledBox
from sonar_perception.settings import SensorSettings

from helpers import aris_bytes
from test_labels import BOX, HEADER, boxes_of, coco, cvat, cvat_box, frame, refusal, voc, write

LINE, OTHER_LINE = "1 0.25 0.2 0.3 0.2", "0 0.25 0.2 0.3 0.2"
HASHED = "Ping-1-5_png.rf.0123456789abcdef0123456789abcdef"
READ_ME = {"README.roboflow.txt": "Exported", "README.dataset.txt": "# Sonar"}
EXPORTS = {
    "roboflow yolo": READ_ME
    | {f"train/labels/{HASHED}.txt": LINE, "data.yaml": "nc: 2\nnames: ['can', 'tyre']"},
    "roboflow darknet": {f"valid/{HASHED}.txt": LINE, "valid/_darknet.labels": "can\ntyre"},
    "roboflow coco": READ_ME
    | {"train/_annotations.coco.json": coco({"file_name": f"{HASHED}.jpg"})},
    "roboflow voc": READ_ME | {f"test/{HASHED}.xml": voc()},
    "cvat yolo": {
        "obj.names": "can\ntyre",
        "train.txt": "data/obj_train_data/ping 1.5.png",
        "obj_train_data/ping 1.5.txt": LINE,
    },
    "cvat coco": {"annotations/instances_default.json": coco({"file_name": "ping 1.5.png"})},
    "cvat voc": {
        "labelmap.txt": "background:0,0,0::",
        "ImageSets/Main/tyre_default.txt": "ping 1.5 1",
        "Annotations/ping 1.5.xml": voc(),
    },
    "cvat xml": {"annotations.xml": cvat(cvat_box()).replace("a.png", "ping 1.5.png")},
    "label studio yolo": {
        "classes.txt": "can\ntyre",
        "notes.json": '{"categories": []}',
        "labels/0a1b2c3d-ping_1.5.txt": LINE,
    },
    "label studio coco": {
        "result.json": coco({"file_name": "images\\0a1b2c3d__ping%201.5.png"}),
        "notes.json": "{}",
    },
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_is_read_from_its_root_and_fits_the_original_names(tmp_path, tool, caplog):
    write(tmp_path, EXPORTS[tool])
    assert boxes_of(tmp_path, "ping 1.5.png") == [(BOX, "tyre")]
    assert boxes_of(tmp_path, "ping 1.6.png") is None
    assert not caplog.messages


def test_hashed_names_fit_themselves_and_frame_numbers(tmp_path):
    write(tmp_path, EXPORTS["roboflow yolo"] | {"train/labels/frame_000007_png.rf.ab.txt": LINE})
    assert boxes_of(tmp_path, f"train/images/{HASHED}.jpg") == [(BOX, "tyre")]
    assert boxes_of(tmp_path / "train/labels", "", 7) == [(BOX, "tyre")]
    write(tmp_path, {"train/labels/a_png.rf.01.txt": LINE, "train/labels/a_png.rf.02.txt": LINE})
    assert refusal(tmp_path).startswith("several entries fit a.png: train/labels/a_png.rf.01 and")


def test_class_names_are_sought_no_further_than_the_exports_root(tmp_path):
    write(tmp_path, {"classes.txt": "can\ntyre", "1/2/3/a.txt": LINE})
    assert "need their class names" in refusal(tmp_path / "1/2/3")


@pytest.mark.parametrize("names", [["20250805-a"], ["0a1b2c3d-a", "b"]])
def test_a_date_is_not_taken_for_a_hash(tmp_path, names):
    write(tmp_path, {"b.csv": HEADER + "".join(f"{name},1,2,3,4,t\n" for name in names)})
    assert boxes_of(tmp_path) is None


@pytest.mark.parametrize(
    "files",
    [
        {"labels/train/a.txt": LINE, "labels/val/a.txt": OTHER_LINE, "classes.txt": "all\ntyre"},
        {"train/b.json": coco(), "valid/b.json": coco(category_id=0)},
        {"instances_train2017.json": coco(), "instances_val2017.json": coco(category_id=0)},
        {
            "b.xml": cvat(cvat_box(), 'subset="Train"').replace("</annotations>", "")
            + cvat(cvat_box().replace("tyre", "all"), 'subset="Validation"')[13:]
        },
    ],
)
def test_parts_may_hold_the_same_file_name(tmp_path, files):
    write(tmp_path, files)
    assert boxes_of(tmp_path, "images/train/a.png") == [(BOX, "tyre")]
    assert boxes_of(tmp_path, "val/images/a.png") == [(BOX, "all")]
    assert boxes_of(tmp_path, "test/images/a.png") is None
    assert refusal(tmp_path).startswith("several entries fit a.png")


def test_folders_tell_files_of_one_name_apart(tmp_path):
    rows = "x/1/a,1,2,3,4,one\nx/2/labels/a,1,2,3,4,two\n1/x/a,1,2,3,4,three\nb,1,2,3,4,b\n"
    write(tmp_path, {"b.csv": HEADER + rows})
    assert boxes_of(tmp_path, "x/1/a.png")[0][1] == "one"
    assert boxes_of(tmp_path, "x/2/images/a.png")[0][1] == "two"
    assert boxes_of(tmp_path, "3/a.png") is None
    annotations = read_annotations(tmp_path)
    assert annotations.of(frame("1/b.png"), 0) == annotations.of(frame("1/b.png"), 0)
    with pytest.raises(sp.SonarError, match=r": one entry fits both 1/b\.png and 2/b\.png"):
        annotations.of(frame("2/b.png"), 1)


def test_a_folder_with_clashing_files_is_not_read_silently(tmp_path, caplog):
    write(tmp_path / "a", {"a.xml": voc(), "b.json": coco(category_id=0)})
    assert boxes_of(tmp_path / "a") == [(BOX, "tyre")]
    assert caplog.messages == [f"{tmp_path}/a: reading its XML files, and not its JSON files"]
    write(tmp_path / "b", {"v1.json": coco(), "v2.json": coco()})
    assert refusal(tmp_path / "b").startswith("v2.json: another file labels the same frame")
    write(tmp_path / "c", {"1.csv": "file,x\na", "2.csv": "stamp,x\n1"})
    assert refusal(tmp_path / "c").startswith("2.csv: it names frames or places boxes unlike")


def test_entries_fit_by_stamp_number_or_page(tmp_path, caplog):
    rows = '1700000000500,1,2,3,4,a\n"1700000001,5",1,2,3,4,b\n1.7000000025E+18,1,2,3,4,c\n'
    write(
        tmp_path, {"s.csv": f"stamp,x,y,w,h,label\n{rows}", "n.csv": "frame,x,y,w,h\n2.0,1,2,3,4"}
    )
    stamps, half = read_annotations(tmp_path / "s.csv"), 1_700_000_000_500_000_000
    with pytest.raises(sp.SonarError, match="names a frame of the source"):
        stamps.check_all_matched()
    offsets = (-1_000_001, -1_000_000, 10**9 + 1_000_000, 10**9 + 1_000_001)
    found = [stamps.of(frame("", stamp=half + offset), 0) for offset in offsets]
    assert [listed and listed[0].label for listed in found] == [None, "a", "b", None]
    stamps.check_all_matched()
    assert stamps.of(frame("", stamp=half + 2 * 10**9), 0)[0].label == "c"
    stamps.check_all_matched()
    assert caplog.messages == [f"1 of the 3 entries in {tmp_path}/s.csv match no frame"]
    cases = (("", 2), ("", 1), ("stack.tif[2]", 2), ("other.png", 2))
    assert [bool(boxes_of(tmp_path / "n.csv", *case)) for case in cases] == [True, False] * 2


POLAR = SensorSettings(fov=70)
POLAR_OPTIONS = ("--fov", 70)
ON_POLAR = {
    "yolo": {"ping.txt": "0 0.25 0.75 0.125 0.1", "classes.txt": "tyre"},
    "csv": {"b.csv": f"{HEADER}ping.png,24,210,16,30,tyre"},
    "half-size coco": {
        "b.json": coco({"file_name": "ping", "width": 64, "height": 150}, bbox=[12, 105, 8, 15])
    },
}


@pytest.fixture
def polar(tmp_path):
    """Two polar pictures. The second has a round target on the left, at three quarters' range."""
    pixels = np.random.default_rng(0).integers(40, 80, (300, 128), np.uint8)
    write(tmp_path / "polar", {"empty.png": pixels})
    rows, columns = np.indices(pixels.shape) + 0.5
    pixels[np.hypot((rows - 225) / 15, (columns - 32) / 8) < 1] = 255
    return write(tmp_path / "polar", {"ping.png": pixels})


def target_in(image):
    return pytest.approx(cv2.boundingRect(np.uint8(image > 160)), abs=1.5)


@pytest.mark.parametrize("kind", ON_POLAR)
def test_boxes_on_a_polar_picture_land_on_the_target_in_the_fan(tmp_path, polar, kind):
    recording = sp.open_source(polar, POLAR)
    annotations = find_annotations(recording.source, str(write(tmp_path / "l", ON_POLAR[kind])))
    assert labelled_numbers(recording, annotations) == [1]
    [(box, _)] = annotations.of(recording.frame(1), 1)
    assert box == target_in(recording.frame(1).image)


def test_polar_boxes_are_mapped_once_through_pack_and_dataset(run, tmp_path, polar):
    labels = write(tmp_path / "l", ON_POLAR["yolo"])
    assert "cannot place the boxes of ping.png" in run.fails(
        "pack", polar, "--boxes", labels, "-o", "bag"
    )
    run("pack", polar, "--boxes", labels, *POLAR_OPTIONS, "-o", "bag")
    recording = sp.open_source("bag", POLAR)
    [(box, _)] = find_annotations(recording.source, None).of(recording.frame(1), 1)
    assert box == target_in(recording.frame(1).image)
    run("dataset", "bag", *POLAR_OPTIONS, "-o", "a")
    run("dataset", polar, "--boxes", labels, *POLAR_OPTIONS, "-o", "b")
    packed, direct = (read_dataset(tmp_path / name).crops[0] for name in "ab")
    np.testing.assert_array_equal(packed, direct)
    assert (0, 0, *direct.shape[::-1]) == target_in(direct)


def test_our_own_results_and_a_size_like_the_fans_stay_in_fan_pixels(tmp_path, polar):
    recording = sp.open_source(polar, POLAR)
    fan = recording.frame(1)
    height, width = fan.image.shape
    files = {
        "own.csv": "stamp,x,y,width,height,objectness,file\n0.2,10,20,30,40,,ping.png",
        "stamps.csv": "stamp,x,y,width,height\n0.2,10,20,30,40",
        "fan.json": coco({"file_name": "ping", "width": width, "height": height}),
    }
    for name in files:
        annotations = find_annotations(recording.source, str(write(tmp_path, files) / name))
        assert annotations.of(fan, 1)[0].box == BOX


def test_boxes_for_a_sonars_own_data_are_on_the_fan_unless_their_size_says_not(tmp_path):
    (tmp_path / "a.aris").write_bytes(aris_bytes(frames=1))
    recording = sp.open_source(tmp_path / "a.aris")
    polar_size = {"file_name": "0", "width": 48, "height": 200}
    write(
        tmp_path,
        {"b.csv": f"{HEADER}0,10,20,30,40,t", "b.json": coco(polar_size, bbox=[4, 100, 3, 10])},
    )
    on_fan, on_polar = (
        find_annotations(recording.source, str(tmp_path / name)).of(recording.frame(0), 0)[0].box
        for name in ("b.csv", "b.json")
    )
    assert on_fan == BOX
    assert on_polar == target_in(recording.frame(0).image)


@pytest.mark.parametrize("write_export", [write_coco, write_yolo])
def test_an_export_reads_back_on_its_own_pictures_and_on_the_source(tmp_path, polar, write_export):
    frames = list(sp.open_source(polar, POLAR))
    height, width = frames[1].image.shape
    kept = [((80.5, 60, 30, 40.25), "bouée: no"), ((150, 100, 20, 10), "ignore")]
    edges = [((-5, -6, 15, 16), ""), ((width - 9, height - 8, 20, 20), "a"), ((-9, 0, 9, 9), "b")]
    labelled = [[], [LabelledBox(Box(*box), label) for box, label in kept + edges]]
    pictures = [(picture_name(f, 0), f.image, b) for f, b in zip(frames, labelled, strict=True)]
    assert write_export(tmp_path / "out", pictures) == 2
    expected = [*kept, ((0, 0, 10, 10), "unlabelled"), ((width - 9, height - 8, 9, 8), "a")]
    for recording in (sp.open_source(tmp_path / "out"), sp.open_source(polar, POLAR)):
        annotations = find_annotations(recording.source, str(tmp_path / "out"))
        assert [annotations.of(f, number) for number, f in recording.numbered()] == [
            [],
            [(pytest.approx(box, abs=1e-4), label) for box, label in expected],
        ]


def test_pycocotools_reads_our_export(tmp_path):
    from pycocotools.coco import COCO

    boxes = [LabelledBox(Box(*BOX), "tyre"), LabelledBox(Box(1, 2, 3, 4), "ignore")]
    write_coco(tmp_path / "out", [(f"dive/{picture_name(frame(''), 12)}", frame().image, boxes)])
    read = COCO(tmp_path / "out/annotations.json")
    [image] = read.loadImgs(read.getImgIds())
    assert image == {"id": 1, "file_name": "dive/frame_000012.png", "width": 100, "height": 200}
    assert (tmp_path / "out/images" / image["file_name"]).is_file()
    [tyre] = read.loadAnns(read.getAnnIds(imgIds=1, iscrowd=False))
    assert (tyre["id"], tyre["bbox"], tyre["area"]) == (1, list(BOX), 1200)
    assert read.cats[tyre["category_id"]]["name"] == "tyre"
    assert read.getAnnIds(iscrowd=True) == [2]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["../a"], "is no name for a picture"),
        (["/a"], "is no name for a picture"),
        (["a.png", "A.jpg"], "two pictures would both be named A.png"),
        ([], "no frame is labelled"),
    ],
)
def test_a_bad_export_leaves_nothing(tmp_path, names, message):
    with pytest.raises(sp.SonarError, match=message):
        write_yolo(tmp_path / "out", [(name, frame().image, []) for name in names])
    assert not list(tmp_path.iterdir())
    with pytest.raises(sp.SonarError, match="exists: choose another name"):
        write_coco(tmp_path, [("a", frame().image, [])])

"""Each label format gives the right boxes, and a bad file a message that names its cause."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from sonar_perception import SonarError
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.sonar.frame import Frame

BOX = (10, 20, 30, 40)  # On a picture of 100x200.
CORNERS = "<xmin>10</xmin><ymin>20</ymin><xmax>40</xmax><ymax>60</ymax>"
HEADER = "file,x,y,width,height,label\n"
PERCENT = {"x": 10, "y": 10, "width": 30, "height": 20}
ORIGINAL = {"original_width": 100, "original_height": 200}


def voc(box=CORNERS, more="", size=None):
    size = "<size><width>{}</width><height>{}</height></size>".format(*size) if size else ""
    item = f"<object><name> tyre </name>{more}<bndbox>{box}</bndbox></object>"
    return f"<annotation>{size}{item}</annotation>"


def coco(image=None, **instance):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "images/a.png"} | (image or {})],
            "categories": [{"id": 0, "name": "all"}, {"id": 7, "name": "tyre"}],
            "annotations": [{"image_id": 1, "category_id": 7, "bbox": BOX} | instance],
        }
    )


def cvat(shape, size='width="100" height="200"'):
    return f'<annotations><image id="0" name="a.png" {size}>{shape}</image></annotations>'


def cvat_box(more="", inner=""):
    return f'<box label="tyre" xtl="10" ytl="20" xbr="40" ybr="60" {more}>{inner}</box>'


def studio_annotation(*values, **fields):
    return {"result": [{"id": "r1", "value": value} | ORIGINAL for value in values]} | fields


def studio(*values, image="/data/upload/3/0a1b2c3d-a.png", annotations=None):
    annotations = annotations or [studio_annotation(*values)]
    return json.dumps([{"id": 1, "data": {"n": 3, "image": image}, "annotations": annotations}])


def yolo(line, names="can\ntyre\n"):
    return {"a.txt": line, "classes.txt": names}


TYRE = {"rectanglelabels": ["tyre"]}
SAME_BOX = {
    "csv": {"boxes.csv": f"{HEADER}a.png,10,20,30,40,tyre\n"},
    "spreadsheet": {
        "boxes.csv": "\ufeffDive 3;;\r\n\r\nFile;X;Y;Width (px);Height;Class\r\n"
        "A.PNG;10,0;20;30;40; tyre\r\n;;;;;\r\n"
    },
    "corners": {"boxes.csv": "filename\txmin\tymin\txmax\tymax\tclass\na\t10\t20\t40\t60\ttyre\n"},
    "coco": {"boxes.json": coco()},
    "voc": {"a.xml": voc()},
    "marine debris": {"a.xml": voc("<x>10</x><y>20</y><w>30</w><h>40</h>")},
    "yolo": yolo("1 0.25 0.2 0.3 0.2\n\n"),
    "data.yaml": {"data.yaml": "names: {0: can, 1: tyre}", "a.txt": "1 0.25 0.2 0.3 0.2"},
    "cvat": {"boxes.xml": cvat(cvat_box())},
    "label studio": {"boxes.json": studio(PERCENT | TYRE)},
}
OTHER_FORMS = {
    "csv of shares": {"b.csv": f"{HEADER}a,0.1,0.1,0.3,0.2,tyre"},
    "csv of centres": {"b.csv": "image,x_center,y_center,w,h,class\na,25,40,30,40,tyre"},
    "csv with corner and centre": {"b.csv": "file,x,y,cx,cy,w,h,class\na,10,20,0,0,30,40,tyre"},
    "csv in French": {
        "b.csv": "file;x;y;w;h;class;img_width;img_height\n"
        "a;100;200;300;400,0;tyre;1\xa0000;2\u202f000"
    },
    "csv joined": {"b.csv": f"{HEADER}{HEADER}a,10,20,30,40,tyre,,\n"},
    "tensorflow": {
        "b.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na,50,100,tyre,5,10,20,30"
    },
    "corners and sides": {"b.csv": "file,w,h,class,x1,y1,x2,y2\na,31,41,tyre,10,20,40,60"},
    "makesense": {
        "b.tsv": "label_name|bbox_x|bbox_y|bbox_width|bbox_height|image_name|image_width|"
        "image_height\ntyre|20|40|60|80|a.png|200|400"
    },
    "coco at half size": {"b.json": coco({"width": 50, "height": 100}, bbox=[5, 10, 15, 20])},
    "coco of size 0": {"b.json": coco({"width": 0, "height": 0}, iscrowd=0, ignore=False)},
    "coco of shares": {"b.json": coco({"width": 100, "height": 200}, bbox=[0.1, 0.1, 0.3, 0.2])},
    "coco in strings": {
        "b.json": coco(image_id="1", category_id=7.0, bbox=["10", "20", "30", "40"])
    },
    "coco polygons": {"b.json": coco(bbox=[], segmentation=[[10, 30, 20, 20], [40, 50, 30, 60]])},
    "coco turned": {"b.json": coco(bbox=[5, 25, 40, 30], attributes={"rotation": 90})},
    "voc at twice the size": {
        "a.xml": voc(
            "<xmin>20</xmin><ymin>40</ymin><xmax>80</xmax><ymax>120</ymax>", size=(200, 400)
        )
    },
    "voc in capitals": {"a.XML": "\n" + voc(more="<Difficult>0</Difficult>").replace("bnd", "Bnd")},
    "voc with a namespace": {"a.xml": voc().replace("<annotation>", '<annotation xmlns="urn:v">')},
    "voc turned": {
        "a.xml": voc(
            "<x>5</x><y>25</y><w>40</w><h>30</h>",
            "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>",
        )
    },
    "yolo with a confidence": yolo("1.0 0,250 0.2 0.3 0.2 0.9  # checked"),
    "yolo with a list as typed": {"a.txt": "1 .25 .2 .3 .2", "Classes.TXT": "\ncan \n\n tyre"},
    "yolo polygon": yolo("1 0.1 0.2 0.4 0.1 0.3 0.3"),
    "yolo polygon with a confidence": yolo("1 0.1 0.2 0.4 0.1 0.3 0.3 0.2 0.2 0.9"),
    "yolo key points": {
        "data.yaml": "kpt_shape: [1, 2]\nnames: [tyre]",
        "a.txt": "0 0.25 0.2 0.3 0.2 0.9 0.9",
    },
    "cvat at half size": {
        "b.xml": cvat(
            '<box label="tyre" xtl="5" ytl="10" xbr="20" ybr="30"/>', 'width="50" height="100"'
        )
    },
    "cvat polygon": {"b.xml": cvat('<polygon label="tyre" points="10,30;20,20;40,60"/><tag/>')},
    "cvat ellipse": {
        "b.xml": cvat('<ellipse label="tyre" cx="25" cy="40" rx="20" ry="15" rotation="90"/>')
    },
    "cvat mask in a wide window": {
        "b.xml": cvat(
            '<mask label="tyre" rle="0, 0, 505, 3, 1967, 10, 9" '
            'left="5" top="10" width="50" height="60"/>'
        )
    },
    "cvat mask": {
        "b.xml": cvat(
            '<mask label="tyre" rle="0, 1200" left="10" top="20" width="30" height="40"/>'
        )
    },
    "studio polygon": {
        "b.json": studio({"points": [[10, 15], [20, 10], [40, 30]], "polygonlabels": ["tyre"]})
    },
    "studio ellipse": {
        "b.json": studio(
            {
                "x": 25,
                "y": 20,
                "radiusX": 20,
                "radiusY": 7.5,
                "rotation": 90,
                "ellipselabels": ["tyre"],
            }
        )
    },
    "studio turned about its corner": {
        "b.json": studio({"x": 40, "y": 10, "width": 40, "height": 15, "rotation": 90} | TYRE)
    },
    "studio with separate tags": {"b.json": studio(PERCENT, PERCENT | {"labels": ["tyre"]})},
    "studio in strings": {"b.json": studio(PERCENT | TYRE | {"x": "10"}).replace("200", '"200"')},
    "studio local file": {
        "b.json": studio(PERCENT | TYRE, image="/data/local-files/?d=my%20dive/a.png")
    },
    "studio signed address": {"b.json": studio(PERCENT | TYRE, image="s3://b/a.png?sig=1.2")},
    "studio minimal": {
        "b.json": json.dumps(
            [
                {
                    "image": "a.png",
                    "annotation_id": 1,
                    "tags": ["x"],
                    "label": [PERCENT | TYRE | ORIGINAL],
                }
            ]
        )
    },
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_bytes(content.encode())
        else:
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(
                folder / name
            )
    return folder


def frame(name="a.png", shape=(200, 100), stamp=0):
    return Frame(np.zeros(shape, np.uint8), stamp, name=name)


def boxes_of(path, name="a.png", number=0):
    listed = read_annotations(path).of(frame(name), number)
    return listed and [(tuple(round(side, 6) for side in box), label) for box, label in listed]


def refusal(path):
    """The message without the temporary path, which holds the test's name."""
    with pytest.raises(SonarError) as raised:
        boxes_of(path)
    return str(raised.value).removeprefix(f"{path}: ")


@pytest.mark.parametrize("kind", SAME_BOX | OTHER_FORMS)
def test_every_format_gives_the_same_box(tmp_path, kind):
    files = (SAME_BOX | OTHER_FORMS)[kind]
    write(tmp_path, files)
    assert boxes_of(tmp_path) == [(BOX, "tyre")]
    assert boxes_of(tmp_path / next(iter(files))) == [(BOX, "tyre")]
    assert boxes_of(tmp_path, "b.png") is None


def test_a_turned_rectangle_is_enclosed_and_a_turned_circle_stays(tmp_path):
    circle = '<ellipse label="c" cx="50" cy="50" rx="10" ry="10" rotation="30"/>'
    write(tmp_path, {"b.xml": cvat(cvat_box('rotation="30"') + circle)})
    (box, _), (round_one, _) = boxes_of(tmp_path)
    assert box == pytest.approx((2.0096, 15.1795, 45.9808, 49.6410), abs=1e-3)
    assert round_one == (40, 40, 20, 20)
    write(tmp_path, {"b.json": studio(PERCENT | {"rotation": 30})})
    [(box, label)] = boxes_of(tmp_path / "b.json")
    assert (box, label) == (pytest.approx((-10, 20, 45.9808, 49.6410), abs=1e-3), "")


@pytest.mark.parametrize(
    "files",
    [
        {"b.json": coco(iscrowd=1, segmentation={"counts": "x", "size": [200, 100]})},
        {"b.json": coco(ignore=True)},
        {"b.json": coco(attributes={"Difficult": "true"})},
        {"a.xml": voc(more="<difficult>1</difficult>")},
        {"b.xml": cvat(cvat_box(inner='<attribute name="is_crowd">true</attribute>'))},
        {"b.csv": "file,x,y,w,h,label,IsCrowd\na,10,20,30,40,tyre,Yes"},
        yolo("0 0.25 0.2 0.3 0.2", "Ignore"),
    ],
)
def test_flagged_regions_are_ignored_ones(tmp_path, files):
    assert boxes_of(write(tmp_path, files)) == [(BOX, "ignore")]


def test_classes_get_one_spelling_and_can_be_ignored(tmp_path, caplog):
    labels = ["can", "Can", "Can", "TYRE", "tyre", "Background", "boue\u0301e", "'=sum", ""]
    write(tmp_path, {"b.csv": HEADER + "".join(f"a,1,2,3,4,{label}\n" for label in labels)})
    annotations = read_annotations(tmp_path)
    assert annotations.labels == [*["Can"] * 3, "tyre", "tyre", "background", "bouée", "=sum", ""]
    assert annotations.ignoring([" CAN"]).labels[2:4] == ["ignore", "tyre"]
    assert not caplog.messages
    annotations.ignoring(["wal"])
    assert caplog.messages == [f"{tmp_path} has no class 'wal' to ignore"]


@pytest.mark.parametrize(
    "files",
    [
        {"b.csv": f"{HEADER}a.png,,,,,\n"},
        {"b.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\na,100,200,,,,,"},
        {"a.xml": "<annotation/>"},
        {"b.xml": cvat("")},
        {"b.json": studio({"choices": ["clear"]})},
        yolo(""),
    ],
)
def test_a_frame_can_be_marked_as_empty(tmp_path, files, caplog):
    assert boxes_of(write(tmp_path, files)) == []
    assert not caplog.messages


def test_shares_and_shapes_without_a_box_are_reported(tmp_path, caplog):
    write(tmp_path, {"a.csv": f"{HEADER}a,0.5,0.5,0.5,0.5,t", "b.csv": f"{HEADER}a,0,0,1,2,t"})
    write(tmp_path, {"c.xml": cvat("<points/><points/><polyline/>")})
    write(tmp_path, {"d.json": studio({"x": 1, "y": 1, "width": 1, "keypointlabels": ["t"]})})
    found = [boxes_of(tmp_path / name) for name in ("a.csv", "b.csv", "c.xml", "d.json")]
    assert found == [[((50, 100, 50, 100), "t")], [((0, 0, 1, 2), "t")], [], []]
    assert [message.split(": ", 1)[1] for message in caplog.messages] == [
        "its boxes run from 0 to 1, and count as shares of the frame",
        "left out the shapes that give no box: 2 points, 1 polyline",
        "left out the shapes that give no box: 1 key points or brush strokes",
    ]


def test_an_oriented_box_may_overhang(tmp_path):
    write(tmp_path, yolo("0 -0.1 0.5 0.5 0.4 1.2 0.5 0.5 1.0\n1 0.5 0.5 1 1"))
    assert boxes_of(tmp_path) == [((-10, 80, 130, 120), "can"), ((0, 0, 100, 200), "tyre")]


def test_cvat_tracks_give_the_frames_of_a_video(tmp_path):
    size = "<original_size><width>50</width><height>100</height></original_size>"
    meta = f"<meta><job>{size}</job></meta>"
    shapes = "".join(
        f'<box frame="{n}" outside="{n - 3}" xtl="5" ytl="10" xbr="20" ybr="30"/>' for n in (3, 4)
    )
    write(
        tmp_path, {"a.xml": f'<annotations>{meta}<track label="t">{shapes}</track></annotations>'}
    )
    assert [boxes_of(tmp_path, "", n) for n in (2, 3, 4)] == [None, [(BOX, "t")], None]
    assert boxes_of(tmp_path, "frame_000003.PNG") == [(BOX, "t")]


def test_label_studio_takes_the_ground_truth_or_the_last_and_never_a_skipped_one(tmp_path, caplog):
    a, b, c = (PERCENT | {"rectanglelabels": [name]} for name in "abc")
    skipped = studio_annotation(c, was_cancelled=True)
    for annotations, expected in (
        ([skipped], None),
        ([studio_annotation(a), skipped], [(BOX, "a")]),
        ([studio_annotation(a), studio_annotation(b)], [(BOX, "b")]),
        ([studio_annotation(a, ground_truth=True), studio_annotation(b)], [(BOX, "a")]),
    ):
        write(tmp_path, {"b.json": studio(annotations=annotations)})
        assert boxes_of(tmp_path) == expected
    assert sum("labelled more than once" in message for message in caplog.messages) == 2


def mask(value, dtype=np.uint8, background=0):
    pixels = np.full((200, 100, *np.shape(value)), background, dtype)
    pixels[20:60, 10:40] = value
    return pixels


def with_palette(pixels, colours):
    picture = Image.fromarray(pixels)
    picture.putpalette(colours)
    return picture


def outlined(pixels, value):
    pixels[19, 10:40] = value
    return pixels


LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncan:1,2,3::\n\ntyre:3,2,1::\n"
MASKS = {
    "numbered from 1": {"a.png": mask(2), "classes.txt": "can\ntyre"},
    "numbered from 0": {"a.png": mask(1), "classes.txt": "__background__\ntyre\ncan"},
    "black and white": {"a.png": mask(255), "classes.txt": "tyre"},
    "16 bits": {"a.png": mask(300, np.uint16), "data.yaml": "names: {300: tyre}"},
    "grey as RGB": {"a.png": mask((2, 2, 2)), "classes.txt": "can\ntyre"},
    "half size": {"a.png": mask(2)[::2, ::2], "classes.txt": "can\ntyre"},
    "void outline": {"a.png": outlined(mask(2), 255), "classes.txt": "can\ntyre"},
    "cvat colours": {
        "a.png": outlined(mask((3, 2, 1)), (224, 224, 192)),
        "labelmap.txt": LABEL_MAP,
    },
    "voc colours": {
        "a.png": mask((192, 0, 0)),
        "labelmap.txt": "background:::\n" + "a:::\n" * 8 + "tyre:::",
    },
    "cvat numbers": {"a.png": mask(2), "labelmap.txt": LABEL_MAP},
    "cvat palette": {"a.png": with_palette(mask(1), [0, 0, 0, 3, 2, 1]), "labelmap.txt": LABEL_MAP},
    "palette": {"a.png": with_palette(mask(1), [9, 9, 9, 3, 2, 1]), "classes.txt": "tyre"},
    "coloured background": {
        "a.png": mask((0, 0, 0), background=9),
        "labelmap.txt": "background:9,9,9::\ntyre:0,0,0",
    },
    "roboflow": {
        "train/a_png.rf.1f_mask.png": mask(4),
        "train/a_png.rf.1f.png": mask(7),
        "train/_classes.csv": "Pixel Value, Class\n0, background\n4, tyre\n",
    },
}


@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_gives_the_same_box(tmp_path, kind):
    assert boxes_of(write(tmp_path, MASKS[kind])) == [(BOX, "tyre")]


def test_masks_without_names_and_objects_apart(tmp_path, caplog):
    pixels = mask(255)
    pixels[100:103, 50:52] = 255
    write(tmp_path, {"one/a.png": pixels, "two/a.png": outlined(mask((0, 1, 2)), (9, 0, 0))})
    assert boxes_of(tmp_path / "one/a.png") == [(BOX, "object"), ((50, 100, 2, 3), "object")]
    assert not caplog.messages
    assert boxes_of(tmp_path / "two") == [(BOX, "class-000102"), ((10, 19, 30, 1), "class-090000")]
    assert "get numbers for names" in caplog.text


def test_an_instance_mask_parts_touching_objects(tmp_path):
    instances = mask(1)
    instances[20:60, 30:40] = 2
    write(tmp_path, {"SegmentationClass/a.png": mask(2), "SegmentationObject/a.png": instances})
    write(tmp_path, {"labelmap.txt": LABEL_MAP, "JPEGImages/a.png": mask(9)})
    write(tmp_path, {"ImageSets/Segmentation/job.txt": "a"})
    assert boxes_of(tmp_path) == [((10, 20, 20, 40), "tyre"), ((30, 20, 10, 40), "tyre")]


def test_the_marine_debris_masks_agree_with_its_boxes(debris):
    folder, name = debris / "watertank-segmentation", "marine-debris-aris3k-0"
    masks, boxes = folder / f"Masks/{name}.png", folder / f"BoxAnnotations/{name}.xml"
    found, drawn = (read_annotations(p).of(frame(name, (480, 320)), 0) for p in (masks, boxes))
    assert sorted(found) == sorted((box, label.lower()) for box, label in drawn)


ROW = "a,10,20,30,40,t"
NOISE = np.random.default_rng(0).integers(256, size=(200, 100), dtype=np.uint8)
DOTS = np.zeros((200, 100), np.uint8)
DOTS[::2, ::2] = 1
TWO_TASKS = '<annotations><track task_id="1"/><track task_id="2"/></annotations>'
BAD = [
    (
        {"b.csv": f"{HEADER}a,10,20,0,40,t"},
        r"line 2: the box \(10.0, 20.0, 0.0, 40.0\) needs a pos",
    ),
    ({"b.csv": f"{HEADER}{ROW}\na,10,20,4,0,t"}, "line 3: the box .* needs a positive"),
    ({"b.csv": f"{HEADER}a,ten,20,30,40,t"}, "line 2: x must be a number, not 'ten'"),
    ({"b.csv": f"{HEADER}a,1,inf,30,40,t"}, "line 2: y must be a number, not 'inf'"),
    ({"b.csv": f"{HEADER}a,,,,,t"}, "line 2: x must be a number, not ''"),
    ({"b.csv": f'{HEADER}a,"1,000",2,3,4,t'}, "line 2: x '1,000' may hold thousands or decimals"),
    ({"b.csv": "file;x;y;w;h\na;1.200;20,5;30;40"}, "beside '20,5', '1.200' may hold thousands"),
    ({"b.csv": f"{HEADER}{ROW},more"}, "line 2 has more cells than the header"),
    ({"b.csv": f"{HEADER},1,2,3,4,t"}, "line 2: it gives no file, stamp or frame"),
    ({"b.csv": "file,x,left,y\n"}, "more than one column gives the x"),
    ({"b.csv": ROW}, "it has no header row with the columns file, frame or stamp; x, y"),
    ({"b.csv": "x\n1"}, "it has no header row"),
    ({"b.csv": "\n" * 20 + HEADER}, "it has no header row"),
    ({"b.csv": HEADER + "a" * 200_000}, "it is no CSV file: field larger"),
    ({"b.csv": "stamp,x,y,w,h\n12:00,1,2,3,4"}, "line 2: stamp must be a number of seconds"),
    ({"b.csv": "stamp,file,x\n1,\n,a"}, "some rows give a file and others only a stamp"),
    (
        {"b.csv": "file,x,y,w,h,ignore\na,1,2,3,4,maybe"},
        "line 2: ignore must be 0 or 1, not 'maybe'",
    ),
    ({"b.csv": f"{HEADER}a,0.9,0.5,0.2,0.2,t"}, "its boxes run from 0 to 1, but some overhang"),
    ({"b.csv": f"{HEADER}a,0.5,0.9,0.2,0.2,t"}, "its boxes run from 0 to 1, but some overhang"),
    ({"b.csv": f"{HEADER}a,1,2,3,4,\x07"}, "the label .* holds a control character"),
    ({"b.csv": "file,x1,y1,x2,y2\na,-1e308,1,1e308,2"}, "line 2: the box .* is not finite"),
    ({"b.json": '{"annotations": []}'}, "as a COCO file: Object missing required field `images`"),
    ({"b.json": coco(image_id=2)}, "annotation 1: no image has the id 2"),
    ({"b.json": coco(category_id=2)}, "annotation 1: no category has the id 2"),
    (
        {"b.json": coco().replace('"id": 0', '"id": 7')},
        "two images, or two categories, have the same",
    ),
    ({"b.json": coco(bbox=[1, 2, 3])}, "annotation 1: a bbox is x, y, width and height"),
    ({"b.json": coco(bbox=[1, 2, -3, 4])}, "annotation 1: the box .* needs a positive"),
    ({"b.json": coco(bbox=None)}, "annotation 1: it has neither a bbox nor a polygon"),
    ({"b.json": coco(bbox=[], segmentation=[[1, 2, 3, 4, 5]])}, ".* needs pairs of x and y, not 5"),
    (
        {"b.json": coco({"width": 640, "height": 640})},
        ".* a picture of 640x640, and the frame is 100x200",
    ),
    ({"a.xml": voc(size=(200, 100))}, "the boxes of a.png were drawn on a picture of 200x100"),
    ({"a.xml": voc(size=(102, 200))}, "the boxes of a.png were drawn on a picture of 102x200"),
    ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>'}, "it defines XML entities"),
    ({"a.xml": "<annotation>"}, "it is not well-formed XML: no element found"),
    ({"a.xml": "<?xml version='1.0' encoding='x'?><a/>"}, "it is not well-formed XML: unknown enc"),
    ({"a.xml": "<svg/>"}, "it holds <svg>, not VOC's"),
    ({"a.xml": voc("<xmin>1</xmin>")}, "y must be a number"),
    ({"a.xml": TWO_TASKS}, "it holds the tracks of several videos"),
    (
        {"b.json": '[{"data": {"text": "a"}, "annotations": [{}]}]'},
        "Label Studio task 1: it names no picture",
    ),
    ({"b.json": "[1]"}, "as a Label Studio export: Expected `object`"),
    ({"b.json": studio(PERCENT | {"x": "left"})}, "Label Studio task 1: Expected `float`"),
    ({"b.json": studio(PERCENT | {"labels": ["a", "b"]})}, ".* a box takes one: a, b"),
    ({"b.json": studio(PERCENT | {"original_width": 0})}, ".* a region gives no size"),
    (
        {"b.json": studio({"sequence": []}).replace("original", "o")},
        ".* it tracks boxes through a video",
    ),
    ({"a.txt": "0 0.5 0.5 0.1 0.1"}, "YOLO labels need their class names"),
    (yolo("\n2 0.5 0.5 0.1 0.1"), "line 2: class 2 is not among the 2 named ones"),
    (yolo("0 0.5 0.5 0.1"), "line 1: expected a class number"),
    (yolo("0 0.5 0.5 1.1 0.1"), "line 1: YOLO boxes are shares of the frame"),
    (yolo("0 -0.1 0.5 0.1 0.1"), "line 1: YOLO boxes are shares of the frame"),
    (yolo("0 1 1 2 1 2 2"), "line 1: YOLO boxes are shares of the frame"),
    ({"a.txt": "0 1 1 1 1", "data.yaml": "- a"}, "data.yaml: it needs `names`"),
    ({"b.xml": cvat('<polygon points="1,2"/>')}, "a: a polygon needs pairs of x and y, not 2"),
    ({"a.txt": "0 1 1 1 1", "data.yaml": "nc: 2"}, "data.yaml: it needs `names`"),
    ({"a.txt": "0 1 1 1 1", "data.yaml": "names: [[a]]"}, "data.yaml: it needs `names`"),
    ({"a.txt": "0 1 1 1 1", "data.yaml": "names: ["}, "data.yaml: it is not YAML"),
    (
        {"a.txt": "0 1 1 1 1", "data.yaml": "names: {0.5: a}"},
        "data.yaml: a class number must be whole",
    ),
    ({"a.png": NOISE}, "a.png: it has 256 different values, so it is no mask"),
    ({"a.png": DOTS}, "a.png: a class falls into 5000 patches"),
    (
        {"a.png": mask(3), "classes.txt": "a\nb"},
        "a.png: the list of classes has no name for the value 3",
    ),
    ({"a.png": mask(3), "labelmap.txt": "a:1,2::"}, "labelmap.txt: expected name:red,green,blue"),
    ({"a.png": "text"}, "a.png: the bytes are no PNG"),
    ({"export.zip": "PK"}, "it is an archive: unpack it"),
]


@pytest.mark.parametrize(("files", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_file_is_refused_with_its_cause(tmp_path, files, message):
    assert re.match(message, refusal(write(tmp_path, files) / next(iter(files))))


def test_what_is_no_label_file_is_refused(tmp_path, monkeypatch):
    assert refusal(tmp_path / "none.json") == "it does not exist"
    assert refusal(tmp_path).startswith("it holds no COCO, VOC, YOLO")
    (tmp_path / "b.csv").write_bytes(f"{HEADER}a,1,2,3,4,bouée".encode("latin-1"))
    assert refusal(tmp_path) == "b.csv: it is not UTF-8 text: save it as UTF-8"
    monkeypatch.setattr("sonar_perception.io.csv_files.MAX_TEXT_BYTES", 10)
    assert refusal(tmp_path).startswith("b.csv: it is past the limit")


def test_a_size_that_was_rounded_is_scaled(tmp_path):
    write(tmp_path, {"a.xml": voc("<x>0</x><y>0</y><w>33</w><h>67</h>", size=(33, 67))})
    assert boxes_of(tmp_path) == [((0, 0, 100, 200), "tyre")]


def test_a_bug_in_a_parser_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("sonar_perception.io.labels.shapes.checked_box", lambda _: 1 / 0)
    for kind in ("csv", "voc", "coco", "cvat", "label studio"):
        with pytest.raises(ZeroDivisionError):
            read_annotations(write(tmp_path / kind, SAME_BOX[kind]))

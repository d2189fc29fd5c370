import json

import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.datasets.spans import read_spans
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.sonar.frame import Frame

VOC = "<annotation><object><name>tyre</name><bndbox>{}</bndbox></object></annotation>"
COCO = {
    "images": [{"id": 1, "file_name": "images/a.png"}],
    "categories": [{"id": 7, "name": "tyre"}],
    "annotations": [{"image_id": 1, "category_id": 7, "bbox": [10, 20, 30, 40]}],
}
SAME_BOX = {
    "csv": {"boxes.csv": "file,x,y,width,height,label\na.png,10,20,30,40,tyre\n"},
    "spreadsheet": {
        "boxes.csv": "\ufeffDive 3;;\r\n\r\nFile;X;Y;Width (px);Height;Class\r\n"
        "A.PNG;10,0;20;30;40; tyre\r\n;;;;;\r\n"
    },
    "corners": {"boxes.csv": "filename\txmin\tymin\txmax\tymax\tclass\na\t10\t20\t40\t60\ttyre\n"},
    "coco": {"boxes.json": json.dumps(COCO)},
    "voc": {"a.xml": VOC.format("<xmin>10</xmin><ymin>20</ymin><xmax>40</xmax><ymax>60</ymax>")},
    "marine debris": {"a.xml": VOC.format("<x>10</x><y>20</y><w>30</w><h>40</h>")},
    "yolo": {"a.txt": "1 0.25 0.2 0.3 0.2\n\n", "classes.txt": "can\ntyre\n"},
}


@pytest.mark.parametrize("kind", SAME_BOX)
def test_every_format_gives_the_same_box(tmp_path, kind):
    for name, text in SAME_BOX[kind].items():
        (tmp_path / name).write_bytes(text.encode())
    annotations = read_annotations(next(tmp_path.glob("boxes.*"), tmp_path))
    [(box, label)] = annotations.of(Frame(np.zeros((200, 100), np.uint8), name="a.png"), 0)
    assert (box, label) == (pytest.approx((10, 20, 30, 40)), "tyre")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,10,20,0,40,t", "positive"),
        ("a,ten,20,30,40,t", "number"),
        ('a,"1,000",2,3,4,t', "thousands"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, cause):
    (tmp_path / "boxes.csv").write_text(f"file,x,y,width,height,label\n{row}\n")
    with pytest.raises(SonarError, match=f"line 2.*{cause}"):
        read_annotations(tmp_path / "boxes.csv")


def test_a_thousands_point_is_not_taken_for_a_decimal_one(tmp_path):
    (tmp_path / "boxes.csv").write_text("file;x;y;width;height\na;1.200;20,5;30;40\n")
    with pytest.raises(SonarError, match="thousands"):
        read_annotations(tmp_path / "boxes.csv")


def test_xml_entities_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><annotation/>')
    with pytest.raises(SonarError, match="entities"):
        read_annotations(tmp_path)


def test_yaml_and_csv_lists_agree(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "- {source: dive, label: no, start: 1:05, end: 70, roi: [1, 2, 3, 4]}"
    )
    (tmp_path / "a.csv").write_text("Bag;Class;Start (s);End;x;y;w;h\ndive;no;65;1:10;1;2;3;4")
    [span] = read_spans(tmp_path / "a.yaml")
    assert span == (tmp_path / "dive", "no", 65, 70, (1, 2, 3, 4))
    assert read_spans(tmp_path / "a.csv") == [span]

"""Lists of recordings with one object each."""

import math
import re

import pytest

from sonar_perception import SonarError
from sonar_perception.datasets.spans import read_spans


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- {source: dive, label: no, start: 1:05, end: 3670, roi: [1, 2, 3, 4]}"),
        ("a.YML", "dives:\n- {Bag: dive, Class: no, from: 65, to: 3670, crop: '1,2,3,4', x: }"),
        ("a.csv", "Bag;Class;Start (s);End;x;y;w;h\ndive;no;65,0;1:01:10;1;2;3;4"),
        ("a.tsv", "source\tlabel\tstart\tend\troi\ndive\tno\t1:05\t61:10\t1 2 3 4"),
    ],
)
def test_yaml_and_csv_lists_agree(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_spans(tmp_path / name) == [(tmp_path / "dive", "no", 65, 3670, (1, 2, 3, 4))]


def test_a_span_is_by_default_the_whole_of_every_frame(tmp_path):
    (tmp_path / "a.yaml").write_text("- {source: dive, label: 007}")
    assert read_spans(tmp_path / "a.yaml") == [(tmp_path / "dive", "007", 0, math.inf, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- {source: a}", "entry 1: it gives no label$"),
        ("- {source: a, label: b}\n- {start: 1}", "entry 2: it gives no source and no label"),
        ("- {source: a, lable: b}", "entry 1 has 'lable'; expected source, label"),
        ("- {source: a, label: b, start: -1}", "entry 1: start must be seconds, m:ss or h:mm:ss"),
        ("- {source: a, label: b, end: '1:2:3:4'}", "entry 1: end must be seconds"),
        ("- {source: a, label: b, start: 5, end: 5}", "entry 1: its end, 5.0 s, is not after"),
        ("- {source: a, label: b, roi: [1, 2]}", "entry 1: roi must be x,y,width,height"),
        ("- a", "expected a list of entries"),
        ("a: []\nb: []", "expected a list of entries"),
        ("[]", "it lists no recording"),
        ("- {", "it is not YAML"),
        pytest.param(" " * (5 << 20), "it is past the limit of 4 MiB", id="large"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SonarError, match=f"^{re.escape(str(tmp_path))}/a.yaml: {message}"):
        read_spans(tmp_path / "a.yaml")

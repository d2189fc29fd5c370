import shutil
from collections import Counter

import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.boxes import intersections
from sonar_perception.datasets import proposing, similarity
from sonar_perception.datasets.dataset import Dataset, Example
from sonar_perception.datasets.manifest import CropRecord, read_manifest
from sonar_perception.datasets.splits import grouped_split
from sonar_perception.datasets.store import read_dataset
from sonar_perception.datasets.writer import writing_dataset

from helpers import write_classes

RECORD = CropRecord("dive", 1, (0, 0, 4, 4), "scene")
CROP = np.arange(16, dtype=np.uint8).reshape(4, 4)


def test_boxes_and_backgrounds_are_cut_from_a_bag(run, tmp_path, dive_bag, dive):
    run("dataset", dive_bag, "-o", "cut")
    data, by_stamp = (
        read_dataset(tmp_path / "cut"),
        {frame.stamp: (frame, boxes) for frame, boxes in dive},
    )
    assert Counter(data.labels) == Counter(label for _, b in dive for _, label in b) + Counter(
        background=20
    )
    for example, record in zip(
        data.examples, read_manifest(tmp_path / "cut").crops.values(), strict=True
    ):
        frame, boxes = by_stamp[record.stamp]
        np.testing.assert_array_equal(example.crop, frame.upright().crop(record.box))
        if example.label == "background":
            assert example.crop.all()
            assert not intersections(record.box, [box for box, _ in boxes]).any()
    assert len({example.group for example in data.examples}) == 1


def test_a_list_of_spans_cuts_a_fixed_crop(run, tmp_path, dive_bag, dive):
    (tmp_path / "list.csv").write_text(
        f"source,label,start,end\n{dive_bag},a,0,0.45\n{dive_bag},b,1.45,\n"
    )
    run("dataset", "list.csv", "--roi", "200,100,64,48", "-o", "cut")
    data = read_dataset(tmp_path / "cut")
    assert data.labels == ["a"] * 5 + ["b"] * 5
    np.testing.assert_array_equal(data.crops[-1], dive[-1][0].image[100:148, 200:264])


def test_unlabelled_frames_are_clustered(run, tmp_path, lesson_bag):
    assert "model-labelled" in run("dataset", lesson_bag, "--clusters", 3, "-o", "cut")
    assert sorted(read_dataset(tmp_path / "cut").classes) == [
        "cluster-01",
        "cluster-02",
        "cluster-03",
    ]


def test_a_model_picks_its_least_sure_crops(run, tmp_path, lesson_bag, taught):
    run("dataset", lesson_bag, "--model", taught, "--limit", 5, "-o", "cut")
    labels = read_dataset(tmp_path / "cut").labels
    assert len(labels) == 5
    assert all(label.startswith("maybe-") for label in labels)


def test_a_data_set_is_not_replaced_unasked(run, tmp_path, dive_bag):
    run("dataset", dive_bag, "--label", "a", "-o", "cut")
    assert "--overwrite" in run.fails("dataset", dive_bag, "--label", "b", "-o", "cut")
    run.fails(
        "dataset", dive_bag, "--label", "b", "--roi", "0,0,9000,9", "-o", "cut", "--overwrite"
    )
    assert read_dataset(tmp_path / "cut").classes == ["a"]
    assert [path.name for path in tmp_path.iterdir()] == ["cut"]


def test_class_names_stay_text_and_a_moved_crop_is_relabelled(tmp_path):
    labels = ["oil drum", "bouée", "../up", "a/b", ".", "50%", "manifest.json"]
    with writing_dataset(tmp_path / "set") as writer:
        for label in labels:
            writer.add(CROP, label, RECORD)
    assert read_dataset(tmp_path / "set").labels == labels
    shutil.move(next((tmp_path / "set/oil drum").iterdir()), tmp_path / "set/bouée")
    assert read_dataset(tmp_path / "set").examples[0][1:4] == ("bouée", "scene", "dive")


def test_a_link_out_of_a_data_set_is_refused(tmp_path):
    write_classes(tmp_path / "other", [CROP], ["a"])
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a").symlink_to(tmp_path / "other/a")
    with pytest.raises(SonarError, match="leads out"):
        read_dataset(tmp_path / "set")


def test_the_default_split_keeps_recordings_together():
    examples = [
        Example(CROP, label, f"scene{n}", f"dive{n // 2}") for n in range(8) for label in "ab" * 3
    ]
    train, test, method = grouped_split(Dataset("", tuple(examples)))
    assert method == "held-out recordings"
    assert {e.recording for e in train.examples}.isdisjoint(e.recording for e in test.examples)
    assert set(test.labels) == set(train.labels) == {"a", "b"}


def test_check_shows_counts_a_sheet_and_the_leak(run, tmp_path, examples):
    printed = run("dataset", "check", write_classes(tmp_path / "set", *examples))
    assert f"{len(examples[0])} crops" in printed
    assert "Leak:" in printed
    assert (tmp_path / "set-sheet.png").is_file()


def test_overwrite_knows_our_frames_and_keeps_a_crop_from_elsewhere(run, tmp_path, lesson_bag):
    run("dataset", lesson_bag, "-o", "cut")
    (tmp_path / "cut/background").rename(tmp_path / "cut/seabed")
    run("dataset", lesson_bag, "--backgrounds", 0, "-o", "cut", "--overwrite")
    assert not {"seabed", "background"} & set(read_dataset(tmp_path / "cut").classes)
    write_classes(tmp_path / "cut", [CROP], ["mine"])
    assert "which we did not write" in run.fails("dataset", lesson_bag, "-o", "cut", "--overwrite")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--limit 5", "--limit has no effect where labelled boxes are cut: add --regions detect"),
        ("--boxes /sonar/regions --model default", "--model has no effect where labelled boxes"),
        ("--split none --detail 2", "--detail and --split have no effect"),
        ("--label a --backgrounds 0", "--backgrounds has no effect with --label or a list"),
        ("--label a --boxes b.csv", "--boxes has no effect with --label"),
        ("--clusters 2 --ignore wall", "--ignore has no effect without labelled boxes"),
        ("--clusters 2 --track", "--track has no effect"),
        ("--model default --tap x", "--tap has no effect where --model picks"),
        ("--regions frame --threshold 0.1", "--threshold has no effect with regions frame"),
    ],
)
def test_an_option_with_no_effect_is_refused(run, tmp_path, dive_bag, line, message):
    assert message in run.fails("dataset", dive_bag, *line.split(), "-o", "cut")
    assert not (tmp_path / "cut").exists()


def test_check_a_list_and_pack_refuse_options_with_no_effect(run, tmp_path, dive_bag):
    assert "--limit has no effect" in run.fails("dataset", "check", "set", "--limit", 5)
    (tmp_path / "a.yaml").write_text(f"- {{source: {dive_bag}, label: a, roi: [1, 2, 3, 4]}}")
    assert "--roi has no effect" in run.fails("dataset", "a.yaml", "--roi", "1,1,9,9", "-o", "cut")
    assert "mirror has no effect: `pack` writes" in run.fails(
        "pack", dive_bag, "--mirror", "-o", "b"
    )
    assert "given twice" in run.fails("dataset", dive_bag, dive_bag, "-o", "cut")


def test_chains_of_similar_pictures_are_joined_across_blocks(monkeypatch):
    monkeypatch.setattr(similarity, "BLOCK", 2)
    angles = np.radians([0, 90, 180, 20, 270, 40, 110])
    signatures = np.float16([np.cos(angles), np.sin(angles)]).T
    groups = list(similarity.connected_groups(signatures, 0.9, [(2, 4)]))
    assert [groups.index(group) for group in groups] == [0, 1, 2, 0, 2, 0, 1]
    assert list(similarity.has_twin(signatures[:3], signatures[3:])) == [0, 1]


def test_clusters_gather_like_embeddings_with_the_largest_first(monkeypatch):
    monkeypatch.setattr(proposing, "BLOCK", 3)
    kinds = [1, 0, 0, 2, 0, 1, 0]
    embeddings = np.int8(100 * np.eye(3)[kinds] + np.arange(7)[:, None])
    candidates = [proposing.Candidate(0, 0, (0, 0, 1, 1), row, "", 0) for row in embeddings]
    assert proposing.cluster_names(candidates, 3) == [f"cluster-0{kind + 1}" for kind in kinds]

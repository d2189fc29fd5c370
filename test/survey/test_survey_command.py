import json
import math
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import msgspec
import numpy as np
import pymap3d
import pytest

import sonar_perception as sp
from sonar_perception.datasets.lessons import source_lessons
from sonar_perception.evaluation.contacts import Mark, score_contacts
from sonar_perception.evaluation.simulated_survey import SimulatedSurvey, fix_message
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages.frames import frame_message
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.settings import SensorSettings, SurveySettings
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.survey.exports import contacts_file, write_contacts
from sonar_perception.survey.globe import Geodetic, Georeference
from sonar_perception.survey.mosaic import MAX_PIXELS, Mosaic
from sonar_perception.survey.offline import RecordedSurvey
from sonar_perception.survey.result import Ellipse, SurveyResult

from helpers import csv_rows
from scenery import Dive, Thing, box_of, frame_at, lane, matrix, ns, tf

SURVEY = SimulatedSurvey(seed=3, objects=4, lanes=1, lane_length=16)
HOSTILE = "=<script>alert(1)</script>&"
ENU_TO_NED = matrix(yaw=90, roll=180)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A bag, a model taught on another seabed, and the objects in view."""
    folder = tmp_path_factory.mktemp("survey")
    SimulatedSurvey(seed=1).record_lessons(folder / "lessons")
    lessons = list(source_lessons(folder / "lessons", SensorSettings(), None))
    sp.load_model(TEACHING_BASE).teach_frames(lessons).save(folder / "taught.sonar")
    return folder / "dive", folder / "taught.sonar", SURVEY.record(folder / "dive")


@pytest.fixture(scope="module")
def result():
    things = [Thing(12, 1, label=HOSTILE), Thing(11, -1.5, label="can")]
    contacts = Dive().fly(lane((0, 0, 0), (12, 0, 0)), things).contacts()
    return SurveyResult(sorted(contacts, key=lambda c: c.label), "map", seconds=1800)


def blank_bag(path, poses, *, clock=0.0, origin=None, world="map", static=None):
    """Frames of nothing at 10 Hz, each recorded just after its pose."""
    beams = Beams(np.linspace(1, 10, 32), np.linspace(0.5, -0.5, 16))
    with writing_bag(path, overwrite=False) as write:
        if static:
            write("/tf_static", ns(0), static)
        for number, pose in enumerate(poses):
            seconds, raw = number / 10, RawFrame(np.full((32, 16), 60, np.uint8), beams=beams)
            if pose is not None:
                write("/tf", ns(seconds), tf(seconds, pose, world))
            if origin:
                latitude, longitude, _ = pymap3d.enu2geodetic(*pose[:3, 3], *origin, 0)
                write("/fix", ns(seconds), fix_message(ns(seconds), latitude, longitude))
            write(
                "/image", ns(seconds + 0.01), frame_message(raw._replace(stamp=ns(seconds + clock)))
            )
    return path


def paths_of(*bags, poses=None, **settings):
    survey = RecordedSurvey(SurveySettings(**settings), poses)
    for recording in map(sp.open_source, bags):
        survey.begin(recording)
        for number, frame in recording.numbered():
            survey.add(frame, [], number)
    return survey.result()


def test_a_simulated_survey_ends_in_its_objects_in_every_format(run, simulated, tmp_path):
    bag, model, targets = simulated
    outputs = [part for end in ("csv", "geojson", "kml", "HTML") for part in ("-o", f"out.{end}")]
    run("survey", bag, "--model", model, "--jobs", 1, *outputs)
    text = (tmp_path / "out.csv").read_text()
    assert text.startswith("id,label,score,x_m,y_m,z_m,")
    rows = csv_rows(text)
    assert len(rows) == len(targets) == 4
    for target in targets:
        row = min(rows, key=lambda r: math.dist(target[1:3], (float(r["x_m"]), float(r["y_m"]))))
        error = target.centre() - [float(row[f"{axis}_m"]) for axis in "xyz"]
        assert (abs(error) < (0.4, 0.4, 0.8)).all()  # One pass tells the height least well.
        assert row["label"] in (target.label, "unknown")
        latitude, longitude, _ = pymap3d.enu2geodetic(target.x, target.y, 0, 56, 3, 0)
        assert float(row["latitude"]) == pytest.approx(latitude, abs=5e-6)
        assert float(row["longitude"]) == pytest.approx(longitude, abs=8e-6)
    expected = [[float(row["longitude"]), float(row["latitude"])] for row in rows]
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [feature["geometry"]["coordinates"] for feature in features] == expected
    points = ElementTree.parse(tmp_path / "out.kml").iterfind(".//{*}coordinates")
    assert [list(map(float, point.text.split(","))) for point in points] == expected
    page = (tmp_path / "out.HTML").read_text()
    assert (page.count('<article class="card"'), page.count("data:image/webp")) == (4, 1)
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_what_cannot_work_is_refused_before_the_work(run, tmp_path, dive_bag):
    bag = blank_bag(tmp_path / "bag", [matrix()] * 3)
    (tmp_path / "old.csv").write_text("mine")
    for arguments, cause in [
        ([dive_bag], "holds no poses"),
        ([bag, "-o", "old.csv"], "pass --overwrite"),
        ([bag, "-o", "out.xlsx"], "end it in .csv, .geojson"),
        ([bag, "-o", "out.csv", "-o", "out.kml"], "--origin LATITUDE,LONGITUDE"),
        ([bag, "--world-frame", "earth"], "no frame is named earth"),
        ([bag, "--odometry-topic", "nav"], "odometry_topic is nav, but"),
        ([bag, "--alert-classes", "tire"], "alert_classes is for the node"),
        ([bag, "--no-track"], "needs tracks"),
        ([bag, "--regions", "frame"], "regions cannot be frame"),
        ([bag, bag], "given twice"),
        ([bag, "--clock-offset", 50], r"no frame of .* has a pose: .* and the last pose \d"),
    ]:
        assert re.search(cause, run.fails("survey", *arguments, "--jobs", 1))
    assert (tmp_path / "old.csv").read_text() == "mine"
    assert not list(tmp_path.glob("out.*"))


def test_a_csv_gives_the_poses_of_a_recording_that_has_none(run, tmp_path):
    bag = blank_bag(tmp_path / "bag", [None] * 21)
    (tmp_path / "nav.csv").write_text("time,x,y,heading\n1000,0,0,90\n1001,3,0,90\n")
    assert csv_rows(run("survey", bag, "--poses", "nav.csv", "--jobs", 1)) == []
    assert "10 frames of bag were not placed: the poses of base_link in map end" in run.stderr
    assert "0 contacts in map, from 11 frames over 3 m" in run.stderr


@pytest.mark.parametrize(("mount", "start"), [(None, (5, 2)), ("0,0,0", (5, 0))])
def test_poses_from_a_csv_take_the_mount_from_the_bag_unless_it_is_set(tmp_path, mount, start):
    bag = blank_bag(tmp_path / "bag", [None] * 3, static=tf(0, matrix(2), "base_link"))
    (tmp_path / "nav.csv").write_text("time,x,y,heading\n1000,5,0,0\n1001,5,1,0\n")
    [path] = paths_of(bag, poses=tmp_path / "nav.csv", mount=mount).paths
    np.testing.assert_allclose(path[0], start, atol=1e-9)


def test_a_bag_shows_how_the_clocks_differ(tmp_path):
    found = paths_of(blank_bag(tmp_path / "bag", lane((0, 0, 0), (6, 0, 0)), clock=-18))
    assert (found.frames, found.notes) == (60, ["+18.00 s was added to the sonar's stamps in bag"])


def test_dives_with_their_own_origins_are_laid_on_one_map(tmp_path):
    second_origin = pymap3d.enu2geodetic(40, 70, 0, 56, 3, 0)[:2]
    bags = [
        blank_bag(tmp_path / name, lane((0, 0, 0), (2, 0, 0)), origin=origin)
        for name, origin in (("first", (56, 3)), ("second", second_origin))
    ]
    np.testing.assert_allclose(
        [path[0] for path in paths_of(*bags).paths], [(0, 0), (40, 70)], atol=0.01
    )


def test_a_ned_world_is_drawn_and_exported_with_north_up(tmp_path, result):
    poses = [ENU_TO_NED @ pose for pose in lane((3, 0, 0), (3, 5, 0))]
    found = paths_of(blank_bag(tmp_path / "bag", poses, world="world_ned"), origin="0,0")
    np.testing.assert_allclose(found.paths[0][[0, -1]], [(3, 0), (3, 5)], atol=0.25)
    north_of_origin = msgspec.structs.replace(
        result.contacts[0], position=(1105.74, 0, 9), covariance=np.diag([4.0, 1, 1]).tolist()
    )
    assert found.latitude_longitude(north_of_origin) == pytest.approx((0.01, 0), abs=1e-7)
    assert found.ellipse(north_of_origin) == pytest.approx((4.895, 2.448, 0), abs=1e-3)


def test_the_mosaic_shows_an_echo_where_its_object_lies():
    thing, mosaic = Thing(8, 12, -2), Mosaic()
    for pose in lane((3, 5, 0), (6, 11, 0), pitch=20):
        image = np.full((500, 800), 60, np.uint8)
        if box := box_of(thing, pose):
            cv2.circle(image, (round(box.x + 12.5), round(box.y + 12.5)), 8, 255, -1)
        mosaic.add(frame_at(0)._replace(image=image), pose, seabed=-2)
    picture, (west, south, east, north) = mosaic.picture(), mosaic.bounds
    rows, columns = np.nonzero(picture[..., 1] > 200)
    share = (np.array([columns.mean(), rows.mean()]) + 0.5) / picture.shape[1::-1]
    found = west + share[0] * (east - west), north - share[1] * (north - south)
    assert found == pytest.approx(thing[:2], abs=0.06)


def test_the_mosaic_of_a_large_area_stays_small():
    mosaic = Mosaic()
    for step in range(5):
        mosaic.add(frame_at(0), matrix(-200 * step, 150 * step), None)
    assert mosaic.picture()[..., 0].size <= MAX_PIXELS
    assert mosaic.bounds == pytest.approx((-800, -8, 10, 608), abs=6)


def test_a_name_stays_text_in_every_format(result):
    placed = replace(result, georeference=Georeference(Geodetic(56, 3)))
    assert csv_rows(contacts_file(".csv", placed).decode())[0]["label"] == f"'{HOSTILE}"
    name = ElementTree.fromstring(contacts_file(".kml", placed)).find(".//{*}Placemark/{*}name")
    assert name.text.endswith(HOSTILE)
    assert b"<script>alert" not in contacts_file(".html", placed)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_report_works_in_a_browser_with_no_network(result, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    write_contacts(tmp_path / "report.html", result)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, faults = browser.new_context(offline=True).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        hostile, can = (
            page.locator(f"#pin-{c.id} ellipse").bounding_box() for c in result.contacts
        )
        assert (hostile["x"] > can["x"], hostile["y"] < can["y"]) == (True, True)
        playwright.expect(page.locator("#scale")).to_have_text(re.compile(r"\d m"))
        page.get_by_role("button", name="can ·").click()
        playwright.expect(page.locator(".card:visible")).to_contain_text(HOSTILE)
    assert faults == []


def test_contacts_are_found_duplicated_missed_or_false():
    known = [Mark("a", "tire", 0j), Mark("b", "can", 1.5 + 0j), Mark("c", "can", 20j)]
    along_east = Ellipse(1, 0.1, 90)
    contacts = [Mark("1", "Tire", 0.9 + 0j, along_east), Mark("2", "tire", 1.9 + 0.3j, along_east)]
    score = score_contacts([*contacts, Mark("3", "tire", -1.5 + 0j), Mark("4", "can", 9j)], known)
    assert [(m.contact.name, m.is_named_rightly, m.is_in_ellipse) for m in score.found] == [
        ("1", True, True),
        ("2", False, False),
    ]
    assert [(m.known.name, m.duplicates[0].name) for m in score.duplicated] == [("a", "3")]
    assert [mark.name for mark in score.false] == ["4"]
    assert score_contacts([], known).found == []


def test_evaluate_scores_a_list_of_contacts(run, result, tmp_path):
    write_contacts(tmp_path / "contacts.csv", result)
    (tmp_path / "known.csv").write_text("Targets\nClass;X (m);Y (m)\nCan;11,1;-1,5\ntire;40;3\n")
    printed = run("evaluate", "contacts.csv", "--positions", "known.csv")
    for line in ("found +1", "missed +1", "duplicated +0", "false an hour +2.0", "rightly, % +100"):
        assert re.search(line, printed)
    (tmp_path / "globe.csv").write_text("lat,lon\n56,3\n")
    assert "same kind of place" in run.fails("evaluate", "contacts.csv", "--positions", "globe.csv")

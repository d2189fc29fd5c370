import json
import resource
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.io.replay import labelled_messages
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.simulation.scene import BEAMS, simulate_dive

from helpers import csv_rows, write_images

[(RAW, BOXES)] = simulate_dive(seed=2, frames=1)


def command(probe, *arguments):
    line = [
        sys.executable,
        "-m",
        "sonar_perception",
        *map(str, arguments),
        "--ros-args",
        "-r",
        f"__ns:={probe.namespace}",
    ]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


def test_real_images_replayed_give_the_offline_results(start, run, tmp_path, debris):
    from sonar_perception.datasets.public import open_split

    test = open_split(debris / "turntable-cropped", "shuffled").test.subset(range(100))
    run("pack", write_images(tmp_path / "images", test.crops), "-o", "bag")
    options = ("--model", "minixception-96", "--regions", "frame")
    run("classify", "bag", *options, "-o", "offline.npz")
    probe, offline = start(*options), np.load("offline.npz")
    features, classes = (
        probe.listen("sonar/features", wire.IMAGE),
        probe.listen("sonar/classes", wire.CLASSIFICATION),
    )
    assert all(
        e.answer
        for e in probe.in_lockstep(labelled_messages(sp.open_source("bag"), None), probe.detections)
    )
    probe.until(lambda: len(features) == len(classes) == 100)
    images = [wire.deserialise(content, wire.IMAGE) for content in features]
    assert [wire.stamp_of(image) for image in images] == offline["stamps"].tolist()
    np.testing.assert_array_equal([image.data.view("f4") for image in images], offline["features"])
    labels = [
        wire.deserialise(content, wire.CLASSIFICATION).results[0].class_id for content in classes
    ]
    assert labels == offline["labels"].tolist()
    assert np.mean(np.array(labels) == test.labels) >= 0.95


def test_every_output_carries_the_frames_header_and_ctrl_c_is_clean(start, taught):
    probe = start("--model", taught)
    markers = probe.listen("sonar/markers", "visualization_msgs/msg/MarkerArray")
    heard = {name: probe.listen(f"sonar/{name}", wire.IMAGE) for name in ("features", "overlay")}
    driver, message = probe.driver(wire.PROJECTED), probe.message(RAW.pixels, BEAMS)
    answer = probe.until(
        lambda: (a := probe.ask(driver, message)) and markers and all(heard.values()) and a
    )
    features, overlay = (wire.deserialise(messages[-1], wire.IMAGE) for messages in heard.values())
    assert answer.header == features.header == overlay.header == message.header
    assert (features.encoding, features.height) == ("32FC1", len(answer.detections))
    assert {label for _, label in message_boxes(answer)} >= {label for _, label in BOXES}
    assert all(d.id and 1 < d.results[0].pose.pose.position.x < 4.4 for d in answer.detections)
    assert probe.info()["labels"] == ["crate", "ring", "wheel"]
    probe.process.send_signal(signal.SIGINT)
    assert probe.process.wait(20) == 0


def test_parameters_change_while_it_runs_and_bad_ones_are_refused(start, dive):
    probe, fan = start("--regions", "roi", "--roi", "1,2,30,40"), dive[0][0].image
    driver = probe.driver()
    probe.ask(driver, probe.message(fan))
    for name, value, reason in (
        ("model", "nope", "no model"),
        ("tap", "x", "no tap"),
        ("roi", "0,0,9000,9", "not fit"),
        ("threshold", 7, "0 to 1"),
    ):
        result = probe.set(name, value)
        assert not result.successful
        assert reason in result.reason
    for name, value in (("model", "minixception-32"), ("tap", "add_18"), ("roi", [5, 6, 70, 80])):
        assert probe.set(name, value).successful
    assert message_boxes(probe.ask(driver, probe.message(fan)))[0].box == (5, 6, 70, 80)
    probe.until(
        lambda: (probe.info()["model"], probe.info()["tap"]) == ("minixception-32", "add_18")
    )


def test_it_follows_a_driver_that_changes_and_explains_silence(start, dive):
    from rclpy.qos import qos_profile_sensor_data

    probe, fan = start(), dive[0][0].image
    elsewhere = probe.driver(topic="oculus/image")
    probe.until(lambda: elsewhere.topic_name in probe.status()["message"])
    png = cv2.imencode(".png", cv2.resize(fan, None, fx=0.7, fy=0.7))[1].ravel()
    for message, qos in (
        (probe.message(fan), 10),
        (probe.message(fan.astype("u2") * 257), qos_profile_sensor_data),
        (probe.message(RAW.pixels, BEAMS), 10),
        (wire.new(wire.COMPRESSED, probe.message(fan).header, "png", png), qos_profile_sensor_data),
    ):
        driver = probe.driver(message.__msgtype__, qos)
        assert probe.ask(driver, message).detections
        probe.node.destroy_publisher(driver)
    probe.until(lambda: "frames stopped" in probe.status()["message"])


def test_faulty_frames_are_counted_and_reported(start, dive):
    probe, fan = start("--regions", "frame"), dive[0][0].image
    driver, broken, unstamped = probe.driver(), probe.message(fan), probe.message(fan)
    broken.height, unstamped.header = 7, wire.new_header(0, "")
    probe.ask(driver, probe.message(fan))
    driver.publish(wire.serialise(broken))
    probe.until(
        lambda: (
            probe.status().get("refused") == "1" and "frame refused" in probe.status()["message"]
        )
    )
    for warning, message in (
        ("stamps are zero", unstamped),
        ("stamps repeat", probe.message(fan)),
        ("saturated", probe.message(np.where(fan > 70, 255, fan).astype("u1"))),
        ("drift", probe.message(fan // 8)),
    ):
        probe.until(
            lambda w=warning, m=message: probe.ask(driver, m) and w in probe.status()["message"]
        )


def test_under_overload_every_frame_is_answered_or_counted(start, dive):
    probe = start("--model", "resnet20-96", "--regions", "frame")
    driver, crop = probe.driver(qos=100), dive[0][0].image[100:200, 200:300]
    probe.ask(driver, probe.message(crop))
    probe.until(lambda: "stopped" in probe.status()["message"])
    before, burst = int(probe.status()["received"]), [probe.message(crop) for _ in range(80)]
    for message in burst:
        driver.publish(wire.serialise(message))
    probe.until(lambda: wire.peek_stamp(probe.detections[-1]) == wire.stamp_of(burst[-1]))
    probe.until(
        lambda: int(probe.status()["processed"]) + int(probe.status()["dropped"]) == before + 80
    )
    assert int(probe.status()["dropped"]) > 0


def test_live_teaching_survives_a_kill_and_a_full_disk(start, model):
    from std_srvs.srv import Trigger

    probe, bystander = start(), start()
    driver, message = probe.driver(wire.PROJECTED), probe.message(RAW.pixels, BEAMS)
    probe.ask(driver, message)
    probe.teach(message.header, BOXES)
    labels = [*model.labels, *(label for _, label in BOXES)]
    probe.until(lambda: probe.info()["labels"] == labels)
    answer = probe.ask(driver, probe.message(RAW.pixels, BEAMS))
    assert {label for _, label in message_boxes(answer)} >= {label for _, label in BOXES}
    assert bystander.info()["labels"] == model.labels
    assert sp.load_model(probe.call(Trigger, "sonar/save").message).labels == labels

    resource.prlimit(probe.process.pid, resource.RLIMIT_FSIZE, (500_000,) * 2)
    assert not probe.call(Trigger, "sonar/save").success
    assert probe.ask(driver, probe.message(RAW.pixels, BEAMS)).detections

    probe.process.kill()
    again = start(namespace=probe.namespace)
    again.until(lambda: again.status().get("lessons") == "1")
    assert again.call(Trigger, "sonar/undo").success
    again.until(lambda: again.info()["labels"] == model.labels)


def test_a_lifecycle_manager_can_start_it(start, dive):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    probe = start("--no-autostart")
    probe.until(lambda: "not configured" in probe.status()["message"])
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert probe.call(
            ChangeState, "sonar_perception/change_state", transition=Transition(id=step)
        ).success
    assert probe.ask(probe.driver(), probe.message(dive[0][0].image)).detections


def test_play_feeds_regions_from_a_topic(start, run, dive_bag):
    probe = start("--regions", "topic")
    probe.info()  # Answers are not latched, so the probe must have found the node.
    assert command(probe, "play", dive_bag, "--lockstep") == "played 20 frames, 0 unanswered\n"
    expected = [row["label"] for row in csv_rows(run("classify", dive_bag, "--regions", "topic"))]
    probe.until(lambda: len(probe.detections) == 20)
    answers = [wire.deserialise(content, wire.DETECTIONS) for content in probe.detections]
    assert [
        d.results[0].hypothesis.class_id for answer in answers for d in answer.detections
    ] == expected


def test_evaluate_agrees_live_and_offline(start, run, tmp_path, dive_bag, taught):
    command(start("--model", taught), "evaluate", dive_bag, "--live", "-o", "live")
    run("evaluate", dive_bag, "--model", taught, "-o", "offline")
    live, offline = (
        {
            row["figure"]: row["value"]
            for row in json.loads((tmp_path / name / "report.json").read_text())["summary"]["rows"]
        }
        for name in ("live", "offline")
    )
    assert live.pop("lost frames") == 0
    assert {
        figure: value for figure, value in live.items() if "latency" not in figure
    }.items() <= offline.items()


def test_the_demo(tmp_path):
    printed = subprocess.check_output(
        [sys.executable, "-m", "sonar_perception", "demo"], text=True, timeout=120
    )
    assert "60 frames answered" in printed
    assert all(f" {label} " in printed for label in ("ring", "crate", "wheel"))
    assert cv2.imread(str(tmp_path / "demo-output/demo.png")).any()


@pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not on the PATH")
def test_the_launch_file_replays_a_bag(ros, dive_bag):
    import rclpy

    from probe import Probe

    line = [
        "ros2",
        "launch",
        "sonar_perception",
        "classify.launch.py",
        f"bag:={dive_bag}",
        "namespace:=launched",
    ]
    with subprocess.Popen(line, stdin=subprocess.DEVNULL) as process:
        probe = Probe(rclpy.create_node("probe", namespace="launched"), process)
        try:
            probe.until(lambda: len(probe.detections) > 5)
        finally:
            process.send_signal(signal.SIGINT)
            probe.node.destroy_node()

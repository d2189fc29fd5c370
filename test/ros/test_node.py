import json
import signal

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
        ("beam_major", True, "has no effect"),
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


def test_a_lifecycle_manager_can_start_stop_and_misuse_it(start, dive):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    def goes(step):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{step}"))
        name = "sonar_perception/change_state"
        return probe.call(ChangeState, name, transition=transition).success

    probe = start("--no-autostart")
    assert probe.says("not configured")["level"] == "WARN"
    driver = probe.driver()
    for _ in range(2):
        assert [goes(step) for step in ("ACTIVATE", "CONFIGURE", "ACTIVATE")] == [False, True, True]
        assert not goes("CONFIGURE")
        assert probe.ask(driver, probe.message(dive[0][0].image)).detections
        assert goes("DEACTIVATE")
        assert goes("CLEANUP")


def test_settings_change_under_load_and_every_frame_is_accounted_for(start, dive):
    probe, fan = start(), dive[0][0].image
    driver = probe.driver(qos=100)
    probe.ask(driver, probe.message(fan))
    changes = [("threshold", 0.3), ("model", "minixception-32"), ("detail", 2), ("range_max", 4.4)]
    for name, value in (*changes, ("model", "default"), ("regions", "frame")):
        future = probe.request_set(name, value)
        while not probe.wait(future.done, 0.02):
            driver.publish(wire.serialise(probe.message(fan)))
        assert future.result().results[0].successful
    [whole] = message_boxes(probe.ask(driver, probe.message(fan)))
    assert whole.box == (0, 0, *fan.shape[::-1])
    status = probe.says("frames stopped")
    assert (status["level"], status["refused"]) == ("ERROR", "0")
    assert int(status["received"]) == int(status["processed"]) + int(status["dropped"])


def test_two_heads_on_one_topic_keep_their_ids_and_are_reported(start, dive, taught):
    probe, ids = start("--model", taught), {"port": set(), "starboard": set()}
    driver = probe.driver()

    def reported():
        for (head, seen), (frame, _) in zip(ids.items(), dive[::10], strict=True):
            answer = probe.ask(driver, probe.message(frame.image, frame_id=head))
            seen.add(frozenset(detection.id for detection in answer.detections))
        return "share one topic" in probe.status()["message"]

    for _ in range(3):
        reported()
    probe.until(reported)
    [port], [starboard] = ids.values()
    assert port
    assert port.isdisjoint(starboard)


def test_a_foreign_stream_points_to_teaching(start, dive, taught, capfd):
    frame, [(box, _), *_] = dive[0]
    probe = start("--model", taught, "--roi", ",".join(str(round(side)) for side in box))
    streaks = np.random.default_rng(0).exponential(size=(len(frame.image), 1))
    driver, foreign = probe.driver(), (frame.image * streaks / 2).clip(0, 255).astype("u1")
    probe.until(
        lambda: (
            probe.ask(driver, probe.message(foreign))
            and "teach it this sonar" in probe.status()["message"]
        )
    )
    assert "teach it this sonar" in capfd.readouterr().err


def test_lost_frames_are_reported_with_the_remedy(start):
    from rclpy.qos import qos_profile_sensor_data

    probe, large = start("--regions", "frame"), np.full((1024, 1536), 80, np.uint8)
    driver = probe.driver(qos=qos_profile_sensor_data)
    probe.ask(driver, probe.message(large[:64, :64]))
    probe.process.send_signal(signal.SIGSTOP)  # So that the buffers overrun on any machine.
    for _ in range(30):
        driver.publish(wire.serialise(probe.message(large)))
    probe.process.send_signal(signal.SIGCONT)
    probe.ask(driver, probe.message(large[:64, :64]))
    status = probe.says("frames were lost")
    assert status["level"] != "OK"
    assert int(status["lost"]) > 0
    assert "FASTRTPS_DEFAULT_PROFILES_FILE=" in status["message"]


def test_a_bug_is_a_traceback_and_an_error_but_not_the_end(start, dive, capfd):
    probe, fan = start(rigged=True), dive[0][0].image
    driver = probe.driver()
    probe.ask(driver, probe.message(fan))

    def fails():
        driver.publish(wire.serialise(probe.message(fan, frame_id="bug")))
        return "none is answered" in probe.status()["message"] and probe.status()

    status = probe.until(fails)
    assert status["level"] == "ERROR"
    assert "frame refused: ZeroDivisionError" in status["message"]
    assert probe.ask(driver, probe.message(fan)).detections
    assert capfd.readouterr().err.count("Traceback") == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("/**:\n  ros__parameters:\n    modle: x\n", "no parameter 'modle': did you mean 'model'?"),
        ("/**:\n  ros__parameters:\n\tmodel: x\n", "indented with spaces"),
        ("/**:\n  ros__parameters:\n    model:\n", "No value at line 3"),
        ("sonar:\n  ros__parameters:\n    model: x\n", "is meant for /sonar_perception"),
    ],
)
def test_a_faulty_parameter_file_gets_one_line(refusal, tmp_path, content, words):
    (tmp_path / "params.yaml").write_text(content)
    printed = refusal("--params-file", "params.yaml")
    assert words in printed
    assert printed.count("\n") == 1


def test_play_feeds_regions_from_a_topic(start, run, dive_bag):
    probe = start("--regions", "topic")
    probe.info()  # Answers are not latched, so the probe must have found the node.
    assert probe.command("play", dive_bag, "--lockstep") == "played 20 frames, 0 unanswered\n"
    expected = [row["label"] for row in csv_rows(run("classify", dive_bag, "--regions", "topic"))]
    probe.until(lambda: len(probe.detections) == 20)
    answers = [wire.deserialise(content, wire.DETECTIONS) for content in probe.detections]
    assert [
        d.results[0].hypothesis.class_id for answer in answers for d in answer.detections
    ] == expected


def test_evaluate_agrees_live_and_offline(start, run, tmp_path, dive_bag, taught):
    start("--model", taught).command("evaluate", dive_bag, "--live", "-o", "live")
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
        figure: value
        for figure, value in live.items()
        if "latency" not in figure and "at this threshold" not in figure
    }.items() <= offline.items()

import json
import resource
import signal
from pathlib import Path

import pytest

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.records import LabelledBox
from sonar_perception.simulation.scene import BEAMS, simulate_dive

[(RAW, BOXES)] = simulate_dive(seed=2, frames=1)
TAUGHT = {label for _, label in BOXES}


def test_live_teaching_survives_a_kill_and_a_full_disk(start, model, refusal):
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
    assert "another node of this name" in refusal("-r", f"__ns:={probe.namespace}")

    resource.prlimit(probe.process.pid, resource.RLIMIT_FSIZE, (500_000,) * 2)
    assert not probe.call(Trigger, "sonar/save").success
    assert probe.ask(driver, probe.message(RAW.pixels, BEAMS)).detections

    probe.process.kill()
    again = start(namespace=probe.namespace)
    again.until(lambda: again.status().get("lessons") == "1")
    assert again.call(Trigger, "sonar/undo").success
    again.until(lambda: again.info()["labels"] == model.labels)


def test_each_lesson_is_answered_also_if_it_overtakes_its_frame(start):
    probe = start()
    driver = probe.driver(wire.PROJECTED)
    probe.ask(driver, probe.message(RAW.pixels, BEAMS))
    late, never = (probe.message(RAW.pixels, BEAMS) for _ in range(2))
    probe.teach(never.header, BOXES)
    probe.teach(late.header, BOXES)
    probe.teach(wire.new_header(0, ""), [])  # Once this is answered, the node has all three.
    assert "boxes" in probe.receipt()["message"]
    driver.publish(wire.serialise(late))
    receipts = {receipt["stamp"]: receipt for receipt in (probe.receipt(), probe.receipt())}
    learned, refused = receipts[wire.stamp_of(late)], receipts[wire.stamp_of(never)]
    assert (learned["level"], learned["lesson"]) == ("OK", "1")
    assert refused["level"] == "ERROR"
    assert "no recent frame has the stamp" in refused["message"]


def test_nothing_waits_for_a_lesson_in_progress(start):
    from std_srvs.srv import Trigger

    probe, hold, held = start(rigged=True), Path("hold-add"), Path("held-add")
    driver = probe.driver(wire.PROJECTED)

    def begin_lesson():
        hold.touch()
        held.unlink(missing_ok=True)
        probe.teach(probe.ask(driver, probe.message(RAW.pixels, BEAMS)).header, BOXES)
        probe.until(held.exists)

    def frames_and_diagnostics_go_on():
        before = int(probe.until(lambda: probe.status().get("processed")))
        for _ in range(3):
            assert probe.ask(driver, probe.message(RAW.pixels, BEAMS)).detections
        probe.until(lambda: int(probe.status()["processed"]) >= before + 3)

    begin_lesson()
    assert probe.set("threshold", 0.3).successful
    saving = probe.request(Trigger, "sonar/save")
    frames_and_diagnostics_go_on()
    assert not saving.done()
    hold.unlink()
    assert set(sp.load_model(probe.reply(saving).message).labels) >= TAUGHT
    probe.until(lambda: set(probe.info()["labels"]) >= TAUGHT)
    assert probe.info()["threshold"] == 0.3

    begin_lesson()
    probe.request_set("threads", 2)
    frames_and_diagnostics_go_on()
    probe.process.send_signal(signal.SIGINT)
    assert probe.process.wait(60) == 0


def test_old_lessons_can_be_corrected_and_outlive_a_change_of_model(start):
    from std_srvs.srv import Trigger

    def found():
        return message_boxes(probe.ask(driver, probe.message(RAW.pixels, BEAMS)))

    def label_at(box):
        return next((name for other, name in found() if pairwise_iou([box], [other]) > 0.4), None)

    def receipt_for(topic, msgtype, *fields):
        probe.sender(topic, msgtype).publish(wire.serialise(wire.new(msgtype, *fields)))
        return probe.receipt()

    def teach(boxes, topic="sonar/teach"):
        probe.teach(probe.ask(driver, probe.message(RAW.pixels, BEAMS)).header, boxes, topic)
        receipt = probe.receipt()
        assert receipt["level"] == "OK", receipt
        return receipt

    probe = start("--no-track")
    driver, (box, label) = probe.driver(wire.PROJECTED), BOXES[0]
    assert f"learned {label}" in teach(BOXES, "sonar/teach_frame")["message"]
    assert label_at(box) == label

    pair, number = "diagnostic_msgs/msg/KeyValue", "std_msgs/msg/UInt32"
    assert receipt_for("sonar/relabel", pair, "1/0", "anchor")["level"] == "OK"
    assert label_at(box) == "anchor"
    assert "LESSON/BOX" in receipt_for("sonar/relabel", pair, "first", "anchor")["message"]
    assert "no lesson 9" in receipt_for("sonar/forget", number, 9)["message"]
    assert probe.set("model", "minixception-32").successful
    probe.until(lambda: probe.info()["model"].startswith("minixception-32"))
    assert "anchor" in probe.info()["labels"]

    assert probe.set("model", "default").successful
    assert teach([LabelledBox(box, "background")])["lesson"] == "2"
    assert receipt_for("sonar/forget", number, 1)["level"] == "OK"
    assert label_at(box) is None
    [kept] = json.loads(probe.call(Trigger, "sonar/list_lessons").message)
    assert (kept["lesson"], kept["boxes"][0]["label"]) == (2, "background")
    assert kept["boxes"][0]["width"] == pytest.approx(box.width)

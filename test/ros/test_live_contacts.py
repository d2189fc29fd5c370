import dataclasses
import math
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sonar_perception.evaluation.simulated_survey import transform_message
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages import wire
from sonar_perception.messages.frames import frame_message
from sonar_perception.simulation.echoes import Pose
from sonar_perception.simulation.scene import ALTITUDE, BEAMS, PITCH
from sonar_perception.simulation.world import Sonar, Target, World
from sonar_perception.stamps import SECOND

from helpers import ROOT, csv_rows

TARGETS = [Target("ring", 3.0, 0.45), Target("crate", 3.7, -0.45), Target("wheel", 4.4, 0.4)]
FRAMES, SPEED, AHEAD = 45, 0.5, 0.2  # The sonar sits this far ahead of the vehicle's centre.
ALERT, MARKERS = "vision_msgs/msg/Detection3D", "visualization_msgs/msg/MarkerArray"


def transform(stamp, parent, child, x, z, pitch=0.0):
    turn = (0, math.sin(pitch / 2), 0, math.cos(pitch / 2))
    return transform_message(stamp, parent, child, (x, 0, z, *turn))


def travelled(stamp):
    return SPEED * (stamp / SECOND - 1)


@pytest.fixture(scope="module")
def frames():
    world, sonar = World(4, TARGETS), Sonar(BEAMS)
    stamps = [SECOND + number * SECOND // 10 for number in range(FRAMES)]
    poses = [Pose(travelled(stamp) + AHEAD, 0, ALTITUDE, pitch=PITCH) for stamp in stamps]
    raws = [world.render(sonar, pose, stamp)[0] for pose, stamp in zip(poses, stamps, strict=True)]
    return [frame_message(raw._replace(frame_id="sonar")) for raw in raws]


@pytest.fixture(scope="module")
def bag(frames, tmp_path_factory):
    """Its poses lie between the frames, so each frame's later one comes after the frame."""
    path = tmp_path_factory.mktemp("bags") / "lane"
    with writing_bag(path, overwrite=False) as write:
        write("/tf_static", 2 * SECOND, transform(0, "base_link", "sonar", AHEAD, 0.0, PITCH))
        for number in range(FRAMES + 1):
            stamp = SECOND + (2 * number - 1) * SECOND // 20
            write("/tf", stamp, transform(stamp, "map", "base_link", travelled(stamp), ALTITUDE))
            header = wire.new_header(stamp, "base_link")
            write(
                "/altitude", stamp, wire.new("sensor_msgs/msg/Range", header, 0, 0, 0, 9, ALTITUDE)
            )
        for message in frames:
            write("/sonar/image", wire.stamp_of(message), message)
    return path


def described(detection):
    place = detection.bbox.center.position
    return detection.id, detection.results[0].hypothesis.class_id, place.x, place.y, place.z


def latest(heard):
    found = wire.deserialise(heard[-1], wire.DETECTIONS_3D).detections if heard else ()
    return [described(detection) for detection in found]


def assert_on_targets(contacts):
    for target in TARGETS:
        [place] = [contact[2:4] for contact in contacts if contact[1] == target.label]
        assert math.dist(place, (target.x, target.y)) < 0.3


def test_a_played_bag_gives_the_contacts_of_survey_and_they_last(start, run, bag, taught):
    from std_srvs.srv import Trigger

    from sonar_perception.ros.context import LATCHED

    run("survey", bag, "--model", taught, "-o", "contacts.csv")
    rows = csv_rows(Path("contacts.csv").read_text())
    probe = start("--model", taught, "--alert-classes", "Wheel")
    heard = probe.listen("sonar/contacts", wire.DETECTIONS_3D, LATCHED)
    alerts, markers = (
        probe.listen("sonar/alerts", ALERT),
        probe.listen("sonar/contact_markers", MARKERS),
    )
    probe.until(lambda: heard)
    assert probe.command("play", bag, "--lockstep") == f"played {FRAMES} frames, 0 unanswered\n"

    def agree():
        live = latest(heard)
        if [contact[:2] for contact in live] != [(row["id"], row["label"]) for row in rows]:
            return False
        offline = [[float(row[axis]) for axis in ("x_m", "y_m", "z_m")] for row in rows]
        return np.allclose([contact[2:] for contact in live], offline, atol=0.005)

    probe.until(agree)
    assert_on_targets(latest(heard))
    probe.until(lambda: probe.status().get("placed") == str(FRAMES))
    [alert] = [wire.deserialise(content, ALERT) for content in alerts]
    assert (described(alert)[1], alert.header.frame_id) == ("wheel", "map")
    captions = {marker.text for marker in wire.deserialise(markers[-1], MARKERS).markers}
    assert captions >= {f"{row['id']} {row['label']}" for row in rows}
    assert "contacts so far are in map" in probe.set("world_frame", "odom").reason

    probe.process.kill()
    probe.wait(lambda: False, 0.2)
    heard.clear()
    again = start("--model", taught, namespace=probe.namespace)
    probe.until(agree)
    assert again.call(Trigger, "sonar/clear_contacts").message == f"cleared {len(rows)} contacts"
    probe.until(lambda: not latest(heard))


def odometry(stamp):
    from nav_msgs.msg import Odometry

    message = Odometry(child_frame_id="base_link")
    message.header.frame_id = "odom"
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
    message.pose.pose.position.x, message.pose.pose.position.z = travelled(stamp), ALTITUDE
    return message


def test_late_odometry_places_frames_and_stale_odometry_is_reported(start, frames, taught):
    from rclpy.qos import qos_profile_sensor_data

    from sonar_perception.ros.context import LATCHED

    mount = f"{AHEAD},0,0,{math.degrees(PITCH)}"
    probe = start(
        "--model",
        taught,
        "--mount",
        mount,
        "--altitude",
        ALTITUDE,
        "--no-keep-contacts",
        rigged=True,
    )
    heard = probe.listen("sonar/contacts", wire.DETECTIONS_3D, LATCHED)
    driver = probe.driver(wire.PROJECTED)
    poses = probe.driver("nav_msgs/msg/Odometry", qos_profile_sensor_data, "odom")
    probe.until(
        lambda: poses.get_subscription_count() and driver.get_subscription_count() and heard
    )
    probe.wait(lambda: False, 0.5)

    Path("hold-save").touch()  # Frames must not wait while a large map is saved.
    probe.until(Path("held-save").exists)
    for message in frames:
        poses.publish(odometry(wire.stamp_of(message) - 3 * SECOND // 10))
        probe.ask(driver, message)
    poses.publish(odometry(last := wire.stamp_of(frames[-1])))
    assert not latest(heard)
    Path("hold-save").unlink()
    probe.until(lambda: len(latest(heard)) >= len(TARGETS))
    assert_on_targets(latest(heard))

    placed = probe.until(lambda: int(probe.status()["placed"]) > FRAMES - 4 and probe.status())
    assert placed["world_frame"] == "odom"
    stale = dataclasses.replace(frames[-1], header=wire.new_header(last + 60 * SECOND, "sonar"))
    probe.ask(driver, stale)
    assert int(probe.says("not placed on the map")["unplaced"]) > int(placed["unplaced"])
    assert not list(Path().rglob("contacts.db"))


def test_the_example_stops_at_its_object_with_no_pose_at_all(start, frames, taught):
    probe, twist = start("--model", taught), "geometry_msgs/msg/Twist"
    commands, driver = probe.listen("cmd_vel", twist), probe.driver(wire.PROJECTED)
    arguments = ("--ros-args", "-r", f"__ns:={probe.namespace}", "-p", "label:=wheel")

    def speed():
        return wire.deserialise(commands[-1], twist).linear.x if commands else None

    with subprocess.Popen([sys.executable, ROOT / "examples/stop_at_tire.py", *arguments]) as pilot:
        try:
            probe.until(speed)
            for message in frames:
                probe.ask(driver, message)
            probe.until(lambda: speed() == 0)
        finally:
            pilot.send_signal(signal.SIGINT)
    assert "placed" not in probe.status()["message"]

"""Drivers' own message types, published by rclpy to a real node."""

import pytest

from sonar_perception.messages import wire

from recorders import argonaut_ping, ensta_ping, sonar_image
from test_drivers import PING, TABLE


def test_the_node_reads_each_drivers_own_type(start):
    for package in ("acoustic_msgs", "oculus_interfaces", "sonar_oculus"):
        pytest.importorskip(package)
    from rclpy.serialization import deserialize_message, serialize_message

    probe = start("--regions", "frame")
    # The middle of the fan is 10 m ahead, along x in each of these frames.
    for stamp, make in enumerate((ensta_ping, argonaut_ping, sonar_image), 1):
        message = make(wire.new_header(stamp * 10**9, "oculus"), PING, bearings=TABLE)
        driver = probe.driver(message.__msgtype__)
        typed = deserialize_message(wire.serialise(message), driver.msg_type)
        again = wire.deserialise(serialize_message(typed), message.__msgtype__)
        answer = probe.ask(driver, again)
        assert answer.header == message.header
        position = answer.detections[0].results[0].pose.pose.position
        assert (position.x, position.y, position.z) == pytest.approx((10, 0, 0), abs=0.2)
        probe.node.destroy_publisher(driver)

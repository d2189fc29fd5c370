"""Cruise ahead until the sonar has confirmed a tire, and then stop.

Start the node with `alert_classes:=tire`, or leave that unset: the label is checked here too.
"""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from vision_msgs.msg import Detection3D

CRUISE_SPEED = 0.5  # In m/s.


class StopAtTire(Node):
    def __init__(self) -> None:
        super().__init__("stop_at_tire")
        self.label = self.declare_parameter("label", "tire").value
        self.stopped = False
        self.velocity = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Detection3D, "sonar/alerts", self.on_alert, 10)
        self.create_timer(0.1, self.steer)

    def on_alert(self, alert: Detection3D) -> None:
        if alert.results[0].hypothesis.class_id == self.label:
            self.stopped, place = True, alert.bbox.center.position
            where = f"({place.x:.1f}, {place.y:.1f}) in {alert.header.frame_id}"
            self.get_logger().info(f"stopping: {self.label} {alert.id} at {where}")

    def steer(self) -> None:
        command = Twist()
        # With no sonar node there would never be an alert, so the vehicle holds still.
        if not self.stopped and self.count_publishers(self.resolve_topic_name("sonar/alerts")):
            command.linear.x = CRUISE_SPEED
        self.velocity.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(StopAtTire())

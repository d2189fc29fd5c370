"""The node's output topics."""

import json
import threading

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification, Detection2DArray, VisionInfo
from visualization_msgs.msg import MarkerArray

from sonar_perception.live.engine import Answer, Engine
from sonar_perception.messages import wire
from sonar_perception.messages.frames import image_message
from sonar_perception.pipeline.messages import result_messages
from sonar_perception.reports.overlay import overlay
from sonar_perception.ros.context import LATCHED
from sonar_perception.ros.markers import markers_message
from sonar_perception.settings import topics

TYPES = {
    topics.FEATURES_TOPIC: (Image, 10),
    topics.CLASSES_TOPIC: (Classification, 10),
    topics.DETECTIONS_TOPIC: (Detection2DArray, 10),
    topics.OVERLAY_TOPIC: (Image, 1),
    topics.MARKERS_TOPIC: (MarkerArray, 1),
}


class Publishers:
    def __init__(self, node: Node) -> None:
        overrides = QoSOverridingOptions.with_default_policies()
        self._node = node
        self._topics = {
            topic: node.create_publisher(kind, topic, depth, qos_overriding_options=overrides)
            for topic, (kind, depth) in TYPES.items()
        }
        self._info = node.create_publisher(VisionInfo, topics.INFO_TOPIC, LATCHED)
        self._version = 0
        self._describing = threading.Lock()

    def publish(self, answer: Answer) -> None:
        header, frame, detections, pipeline, _ = answer
        for topic, message in result_messages(header, detections, pipeline):
            self._topics[topic].publish(wire.serialise(message))
        if (pictures := self._topics[topics.OVERLAY_TOPIC]).get_subscription_count():
            pictures.publish(
                wire.serialise(image_message(overlay(frame.image, detections), header))
            )
        if (markers := self._topics[topics.MARKERS_TOPIC]).get_subscription_count():
            markers.publish(markers_message(frame, detections))

    def describe(self, engine: Engine) -> None:
        # Lessons and parameter changes end on different threads, and the last word must be true.
        with self._describing:
            pipeline = engine.pipeline
            facts = {
                "model": pipeline.model.name,
                "hash": pipeline.model.digest,
                "tap": pipeline.tap,
                "labels": pipeline.model.labels,
                "regions": pipeline.regions,
                "threshold": pipeline.threshold,
            }
            self._version += 1
            info = VisionInfo(
                method=json.dumps(facts, ensure_ascii=False),
                database_location=engine.settings.model or pipeline.model.name,
                database_version=self._version,
            )
            info.header.stamp = self._node.get_clock().now().to_msg()
            self._info.publish(info)

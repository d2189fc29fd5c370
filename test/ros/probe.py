"""The other end of a node's topics and services."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.ros.context import LATCHED, message_class
from sonar_perception.ros.lessons import RECEIPTS_QOS
from sonar_perception.ros.player import Player
from sonar_perception.ros.private import running
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import RawFrame

PATIENCE = 90
RIGGED = str(Path(__file__).with_name("rigged_node.py"))
LEVELS = ("OK", "WARN", "ERROR")
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"


class Probe(Player):
    @classmethod
    @contextmanager
    def of_new_node(cls, namespace, *options, rigged=False):
        """A rigged node's lessons can be held, and one frame_id trips a bug: see rigged_node.py."""
        program = [RIGGED] if rigged else ["-m", "sonar_perception"]
        arguments = (*program, "node", *map(str, options), "--ros-args", "-r", f"__ns:={namespace}")
        with running(*arguments) as process:
            probe = cls(rclpy.create_node(f"probe_{process.pid}", namespace=namespace), process)
            try:
                yield probe
            finally:
                probe.node.destroy_node()

    def __init__(self, node, process):
        super().__init__(node, SensorSettings())
        self.process, self.namespace = process, node.get_namespace()
        self.detections = self.listen("sonar/detections", wire.DETECTIONS)
        self._infos = self.listen("sonar/info", wire.VISION_INFO, LATCHED)
        self._diagnostics = self.listen("/diagnostics", DIAGNOSTICS)
        self._receipts = self.listen("sonar/receipts", DIAGNOSTICS, RECEIPTS_QOS)
        self._senders = {}
        self._stamp = 10**9

    def until(self, done):
        assert self.wait(done, PATIENCE), self.status()
        return done()

    def info(self):
        return json.loads(
            wire.deserialise(self.until(lambda: self._infos)[-1], wire.VISION_INFO).method
        )

    def status(self):
        """The latest diagnostics: the figures, the "level" and the "message"."""
        for content in reversed(self._diagnostics):
            [status] = wire.deserialise(content, DIAGNOSTICS).status
            if status.name == f"{self.namespace}/sonar_perception":
                return _as_dict(status)
        return {"message": "", "level": None}

    def says(self, words):
        """Wait for diagnostics with these words, and return them."""
        return self.until(lambda: words in (status := self.status())["message"] and status)

    def receipt(self):
        """Wait for the next answer to a lesson."""
        message = wire.deserialise(self.until(lambda: self._receipts).popleft(), DIAGNOSTICS)
        return _as_dict(message.status[0]) | {"stamp": wire.stamp_of(message)}

    def command(self, *arguments):
        """Run a command in the node's namespace, and return what it prints."""
        line = [sys.executable, "-m", "sonar_perception", *map(str, arguments)]
        line += ["--ros-args", "-r", f"__ns:={self.namespace}"]
        return subprocess.check_output(line, text=True, timeout=180)

    def driver(self, msgtype=wire.IMAGE, qos=10, topic="sonar/image"):
        return self.node.create_publisher(message_class(msgtype), topic, qos)

    def message(self, pixels, beams=None, frame_id="head"):
        self._stamp += 10**8
        return frame_message(RawFrame(pixels, self._stamp, frame_id, beams))

    def ask(self, driver, message):
        """Publish until the node has found the driver and answers."""
        self.detections.clear()
        for _ in range(2 * PATIENCE):
            driver.publish(wire.serialise(message))
            if self.wait(
                lambda: any(wire.peek_stamp(d) == wire.stamp_of(message) for d in self.detections),
                0.5,
            ):
                return wire.deserialise(self.detections[-1], wire.DETECTIONS)
        raise AssertionError(self.status())

    def sender(self, topic, msgtype):
        """A publisher that the node has found."""
        if topic not in self._senders:
            self._senders[topic] = self.driver(msgtype, 100, topic)
            self.until(self._senders[topic].get_subscription_count)
            self.wait(lambda: False, 0.5)
        return self._senders[topic]

    def teach(self, header, boxes, topic="sonar/teach"):
        self.sender(topic, wire.DETECTIONS).publish(wire.serialise(boxes_message(header, boxes)))

    def request(self, kind, name, **fields):
        """Call a service, and return the future of its reply."""
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(PATIENCE)
        self.wait(lambda: False, 0.3)  # The reply's way back is matched a little later.
        return client.call_async(kind.Request(**fields))

    def reply(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **fields):
        return self.reply(self.request(kind, name, **fields))

    def request_set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.request(SetParameters, "sonar_perception/set_parameters", parameters=parameters)

    def set(self, name, value):
        return self.reply(self.request_set(name, value)).results[0]


def _as_dict(status):
    values = {pair.key: pair.value for pair in status.values}
    return {"message": status.message, "level": LEVELS[status.level]} | values

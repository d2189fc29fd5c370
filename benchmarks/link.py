"""A node in its own process, and a driver's end of its topics."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path

import psutil
import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from benchmarks.survey_speed import fill_store
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import boxes_message
from sonar_perception.messages.frames import frame_message
from sonar_perception.records import Grey
from sonar_perception.ros import private
from sonar_perception.ros.context import ros_running
from sonar_perception.ros.player import Player
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.topics import FEATURES_TOPIC, RECEIPTS_TOPIC, TEACH_TOPIC
from sonar_perception.sonar.frame import RawFrame


@contextmanager
def on_loopback() -> Iterator[None]:
    private.isolate()
    with ros_running():
        yield


class Link(Player):
    @classmethod
    @contextmanager
    def to(cls, name: str, contacts: int = 0) -> Iterator["Link"]:
        """`name` is a kind of peer, or anything else for our node with so many contacts."""
        with tempfile.TemporaryDirectory() as state:
            if contacts:
                fill_store(Path(state, name, "sonar_perception", "contacts.db"), contacts)
            ours = ("-m", "sonar_perception", "node", "--state-folder", state)
            program = ("-m", "benchmarks.peer", name) if name in ("echo", "eager") else ours
            remaps = ("--ros-args", "-r", f"__ns:=/{name}", "--log-level", "error")
            with private.running(*program, *remaps) as process:
                link = cls(name, psutil.Process(process.pid))
                try:
                    yield link
                finally:
                    link.node.destroy_node()

    def __init__(self, name: str, process: psutil.Process) -> None:
        super().__init__(rclpy.create_node("driver", namespace=name), SensorSettings())
        self.process, self._stamps = process, count(1)
        self.latencies: list[float] = []
        self.answer_times: list[float] = []
        self._sent: dict[int, float] = {}
        self._driver = self.node.create_publisher(Image, "sonar/image", 10)
        self._features = self.node.create_subscription(
            Image, FEATURES_TOPIC, self._heard, 100, raw=True
        )
        self._diagnostics = self.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        self._lessons = self.node.create_publisher(Detection2DArray, TEACH_TOPIC, 10)
        self.receipts = self.listen(RECEIPTS_TOPIC, "diagnostic_msgs/msg/DiagnosticArray")
        self._save = self.node.create_client(Trigger, "sonar/save")
        self._set = self.node.create_client(SetParameters, "sonar_perception/set_parameters")

    def _heard(self, content: bytes) -> None:
        self.answer_times.append(now := time.perf_counter())
        self.latencies.append(now - self._sent.pop(wire.peek_stamp(content)))

    def leave_driving_to_player(self) -> None:
        """For a replay, whose frames have a type and stamps of their own."""
        self.node.destroy_publisher(self._driver)
        self.node.destroy_subscription(self._features)

    def teach(self, frame: LabelledFrame) -> None:
        header = wire.new_header(self.publish(frame.image), "")
        self._lessons.publish(wire.serialise(boxes_message(header, frame.boxes)))

    def save_and_reload(self) -> None:
        """Ask for both, and wait for neither."""
        self._save.call_async(Trigger.Request())
        model = Parameter("model", value="default").to_parameter_msg()
        self._set.call_async(SetParameters.Request(parameters=[model]))

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def publish(self, image: Grey) -> int:
        """Returns the frame's stamp."""
        stamp = next(self._stamps) * 10**7
        content = wire.serialise(frame_message(RawFrame(image, stamp)))
        self._sent[stamp] = time.perf_counter()
        self._driver.publish(content)
        return stamp

    def ask(self, image: Grey, patience: float = 5) -> bool:
        before = len(self.latencies)
        self.publish(image)
        return self.wait(lambda: len(self.latencies) > before, patience)

    def connect(self, image: Grey) -> None:
        if not any(self.ask(image, 0.05) for _ in range(1000)):
            raise TimeoutError("the node does not answer")

    def stream(self, images: Sequence[Grey], hertz: float, seconds: float) -> list[float]:
        """Publish at a steady rate, and return the answers' latencies."""
        self.latencies, started = [], time.monotonic()
        for number, image in zip(range(1, round(hertz * seconds) + 1), cycle(images)):
            self.publish(image)
            self.wait(lambda: False, started + number / hertz - time.monotonic())
        return self.latencies

    def counts(self) -> dict[str, int]:
        """From the first diagnostics after the stream has drained."""
        self.wait(lambda: False, 2.2)
        statuses = [
            wire.deserialise(c, "diagnostic_msgs/msg/DiagnosticArray").status[0]
            for c in self._diagnostics
        ]
        values = [s for s in statuses if s.name.startswith(self.node.get_namespace())][-1].values
        return {pair.key: int(pair.value) for pair in values if pair.value.isdecimal()}

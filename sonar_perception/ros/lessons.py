"""Live teaching: the topics and services that change the journal, and the answer to each."""

import json
import re
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header, UInt32
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from sonar_perception.errors import SonarError
from sonar_perception.live.engine import Engine
from sonar_perception.live.faults import explain
from sonar_perception.live.health import Health
from sonar_perception.live.journal import Journal, Receipt
from sonar_perception.live.recent import Arrival, RecentFrames, Wanted
from sonar_perception.live.teaching_queue import MAX_JOBS, TeachingQueue
from sonar_perception.log import log
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.models.lessons import Lesson
from sonar_perception.ros.threads import CallbackThread
from sonar_perception.settings import topics
from sonar_perception.stamps import SECOND, stamp_text

# A sender that starts to listen only after it has sent still gets its receipt.
RECEIPTS_QOS = QoSProfile(depth=MAX_JOBS, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Edit = Callable[[Journal], Receipt]


class Lessons:
    """`engine` gives the node's engine, and raises while there is none."""

    def __init__(
        self,
        node: Node,
        engine: Callable[[], Engine],
        health: Health,
        on_change: Callable[[], None],
    ) -> None:
        self._node, self._engine, self._health, self._on_change = node, engine, health, on_change
        self.queue = TeachingQueue()
        self._receipts = node.create_publisher(DiagnosticArray, topics.RECEIPTS_TOPIC, RECEIPTS_QOS)
        node.create_subscription(KeyValue, topics.RELABEL_TOPIC, self._on_relabel, MAX_JOBS)
        node.create_subscription(UInt32, topics.FORGET_TOPIC, self._on_forget, MAX_JOBS)
        services = {"save": self._save, "undo": self._undo, "list_lessons": self._list}
        for name, job in services.items():
            node.create_service(Trigger, f"sonar/{name}", partial(self._serve, job))

    def listen(self, thread: CallbackThread, recent: RecentFrames) -> None:
        """Take lessons on the frames' thread, which finds each one its frame."""
        for topic, complete in ((topics.TEACH_TOPIC, False), (topics.TEACH_FRAME_TOPIC, True)):
            on_lesson = partial(self._on_lesson, recent, complete)
            self._node.create_subscription(
                Detection2DArray, topic, on_lesson, MAX_JOBS, callback_group=thread.group
            )

    def _on_lesson(self, recent: RecentFrames, complete: bool, message: Detection2DArray) -> None:
        header = message.header
        stamp = header.stamp.sec * SECOND + header.stamp.nanosec

        def on_found(arrival: Arrival) -> None:
            def learn(journal: Journal) -> Receipt:
                frame, boxes = self._engine().frame_of(arrival), message_boxes(message)
                return journal.add(Lesson(frame, boxes, complete=complete, source=frame.frame_id))

            self._request(header, learn, holding=len(arrival.data))

        def on_missing() -> None:
            self._refuse(header, f"no recent frame has the stamp {stamp_text(stamp)}")

        recent.request(Wanted(stamp, header.frame_id, on_found, on_missing))

    def _on_relabel(self, message: KeyValue) -> None:
        header = self._header_of(f"relabel {message.key}")
        if not (key := re.fullmatch(r"(\d{1,9})(?:/(\d{1,9}))?", message.key.strip())):
            self._refuse(header, f"the key is LESSON or LESSON/BOX, as 3/0, not {message.key!r}")
            return
        number, box = int(key[1]), int(key[2]) if key[2] else None
        self._request(header, lambda journal: journal.relabel(number, message.value, box))

    def _on_forget(self, message: UInt32) -> None:
        header = self._header_of(f"forget {message.data}")
        self._request(header, lambda journal: journal.remove(message.data))

    def _header_of(self, request: str) -> Header:
        """For the receipt of a request that has no header of its own."""
        return Header(stamp=self._node.get_clock().now().to_msg(), frame_id=request)

    def _undo(self) -> str:
        with self._engine().editing() as journal:
            journal.undo()
        self._on_change()
        return f"{journal.lessons} lessons remain"

    def _list(self) -> str:
        return json.dumps(
            [
                {
                    "lesson": entry.number,
                    "stamp": stamp_text(entry.stamp),
                    "whole_frame": entry.complete,
                    "boxes": [{"label": label, **box._asdict()} for box, label in entry.boxes],
                }
                for entry in self._engine().journal.entries()
            ],
            ensure_ascii=False,
        )

    def _save(self) -> str:
        path = self._engine().journal.save()
        log.info(f"saved {path}")
        return str(path)

    def _serve(
        self, job: Callable[[], str], _: Trigger.Request, reply: Trigger.Response
    ) -> Trigger.Response:
        """A service waits its turn, so that it covers the lessons that came before it."""
        try:
            reply.message, reply.success = self.queue.submit(job).result(), True
        except Exception as error:
            reply.message = explain(error)
            self._health.notice("service", f"a request failed: {reply.message}")
        return reply

    def _request(self, header: Header, edit: Edit, holding: int = 0) -> None:
        def if_cancelled(future: Future[None]) -> None:
            if future.cancelled():
                self._refuse(header, "the node stopped before its turn came")

        try:
            future = self.queue.submit(partial(self._run, header, edit), holding)
        except SonarError as error:
            self._refuse(header, str(error))
        else:
            future.add_done_callback(if_cancelled)

    def _run(self, header: Header, edit: Edit) -> None:
        try:
            with self._engine().editing() as journal:
                number, text = edit(journal)
            self._on_change()
        except Exception as error:  # Whatever went wrong, its sender gets an answer.
            self._refuse(header, explain(error))
        else:
            log.info(f"lesson {number}: {text}")
            self._send_receipt(header, DiagnosticStatus.OK, text, lesson=str(number))

    def _refuse(self, header: Header, reason: str) -> None:
        text = f"lesson refused: {reason}"
        log.warning(text)
        self._health.notice("lesson", text)
        self._send_receipt(header, DiagnosticStatus.ERROR, text)

    def _send_receipt(self, header: Header, level: bytes, text: str, **values: str) -> None:
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=text,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        self._receipts.publish(DiagnosticArray(header=header, status=[status]))

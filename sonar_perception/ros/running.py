"""The node's process, from its start to Ctrl-C."""

import gc
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
from threadpoolctl import threadpool_limits

from sonar_perception.live.memory import use_one_heap
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.ros.context import ros_running
from sonar_perception.ros.node import SonarNode
from sonar_perception.ros.threads import GroupExecutor

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SIGNAL_SECONDS = 0.2  # Python handles a signal only once rclpy's wait has returned.
LAST_LESSON_SECONDS = 0.5
# A frame gives up the GIL hundreds of times, and waits this long each time that a lesson has it.
GIL_SWITCH_SECONDS = 0.0002


def run_node(*defaults: "DataclassInstance") -> None:
    """Run until Ctrl-C. The settings are the parameters' defaults."""
    use_one_heap()
    cv2.setNumThreads(1)
    sys.setswitchinterval(GIL_SWITCH_SECONDS)
    wire.typestore()  # Built now, and not on the first frame.
    closed = True
    with suppress(KeyboardInterrupt), threadpool_limits(1), ros_running():
        node = SonarNode(*defaults)
        try:
            _serve(node)
        finally:
            if not (closed := node.close(LAST_LESSON_SECONDS)):
                log.warning("stopped during a lesson, which is stored whole or not at all")
    if not closed:
        os._exit(0)  # Python would wait for the lesson's thread.


def _serve(node: SonarNode) -> None:
    node.start()
    gc.freeze()  # Else a full collection holds up a frame to look at every module and old contact.
    executor = GroupExecutor(node, node.default_callback_group)
    node.executor = executor  # It is woken when a subscription is made, as for use_sim_time.
    while True:
        executor.serve(SIGNAL_SECONDS)

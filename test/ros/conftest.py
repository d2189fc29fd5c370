"""Real nodes in their own processes, on loopback, each test in a namespace of its own."""

import itertools
import os
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

NAMESPACES = (f"/test_{os.getpid()}_{number}" for number in itertools.count())


@pytest.fixture(scope="session")
def ros():
    if not find_spec("rclpy"):
        pytest.skip("rclpy is not installed")
    import rclpy

    from sonar_perception.ros.private import isolate

    isolate()
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture
def start(ros):
    """Starts a node with these options, and returns a probe that talks to it."""
    from probe import Probe

    with ExitStack() as stack:

        def start(*options, namespace=None, rigged=False):
            namespace = namespace or next(NAMESPACES)
            return stack.enter_context(Probe.of_new_node(namespace, *options, rigged=rigged))

        yield start


@pytest.fixture
def refusal(ros):
    """Starts a node that must not run, and returns what it printed."""

    def refusal(*ros_arguments):
        line = [sys.executable, "-m", "sonar_perception", "node", "--ros-args", *ros_arguments]
        ended = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
        assert ended.returncode == 1, ended.stderr
        assert "Traceback" not in ended.stderr
        return ended.stderr

    return refusal

"""Real nodes in their own processes, on loopback, each test in a namespace of its own."""

import itertools
import os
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

        def start(*options, namespace=None):
            return stack.enter_context(Probe.of_new_node(namespace or next(NAMESPACES), *options))

        yield start

import shutil
import signal
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not on the PATH")

LAUNCH = ["ros2", "launch", "sonar_perception", "classify.launch.py"]


def test_it_replays_a_bag_and_ctrl_c_is_clean(ros, dive_bag):
    import rclpy

    from probe import Probe

    line = [*LAUNCH, f"bag:={dive_bag}", "namespace:=launched"]
    with subprocess.Popen(line, stdin=subprocess.DEVNULL) as process:
        probe = Probe(rclpy.create_node("probe", namespace="launched"), process)
        try:
            probe.until(lambda: probe.detections)
        finally:
            process.send_signal(signal.SIGINT)
            probe.node.destroy_node()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("model:=nope", "no model"),
        ("bag:=nowhere", "nowhere does not exist"),
        ("modle:=default", "no launch argument 'modle'"),
    ],
)
def test_it_ends_with_an_error_when_it_cannot_work(ros, argument, words):
    ended = subprocess.run(
        [*LAUNCH, argument],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert ended.returncode == 1
    assert words in ended.stdout + ended.stderr

"""A review server on a thread, and a client that speaks to it as the page does."""

import json
import threading
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

import sonar_perception as sp
from sonar_perception.datasets.lessons import source_lessons
from sonar_perception.evaluation.simulated_survey import SimulatedSurvey
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.review.server import Server, listen
from sonar_perception.review.workbench import Setup, Workbench
from sonar_perception.settings import SensorSettings

PATIENCE = 120  # Seconds. Only a failing test waits this long.


class Client:
    def __init__(self, address, bench=None):
        self.address, self.bench = address, bench

    def request(self, path, body=None, headers=()):
        """The status, content and headers. A path that starts with a slash carries no token."""
        url = urlsplit(self.address)
        with closing(HTTPConnection(url.netloc, timeout=PATIENCE)) as connection:
            connection.request(
                "GET" if body is None else "POST",
                path if path.startswith("/") else url.path + path,
                None if body is None else json.dumps(body),
                dict(headers),
            )
            response = connection.getresponse()
            return response.status, response.read(), response.headers

    def __call__(self, path, body=None):
        status, content, _ = self.request(f"api/{path}", body)
        assert status == 200, content
        return json.loads(content)

    def refused(self, path, body=None):
        status, content, _ = self.request(f"api/{path}", body)
        assert status in (400, 409), content
        return content.decode()

    def draw(self, number, boxes, complete=True, source=1):
        """Label a frame as one edit."""
        where = {"source": source, "frame": self(f"frames/{source}/{number}")["key"]}
        entries = [
            {"type": "label", "id": uuid4().hex, "box": box, "name": name, "origin": "drawn"}
            for box, name in boxes
        ] + [{"type": "complete"}] * complete
        changes = [{"before": None, "after": entry | where} for entry in entries]
        self("edit", {"title": "draw", "changes": changes})

    def labels(self, number, source=1):
        return self(f"frames/{source}/{number}")["labels"]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(status := self("status")):
            assert time.monotonic() < deadline, status
            time.sleep(0.1)
        return status

    def wait_until_idle(self):
        return self.wait_until(lambda status: not (status["tasks"] or status["model"]["teaching"]))


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(*sources, **options):
            bench = Workbench(Setup(sources, tmp_path / "project", **options))
            server = Server(bench, stack.enter_context(listen(0)))
            thread = threading.Thread(target=server.serve_until_stopped)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return Client(server.address, bench)

        yield start


@pytest.fixture
def client_at():
    return Client


@pytest.fixture(scope="session")
def truth(lesson_bag):
    """The true boxes of each frame of `lesson_bag`, as the page would send them."""
    recording = sp.open_source(lesson_bag)
    boxes = recording.source.boxes()
    return [
        [(list(map(float, box)), name) for box, name in boxes[frame.stamp]] for frame in recording
    ]


@pytest.fixture(scope="session")
def short_survey(tmp_path_factory):
    """A bag with poses, a model that was taught for it, and the objects that came into view."""
    folder = tmp_path_factory.mktemp("survey")
    survey = SimulatedSurvey(1, objects=5, lanes=1, lane_length=14)
    targets = survey.record(folder / "bag")
    survey.record_lessons(folder / "lessons")
    lessons = source_lessons(folder / "lessons", SensorSettings(), None)
    sp.load_model(TEACHING_BASE).teach_frames(lessons).save(folder / "taught.sonar")
    return folder / "bag", str(folder / "taught.sonar"), targets

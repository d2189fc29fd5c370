"""Everything that one server holds, and its two background threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.bag import Bag, absolute
from sonar_perception.models.catalogue import TEACHING_BASE, load_model, shipped_models
from sonar_perception.review.coach import Coach
from sonar_perception.review.contacts import ContactDesk, check_navigation
from sonar_perception.review.exchange import importing, new_output
from sonar_perception.review.project import Project, check_project_folder
from sonar_perception.review.recordings import Library, open_recordings
from sonar_perception.review.scanner import Scanner
from sonar_perception.review.tasks import Tasks
from sonar_perception.review.timeline import Timeline
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.launching import launch_line
from sonar_perception.settings.parsing import changed_values
from sonar_perception.settings.survey import SurveySettings

IDLE_SECONDS = 0.1  # How soon an idle thread notices an edit, this server's or another's.
STEPS_IN_A_ROW = 50  # The two passes take long turns, since seeking in a video is slow.


@dataclass(frozen=True)
class Setup:
    """The command's arguments."""

    sources: Sequence[Path]
    project: Path
    model: str | None = None
    sensor: SensorSettings = field(default_factory=SensorSettings)
    survey: SurveySettings = field(default_factory=SurveySettings)
    poses: Path | None = None


class Workbench:
    def __init__(self, setup: Setup) -> None:
        """Every input is checked before the project folder is made."""
        self.setup, name = setup, setup.model or TEACHING_BASE
        check_project_folder(setup.project, setup.sources)
        opened, base = open_recordings(setup.sources, setup.sensor), load_model(name)
        check_navigation(opened, setup.survey, setup.poses)
        self.tasks = Tasks()
        self.project = Project(setup.project)
        self.library = Library(opened, self.project)
        # A user's own model keeps its classes: else one correction would be all that it knew.
        extend = bool(base.labels) and name not in shipped_models()
        self.coach = Coach(base, self.project, self.library, extend=extend)
        self.scanner = Scanner(self.library, base)
        self.timeline = Timeline(self.library, self.coach, self.scanner)
        self.desk = ContactDesk(setup.survey, setup.poses, self.library, self.coach)
        self.faults: list[str] = []
        self._steps = count()

    def import_labels(self, location: str, source: int, *, complete: bool) -> str:
        """Import labels as one edit, and return its title."""
        snapshot = self.project.snapshot()
        edit = importing(location, source, self.library, snapshot, self.tasks, complete=complete)
        self.project.apply(edit)
        return edit.title

    def save_model(self) -> tuple[Path, str]:
        """The model for every edit so far, in a new file; and the line that launches it."""
        fit = self.coach.catch_up()
        if fit.problem:
            raise SonarError(fit.problem)
        if not fit.taught:
            raise SonarError("the model has learned nothing yet: draw a box around an object first")
        with new_output(self.project, self.library, "models/model-{}.sonar") as target:
            fit.pipeline.model.save(target)
        return target, self._launch_line(target)

    def _launch_line(self, model: Path) -> str:
        """It replays the first recording. Without `bag`, it listens where that was recorded."""
        first, settings = next(iter(self.library.recordings.values())), self.setup.sensor.values()
        source = first.recording.source
        if isinstance(source, Bag) and absolute(source.topic) != absolute(
            self.setup.sensor.live_topic
        ):
            settings["image_topic"] = source.topic
        if not self.setup.poses:  # The node reads no CSV, and the settings describe that one.
            settings |= changed_values(self.setup.survey)
        return launch_line(model=model, **settings, bag=first.path)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Teach and scan in the background, and close the project at the end."""
        jobs = {"Teaching": self._teach, "Scanning": self._scan}
        threads = [threading.Thread(target=self._repeat, args=job) for job in jobs.items()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.tasks.stopping.set()
            for thread in threads:
                thread.join()
            self.project.close()

    def _teach(self) -> bool:
        self.coach.catch_up()
        return False

    def _scan(self) -> bool:
        """Teaching and the page's own long tasks come first."""
        if self.coach.is_behind or self.tasks.active:
            return False
        snapshot = self.project.snapshot()
        steps: list[Callable[[], bool]] = [self.timeline.step, lambda: self.scanner.step(snapshot)]
        way = 1 if next(self._steps) // STEPS_IN_A_ROW % 2 == 0 else -1
        return any(step() for step in steps[::way])

    def _repeat(self, title: str, job: Callable[[], bool]) -> None:
        """Run a job until the server stops, and pause whenever it has nothing to do."""
        try:
            while not self.tasks.stopping.wait(0 if job() else IDLE_SECONDS):
                pass
        except BaseException as error:
            # The page must not go on showing an old model as if it were up to date.
            self.faults.append(f"{title} has stopped: {error}. Your edits are saved; start again.")
            raise

"""`demo`: check the output folder, and tell the story with ROS or without."""

import os
import sys
import webbrowser
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from sonar_perception.commands.demo import story
from sonar_perception.commands.demo.outputs import DIVE, REPORT, check_demo_folder
from sonar_perception.commands.demo.story import say
from sonar_perception.commands.demo.without_ros import in_process
from sonar_perception.commands.survey import SurveyJob, summary
from sonar_perception.errors import SonarError
from sonar_perception.io.sources.opening import open_source
from sonar_perception.models.catalogue import model_file
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.settings import PipelineSettings, SensorSettings, SurveySettings
from sonar_perception.survey.exports import write_contacts
from sonar_perception.survey.recorded import has_navigation
from sonar_perception.survey.result import SurveyResult


def run_demo(
    source: Path | None,
    output: Path | None,
    settings: PipelineSettings,
    sensor: SensorSettings,
    *,
    overwrite: bool,
    browser: bool,
) -> None:
    folder = output or Path("demo-output")
    inputs = [source, model_file(settings.model), sensor.sensor]
    check_demo_folder(folder, inputs, simulated=not source, overwrite=overwrite or not output)
    has_report = True
    if source:
        has_report = _show_recording(source, folder, settings, sensor)
    else:
        _show_simulation(folder, settings, sensor)
    say(story.next_steps(folder, source))
    # With no display, the standard library would start a browser in this terminal.
    has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if has_report and browser and has_display and sys.stdout.isatty():
        webbrowser.open((folder / REPORT).resolve().as_uri())


def _show_simulation(folder: Path, settings: PipelineSettings, sensor: SensorSettings) -> None:
    taught = replace(settings, model=str(story.teach_simulated(folder, settings, sensor).resolve()))
    targets = story.record_simulated(folder)
    _watch(folder / DIVE, folder, taught, sensor, simulated=True)
    say("3. Making the report from the recording, as `sonar-perception survey` does...")
    say(story.verdict(_report(folder / DIVE, folder, taught, sensor), targets))


def _show_recording(
    source: Path, folder: Path, settings: PipelineSettings, sensor: SensorSettings
) -> bool:
    """Returns whether there is a report."""
    _watch(source, folder, settings, sensor, simulated=False)
    if not has_navigation(open_source(source, sensor).source):
        return False
    try:
        _report(source, folder, settings, sensor)
    except SonarError as error:
        say(f"There is no map: {error}")
        return False
    return True


def _watch(
    source: Path,
    folder: Path,
    settings: PipelineSettings,
    sensor: SensorSettings,
    *,
    simulated: bool,
) -> None:
    pipeline = Pipeline.from_settings(settings)
    recording = open_source(source, sensor, need_fan=pipeline.needs_fan)
    next(iter(recording))  # Fail here with the reason, and not with a node that stays silent.
    if find_spec("rclpy"):
        from sonar_perception.commands.demo.with_ros import through_node

        answers = through_node(recording, settings, sensor)
    else:
        say("There is no ROS 2 here, so this runs the node's pipeline without it.")
        answers = in_process(recording, pipeline)
    with closing(answers):
        story.watch(answers, folder, simulated=simulated)


def _report(
    source: Path, folder: Path, settings: PipelineSettings, sensor: SensorSettings
) -> SurveyResult:
    result = SurveyJob([source], settings, sensor, SurveySettings()).run(mosaic=True)
    write_contacts(folder / REPORT, result)
    say(f"{summary(result)}. Report: {folder / REPORT}")
    return result

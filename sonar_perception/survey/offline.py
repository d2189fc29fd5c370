"""Recordings to a survey's result, by the same `Surveyor` as in the node."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.opening import Recording
from sonar_perception.log import log
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.offline import process_recording
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.coverage import Coverage
from sonar_perception.survey.globe import Georeference, require_globe
from sonar_perception.survey.navigation import Navigation
from sonar_perception.survey.recorded import attach_sonar, csv_navigation, recorded_navigation
from sonar_perception.survey.result import SurveyResult
from sonar_perception.survey.surveyor import Surveyor
from sonar_perception.survey.trajectory import NoPoseError

SAME_ORIGIN = 3.0  # Metres. Worlds whose fixes put them closer than this are one world.
BASELINE = 100.0  # Metres between the two points by which one world is laid on another.
POOR_FIT = 5.0  # Metres between fixes and poses, from which the report says so.


class RecordedSurvey:
    """Call `run` for each recording; or `begin`, then `with_motion` and `add` for each frame."""

    def __init__(
        self,
        settings: SurveySettings,
        poses: Path | None = None,
        *,
        mosaic: bool = False,
        needs_globe: bool = False,
    ) -> None:
        if settings.alert_classes:
            raise SonarError("alert_classes is for the node: a survey lists every class")
        self._surveyor, self._coverage = Surveyor(settings), Coverage(mosaic=mosaic)
        self._surveyor.on_placed = self._coverage.add
        self._from_csv = csv_navigation(poses, settings) if poses else None
        self._sources: list[str] = []
        self._notes: list[str] = []
        self._clocks = ""  # How the latest recording's stamps compare with its poses'.
        self._georeference: Georeference | None = None
        self._placed_before, self._frames = 0, 0
        self._is_ned, self._needs_globe = False, needs_globe

    def run(
        self,
        recording: Recording,
        pipeline: Pipeline,
        *,
        jobs: int = 1,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        if not pipeline.tracker:
            raise SonarError("a survey needs tracks, so track cannot be off")
        self.begin(recording, pipeline.threshold)
        pipeline.tracker.forget()
        warning = None
        for processed in process_recording(
            recording, pipeline, jobs=jobs, prepare=self.with_motion
        ):
            self.add(processed.frame, processed.detections, processed.number)
            warning = warning or pipeline.foreign_warning
            if progress:
                progress(self._frames)
        if warning:
            self._notes.append(warning.rstrip("."))

    def begin(self, recording: Recording, threshold: float = 0.0) -> None:
        """`threshold` is the pipeline's. Raises at once if no frame could be placed."""
        self._end_recording()
        surveyor, path = self._surveyor, recording.source.path
        navigation = self._from_csv or recorded_navigation(recording.source, surveyor.settings)
        navigation.axes_stated = bool(recording.decoder.settings.axes)
        navigation.kept_world = surveyor.world_frame
        first = next(iter(recording))
        if self._from_csv and not surveyor.settings.mount:
            attach_sonar(navigation, recording.source, first.frame_id)
        try:
            self._is_ned = navigation.is_ned(navigation.world_of(first.frame_id))
            navigation.check_placeable(first)
        except NoPoseError as error:
            raise SonarError(f"{path} cannot be placed on a map: {error}") from error
        georeference = navigation.georeference(first.frame_id)
        if not self._sources:
            self._georeference = require_globe(georeference) if self._needs_globe else georeference
        elif not self._from_csv:
            self._join_worlds(navigation, georeference, path)
        if georeference and georeference.misfit > POOR_FIT:
            self._note(
                f"the fixes of {path.name} lie {georeference.misfit:.0f} m from its poses, so "
                "latitudes and longitudes may be off by as much"
            )
        if navigation.clock.offset:
            seconds = navigation.clock.offset / SECOND
            self._notes.append(f"{seconds:+.2f} s was added to the sonar's stamps in {path.name}")
        surveyor.navigation, self._placed_before = navigation, surveyor.placed
        surveyor.threshold = threshold
        self._sources.append(str(path))
        last_pose = navigation.newest_stamp(first.frame_id)
        self._clocks = f"Its first frame is stamped {first.stamp / SECOND:.1f} s"
        self._clocks += f", and the last pose {last_pose / SECOND:.1f} s" if last_pose else ""

    def with_motion(self, frame: Frame) -> Frame:
        """The frame with its pose, for the tracker."""
        try:
            return frame._replace(pose=self._surveyor.navigation.place(frame).pose)
        except NoPoseError:
            return frame

    def add(self, frame: Frame, detections: Sequence[Detection], number: int) -> None:
        self._frames += 1
        self._surveyor.add(frame, detections, self._sources[-1], number)

    def result(self, model: str = "") -> SurveyResult:
        self._end_recording()
        surveyor, coverage = self._surveyor, self._coverage
        if surveyor.mapper.jumps:
            self._notes.append(f"jumps in the navigation's position: {surveyor.mapper.jumps}")
        return SurveyResult(
            contacts=surveyor.contacts(),
            world_frame=surveyor.world_frame or "",
            is_ned=self._is_ned,
            georeference=self._georeference,
            paths=coverage.paths(),
            mosaic=coverage.mosaic if coverage.mosaic and not coverage.mosaic.is_empty else None,
            sources=self._sources,
            model=model,
            frames=surveyor.placed,
            seconds=coverage.seconds,
            started=coverage.started,
            distance_run=surveyor.mapper.state(None).progress.distance_run,
            drift=surveyor.mapper.map.errors.likeliest.drift_rate,
            notes=self._notes,
        )

    def _note(self, text: str) -> None:
        log.warning(text)
        self._notes.append(text)

    def _end_recording(self) -> None:
        surveyor = self._surveyor
        surveyor.flush()
        self._coverage.interrupt()
        if self._sources and surveyor.placed == self._placed_before:
            reason = next(iter(surveyor.reasons.most_common()), ("it has none",))[0]
            raise SonarError(
                f"no frame of {self._sources[-1]} has a pose: {reason}. {self._clocks}. If the "
                "sonar has a clock of its own, set clock_offset"
            )
        for reason, count in surveyor.reasons.items():
            self._note(
                f"{count} frames of {Path(self._sources[-1]).name} were not placed: {reason}"
            )
        surveyor.reasons.clear()
        self._notes += [doubt for doubt in surveyor.navigation.doubts if doubt not in self._notes]

    def _join_worlds(self, navigation: Navigation, own: Georeference | None, path: Path) -> None:
        if not (own and self._georeference):
            self._note(
                f"{path.name} is taken to have the same origin as {Path(self._sources[0]).name}: "
                "there are no fixes in both to check that by"
            )
            return
        start, ahead = (
            self._georeference.east_north(*own.latitude_longitude(east, 0))
            for east in (0, BASELINE)
        )
        allowed = max(SAME_ORIGIN, own.misfit + self._georeference.misfit)
        if max(abs(start), abs(ahead - BASELINE)) > allowed:
            navigation.relocation = _level_move(start, ahead - start, ned=self._is_ned)


def _level_move(shift: complex, east: complex, *, ned: bool) -> Table:
    """From where it puts the origin and the east, each as east + north * 1j."""
    move, turn = np.eye(4), math.atan2(east.imag, east.real)
    move[:2, :2] = [[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]
    move[:2, 3] = shift.real, shift.imag
    axes = [1, 0, 2, 3] if ned else [0, 1, 2, 3]
    return move[np.ix_(axes, axes)]


def survey_recordings(
    recordings: Sequence[Recording],
    pipeline: Pipeline,
    settings: SurveySettings | None = None,
    poses: Path | None = None,
    *,
    jobs: int = 1,
    mosaic: bool = True,
    progress: Callable[[int], None] | None = None,
    model: str = "",
) -> SurveyResult:
    """`progress` is told how many frames are done. `model` is its name, for the report."""
    survey = RecordedSurvey(settings or SurveySettings(), poses, mosaic=mosaic)
    for recording in recordings:
        survey.run(recording, pipeline, jobs=jobs, progress=progress)
    return survey.result(model)

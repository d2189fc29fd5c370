"""The lifecycle node: a thin adapter between ROS and the engine.

Parameters, services and lifecycle run on the main thread. Frames, lessons, the survey and
diagnostics each have their own, so none of them waits for another.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.live.engine import Engine
from sonar_perception.live.faults import explain
from sonar_perception.live.health import Health
from sonar_perception.live.state import claimed, state_folder
from sonar_perception.log import log
from sonar_perception.ros import parameters
from sonar_perception.ros.diagnostics import Diagnostics, Report, RosLog
from sonar_perception.ros.lessons import Lessons
from sonar_perception.ros.publishers import Publishers
from sonar_perception.ros.stream import Stream
from sonar_perception.ros.survey import Survey
from sonar_perception.ros.threads import CallbackThread
from sonar_perception.settings import (
    NodeSettings,
    PipelineSettings,
    SensorSettings,
    SurveySettings,
    pick,
)

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

DIAGNOSTICS_SECONDS = 1.0
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
RELOADING = {"model", "threads", "device"}  # Setting one of these reads the model file again.


class SonarNode(LifecycleNode):  # type: ignore[misc]
    """Configuring loads the model, and activating subscribes."""

    def __init__(self, *defaults: "DataclassInstance") -> None:
        super().__init__("sonar_perception")
        log.handlers = [RosLog(self)]
        for settings in defaults:
            parameters.declare(self, settings)
        self.options = pick(NodeSettings, parameters.values(self))
        self.failure, self._topic = "", ""
        self._engine: Engine | None = None
        self._survey: Survey | None = None
        self._stream: Stream | None = None
        self._configured = ExitStack()  # What `on_cleanup` has to undo.
        self._apply_change: Callable[[], None] = lambda: None
        self._health, self._outputs = Health(), Publishers(self)
        self._diagnostics = Diagnostics(self)
        self._lessons = Lessons(self, self._configured_engine, self._health, self._announce)
        parameters.refuse_unused(self)
        self.add_on_set_parameters_callback(self._validate)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_change_state, service.callback)
        self._watch = CallbackThread(self, "diagnostics")
        self._watch.every(DIAGNOSTICS_SECONDS, self._diagnose)

    def start(self) -> None:
        steps = (self.trigger_configure, self.trigger_activate) if self.options.autostart else ()
        if any(step() != SUCCESS for step in steps):
            raise SonarError(self.failure)
        self._watch.start()

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        folder = state_folder(self.options.state_folder, self.get_fully_qualified_name())
        try:
            with ExitStack() as stack:
                values = parameters.values(self)
                sensor = pick(SensorSettings, values)
                self._topic = self._resolved(sensor.live_topic)
                writable = stack.enter_context(claimed(folder))
                store = folder / "contacts.db" if writable and self.options.keep_contacts else None
                engine = Engine(pick(PipelineSettings, values), sensor, folder)
                mapping = pick(SurveySettings, values)
                survey = stack.enter_context(closing(Survey(self, mapping, store, self._health)))
                survey.reconfigure(mapping, sensor)
                self._engine, self._survey, self._configured = engine, survey, stack.pop_all()
        except Exception as error:  # rclpy would swallow it without a word.
            self.failure = explain(error)
            return FAILURE
        self.failure = ""
        self._announce()
        return SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        if not (self._engine and self._survey):
            return FAILURE
        try:
            parts = (self._engine, self._survey, self._lessons, self._outputs, self._health)
            self._stream = Stream(self, lambda: self._topic, *parts)
        except Exception as error:
            self.failure = explain(error)
            return FAILURE
        self.failure = ""
        return SUCCESS

    def on_deactivate(self, _: LifecycleState | None = None) -> TransitionCallbackReturn:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()
        return SUCCESS

    def on_cleanup(self, _: LifecycleState | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        self._lessons.queue.cancel()
        self._engine = self._survey = None
        self._configured.close()
        return SUCCESS

    on_shutdown = on_cleanup

    def close(self, seconds: float) -> bool:
        """End the node. False if a lesson is still running after this long, and holds it open."""
        self._watch.stop()
        self.on_deactivate()
        if not self._lessons.queue.cancel(seconds):
            if self._survey:
                self._survey.close()
            return False
        self.on_cleanup()
        self.destroy_node()
        return True

    def set_parameters_atomically(self, changes: list[Parameter]) -> SetParametersResult:
        """Both parameter services call this. Humble has no callback for after a change."""
        engine = self._engine
        with engine.journal_lock if engine and _reloads(changes) else nullcontext():
            result = super().set_parameters_atomically(changes)
            apply, self._apply_change = self._apply_change, lambda: None
            if result.successful:
                apply()
        return result

    def _validate(self, changes: list[Parameter]) -> SetParametersResult:
        """Try the new values, and change nothing: another callback may yet refuse them."""
        try:
            if any(change.type_ == Parameter.Type.NOT_SET for change in changes):
                raise SonarError("a parameter cannot be deleted: set it to empty text")
            values = parameters.values(self, changes)
            settings, sensor = pick(PipelineSettings, values), pick(SensorSettings, values)
            mapping, topic = pick(SurveySettings, values), self._resolved(sensor.live_topic)
            if (engine := self._engine) and (survey := self._survey):
                survey.surveyor.check(mapping)
                change = engine.validate(settings, sensor, reload=_reloads(changes))

                def apply() -> None:
                    survey.reconfigure(mapping, sensor)
                    engine.apply(change)
                    self._topic = topic
                    self._announce()

                self._apply_change = apply
        except Exception as error:
            reason = explain(error)
            log.warning(f"{', '.join(change.name for change in changes)} not changed: {reason}")
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def _resolved(self, topic: str) -> str:
        errors = (NameValidationException, ValueError, RuntimeError)
        with blamed_on("image_topic or sensor is not valid", *errors):
            expand_topic_name(topic, self.get_name(), self.get_namespace())
            return str(self.resolve_topic_name(topic))

    def _configured_engine(self) -> Engine:
        if not (engine := self._engine):
            raise SonarError("the node is not configured")
        return engine

    def _announce(self) -> None:
        engine = self._configured_engine()
        self._outputs.describe(engine)
        pipeline = engine.pipeline
        log.info(f"model {pipeline.model.name}, tap {pipeline.tap}, regions {pipeline.regions}")

    def _diagnose(self) -> None:
        engine, survey, stream = self._engine, self._survey, self._stream
        report = Report(warnings=self._health.notices())
        if engine:
            report.figures["model"] = engine.pipeline.model.name
            report.figures["lessons"] = str(engine.journal.lessons)
        if survey:
            survey.diagnose(report)
        if stream:
            stream.diagnose(report)
        else:
            state = f"the node is not {'active' if engine else 'configured'}"
            if self.failure:
                report.errors["state"] = f"{state}: {self.failure}"
            else:
                report.warnings["state"] = state
        # Counted last, so that the counts include whatever a warning speaks of.
        report.figures = self._health.figures() | report.figures
        self._diagnostics.publish(report, self._topic)


def _reloads(changes: list[Parameter]) -> bool:
    return any(change.name in RELOADING for change in changes)


def _change_state(
    change: Callable[[ChangeState.Request, ChangeState.Response], ChangeState.Response],
    request: ChangeState.Request,
    reply: ChangeState.Response,
) -> ChangeState.Response:
    """rclpy raises on a transition that the present state lacks, and sends no reply."""
    try:
        return change(request, reply)
    except RuntimeError:
        step = request.transition.label or request.transition.id
        log.warning(f"lifecycle transition {step} refused: the present state does not have it")
        reply.success = False
        return reply

"""The lifecycle node: a thin adapter between ROS and the engine."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import cv2
import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger
from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError
from sonar_perception.live.engine import Engine, state_folder
from sonar_perception.live.health import Health
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.ros import parameters
from sonar_perception.ros.context import ros_running
from sonar_perception.ros.diagnostics import Diagnostics, RosLog
from sonar_perception.ros.publishers import Publishers
from sonar_perception.ros.stream import Stream
from sonar_perception.settings import NodeSettings, PipelineSettings, SensorSettings, pick

GRAPH_SECONDS, DIAGNOSTICS_SECONDS = 0.2, 1.0
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class SonarNode(LifecycleNode):  # type: ignore[misc]
    """Configuring loads the model, and activating subscribes."""

    def __init__(self, *defaults: PipelineSettings | SensorSettings | NodeSettings) -> None:
        super().__init__("sonar_perception")
        log.handlers = [RosLog(self)]
        for settings in defaults:
            parameters.declare(self, settings)
        self.options = pick(NodeSettings, parameters.values(self))
        self.failure = ""
        self._engine: Engine | None = None
        self._stream: Stream | None = None
        self._topic = ""
        self._health, self._outputs, self._diagnostics = (
            Health(),
            Publishers(self),
            Diagnostics(self),
        )
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(Trigger, "sonar/save", partial(self._serve, self._save))
        self.create_service(Trigger, "sonar/undo", partial(self._serve, self._undo))
        # Simulated time may stand still, and that is when a user most needs to hear why.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(GRAPH_SECONDS, self._follow_graph, clock=steady)
        self.create_timer(DIAGNOSTICS_SECONDS, self._diagnose, clock=steady)

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        try:
            settings, sensor, self._topic = self._settings([])
            folder = state_folder(self.options.state_folder, self.get_fully_qualified_name())
            self._engine = Engine(settings, sensor, folder)
        except (SonarError, OSError) as error:
            self.failure = str(error)
            return FAILURE
        self.failure = ""
        self._announce(self._engine)
        return SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        if not self._engine:
            return FAILURE
        self._stream = Stream(self, self._engine, self._outputs, self._health)
        self._follow_graph()
        return SUCCESS

    def on_deactivate(self, _: LifecycleState | None = None) -> TransitionCallbackReturn:
        if self._stream:
            self._stream.close()
        self._stream = None
        return SUCCESS

    def on_cleanup(self, _: LifecycleState | None = None) -> TransitionCallbackReturn:
        self._engine = None
        return self.on_deactivate()

    on_shutdown = on_cleanup

    def _settings(self, changes: list[Parameter]) -> tuple[PipelineSettings, SensorSettings, str]:
        values = parameters.values(self, changes)
        sensor = pick(SensorSettings, values)
        try:
            expand_topic_name(sensor.live_topic, self.get_name(), self.get_namespace())
            topic = self.resolve_topic_name(sensor.live_topic)
        except (NameValidationException, ValueError, RuntimeError) as error:
            raise SonarError(f"image_topic or sensor is not valid: {error}") from error
        return pick(PipelineSettings, values), sensor, topic

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        names = {change.name for change in changes}
        try:
            settings, sensor, topic = self._settings(changes)
            if self._engine:
                reload = bool(names & {"model", "threads", "device"})
                self._engine.reconfigure(settings, sensor, reload=reload)
                self._topic = topic
                self._announce(self._engine)
        except (SonarError, OSError) as error:
            log.warning(f"{', '.join(sorted(names))} not changed: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _announce(self, engine: Engine) -> None:
        self._health.model_changed()
        self._outputs.describe(engine)
        pipeline = engine.pipeline
        log.info(f"model {pipeline.model.name}, tap {pipeline.tap}, regions {pipeline.regions}")

    def _serve(
        self, action: Callable[[Engine], str], _: Trigger.Request, reply: Trigger.Response
    ) -> Trigger.Response:
        try:
            if not self._engine:
                raise SonarError("the node is not configured")
            reply.success, reply.message = True, action(self._engine)
        except (SonarError, OSError) as error:
            reply.success, reply.message = False, str(error)
            self._health.notice("service", f"a request failed: {error}")
        return reply

    def _save(self, engine: Engine) -> str:
        path = engine.save()
        log.info(f"saved {path}")
        return str(path)

    def _undo(self, engine: Engine) -> str:
        engine.undo()
        self._announce(engine)
        return f"{engine.journal.lessons} lessons remain"

    def _follow_graph(self) -> None:
        if self._stream:
            self._stream.input.follow(self._topic)

    def _diagnose(self) -> None:
        figures = self._health.figures()
        if self._engine:
            figures |= {"model": self._engine.pipeline.model.name}
            figures |= {"lessons": str(self._engine.journal.lessons)}
        if self._stream:
            warnings = self._stream.warnings(self._topic)
        elif self._engine:
            warnings = {"state": "the node is not active"}
        else:
            warnings = {
                "state": f"the node is not configured{': ' * bool(self.failure)}{self.failure}"
            }
        self._diagnostics.publish(warnings, figures, self._topic)


def run_node(settings: PipelineSettings, sensor: SensorSettings, options: NodeSettings) -> None:
    """Run until Ctrl-C. The arguments are the parameters' defaults."""
    cv2.setNumThreads(1)
    wire.typestore()  # Built now, and not on the first frame.
    with suppress(KeyboardInterrupt), threadpool_limits(1), ros_running():
        node = SonarNode(settings, sensor, options)
        try:
            if node.options.autostart:
                if node.trigger_configure() != SUCCESS:
                    raise SonarError(node.failure or "the node could not be configured")
                node.trigger_activate()
            rclpy.spin(node)
        finally:
            node.on_cleanup()
            node.destroy_node()

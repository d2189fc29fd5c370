"""The node's pipeline in this process, where there is no ROS."""

from collections.abc import Generator

from sonar_perception.commands.demo.story import Seen
from sonar_perception.io.sources.opening import Recording
from sonar_perception.messages import wire
from sonar_perception.pipeline.messages import result_messages
from sonar_perception.pipeline.offline import process_recording
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.reports.overlay import overlay
from sonar_perception.settings.topics import DETECTIONS_TOPIC


def in_process(recording: Recording, pipeline: Pipeline) -> Generator[Seen, None, None]:
    for processed in process_recording(recording, pipeline):
        frame, detections = processed.frame, processed.detections
        header = wire.new_header(frame.stamp, frame.frame_id)
        messages = dict(result_messages(header, detections, pipeline))
        yield Seen(messages[DETECTIONS_TOPIC], overlay(frame.image, detections), [])

"""`evaluate --live`: a labelled recording through the running node, frame by frame."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sonar_perception.commands.evaluate import Evaluation, describe_run
from sonar_perception.errors import SonarError
from sonar_perception.evaluation import replay
from sonar_perception.evaluation.detection import Found
from sonar_perception.evaluation.scorecard import Outcome, Scorecard
from sonar_perception.io.replay import labelled_messages
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.log import log
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.messages.frames import raw_frame
from sonar_perception.models.catalogue import load_model
from sonar_perception.ros.context import LATCHED
from sonar_perception.ros.player import NODE_SECONDS, Exchange, open_player
from sonar_perception.settings import PipelineSettings
from sonar_perception.settings.topics import DETECTIONS_TOPIC, INFO_TOPIC


def found_in(answer: wire.Message) -> list[Found]:
    """A message does not carry the objectness, so the score stands in for it."""
    best = (detection.results[0].hypothesis for detection in answer.detections)
    pairs = zip(message_boxes(answer), best, strict=True)
    return [Found(box, named.class_id, named.score, named.score) for (box, _), named in pairs]


def _outcomes(
    exchanges: Iterable[Exchange], recording: Recording, regions: str
) -> Iterator[Outcome]:
    decoder, usable = recording.decoder, 0
    for sent, answer, seconds in exchanges:
        try:
            raw = raw_frame(sent.message, decoder.settings)
            frame = decoder.decode(raw._replace(timed=not isinstance(recording.source, ImageFiles)))
        except SonarError as error:
            recording.refuse(error)
        else:
            usable += 1
            found = None if answer is None else found_in(answer)
            yield Outcome(frame, replay.objects_among(sent.boxes, regions), found, seconds)
    recording.report_refused(usable)


def _training_prints(location: str) -> set[str]:
    with suppress(SonarError):
        return replay.training_prints(load_model(location))
    log.warning(f"the node's model {location} is not here: it may have learned from this recording")
    return set()


def evaluate_live(evaluation: Evaluation) -> str:
    """The node is scored as it is set up: none of its parameters is changed."""
    if evaluation.settings != PipelineSettings() or evaluation.alarms_per_minute is not None:
        raise SonarError(
            "--live scores the node as it runs: set the model, regions and threshold there"
        )
    evaluation.check_output()
    with open_player(evaluation.sensor) as player:
        recording = open_source(evaluation.source, player.sensor, any_topic=True)
        infos = player.listen(INFO_TOPIC, wire.VISION_INFO, LATCHED)
        answers = player.listen(DETECTIONS_TOPIC, wire.DETECTIONS)
        if not player.wait(lambda: infos, NODE_SECONDS):
            raise SonarError(
                f"no node publishes {player.node.resolve_topic_name(INFO_TOPIC)}: start it first"
            )
        info = wire.deserialise(infos[-1], wire.VISION_INFO)
        facts = json.loads(info.method)
        regions = facts["regions"]
        truth = replay.true_boxes(recording, evaluation.boxes, facts["labels"], evaluation.ignored)
        entries = (
            e
            for e in labelled_messages(recording, truth)
            if regions != "topic" or e.boxes is not None
        )
        outcomes = _outcomes(player.in_lockstep(entries, answers), recording, regions)
        card = Scorecard(outcomes, _training_prints(info.database_location))
    how = f"live, {describe_run(facts['model'], regions, facts['threshold'])}"
    return evaluation.report(card, how, detecting=regions == "detect", live=True)

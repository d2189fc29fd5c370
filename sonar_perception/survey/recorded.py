"""The navigation that a recording holds, or that a CSV gives for it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

from sonar_perception.errors import SonarError, refuse_unused
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.source import Source
from sonar_perception.log import log
from sonar_perception.messages.wire import Message, stamp_of
from sonar_perception.settings.parsing import changed_values
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.survey.navigation import BODY, Navigation
from sonar_perception.survey.pose_csv import read_poses
from sonar_perception.survey.topics import ODOMETRY, TRANSFORM_TYPES, choose_topics, is_static

CLOCK_FRAMES = 100  # The first frames of a bag, on which the two clocks are compared.


def has_navigation(source: Source) -> bool:
    """Whether it may hold poses. This reads no message."""
    kinds = source.topics.values() if isinstance(source, Bag) else ()
    return any(kind in (*TRANSFORM_TYPES, ODOMETRY) for kind in kinds)


def navigation_messages(
    bag: Bag, settings: SurveySettings | None = None
) -> Iterator[tuple[int, str, Message]]:
    """Each with its recording time and its topic, in that order, the static transforms first."""
    topics = choose_topics(bag.topics.items(), settings or SurveySettings()).topics
    for group in filter(is_static, topics), (topic for topic in topics if not is_static(topic)):
        for time, topic, message in bag.read_together(group):
            if isinstance(message, SonarError):
                bag.note_loss(f"skipped messages on {topic}: {message}")
            else:
                yield time, topic, message


def csv_navigation(poses: Path, settings: SurveySettings) -> Navigation:
    topics = (name for name in changed_values(settings) if name.endswith("_topic"))
    refuse_unused(topics, ": --poses gives the navigation")
    navigation = Navigation(settings, live=False)
    read_poses(poses, navigation)
    return navigation


def attach_sonar(navigation: Navigation, source: Source, sonar_frame: str) -> None:
    """For poses from a CSV with no `mount`: the bag's static transforms serve, if it has them."""
    if isinstance(source, Bag):
        messages = navigation_messages(source)
        for _, topic, message in takewhile(lambda entry: is_static(entry[1]), messages):
            navigation.receive(topic, message)
    if is_attached := navigation.is_attached(sonar_frame):
        log.info(f"the poses are taken for those of {BODY}, to which the bag attaches the sonar")
    else:
        log.info("the poses are taken for the sonar's own; if they are the vehicle's, set mount")
    navigation.reconfigure(replace(navigation.settings, mount=None if is_attached else "0,0,0"))


def recorded_navigation(source: Source, settings: SurveySettings) -> Navigation:
    if not (isinstance(source, Bag) and has_navigation(source)):
        raise SonarError(
            f"{source.path} holds no poses (/tf or nav_msgs/Odometry): give a navigation CSV "
            "with --poses, or use `classify` for positions in the sonar's own frame"
        )
    choice = choose_topics(source.topics.items(), settings)
    if choice.missing:
        raise SonarError(f"{source.path}: {choice.missing[0]}")
    for doubt in choice.ambiguous:
        log.warning(f"{source.path}: {doubt}")
    navigation = Navigation(settings, live=False)
    arrivals = deque(
        (time, stamp_of(message), message.header.frame_id)
        for time, message in islice(source.read(source.topic), CLOCK_FRAMES)
        if not isinstance(message, SonarError)
    )
    for time, topic, message in navigation_messages(source, settings):
        while arrivals and arrivals[0][0] < time and not is_static(topic):
            navigation.note_arrival(*arrivals.popleft()[1:])
        try:
            navigation.receive(topic, message)
        except SonarError as error:
            source.note_loss(f"skipped messages on {topic}: {error}")
    navigation.clock.in_doubt = False  # Nothing more will come to settle it.
    return navigation

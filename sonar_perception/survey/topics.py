"""Which topics carry the navigation. The node, `play` and `survey` choose alike."""

from collections.abc import Iterable
from typing import NamedTuple

from sonar_perception.settings.survey import SurveySettings

TRANSFORMS = "tf2_msgs/msg/TFMessage"
ODOMETRY = "nav_msgs/msg/Odometry"
FIX = "sensor_msgs/msg/NavSatFix"
RANGE = "sensor_msgs/msg/Range"
TRANSFORM_TYPES = (TRANSFORMS, "tf/msg/tfMessage")
NAVIGATION_TYPES = (*TRANSFORM_TYPES, ODOMETRY, FIX, RANGE)


class Choice(NamedTuple):
    topics: dict[str, str]  # The type of each topic to read.
    missing: list[str]  # A message for each topic that a setting names and that is not there.
    ambiguous: list[str]  # A message for each kind that has several topics, of which none is read.


def is_static(topic: str) -> bool:
    """Such a topic is latched."""
    return topic.endswith("tf_static")


def choose_topics(listed: Iterable[tuple[str, str]], settings: SurveySettings) -> Choice:
    """`listed` holds the name and type of every topic there is."""
    types = dict(listed)
    transforms = {
        topic: msgtype
        for topic, msgtype in types.items()
        if msgtype in TRANSFORM_TYPES and topic.rpartition("/")[2] in ("tf", "tf_static")
    }
    # Each vehicle of a fleet may have its own tree, with the same names in it.
    plain = {topic: kind for topic, kind in transforms.items() if "/" not in topic.lstrip("/")}
    choice = Choice(plain or transforms, [], [])
    if len({topic.lstrip("/").rpartition("/")[0] for topic in choice.topics}) > 1:
        choice.ambiguous.append(f"there are several transform trees: {', '.join(transforms)}")
        choice.topics.clear()
    for name, msgtype, hint in (
        ("odometry_topic", ODOMETRY, ""),
        ("fix_topic", FIX, ""),
        ("altitude_topic", RANGE, "alt"),  # Any other may look ahead, for obstacles.
    ):
        wanted, offered = getattr(settings, name), sorted(t for t in types if types[t] == msgtype)
        if wanted:
            exact = [topic for topic in offered if topic.lstrip("/") == wanted.lstrip("/")]
            found = exact or [topic for topic in offered if topic.endswith(f"/{wanted}")]
        else:
            found = [topic for topic in offered if hint in topic.lower()]
        if len(found) == 1:
            choice.topics[found[0]] = msgtype
        elif found:
            choice.ambiguous.append(f"none of {', '.join(found)} is read: set {name} to one")
        elif wanted:
            choice.missing.append(
                f"{name} is {wanted}, but the topics of {msgtype} are: "
                f"{', '.join(offered) or 'none'}"
            )
    return choice

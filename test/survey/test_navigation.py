import math

import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.evaluation.simulated_survey import fix_message
from sonar_perception.messages.wire import new, new_header
from sonar_perception.settings import SurveySettings, parse
from sonar_perception.survey.navigation import Navigation
from sonar_perception.survey.topics import FIX, ODOMETRY, RANGE, TRANSFORMS, choose_topics
from sonar_perception.survey.trajectory import LatePoseError, NoPoseError

from scenery import frame_at, matrix, ns, tf, values

MOUNT = matrix(0.5, 0.2, -0.3, yaw=10, pitch=20)
FLIP = matrix(roll=180)  # Between forward-left-up and forward-right-down.
ENU_TO_NED = matrix(yaw=90, roll=180)
# The columns are the frame's x, y and z, as forward, left and up.
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
MARINE = np.array([[0, 0, 1, 0], [0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])
METRES_A_DEGREE = 111_319.49, 110_574.27  # East and north, at the equator.


def navigation(*messages, live=False, **settings):
    made = Navigation(SurveySettings(**settings), live=live)
    for message in messages:
        made.receive(*(message if isinstance(message, tuple) else ("/tf", message)))
    return made


def static(pose, parent="base_link", child="sonar"):
    return "/tf_static", tf(-500, pose, parent, child)


def odometry(seconds, pose, world="odom"):
    numbers = values(pose)
    place = new(
        "geometry_msgs/msg/Pose",
        new("geometry_msgs/msg/Point", *numbers[:3]),
        new("geometry_msgs/msg/Quaternion", *numbers[3:]),
    )
    with_covariance = new("geometry_msgs/msg/PoseWithCovariance", place, np.zeros(36))
    return "/odom", new(
        ODOMETRY, new_header(ns(seconds), world), "base_link", with_covariance, None
    )


def test_a_chain_is_interpolated_to_the_stamp_the_short_way_round():
    made = navigation(
        static(MOUNT),
        static(matrix(100, 0, yaw=90), "/map", "odom"),
        tf(0, matrix(0, 0, -5, yaw=170), "odom", "base_link"),
        tf(1, matrix(1, 0, -5, yaw=-170), "odom", "base_link"),
    )
    expected = matrix(100, 0, yaw=90) @ matrix(0.25, 0, -5, yaw=175) @ MOUNT
    np.testing.assert_allclose(made.place(frame_at(0.25)).pose, expected, atol=1e-9)
    assert made.world == "map"


def test_the_world_may_lie_below_the_root_and_odom_serves_without_a_map():
    moving = [tf(t, matrix(t), "odom") for t in (0, 1)]
    assert navigation(*moving).world_of("sonar") == "odom"
    made = navigation(*moving, static(matrix(10, 3), "odom", "site"), world_frame="site")
    np.testing.assert_allclose(made.place(frame_at(0.5)).pose, matrix(-9.5, -3), atol=1e-9)


@pytest.mark.parametrize("body", [matrix(3, 4, -5, yaw=30, pitch=-4, roll=3)])
def test_odometry_takes_its_offset_from_tf_or_from_mount_in_enu_and_ned(body):
    mount = "0.5, 0.2, -0.3, 20, 10"
    for made in (
        navigation(odometry(0, body), static(MOUNT)),
        navigation(odometry(0, body), mount=mount),
    ):
        np.testing.assert_allclose(made.place(frame_at(0)).pose, body @ MOUNT, atol=1e-9)
    ned = navigation(odometry(0, ENU_TO_NED @ body @ FLIP, "odom_ned"), mount=mount, altitude=2)
    placement = ned.place(frame_at(0))
    np.testing.assert_allclose(placement.pose, ENU_TO_NED @ body @ MOUNT, atol=1e-9)
    assert placement.seabed == pytest.approx(2 - (body @ MOUNT)[2, 3])


@pytest.mark.parametrize(("axes", "turn"), [("optical", OPTICAL), ("marine", MARINE)])
@pytest.mark.parametrize("is_told", [True, False])
def test_marine_and_optical_frames_look_the_same_way(axes, turn, is_told):
    made = navigation(tf(0, MOUNT @ turn))
    pose = made.place(frame_at(0, axes=axes if is_told else "rep103")).pose
    np.testing.assert_allclose(pose, MOUNT, atol=1e-9)


def test_axes_are_not_guessed_when_stated_or_for_a_sonar_that_looks_down():
    on_edge, down = navigation(tf(0, matrix(roll=-90))), navigation(tf(0, matrix(pitch=90)))
    on_edge.axes_stated = True
    np.testing.assert_allclose(on_edge.place(frame_at(0)).pose, matrix(roll=-90), atol=1e-9)
    np.testing.assert_allclose(down.place(frame_at(0)).pose, matrix(pitch=90), atol=1e-9)


@pytest.mark.parametrize(
    ("seconds", "error", "cause"),
    [
        (-0.1, NoPoseError, "begin after"),
        (2.0, NoPoseError, "gap of over 2 s"),
        (4.25, NoPoseError, "jumps"),
        (4.5, LatePoseError, "end before"),
    ],
)
def test_no_pose_is_made_up(seconds, error, cause):
    steps = [(0, 0), (0.1, 0.1), (4, 4), (4.1, 4.1), (4.2, 4.2), (4.3, 9.3), (4.4, 9.4)]
    made = navigation(*(tf(t, matrix(x)) for t, x in steps))
    with pytest.raises(error, match=cause):
        made.place(frame_at(seconds))
    assert [made.place(frame_at(t)).jumps for t in (4.15, 4.35)] == [0, 1]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "there are no poses"),
        ([odometry(0, matrix())], "no transforms lead from 'sonar' to 'odom'.*set mount"),
        ([tf(0, matrix(), "base_link")], "set world_frame to one of base_link, sonar"),
    ],
)
def test_a_missing_link_is_named(messages, cause):
    with pytest.raises(NoPoseError, match=cause):
        navigation(*messages).place(frame_at(0))


def test_poses_may_come_out_of_order_but_not_broken():
    made = navigation(*(tf(t, matrix(t * t)) for t in (0, 1, 0.5)))
    assert made.place(frame_at(0.75)).pose[0, 3] == pytest.approx(0.625)
    with pytest.raises(SonarError, match="not finite"):
        made.receive("/tf", tf(2, matrix(math.nan)))


def test_a_clock_that_ran_twice_over_the_same_times_places_nothing_there():
    first, again = ([tf(t, matrix(t, y)) for t in range(end)] for y, end in ((0, 20), (30, 8)))
    made = navigation(*first, *again)
    with pytest.raises(NoPoseError, match="two poses for one time"):
        made.place(frame_at(3.5))
    assert made.place(frame_at(12.5)).pose[0, 3] == pytest.approx(12.5)


def test_live_only_the_last_minutes_are_kept_and_time_may_begin_again():
    made = navigation(*(tf(t, matrix(t)) for t in range(300)), live=True)
    with pytest.raises(NoPoseError, match="begin after"):
        made.place(frame_at(100))
    for t in (0, 1):
        made.receive("/tf", tf(t, matrix(7 + t)))
    assert made.place(frame_at(0.5)).pose[0, 3] == pytest.approx(7.5)


def test_an_altimeter_gives_the_seabed_until_it_is_stale():
    def sounding(seconds, metres):
        return "/altimeter", new(
            RANGE, new_header(ns(seconds), "sounder"), 0, 0.1, 0.2, 30.0, metres
        )

    made = navigation(
        static(MOUNT),
        static(matrix(z=-0.4, pitch=90), child="sounder"),
        *(tf(t, matrix(t, 0, -5), child="base_link") for t in range(6)),
        sounding(0, 3.0),
        sounding(1, math.inf),
    )
    assert [made.place(frame_at(t)).seabed for t in (1.5, 4)] == [pytest.approx(-8.4), None]


@pytest.mark.parametrize("turn", [0, 40])
def test_fixes_tie_the_world_to_the_globe_whichever_way_it_points(turn):
    made = navigation(static(MOUNT), ("/fix", fix_message(ns(0), 50.0, 50.0, status=-1)))
    on_globe = matrix(200, 100, yaw=turn)

    def degrees(x, y):
        east, north = (on_globe @ (x, y, 0, 1))[:2]
        return north / METRES_A_DEGREE[1], east / METRES_A_DEGREE[0]

    for t in range(1, 30):
        made.receive("/tf", tf(t, matrix(t), child="base_link"))
        made.receive("/fix", fix_message(ns(t), *degrees(t, 0)))
    found = made.georeference("sonar").latitude_longitude(10, 50)
    assert found == pytest.approx(degrees(10, 50), abs=1e-7)


def test_topics_are_chosen_only_where_there_is_no_doubt():
    listed = {"/tf": TRANSFORMS, "/a/odom": ODOMETRY, "/b/odom": ODOMETRY, "/gps": FIX}
    listed |= {"/obstacle": RANGE, "/dvl/altitude": RANGE}
    choice = choose_topics(listed.items(), SurveySettings())
    assert set(choice.topics) == {"/tf", "/gps", "/dvl/altitude"}
    assert choice.ambiguous == ["none of /a/odom, /b/odom is read: set odometry_topic to one"]
    choice = choose_topics(
        listed.items(), SurveySettings(odometry_topic="b/odom", fix_topic="usbl")
    )
    assert "/b/odom" in choice.topics
    assert choice.missing[0].startswith("fix_topic is usbl")


@pytest.mark.parametrize(
    "given",
    [
        {"mount": "1,2"},
        {"origin": "95,3"},
        {"origin": "54,3;10,1"},
        {"altitude": 0},
        {"navigation_drift": -1},
    ],
)
def test_bad_settings_are_refused(given):
    with pytest.raises(SonarError, match=f"{next(iter(given))} must be"):
        parse(SurveySettings, given)


@pytest.mark.parametrize("classes", ["Tire, drink carton", ["tire", "Drink Carton"]])
def test_alert_classes_are_text_or_a_list(classes):
    assert parse(SurveySettings, {"alert_classes": classes}).alert_names() == {
        "tire",
        "drink carton",
    }

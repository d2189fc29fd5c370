import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.settings import SurveySettings
from sonar_perception.survey.recorded import csv_navigation

from scenery import T0, frame_at, matrix

NOON = 1_750_075_200  # 2025-06-16 12:00:00 UTC.
EXPECTED = matrix(0.5, 1, -3, yaw=60)  # Half way between the two rows, heading 030.


def pose_from(tmp_path, text, seconds=NOON + 0.5, **settings):
    path = tmp_path / "nav.csv"
    path.write_text(text.format(a=NOON, b=NOON + 1), "utf-8")
    return csv_navigation(path, SurveySettings(mount="0,0,0", **settings)).place(
        frame_at(seconds - T0)
    )


@pytest.mark.parametrize(
    "text",
    [
        "time,x,y,z,heading\n{a},0,0,-3,30\n{b},1,2,-3,30",
        "stamp,x,y,z,yaw\n{b},1,2,-3,1.0471976\n{a},0,0,-3,1.0471976",
        "t,x_m,y_m,z_m,yaw_deg\n{a},0,0,-3,60\n{b},1,2,-3,60",
        "stamp,x,y,z,qx,qy,qz,qw\n{a}000000000,0,0,-3,0,0,.5,.8660254\n"
        "{b}000000000,1,2,-3,0,0,.5,.8660254",
        "\ufeffDive 7\n\nTime (ms);Northing;Easting;Depth [m];Heading (°)\n"
        "{a}000;0,000;0;3,000;30,0\n;;;;\n{b}000;2,000;1,000;3;30",
        "Date\tTime\tEast\tNorth\tDepth (ft)\tHDG\n16.06.2025\t12:00:00\t0\t0\t9.84252\t30\n"
        "16.06.2025\t12:00:01\t1\t2\t9.84252\t30",
        "UTC,Lat,Lon,Depth,Heading\n2025-06-16T12:00:00Z,0,10,3,30\n2025-06-16T12:00:00.5Z,0,0,3,30\n"
        "2025-06-16 14:00:01+02:00,0.000018087,10.000008983,3,30",
        "time,lat,lon,depth,yaw\n{a},0,10,3,30\n{a}.2,NaN,,3,30\n{b},0.000018087,10.000008983,,30",
    ],
)
def test_each_way_of_saving_gives_the_same_pose(tmp_path, text):
    np.testing.assert_allclose(pose_from(tmp_path, text).pose, EXPECTED, atol=1e-3)


def test_a_compass_attitude_is_nose_up_and_starboard_down(tmp_path):
    text = "time,east,north,depth,heading,pitch,roll,altitude\n{a},1,2,3,90,10,20,4"
    enu, ned = (pose_from(tmp_path, text, NOON, world_axes=axes) for axes in ("enu", "ned"))
    np.testing.assert_allclose(enu.pose, matrix(1, 2, -3, pitch=-10, roll=20), atol=1e-9)
    np.testing.assert_allclose(ned.pose, matrix(yaw=90, roll=180) @ enu.pose, atol=1e-9)
    assert (enu.seabed, ned.seabed) == (-7, 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,heading\n0,0,30", "no header row with the columns time"),
        ("time,x,y\n{a},0,0", "and heading, yaw, or qx"),
        ("time,x,y,heading\n{a},0,north,30", "line 2: y must be a number"),
        ("time,x,y,heading\n{a},0,0,3.1", "radians or degrees"),
        ("time,x,y,heading\n12:00:00,0,0,30", "neither seconds nor a date"),
        ("time,x,y,heading\n05/06/2025 12:00:00,0,0,30", "either way round"),
        ("time,lat,lon,heading\n{a},5430.12,1010.5,30", "decimal degrees"),
        ("time,x,y,heading\n{a},0,0,0\n{b},9,0,0", "north and east swapped"),
        ("time,x,y,qx,qy,qz,qw\n{a},0,0,0,0,0,0", "line 2: .*no unit quaternion"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, cause):
    with pytest.raises(SonarError, match=cause):
        pose_from(tmp_path, text)

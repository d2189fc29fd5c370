import subprocess
import sys

import cv2
import numpy as np
import pytest

from sonar_perception.simulation.echoes import Pose, cast
from sonar_perception.simulation.families import FAMILIES, random_object
from sonar_perception.simulation.labelling import label
from sonar_perception.simulation.random_crops import crop_of, random_views
from sonar_perception.simulation.random_frames import random_frame
from sonar_perception.simulation.random_scenes import cast_scene
from sonar_perception.simulation.scene import BEAMS, simulate_dive
from sonar_perception.simulation.seabed import random_seabed
from sonar_perception.simulation.sensor import Display, Sensor
from sonar_perception.simulation.solids import BALL, BOX, NOTHING, Material, Solid, part
from sonar_perception.simulation.world import Sonar, Target, World
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.polar import FanMap

FLAT = random_seabed(np.random.default_rng(0), "flat", 1)._replace(albedo_contrast=0.0, bounce=0.0)
LOOKING_DOWN = Pose(0, 0, 1, pitch=0.45)


def at(power, distance, beam=96):
    return power[np.abs(BEAMS.ranges - distance).argmin(), beam]


@pytest.mark.parametrize("pose", [LOOKING_DOWN, Pose(5, -3, 1.2, yaw=2, pitch=0.4, roll=0.3)])
def test_a_ball_echoes_at_its_range_and_bearing_from_any_pose(pose):
    offset = np.array([2.0, 0.7, 0.15])
    ball = Solid.of([part(BALL, pose.rotation() @ offset + pose[:3], (0.05,) * 3)], Material())
    power = cast([ball], NOTHING, FLAT, BEAMS, pose).solids
    row, column = np.unravel_index(power.argmax(), power.shape)
    assert BEAMS.ranges[row] == pytest.approx(np.linalg.norm(offset) - 0.05, abs=0.012)
    assert BEAMS.bearings[column] == pytest.approx(np.arctan2(0.7, 2), abs=0.007)


def test_a_pose_is_read_back_from_its_matrix():
    pose, matrix = Pose(1, 2, 3, yaw=-2.5, pitch=0.4, roll=0.2), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pose.rotation(), pose[:3]
    assert Pose.from_matrix(matrix) == pytest.approx(pose)


@pytest.mark.parametrize("transmission", [0, 0.7])
def test_a_shadow_has_the_length_and_depth_that_geometry_gives(transmission):
    plate = Solid.of([part(BOX, (2, 0, 0.1), (0.005, 0.3, 0.1))], Material(1, 0, 1, transmission))
    bare, shaded = (cast(o, NOTHING, FLAT, BEAMS, LOOKING_DOWN).seabed for o in ([], [plate]))
    start, end = np.hypot(2, 1), np.hypot(2 / 0.8, 1)
    shares = [
        at(shaded, r) / at(bare, r) for r in (start - 0.04, start + 0.04, end - 0.04, end + 0.04)
    ]
    assert shares == pytest.approx([1, transmission**2, transmission**2, 1])
    assert at(bare, 0.95) == 0  # Nearer than the altitude, there is only water.


def test_the_seabed_is_fixed_in_the_world():
    rock, views = (
        random_seabed(np.random.default_rng(1), "sand", 0.3)._replace(relief_height=0.0),
        [],
    )
    ground = np.linspace(2, 3, 50)
    for x in (0, 0.4):
        pose = LOOKING_DOWN._replace(x=x)
        textured, plain = (
            cast([], NOTHING, bed, BEAMS, pose).seabed[:, 96] for bed in (rock, FLAT)
        )
        views.append(np.interp(np.hypot(ground - x, 1), BEAMS.ranges, textured / (plain + 1e-9)))
    assert np.corrcoef(*views)[0, 1] > 0.9


def test_a_sighting_boxes_its_target_in_the_decoded_fan():
    targets = [Target("ring", -3, 0), Target("wheel", 2.2, 0.5), Target("ring", 2.5, -1.7)]
    raw, (whole, cut) = World(0, targets).render(Sonar(BEAMS), LOOKING_DOWN)
    assert [(seen.target, seen.is_whole) for seen in (whole, cut)] == [(1, True), (2, False)]
    frame, (x, y, width, height) = Decoder().decode(raw), whole.box
    forward, left = frame.geometry.forward_and_left(x + width / 2, y + height / 2)
    assert np.hypot(forward, left) == pytest.approx(np.linalg.norm([2.2, 0.5, 0.95]), abs=0.06)
    assert left > 0.4
    bright = cv2.blur(frame.image, (3, 3))[y - 9 : y + height + 9, x - 9 : x + width + 9] > 135
    assert bright[9:-9, 9:-9].sum() > 0.95 * bright.sum() > 100


def test_everything_follows_from_the_seed():
    def made(seed):
        random = np.random.default_rng(seed)
        parts = next(simulate_dive(seed, 1))[0].pixels, random_frame(random).image
        crop = crop_of(random_views(random, 1)[0], 64, random).image
        return b"".join(image.tobytes() for image in (*parts, crop))

    assert made(3) == made(3) != made(4)


@pytest.mark.parametrize("family", FAMILIES)
def test_objects_rest_on_the_ground_with_a_radius_of_one(family):
    low, high = random_object(np.random.default_rng(0), family).bounds()
    assert [*(low + high)[:2], low[2]] == pytest.approx([0, 0, 0], abs=1e-9)
    assert 2 <= np.linalg.norm(high - low) < 2.9


def test_random_frames_box_what_is_bright_and_clutter_has_no_boxes():
    random, brighter = np.random.default_rng(0), []
    for _ in range(25):
        image, boxes, clarity = random_frame(random)
        for x, y, width, height in boxes[clarity > 0.9].clip(0).astype(int):
            inside = image[y : y + height, x : x + width]
            brighter.append(np.quantile(inside, 0.98) > np.quantile(image[image > 0], 0.9))
    assert len(brighter) > 20
    assert np.mean(brighter) > 0.8
    assert len(random_frame(random, with_objects=False).boxes) == 0


@pytest.mark.parametrize(("noise_floor", "far_end"), [(-20, np.hypot(2 / 0.75, 1)), (20, 2.26)])
def test_a_post_is_boxed_with_its_shadow_only_where_that_shows(noise_floor, far_end):
    post = Solid.of([part(BOX, (2, 0, 0.125), (0.04, 0.04, 0.125))], Material())
    beams = BEAMS._replace(ranges=BEAMS.ranges / 4)
    small = post.transformed(np.eye(3) / 4)  # A scene's farthest range is 1.
    pose = LOOKING_DOWN._replace(z=0.25)
    scene = cast_scene([small], NOTHING, FLAT, beams, pose, FanMap(beams))
    [box], _ = label(scene, scene.echoes, Sensor(noise_floor=noise_floor))
    forward, _ = scene.geometry.forward_and_left(box[0] + box[2] / 2, box[1])
    assert 4 * forward == pytest.approx(far_end, abs=0.06)


def test_display_curves_run_from_decibels_to_amplitude():
    power = np.float32([1e-9, 1, 25, 1e4])
    assert Display(black=-20, white=20)(power).tolist() == [1, 127, 216, 255]
    assert Display(black=-200, white=20, exponent=0.5)(power).tolist() == [1, 25, 127, 255]


def test_teaching_and_the_pipeline_do_without_the_simulator():
    script = """
import sys, numpy, sonar_perception as sp
import sonar_perception.commands.teach, sonar_perception.live.engine
crops = numpy.random.default_rng(0).integers(1, 255, (4, 40, 40), "u1")
sp.Pipeline(sp.load_model().teach(crops, "aabb")).warm_up()
print([name for name in sys.modules if "simulation" in name or name == "numba"])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

"""Similarity search, carrying and frame suggestion, on inputs with known answers."""

from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np

from sonar_perception import Box
from sonar_perception.review.carrying import follow
from sonar_perception.review.recordings import Place
from sonar_perception.review.similar import Index, descriptors
from sonar_perception.review.suggesting import most_instructive


def described(centre, count, side, random, noise=0.01):
    rows = centre + random.normal(0, noise, (count, len(centre)))
    unit = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    return descriptors(unit, [(side, side)] * count)


def test_the_ranking_uses_looks_then_size_and_lists_every_row_once():
    random, index = np.random.default_rng(0), Index()
    look, other = np.eye(1024)[:2]
    index.add(described(other, 5000, 1, random))
    larger = index.add(described(look, 20, 3, random))
    same = index.add(described(look, 20, 1, random))
    order = list(index.ranked(described(look, 1, 1, random)))
    assert set(order[:20]) == set(same)
    assert set(order[20:40]) == set(larger)
    assert sorted(order) == list(range(5040))


def test_marking_one_as_another_kind_demotes_its_neighbours():
    random, index = np.random.default_rng(0), Index()
    query, a, b, rest = np.eye(1024)[:4]
    index.add(described(rest, 500, 1, random))
    near = index.add(described(query + 0.6 * a, 20, 1, random))
    far = index.add(described(query + 0.9 * b, 20, 1, random))
    like = described(query, 1, 1, random)
    assert set(islice(index.ranked(like), 20)) == set(near)
    unlike = described(query + 0.6 * a, 1, 1, random)
    assert set(islice(index.ranked(like, unlike), 20)) == set(far)


def speckled(random, centre):
    level = np.full((240, 320), 50, np.uint8)
    if centre:
        cv2.circle(level, centre, 14, 170, 6)
    return (level + random.normal(0, 20, level.shape)).clip(0, 255).astype(np.uint8)


def test_a_box_is_carried_with_its_object_and_no_farther():
    random = np.random.default_rng(0)
    centres = [(60 + 9 * n, 50 + n * n // 2) for n in range(12)]
    first, *later = (speckled(random, centre) for centre in [*centres, None, (170, 120)])
    boxes = np.array(list(follow(Box(40, 30, 40, 40), first, later)))
    np.testing.assert_allclose(boxes[:, :2] + 20, centres[1:], atol=3)


def test_the_suggested_frame_is_doubtful_and_far_from_those_done():
    library = SimpleNamespace(recordings={1: SimpleNamespace(count=101)}, unreadable=set())
    done = [Place(1, 0), Place(1, 100)]
    sure = {Place(1, number): [1.0] for number in range(101)}
    assert most_instructive(library, done, sure, 0.5) == Place(1, 50)
    doubtful = sure | {Place(1, 1): [0.5], Place(1, 70): [0.5]}
    assert most_instructive(library, done, doubtful, 0.5) == Place(1, 70)
    library.unreadable = {Place(1, 70)}
    assert most_instructive(library, done, doubtful, 0.5) == Place(1, 50)
    assert most_instructive(library, list(sure), sure, 0.5) is None


def test_a_first_search_reaches_another_aspect_through_the_views_between():
    random, index = np.random.default_rng(0), Index()
    front, side, odd, rest = np.eye(1024)[:4]
    index.add(described(rest, 400, 1, random))
    turning = [front * np.cos(angle) + side * np.sin(angle) for angle in np.linspace(0, 1, 20)]
    *_, last_view = (index.add(described(view, 2, 1, random)) for view in turning)
    nearer_stranger = index.add(described(front * np.cos(0.9) + odd * np.sin(0.9), 20, 1, random))
    order = list(index.ranked(described(front, 1, 1, random)))
    assert order.index(last_view[0]) < min(map(order.index, nearer_stranger))


def test_boxes_are_compared_by_how_they_differ_from_the_usual_box():
    random, index = np.random.default_rng(0), Index()
    site, kind, other = np.eye(1024)[:3]
    index.add(described(site, 34, 1, random, noise=0))
    fainter = index.add(described(site + 0.2 * kind, 2, 1, random, noise=0))
    index.add(described(site + 0.8 * kind + 0.7 * other, 1, 1, random, noise=0))
    query = described(site + 0.9 * kind, 1, 1, random, noise=0)
    assert set(islice(index.ranked(query), 2)) == set(fainter)

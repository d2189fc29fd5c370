"""The tree of coordinate frames, as tf2 keeps it, without ROS."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.sonar.fan import Table
from sonar_perception.survey.trajectory import Trajectory, check_pose, pose_matrix

MAX_LINKS = 2000


class Link(NamedTuple):
    parent: str
    child: str
    motion: Trajectory | Table  # A matrix, if it is static.


class Route(NamedTuple):
    """The links from one frame to another, each with whether it is walked towards its parent."""

    steps: tuple[tuple[Link, bool], ...]

    @property
    def trajectories(self) -> list[Trajectory]:
        return [link.motion for link, _ in self.steps if isinstance(link.motion, Trajectory)]

    def at(self, stamp: int, max_gap: float, *, extrapolate: bool = False) -> Table:
        """The first frame's pose in the last."""
        pose = np.eye(4)
        for (_, _, motion), upwards in self.steps:
            if isinstance(motion, Trajectory):
                motion = motion.at(stamp, max_gap, extrapolate=extrapolate)
            pose = (motion if upwards else np.linalg.inv(motion)) @ pose
        return pose


def frame_name(frame_id: str) -> str:
    """ROS 1 may begin a name with a slash."""
    return frame_id.lstrip("/")


class TransformTree:
    """Transforms from tf, and from odometry where tf does not connect two frames."""

    def __init__(self, history: int | None) -> None:
        self._history = history
        self._links: dict[tuple[str, bool], Link] = {}  # By child, and whether it is odometry.
        self._routes: dict[tuple[str, str], Route | None] = {}
        self.frames: frozenset[str] = frozenset()

    def add_static(self, parent: str, child: str, values: Sequence[float]) -> None:
        check_pose(values)
        self._connect(Link(frame_name(parent), frame_name(child), pose_matrix(values)), False)

    def add(
        self, parent: str, child: str, stamp: int, values: Sequence[float], *, odometry: bool
    ) -> None:
        parent, child = frame_name(parent), frame_name(child)
        link = self._links.get((child, odometry))
        if link and link.parent == parent and isinstance(link.motion, Trajectory):
            link.motion.add(stamp, values)
            return
        trajectory = Trajectory(f"{child} in {parent}", self._history)
        trajectory.add(stamp, values)
        self._connect(Link(parent, child, trajectory), odometry)

    def route(self, start: str, end: str) -> Route | None:
        if (start, end) not in self._routes:
            if len(self._routes) > MAX_LINKS:
                self._routes.clear()
            from_tf = [link for (_, odometry), link in self._links.items() if not odometry]
            self._routes[start, end] = _shortest(from_tf, start, end) or _shortest(
                list(self._links.values()), start, end
            )
        return self._routes[start, end]

    def _connect(self, link: Link, odometry: bool) -> None:
        if len(self._links) >= MAX_LINKS and (link.child, odometry) not in self._links:
            raise SonarError(f"the transforms are past the limit of {MAX_LINKS} frames")
        self._links[link.child, odometry] = link
        self._routes.clear()
        self.frames |= {link.parent, link.child}


def _shortest(links: list[Link], start: str, end: str) -> Route | None:
    """A breadth-first search."""
    routes, frontier = {start: Route(())}, deque([start])
    while frontier and end not in routes:
        frame = frontier.popleft()
        for link in links:
            upwards = link.child == frame
            other = link.parent if upwards else link.child
            if frame in (link.child, link.parent) and other not in routes:
                routes[other] = Route((*routes[frame].steps, (link, upwards)))
                frontier.append(other)
    return routes.get(end)

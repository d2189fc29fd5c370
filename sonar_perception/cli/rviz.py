"""`rviz`: show the node's results."""

from typing import Annotated

from typer import Option


def rviz(
    fixed_frame: Annotated[
        str | None, Option(help="The frame to draw in. Default: the sonar's own.")
    ] = None,
) -> None:
    """Open RViz on the running node's overlay, detections and contacts."""
    from sonar_perception.ros.rviz import open_rviz

    open_rviz(fixed_frame)

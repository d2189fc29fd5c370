"""What is left of the results on plain frames, once a viewer has drawn them in its own way."""

import cmath
import sys
from collections import Counter

import numpy as np

from benchmarks.screenshots import VERDICTS, random_screenshot, verdict
from benchmarks.shared import frames_of
from benchmarks.viewers import VIEWERS, Shown
from sonar_perception import Box, Detection, Frame, Pipeline, SonarError
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.evaluation.detection import ScoredFrame, f1_score
from sonar_perception.evaluation.timing import time_sides
from sonar_perception.records import LabelledBox
from sonar_perception.reports.tables import Table
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.positions import locate

RANGE = 3.0
EVERY = {"test": 6, "train": 16}  # About 65 frames of each part.
SEEDS = range(10_000, 10_500)  # The fit was developed on lower ones.


def _decoder() -> Decoder:
    return Decoder(SensorSettings(range_max=RANGE), need_fan=True)


def _position_error(
    boxes: list[Box], moved: list[Box], plain: Frame, shown: Frame, bearing: float
) -> float:
    """The most by which a labelled object moves, as a share of the range."""
    gaps = [
        complex(*locate(a, plain.geometry)[:2]) * cmath.rect(1, bearing)
        - complex(*locate(b, shown.geometry)[:2])
        for a, b in zip(boxes, moved, strict=True)
    ]
    return max(map(abs, gaps), default=0) / RANGE


def _in_labelled_part(found: list[Detection], shown: Shown) -> list[Detection]:
    if not shown.labelled:
        return found
    centres = (np.add(d.box[:2], np.divide(d.box[2:], 2)) for d in found)
    return [d for d, xy in zip(found, centres, strict=True) if shown.labelled.clearance(*xy) > 0]


def viewer_table(frames: list[LabelledFrame], pipeline: Pipeline, names: list[str]) -> Table:
    """Each viewer's pictures are one stream, with no setting but the range."""
    decoder = _decoder()
    plains, rows = [decoder.decode(RawFrame(frame.image)) for frame in frames], []
    for name in names:
        decoder, scored, errors, refused = _decoder(), [], [0.0], 0
        for labelled, plain in zip(frames, plains, strict=True):
            shown: Shown = VIEWERS[name](labelled.image, plain.fan)
            boxes = [box for box, _ in labelled.boxes]
            moved = [Box(*row) for row in shown.boxes(boxes)]
            truth = list(map(LabelledBox, moved, (label for _, label in labelled.boxes)))
            try:
                frame = decoder.decode(RawFrame(shown.picture, timed=False))
            except SonarError:
                refused += 1
                scored.append(ScoredFrame(truth, []))
            else:
                scored.append(ScoredFrame(truth, _in_labelled_part(pipeline.process(frame), shown)))
                errors.append(_position_error(boxes, moved, plain, frame, shown.bearing))
        found, named = (f1_score(scored, named=named) for named in (False, True))
        rows.append([name, found, named, round(100 * max(errors), 2), refused])
    _, plain_found, plain_named, *_ = rows[0]
    rows = [
        [
            name,
            round(found, 3),
            round(100 * found / plain_found),
            round(named, 3),
            round(100 * named / max(plain_named, 1e-9)),
            *rest,
        ]
        for name, found, named, *rest in rows
    ]
    headings = ["picture", "F1 found", "% of plain", "F1 named", "% of plain"]
    title = f"{len(frames)} Watertank frames as viewers draw them"
    return Table("", title, [*headings, "worst position, % of range", "refused"], rows)


def speed_table(frames: list[LabelledFrame]) -> Table:
    rows, fan = [], _decoder().decode(RawFrame(frames[0].image)).fan
    for name in ("plain", "rings and spokes", "jet as JPEG", "screenshot"):
        raw, decoder = RawFrame(VIEWERS[name](frames[0].image, fan).picture), _decoder()
        decoder.settle([raw] * 4)
        sides = {"first": lambda raw: _decoder().decode(raw), "later": decoder.decode}
        first, settled = time_sides(sides, [raw], 1).values()
        rows.append([name, round(first.median, 1), *(round(ms, 3) for ms in settled)])
    return Table("", "Decoding a drawn fan", ["picture", "first frame ms", "later ms", "p99"], rows)


def fit_table() -> Table:
    counts = Counter(verdict(random_screenshot(seed)) for seed in SEEDS)
    rows = [[name, counts[name]] for name in VERDICTS]
    return Table("", f"{len(SEEDS)} random screenshots", ["fit", "pictures"], rows)


def tables() -> list[Table]:
    frames = frames_of("test")[:: EVERY["test"]]
    drawn = viewer_table(frames, Pipeline(track=False), list(VIEWERS))
    return [drawn, speed_table(frames), fit_table()]


if __name__ == "__main__":
    # python -m benchmarks.pictures [WORD]: the first table on train scenes, to develop with.
    chosen = [name for name in VIEWERS if name == "plain" or "".join(sys.argv[1:2]) in name]
    sample = frames_of("train")[:: EVERY["train"]]
    print(viewer_table(sample, Pipeline(track=False), chosen).text())

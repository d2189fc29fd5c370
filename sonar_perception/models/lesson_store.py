"""Live lessons on disk: an index of boxes and labels, and a PNG of each frame."""

from pathlib import Path

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.files import write_whole
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.io.versions import decode_versioned
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import Box, LabelledBox
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.pictures import decode_picture, encode_png

FORMAT = 1
INDEX = "lessons.json"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    source: str
    stamp: int
    complete: bool
    boxes: list[LabelledBox]  # In the pixels of the frame, as they were sent.
    upright_boxes: list[Box]  # The same in the stored picture, which is the frame's upright view.
    upright_ignored: list[Box]
    doubt: str | None  # Why nothing can be detected in the picture.
    fingerprint: str
    fan: Fan | None = None  # In the stored picture.

    @classmethod
    def of(cls, number: int, lesson: Lesson) -> "Entry":
        scene, frame = lesson.scene, lesson.frame
        given = (Box(*map(float, box)) for box, _ in lesson.boxes)
        return cls(
            number=number,
            source=lesson.source,
            stamp=frame.stamp,
            complete=lesson.complete,
            boxes=list(map(LabelledBox, given, scene.labels)),
            upright_boxes=[Box(*box) for box in scene.boxes.tolist()],
            upright_ignored=[Box(*box) for box in scene.ignored.tolist()],
            doubt=frame.doubt,
            fingerprint=fingerprint(frame.image),
            fan=scene.fan,
        )

    def lesson(self, picture: Frame) -> Lesson:
        """The lesson on the stored picture."""
        boxes = [
            LabelledBox(b, label)
            for b, (_, label) in zip(self.upright_boxes, self.boxes, strict=False)
        ]
        frame = Frame(picture.image, self.stamp, fan=self.fan, doubt=self.doubt)
        return Lesson(frame, boxes, self.complete, self.upright_ignored, self.source)


class Index(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    last_number: int = 0  # A number is never given twice, so an old answer names no other lesson.
    entries: list[Entry] = []


class LessonStore:
    """A picture is written before the index names it, so a kill at any moment loses nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read_index(self) -> Index:
        path = self.folder / INDEX
        if not path.exists():
            return Index()
        with blamed_on(f"{path} is not readable", msgspec.DecodeError, UnicodeDecodeError):
            return decode_versioned(path.read_bytes(), Index, FORMAT)

    def read_picture(self, number: int) -> Frame:
        path = self._picture(number)
        with blamed_on(f"{path} is not readable", FileNotFoundError):
            image = decode_picture(path.read_bytes())
            if image.ndim != 2 or image.dtype != "uint8":
                raise SonarError("it is no 8-bit grey picture")
        return Frame(image)

    def write_picture(self, number: int, picture: Frame) -> None:
        write_whole(self._picture(number), encode_png(picture.image))

    def write_index(self, index: Index) -> None:
        write_whole(self.folder / INDEX, msgspec.json.format(msgspec.json.encode(index)))

    def remove_picture(self, number: int) -> None:
        self._picture(number).unlink(missing_ok=True)

    def _picture(self, number: int) -> Path:
        return self.folder / f"{number:06d}.png"

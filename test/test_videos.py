import re
import struct

import cv2
import numpy as np
import pytest

from sonar_perception import SonarError, open_source

ORDER = [59, 0, 31, 30, 30, 33, 58, 1, 17, 2]


def write_video(path, codec, frames=80):
    """Each frame shows its number."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (64, 48))
    for number in range(frames):
        picture = np.zeros((48, 64, 3), np.uint8)
        cv2.putText(picture, str(number), (5, 35), 0, 1, (255, 255, 255), 2)
        writer.write(picture)
    writer.release()
    return path


def played(path):
    capture = cv2.VideoCapture(str(path))
    return [capture.retrieve()[1] for _ in iter(capture.grab, False)]


def assert_seeks_exactly(path, frames):
    source = open_source(path).source
    assert source.count == len(frames)
    for number in ORDER:
        np.testing.assert_array_equal(source.raw_frame(number).pixels, frames[number])
    np.testing.assert_array_equal([raw.pixels for raw in source.raw_frames()], frames)
    assert source.losses == []


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("a.mkv", "mp4v"), ("a.mpg", "mpg2")]
)
def test_any_frame_of_a_video_is_the_one_that_playing_gives(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec)
    assert_seeks_exactly(path, played(path))
    assert open_source(path).stamps() == list(range(40_000_000, 3_200_000_001, 40_000_000))


def test_a_video_that_dropped_frames_is_sought_exactly(tmp_path):
    """An AVI recorder marks a dropped frame by an empty chunk."""
    path = write_video(tmp_path / "a.avi", "MJPG")
    frames, content = played(path), bytearray(path.read_bytes())
    marks = [mark.start() for mark in re.finditer(b"00dc", content)][-160:]
    for chunk, index_entry in zip(marks[10:25], marks[90:105], strict=True):
        [size] = struct.unpack_from("<I", content, chunk + 4)
        struct.pack_into("<I4sI", content, chunk + 4, 0, b"JUNK", size - 8)
        struct.pack_into("<I", content, index_entry + 12, 0)
    path.write_bytes(content)
    assert_seeks_exactly(path, frames[:10] + frames[25:])


def test_a_far_frame_is_reached_without_decoding_those_before(tmp_path, monkeypatch):
    source, grabs = open_source(write_video(tmp_path / "a.mp4", "mp4v")).source, []
    identify = source._grabbed_number
    monkeypatch.setattr(source, "_grabbed_number", lambda n: grabs.append(n) or identify(n))
    for number in (70, 40, 41, 43):
        source.raw_frame(number)
    assert len(grabs) == 5


def test_a_cut_off_video_says_so(tmp_path):
    path = write_video(tmp_path / "a.avi", "MJPG")
    content = path.read_bytes()
    path.write_bytes(content[: [m.start() for m in re.finditer(b"00dc", content)][-160 + 50]])
    recording = open_source(path)
    assert len(list(recording)) == 50
    assert recording.source.losses == ["only 50 of its 80 frames can be read"]


def test_a_damaged_frame_of_a_video_does_not_shift_the_others(tmp_path):
    path = write_video(tmp_path / "a.avi", "MJPG")
    frames, content = played(path), bytearray(path.read_bytes())
    chunk = [mark.start() for mark in re.finditer(b"00dc", content)][-160 + 20]
    [size] = struct.unpack_from("<I", content, chunk + 4)
    content[chunk + 8 : chunk + 8 + size] = bytes(size)
    path.write_bytes(content)
    raws = list(open_source(path).source.raw_frames())
    assert str(raws.pop(20)) == "the video is damaged there"
    np.testing.assert_array_equal([raw.pixels for raw in raws], frames[:20] + frames[21:])


def test_a_file_that_is_no_video(tmp_path):
    (tmp_path / "a.mp4").write_text("text")
    with pytest.raises(SonarError, match="is no video that OpenCV can read"):
        open_source(tmp_path / "a.mp4")


def test_a_real_didson_export(recordings):
    path = recordings / "didson-video/lamprey1.avi"
    assert_seeks_exactly(path, played(path))

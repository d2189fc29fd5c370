"""Every picture in a folder is read as a viewer shows it, or is named as skipped."""

import os

import numpy as np
import pytest
from PIL import Image, ImageOps

import sonar_perception as sp
from sonar_perception.io.listing import image_files
from sonar_perception.sonar.pictures import decode_picture

from test_labels import write

PIXELS = np.kron(np.arange(6, dtype=np.uint8).reshape(2, 3) * 40 + 20, np.ones((16, 16), np.uint8))


def save_pages(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_each_page_of_a_tiff_is_a_frame(tmp_path, dtype):
    pages = [(PIXELS + n).astype(dtype) * (np.iinfo(dtype).max // 255) for n in range(6)]
    save_pages(tmp_path / "a.TIF", pages, compression="tiff_lzw")
    save_pages(tmp_path / "b.tiff", pages[:1])
    frames = list(sp.open_source(tmp_path))
    assert [frame.name for frame in frames] == [*(f"a.TIF[{n}]" for n in range(6)), "b.tiff"]
    assert [frame.stamp for frame in frames] == [n * 10**8 for n in range(1, 8)]
    assert not any(frame.timed for frame in frames)
    np.testing.assert_array_equal([f.image for f in frames], [PIXELS + n % 6 for n in range(7)])


def test_a_tiffs_thumbnail_is_no_frame(tmp_path):
    thumbnail = Image.fromarray(PIXELS[::8, ::8])
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(PIXELS).save(tmp_path / "a.tif", save_all=True, append_images=[thumbnail])
    [frame] = sp.open_source(tmp_path / "a.tif")
    np.testing.assert_array_equal(frame.image, PIXELS)


def test_a_cut_off_tiff_is_reported(tmp_path, caplog):
    content = save_pages(tmp_path / "a.tif", [PIXELS] * 4).read_bytes()
    (tmp_path / "a.tif").write_bytes(content[: len(content) * 5 // 8])
    write(tmp_path, {"b.png": PIXELS})
    assert [frame.name for frame in sp.open_source(tmp_path)] == ["a.tif[0]", "a.tif[1]", "b.png"]
    assert "a.tif[2]: the picture is damaged" in caplog.text


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animation_is_not_taken_for_its_first_picture(tmp_path, suffix):
    content = save_pages(tmp_path / f"a.{suffix}", [PIXELS, PIXELS // 2]).read_bytes()
    with pytest.raises(sp.SonarError, match=r"^it holds several pictures"):
        decode_picture(content)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_picture_is_turned_as_its_exif_tag_says(tmp_path, suffix):
    for orientation in range(1, 9):
        picture = Image.fromarray(PIXELS)
        picture.getexif()[274] = orientation
        picture.save(tmp_path / f"a.{suffix}", exif=picture.getexif(), lossless=True)
        [frame] = sp.open_source(tmp_path / f"a.{suffix}")
        np.testing.assert_allclose(frame.image, np.int16(ImageOps.exif_transpose(picture)), atol=3)


@pytest.mark.parametrize("mode", ["LA", "RGBA", "P", "RGB"])
def test_alpha_and_palettes_leave_the_levels(tmp_path, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / "a.png")
    [frame] = sp.open_source(tmp_path / "a.png")
    np.testing.assert_array_equal(frame.image, PIXELS)


def test_jfif_is_read_and_other_files_are_named(tmp_path, caplog):
    files = {"a10.jfif": PIXELS, "a2.pgm": PIXELS, "b.gif": PIXELS, "c.gif": PIXELS, "d.HEIC": ""}
    folder = write(tmp_path / "in", files | {"a.txt": "", "LICENSE": "", ".hidden": "", "core": ""})
    (folder / "link").symlink_to(write(tmp_path / "other", {"e.png": PIXELS}))
    assert [frame.name for frame in sp.open_source(folder)] == ["a2.pgm", "a10.jfif"]
    sp.open_source(folder / "*f")
    skipped = "skipped what is no PNG, JPEG, BMP, TIFF, PNM or WebP file"
    kinds = "2 .gif, 1 without a suffix, 1 .heic, 1 linked folder"
    assert caplog.messages == [
        f"{folder}: {skipped} ({kinds}), such as b.gif",
        f"{folder}/*f: {skipped} (2 .gif), such as b.gif",
    ]


def test_masks_beside_their_pictures_are_no_frames(tmp_path):
    masks = ["Masks/a.png", "SegmentationClass/train/a.png", "images/a_mask.png"]
    kept = ["images/a.jpg", "images/diving_mask.png", "mask/b.png"]
    write(tmp_path, dict.fromkeys(masks + kept, PIXELS))
    assert image_files(tmp_path) == [tmp_path / name for name in kept]
    assert image_files(tmp_path / "Masks") == [tmp_path / "Masks/a.png"]


def test_class_folders_named_like_masks_keep_their_pictures(tmp_path):
    write(tmp_path, dict.fromkeys(["fin/1.png", "mask/1.png"], PIXELS))
    assert len(image_files(tmp_path)) == 2


def test_latin_1_names_work(run, tmp_path):
    folder = write(tmp_path / os.fsdecode(b"plong\xe9e"), {os.fsdecode(b"\xe9.png"): PIXELS})
    assert [frame.name for frame in sp.open_source(folder)] == ["\\xe9.png"]
    run("dataset", write(tmp_path / "plain", {f"{folder.name}.png": PIXELS}), "--label=a", "-oset")
    assert "\\xe9e is not UTF-8: rename it" in run.fails(
        "dataset", "check", write(tmp_path / "c", {f"{folder.name}/a.png": PIXELS})
    )

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from glassfit.workflows.pictures.decoding import LONGEST_SIDE, Unreadable, decode
from glassfit.workflows.pictures.duplicates import Fingerprint, alike

PIXELS = np.full((64, 96, 3), (20, 20, 220), dtype=np.uint8)
PIXELS[:32, :48] = 220, 20, 20
PICTURE = Image.fromarray(PIXELS)
Turn = Image.Transpose


def shows(path, expected):
    pixels = decode(path)
    return pixels.shape == expected.shape and np.abs(pixels - expected.astype(int)).mean() < 6


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, Turn.FLIP_LEFT_RIGHT), (3, Turn.ROTATE_180), (6, Turn.ROTATE_90), (8, Turn.ROTATE_270)],
)
def test_a_turned_camera_is_put_upright(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[274] = orientation
    PICTURE.transpose(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    assert shows(tmp_path / f"a.{suffix}", PIXELS)


def test_a_phones_heic_is_turned_once():
    assert shows(Path(__file__).with_name("turned.heic"), PIXELS)


@pytest.mark.parametrize("kind", ["CMYK.jpg", "CMYK.tif", "P.gif", "RGBA.png", "RGB.avif"])
def test_colours_survive(tmp_path, kind):
    PICTURE.convert(kind.split(".")[0], dither=Image.Dither.NONE, palette=1).save(tmp_path / kind)
    assert shows(tmp_path / kind, PIXELS)


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.jpg", "u1", 255),
        *((f"a.{s}", "u2", 65535) for s in ("png", "tif", "pgm")),
        ("a.tif", "f4", 1),
    ],
)
def test_grey_keeps_its_levels_at_any_depth(tmp_path, name, dtype, white):
    Image.fromarray((PIXELS[..., 0] / 255 * white).astype(dtype)).save(tmp_path / name)
    assert shows(tmp_path / name, PIXELS[..., [0, 0, 0]])


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "alpha.png")
    Image.new("P", (4, 4), 0).save(tmp_path / "keyed.png", transparency=0)
    assert decode(tmp_path / "alpha.png").min() == decode(tmp_path / "keyed.png").min() == 255


def test_a_large_picture_is_shrunk(tmp_path):
    Image.new("L", (3000, 1)).save(tmp_path / "line.png")
    assert decode(tmp_path / "line.png").shape == (1, LONGEST_SIDE, 3)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_bomb_is_refused_by_its_header(tmp_path, side):
    PICTURE.save(path := tmp_path / "bomb.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(Unreadable, match="decompression bomb"):
        decode(path)


def test_a_file_cut_short_or_in_another_format_is_unreadable(tmp_path):
    PICTURE.save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Unreadable, match="truncated"):
        decode(path)
    PICTURE.save(path, "EPS")
    with pytest.raises(Unreadable, match="not a picture"):
        decode(path)


def test_copies_are_found_and_other_pictures_are_not(tmp_path):
    random = np.random.default_rng(0)
    noise = random.integers(256, size=(300, 6, 8, 3), dtype=np.uint8)
    pictures = [Image.fromarray(pixels).resize((120, 90)) for pixels in noise]
    pictures[0].resize((80, 60)).save(tmp_path / "copy.jpg", quality=70)
    turned = pictures[1].transpose(Turn.FLIP_LEFT_RIGHT), pictures[2].transpose(Turn.ROTATE_90)
    pages = np.full((2, 90, 120, 3), 255, dtype=np.uint8)
    pages[0, 10:12, 10:20] = pages[1, 50:52, 40:50] = 0
    everything = [*pictures, decode(tmp_path / "copy.jpg"), *turned, *pages]
    groups = alike([Fingerprint.of(np.asarray(one)) for one in everything])
    assert groups[300:303].tolist() == groups[:3].tolist()
    assert len(set(groups)) == 302

"""From a file to upright RGB pixels, and back to a JPEG. Only this file uses Pillow."""

import io
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glassfit.core.diagnostics import require

Pixels = NDArray[np.uint8]  # height × width × (red, green, blue)

# No other decoder is tried: some of Pillow's hand the file to an outside program.
FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "BMP", "PPM")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".avif", ".webp"}
    | {".tif", ".tiff", ".gif", ".bmp", ".pbm", ".pgm", ".ppm"}
)
MOST_PIXELS = 80_000_000  # as decoded, which for a large JPEG is at an eighth of its sides
LONGEST_SIDE = 672  # no learner looks closer


class Unreadable(Exception):
    """A file is no picture that can be read. The message ends the sentence "The file …"."""


@cache
def pillow() -> Any:
    image = require("PIL.Image", "images")
    require("pi_heif", "images").register_heif_opener()
    return image


def decode(path: Path) -> Pixels:
    """The picture as a viewer shows it, shrunk if it is large. Of an animation, the first frame."""
    library = pillow()
    too_large = "is refused as a decompression bomb: it has too many pixels to unpack"
    try:
        with library.open(path, formats=FORMATS) as image:
            image.draft(None, (LONGEST_SIDE // 2,) * 2)
            if image.width * image.height > MOST_PIXELS:
                raise library.DecompressionBombError
            require("PIL.ImageOps", "images").exif_transpose(image, in_place=True)
            share = min(LONGEST_SIDE / max(image.size), 1)
            size = [max(round(side * share), 1) for side in image.size]  # `thumbnail` may give 0
            return np.asarray(_in_colour(image).resize(size, reducing_gap=2.0))
    except library.DecompressionBombError as error:
        raise Unreadable(too_large) from error
    except library.UnidentifiedImageError as error:
        raise Unreadable("is not a picture in a known format") from error
    except Exception as error:  # each decoder fails in its own way
        cause = getattr(error, "strerror", None) or str(error).strip().rstrip(".")
        raise Unreadable(f"cannot be read ({cause})") from error


def _in_colour(image: Any) -> Any:
    """Pillow's own conversion would clip deep pixels to white, and show what is transparent."""
    if image.mode.startswith(("I", "F")):
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 65535 if image.mode != "F" else 1 if levels.max() <= 1 else 255
        levels = np.clip(levels * (255 / max(white, levels.max())), 0, 255)
        image = pillow().fromarray(levels.round().astype(np.uint8))
    if image.has_transparency_data:
        image = pillow().alpha_composite(
            pillow().new("RGBA", image.size, "white"), image.convert("RGBA")
        )
    return image.convert("RGB")


def resized(pixels: Pixels, height: int, width: int) -> Pixels:
    image = pillow().fromarray(pixels)
    return np.asarray(image.resize((width, height), pillow().Resampling.BICUBIC))


def jpeg(pixels: Pixels) -> NDArray[np.uint8]:
    """Encode the pixels as the bytes of a JPEG file."""
    file = io.BytesIO()
    pillow().fromarray(pixels).save(file, "JPEG", quality=80)
    return np.frombuffer(file.getvalue(), dtype=np.uint8)

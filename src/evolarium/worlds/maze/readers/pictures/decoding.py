"""A picture file as RGB."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from evolarium.core.errors import InputError

MAX_PIXELS = 8192 * 8192
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "PPM")


def decode(content: bytes) -> Image.Image:
    """Upright, and where it is transparent, laid on white. Walls that are all white are laid on black."""
    too_large = InputError(f"the picture is past the limit of {MAX_PIXELS:,} pixels (8192 x 8192). Scale it down.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(io.BytesIO(content), formats=_FORMATS)
        if opened.width * opened.height > MAX_PIXELS:
            raise too_large
        picture = ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(
            "it is not UTF-8 text, a picture or a 256-byte .maz file. Save it as UTF-8 or as PNG."
        ) from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"the picture is damaged ({error}). Save it again.") from None
    if picture.mode[0] in "IF":  # Pillow would clip 16 bits to 8, not scale them
        levels = np.asarray(picture, np.float32)
        picture = Image.fromarray((levels * (255 / (levels.max() or 1))).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    drawn = ImageStat.Stat(picture.convert("L"), picture.getchannel("A"))
    all_white = sum(drawn.h[200:]) > 0.97 * drawn.count[0]
    page = Image.new("RGB", picture.size, "black" if all_white else "white")
    page.paste(picture, mask=picture)
    return page

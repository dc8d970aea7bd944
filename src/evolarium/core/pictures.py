"""Pictures as users give them: files, arrays, Pillow's images, pygame's surfaces and Matplotlib's figures."""

import functools
import io
import itertools
import logging
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evolarium.core.colours import rgba
from evolarium.core.errors import InputError
from evolarium.core.folders import files_in
from evolarium.core.ownership import is_ours
from evolarium.core.types import Array

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 8192 * 8192
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "TIFF", "WEBP", "PPM")
_SUFFIXES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm", ".pnm")
_OTHER_SUFFIXES = (".avif", ".heic", ".jxl", ".svg", ".tga")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    """A copy of some pixels that equals any other of the same, so that what was drawn before is known again."""

    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, pixels: Array) -> Self:
        return cls(pixels.shape, pixels.tobytes())

    @property
    def pixels(self) -> Array:
        return np.frombuffer(self.content, np.uint8).reshape(self.shape)

    def __hash__(self) -> int:
        return hash(self.content[:: len(self.content) // 1000 | 1])  # to read it all would slow every frame


def as_pixels(picture: Any) -> Array:
    """RGB or RGBA bytes, (rows, columns, 3 or 4), from a file's path, an image, an array or a single colour."""
    if isinstance(picture, Path) or (isinstance(picture, str) and Path(picture).suffix):
        file = _find(Path(picture))
        return _read(file, file.stat().st_mtime_ns)
    if hasattr(picture, "get_bitsize"):
        return _from_pygame(picture)
    if hasattr(picture, "savefig"):  # a figure of Matplotlib's
        picture.savefig(saved := io.BytesIO(), format="png")
        picture = open_picture(saved.getvalue())
    if hasattr(picture, "convert"):
        return np.asarray(picture.convert("RGBA"))
    values = picture if isinstance(picture, np.ndarray) else _listed(picture)
    if values.dtype.kind == "U" or values.shape in ((3,), (4,)):
        values = np.array(rgba(values), np.uint8, ndmin=3)
    if values.ndim == 2:
        values = values[..., None]
    if values.dtype.kind not in "biuf" or values.ndim != 3 or values.shape[2] not in (1, 3, 4) or not values.size:
        raise InputError(
            "A picture is a file's path, or an array of shape (rows, columns) or (rows, columns, 3 or 4), "
            f"but this has the shape {values.shape} and holds {values.dtype}."
        )
    if values.shape[0] * values.shape[1] > MAX_PIXELS:
        raise InputError(f"The picture is past the limit of {MAX_PIXELS:,} pixels.")
    if values.dtype == np.uint8 and values.shape[2] > 1:
        return values
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= 255:
        raise InputError(f"A picture's values go from 0 to 1 or from 0 to 255, but these go from {low} to {high}.")
    levels = np.rint(values * 255.0 if high <= 1 else values).astype(np.uint8)
    return levels.repeat(3, axis=2) if values.shape[2] == 1 else levels


def _from_pygame(surface: Any) -> Array:
    import pygame

    width, height = surface.get_size()
    if surface.get_masks()[3] or surface.get_colorkey() is not None or surface.get_alpha() not in (None, 255):
        return np.frombuffer(pygame.image.tobytes(surface, "RGBA"), np.uint8).reshape(height, width, 4)
    pixels = np.empty((height, width, 3), np.uint8)
    pygame.image.frombuffer(pixels.data, (width, height), "RGB").blit(surface, (0, 0))  # far quicker than `tobytes`
    return pixels


def _listed(rows: Any) -> Array:
    try:
        values = np.asarray(rows)
    except ValueError:  # names beside numbers
        return rgba(rows).astype(np.uint8)
    return rgba(rows).astype(np.uint8) if values.dtype.kind == "U" else values


def _where_to_look(path: Path) -> tuple[Path, Path]:
    """Beside the file that asks for it, and then from the working folder."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    return Path(next(itertools.filterfalse(is_ours, files), "")).parent / path, path


def _find(path: Path) -> Path:
    places = _where_to_look(path)
    for file in places:
        if file.is_file():
            return file.absolute()
    raise InputError(f"There is no picture {places[0]}.")


def find_pictures(name: str | Path) -> list[Path]:
    """A file, or the pictures that are in a folder or match a pattern, in the order of their names."""
    places = _where_to_look(Path(name).expanduser())
    for path in places:
        try:
            if pictures := [path] if path.is_file() else _pictures_among(path):
                return pictures
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot look for pictures at {path}: {error}.") from None
    tried = dict.fromkeys(str(path.absolute()) for path in places)
    raise InputError(f"There is no picture at {' or at '.join(tried)}.")


def _pictures_among(path: Path) -> list[Path]:
    files = files_in(path) if path.is_dir() else files_in(path.parent, path.name)
    for file in files:
        if file.suffix.lower() in _OTHER_SUFFIXES:
            log.warning(f"{file.name} is left out, since that format cannot be read. Save it as PNG.")
    return [file for file in files if file.suffix.lower() in _SUFFIXES]


@functools.lru_cache(256)
def _read(file: Path, _version: int) -> Array:
    try:
        return np.asarray(open_picture(file.read_bytes()).convert("RGBA"))
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def open_picture(content: bytes, if_unknown: str = "it is not a picture. Save it as PNG.") -> "Image.Image":
    """Upright, with 8 bits a channel."""
    from PIL import Image, ImageOps, UnidentifiedImageError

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
        raise InputError(if_unknown) from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"the picture is damaged ({error}). Save it again.") from None
    if picture.mode[0] in "IF":  # Pillow would clip 16 bits to 8, not scale them
        levels = np.asarray(picture, np.float32)
        return Image.fromarray((levels * (255 / (levels.max() or 1))).astype(np.uint8))
    return picture

"""Race tracks from pictures, for the `load` of any world.

A picture becomes a `Canvas`, whose long patches are `Ribbon`s. `find_road` chooses one by their `ranking`, and
`survey` measures it.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.core.pictures import find_pictures, open_picture
from evolarium.worlds.tracks.canvas import Canvas
from evolarium.worlds.tracks.hints import Colour, Point, read_hint
from evolarium.worlds.tracks.road import find_road
from evolarium.worlds.tracks.survey import Track, survey

MAX_TRACKS = 1000
MAX_FILE_BYTES = 256 * 2**20


def read_track(picture: str | Path, *, road: str | Sequence[float] | None = None) -> Track:
    """Read the one closed road in a picture. Its file is looked for beside yours, and then in the working folder.

    If the picture leaves doubt, an `InputError` says what was seen. `road` then settles it. That is the road's colour,
    such as `"grey"` or `"#5a5a5e"`, or a pixel on it, such as `(120, 45)` or `"120,45"`.
    """
    file, *others = find_pictures(picture)
    if others:
        raise InputError(f"{picture} has {1 + len(others)} pictures. Name one, or use read_tracks.")
    return _read(file, read_hint(road))


def read_tracks(
    pictures: str | Path | Iterable[str | Path], *, road: str | Sequence[float] | None = None
) -> list[Track]:
    """Read a folder of pictures as `read_track` does, or a list of files, folders and patterns such as `"maps/h*.png"`.

    A folder's pictures come in the order of their names, and all else in it is passed over. The tracks' grids all have
    one shape, so `load` can return `[track.walls for track in tracks]`.
    """
    hint = read_hint(road)
    names = [pictures] if isinstance(pictures, str | Path) else pictures
    files = [file for name in names for file in find_pictures(name)]
    if not 1 <= len(files) <= MAX_TRACKS:
        raise InputError(f"Name from 1 to {MAX_TRACKS:,} pictures of tracks, not {len(files):,}.")
    tracks = [_read(file, hint) for file in files]
    rows = max(track.walls.shape[0] for track in tracks)
    columns = max(track.walls.shape[1] for track in tracks)
    return [track.padded(rows, columns) for track in tracks]


def _read(file: Path, hint: Colour | Point | None) -> Track:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 20} MB. Scale the picture down.")
        canvas = Canvas.of(open_picture(file.read_bytes()))
        return survey(find_road(canvas, hint), canvas, file.name)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None

"""Where a maze comes from: a file, one of the project's own, the generator, or text in the config."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from evolarium.core.errors import InputError
from evolarium.core.folders import files_in
from evolarium.core.settings import SettingError, Settings, Share
from evolarium.jit.random import MAX_SEED
from evolarium.worlds.maze.generator import generate
from evolarium.worlds.maze.grid import Grid
from evolarium.worlds.maze.readers import read_file, read_text

OWN_MAZES = {file.stem: file for file in files_in(Path(__file__).with_name("mazes"), "*.txt")}
Text = Annotated[str, BeforeValidator(str)]


class Source(Settings):
    """A config holds only `layout` once it is checked, so a run never depends on a file outside its folder."""

    file: Text | None = Field(None, description=f"A maze file, or one of: {', '.join(OWN_MAZES)}.")
    wall: Text | None = Field(None, min_length=1, max_length=1, description="The only character that is a wall.")
    width: int | None = Field(None, ge=2, description="Generate a maze with this many columns.")
    height: int | None = Field(None, ge=2, description="Generate one with this many rows. Either alone gives a square.")
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="Picks the generated maze; 0 unless given.")
    loops: Share | None = Field(None, description="The share of a generated maze's walls to remove; 0.05 unless given.")
    layout: str | None = Field(None, repr=False, description="The maze itself, in any text format.")

    def as_layout(self) -> str:
        side = self.width or self.height
        if sum(choice is not None for choice in (self.file, side, self.layout)) != 1:
            raise SettingError("file", "or world.layout or world.width must be given, and only one of them.")
        if side:
            loops = 0.05 if self.loops is None else self.loops
            return generate(self.height or side, self.width or side, self.seed or 0, loops).to_text()
        if (self.seed, self.loops) != (None, None):
            raise SettingError("width", "must be given too: world.seed and world.loops are for a generated maze.")
        if self.layout is not None:
            return parse(self.layout, self.wall).to_text() if self.wall else self.layout
        return read_file(OWN_MAZES.get(str(self.file), Path(str(self.file))), self.wall).to_text()


@lru_cache(maxsize=4)
def parse(layout: str, wall: str | None = None) -> Grid:
    try:
        return read_text(layout, wall)
    except InputError as error:
        raise SettingError("layout", f"cannot be read: {error}") from None

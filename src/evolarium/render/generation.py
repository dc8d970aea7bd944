"""A whole generation on one episode: as ghosts around its fittest genome, or each on a board of its own."""

import time
from typing import Literal

from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render import boards, ghosts
from evolarium.render.replay import Backdrop, Replayer

Style = Literal["generation", "ghosts", "grid"]
"""`generation` is whichever of the other two suits the world."""
_MOST_SHAPES, _FEWEST_GENOMES = 12_000, 4
_PROBE_TICKS = (0, 3, 20, 100)


class GenerationReplay:
    """The first of the `genomes` is the fittest. The others are thinned until a frame takes about `seconds` to make."""

    def __init__(self, replayer: Replayer, genomes: Array, episode: int, style: Style, seconds: float) -> None:
        probes, each = _probe(replayer, genomes[0], episode)
        shapes = max(sum(len(shapes) for _, shapes in scene.parts) for scene in probes) + 1
        together = replayer.view.together
        if together is None:
            together = replayer.config.agents == 1 and ghosts.belong_together(probes)
        self.as_ghosts = together if style == "generation" else style == "ghosts"
        count = min(
            len(genomes),
            max(_FEWEST_GENOMES, int(min(seconds / each, _MOST_SHAPES / (1 if self.as_ghosts else shapes)))),
        )
        self.replays = [replayer.replay(genomes[row * len(genomes) // count][None], episode) for row in range(count)]
        self.fittest, self._scenes, self._behind = self.replays[0], dict[int, Scene](), ghosts.background(probes[0])
        self._last_ghosts: dict[int, ghosts.Parts] = {}
        """Of the episodes that have ended, as they differed from the rest at that time."""

    @property
    def over(self) -> bool:
        return all(replay.over for replay in self.replays)

    @property
    def ticks(self) -> int:
        return max(replay.ticks for replay in self.replays)

    def advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if not (playing := [row for row, replay in enumerate(self.replays) if not replay.over]):
                return
            for row in playing:
                self.replays[row].advance(1)
            if self.as_ghosts and any(self.replays[row].over for row in playing):
                self._keep_last_ghosts()

    def close(self) -> None:
        for replay in self.replays:
            replay.close()

    def scene(self, backdrop: Backdrop, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        scene = self._with_ghosts(backdrop, trail) if self.as_ghosts else self._as_a_grid(aspect)
        playing = sum(not replay.over for replay in self.replays)
        fittest = {f"{name}, of the fittest": note for name, note in [*self._scene(0).notes.items()][:1]}
        scene.notes = {"still playing": f"{playing} of {len(self.replays)}"} | fittest
        return scene

    def _scene(self, row: int) -> Scene:
        """One that has ended is drawn only once."""
        ghost = self.as_ghosts and row > 0
        scene = self._scenes.get(row) or self.replays[row].scene(Backdrop(), trail=False, ghost=ghost)
        if self.replays[row].over:
            self._scenes[row] = scene
        return scene

    def _as_a_grid(self, aspect: float) -> Scene:
        scenes = map(self._scene, range(len(self.replays)))
        return boards.tiled(
            [
                boards.Board(scene, next(iter(scene.notes.values()), "")[:12], replay is self.fittest, replay.over)
                for scene, replay in zip(scenes, self.replays, strict=True)
            ],
            aspect,
        )

    def _with_ghosts(self, backdrop: Backdrop, trail: bool) -> Scene:
        lead = self._lead
        scene = self.replays[lead].scene(backdrop, trail=trail and not lead)
        reference, shown, unlike = ghosts.Reference(scene), ghosts.Parts(), None
        for row in range(1, len(self.replays)):
            if row != lead and row not in self._last_ghosts:
                parts = reference.lacks(other := self._scene(row))
                shown, unlike = shown + ghosts.faded(parts, self._behind, ended=False), other if parts else unlike
        shown = [part for row, parts in self._last_ghosts.items() if row for part in parts] + shown
        if lead:
            return ghosts.overlaid(scene, shown, self._last_ghosts.get(0, []))
        own = ghosts.Reference(unlike).lacks(self._scene(0)) if unlike else self._moved()
        return ghosts.overlaid(scene, shown, own)

    @property
    def _lead(self) -> int:
        """The world is shown as the fittest meets it or, after its end, as the longest survivor does."""
        return max(
            range(len(self.replays)), key=lambda row: (self.replays[row].ticks, not self.replays[row].over, -row)
        )

    def _keep_last_ghosts(self) -> None:
        """Of the episodes that have just ended, before the rest of the world moves on."""
        lead = self._lead
        reference = ghosts.Reference(self.replays[lead].scene(Backdrop(), trail=False))
        for row, replay in enumerate(self.replays):
            if replay.over and row != lead and row not in self._last_ghosts:
                parts = reference.lacks(self._scene(row))
                self._last_ghosts[row] = ghosts.faded(parts, self._behind, ended=True) if row else parts

    def _moved(self) -> ghosts.Parts:
        """With no other to compare it with, the fittest is whatever differs from the scene of one that has ended."""
        ended = next((self._scenes[row] for row in self._last_ghosts if self._last_ghosts[row]), None)
        return ghosts.Reference(ended).lacks(self._scene(0)) if ended else []


def _probe(replayer: Replayer, genome: Array, episode: int) -> tuple[list[Scene], float]:
    """A few scenes of one genome's episode, and the least seconds that one took."""
    replay, scenes, seconds = replayer.replay(genome[None], episode), [], []
    for tick in _PROBE_TICKS:
        replay.advance(tick - replay.ticks)
        began = time.perf_counter()
        scenes.append(replay.scene(Backdrop(), trail=False))
        seconds.append(time.perf_counter() - began + 1e-9)
    replay.close()
    return scenes, min(seconds)

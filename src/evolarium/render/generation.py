"""A whole generation on one episode: as ghosts around its fittest genome, or each on a board of its own."""

import time
from collections.abc import Sequence
from typing import Literal

from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render import boards, ghosts
from evolarium.render.replay import Backdrop, Replay, Replayer

Style = Literal["generation", "ghosts", "grid"]
"""`generation` is whichever of the other two suits the world."""
_MOST_SHAPES = 12_000  # in one frame
_FEWEST_GENOMES = 4
_PROBE_TICKS = (0, 3, 20, 100)


class Replays:
    """Several replays that go on in step."""

    replays: Sequence["Replay | Replays"]

    @property
    def over(self) -> bool:
        return all(replay.over for replay in self.replays)

    @property
    def ticks(self) -> int:
        return max((replay.ticks for replay in self.replays), default=0)

    def advance(self, ticks: int) -> None:
        for replay in self.replays:
            replay.advance(ticks)

    def close(self) -> None:
        for replay in self.replays:
            replay.close()


class GenerationReplay(Replays):
    """The first of the `genomes` is the fittest. Only so many play that a frame takes about `seconds` to make."""

    replays: Sequence[Replay]

    def __init__(self, replayer: Replayer, genomes: Array, episode: int, style: Style, seconds: float) -> None:
        replayer.require_episodes_side_by_side()
        probes, seconds_each = _probe(replayer, genomes[0], episode)
        self.as_ghosts = _suits_ghosts(replayer, probes) if style == "generation" else style == "ghosts"
        shapes_each = 1 if self.as_ghosts else 1 + max(sum(len(part) for _, part in scene.parts) for scene in probes)
        affordable = int(min(seconds / seconds_each, _MOST_SHAPES / shapes_each))
        count = min(len(genomes), max(_FEWEST_GENOMES, affordable))
        self.replays = [replayer.replay(genomes[row * len(genomes) // count][None], episode) for row in range(count)]
        self.fittest = self.replays[0]
        self._background = ghosts.background(probes[0])
        self._last_scenes: dict[int, Scene] = {}
        """For each replay that has ended, its final scene."""
        self._last_ghosts: dict[int, ghosts.Parts] = {}
        """For each replay that has ended, the shapes in which it then differed from the lead."""

    def advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if not (playing := [row for row, replay in enumerate(self.replays) if not replay.over]):
                return
            for row in playing:
                self.replays[row].advance(1)
            if self.as_ghosts and any(self.replays[row].over for row in playing):
                self._keep_last_ghosts()

    def scene(self, backdrop: Backdrop, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        scene = self._with_ghosts(backdrop, trail) if self.as_ghosts else self._as_a_grid(aspect)
        playing = sum(not replay.over for replay in self.replays)
        fittest = {f"{name}, of the fittest": note for name, note in [*self._scene(0).notes.items()][:1]}
        scene.notes = {"still playing": f"{playing} of {len(self.replays)}"} | fittest
        return scene

    def _scene(self, row: int) -> Scene:
        """The scene of one replay. Once that has ended, it is not drawn again."""
        ghost = self.as_ghosts and row > 0
        scene = self._last_scenes.get(row) or self.replays[row].scene(Backdrop(), trail=False, ghost=ghost)
        if self.replays[row].over:
            self._last_scenes[row] = scene
        return scene

    def _as_a_grid(self, aspect: float) -> Scene:
        return boards.tiled([self._board(row) for row in range(len(self.replays))], aspect)

    def _board(self, row: int) -> boards.Board:
        scene = self._scene(row)
        first_note = next(iter(scene.notes.values()), "")
        return boards.Board(scene, first_note[:12], marked=row == 0, dimmed=self.replays[row].over)

    def _with_ghosts(self, backdrop: Backdrop, trail: bool) -> Scene:
        lead = self._lead
        scene = self.replays[lead].scene(backdrop, trail=trail and lead == 0)
        reference = ghosts.Reference(scene)
        shown = [part for row, parts in self._last_ghosts.items() if row > 0 for part in parts]
        different = None  # a scene that differs from the lead's
        for row in range(1, len(self.replays)):
            if row != lead and row not in self._last_ghosts:
                other = self._scene(row)
                if parts := reference.lacks(other):
                    shown += ghosts.faded(parts, self._background, ended=False)
                    different = other
        fittest = self._fittest_shapes(different) if lead == 0 else self._last_ghosts.get(0, [])
        return ghosts.overlaid(scene, shown, fittest)

    def _fittest_shapes(self, different: Scene | None) -> ghosts.Parts:
        """Those that only the fittest's scene has, beside a `different` one or else one that has ended."""
        ended = (self._last_scenes[row] for row, parts in self._last_ghosts.items() if parts)
        other = different or next(ended, None)
        return ghosts.Reference(other).lacks(self._scene(0)) if other else []

    @property
    def _lead(self) -> int:
        """The replay whose whole scene is shown: the fittest or, after its end, the longest survivor."""
        return max(
            range(len(self.replays)), key=lambda row: (self.replays[row].ticks, not self.replays[row].over, -row)
        )

    def _keep_last_ghosts(self) -> None:
        """Keep the ghosts of replays that have just ended. Later, all their scenery would differ from the lead's."""
        lead = self._lead
        reference = ghosts.Reference(self.replays[lead].scene(Backdrop(), trail=False))
        for row, replay in enumerate(self.replays):
            if replay.over and row != lead and row not in self._last_ghosts:
                parts = reference.lacks(self._scene(row))
                self._last_ghosts[row] = ghosts.faded(parts, self._background, ended=True) if row else parts


def _suits_ghosts(replayer: Replayer, probes: list[Scene]) -> bool:
    if replayer.view.together is not None:
        return replayer.view.together
    return replayer.config.agents == 1 and ghosts.belong_together(probes)


def _probe(replayer: Replayer, genome: Array, episode: int) -> tuple[list[Scene], float]:
    """A few scenes of one genome's episode, and the least seconds that one took."""
    replay = replayer.replay(genome[None], episode)
    scenes = []
    seconds = []
    for tick in _PROBE_TICKS:
        replay.advance(tick - replay.ticks)
        began = time.perf_counter()
        scenes.append(replay.scene(Backdrop(), trail=False))
        seconds.append(time.perf_counter() - began + 1e-9)
    replay.close()
    return scenes, min(seconds)

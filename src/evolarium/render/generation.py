"""A whole generation on one episode: as ghosts around its fittest genome, or each on a board of its own."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Literal

import numpy as np

from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render import boards, ghosts, pixel_ghosts
from evolarium.render.replay import Backdrop, Replay, Replayer

Style = Literal["generation", "ghosts", "grid"]
"""`generation` is whichever of the other two suits the world."""
_MOST_SHAPES = 12_000  # in one frame
_FEWEST_GENOMES = 4
_MOST_IN_A_RACE = 20  # more bodies on one course would hide each other
_MIST = 0.8, 0.25  # of a ghost's usual colour, for the first and the last in a race
_CLEAR_LEAD = 0.025  # of the scene's width
_PROBE_TICKS = (0, 3, 20, 100)


class Replays:
    """Several replays that go on in step."""

    def __init__(self, replays: Sequence["Replay | Replays"]) -> None:
        self.replays = replays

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
    """The first of the `genomes` is the fittest. Only so many play that a frame takes about `seconds` to make.

    Attributes:
        is_a_race: they are ghosts in a scene that scrolls, so the camera follows whoever is ahead.
    """

    replays: Sequence[Replay]

    def __init__(self, replayer: Replayer, genomes: Array, episode: int, style: Style, seconds: float) -> None:
        replayer.require_episodes_side_by_side()
        probes, seconds_each = _probe(replayer, genomes[0], episode)
        self._are_pictures = all(map(pixel_ghosts.is_a_picture, probes))
        self.as_ghosts = style == "ghosts" or (
            style == "generation" and _suits_ghosts(replayer, probes, genomes, episode)
        )
        self.is_a_race = self.as_ghosts and replayer.world is not None and ghosts.scroll(probes)
        shapes_each = 1 if self.as_ghosts else 1 + max(sum(len(part) for _, part in scene.parts) for scene in probes)
        affordable = int(min(seconds / seconds_each, _MOST_IN_A_RACE if self.is_a_race else _MOST_SHAPES / shapes_each))
        count = min(len(genomes), max(_FEWEST_GENOMES, affordable))
        rows = np.arange(count) * len(genomes) // count
        super().__init__([replayer.replay(genome[None], episode) for genome in genomes[rows]])
        self._background = ghosts.background(probes[0])
        self._lead = 0
        """The replay whose whole scene is shown: the fittest or, after its end, a survivor; or a race's leader."""
        self._last_scenes: dict[int, Scene] = {}
        """For each replay that has ended, its final scene."""
        self._last_ghosts: dict[int, ghosts.Parts] = {}
        """For each replay that has ended, the shapes in which it then differed from the lead."""

    @property
    def marked(self) -> Replay:
        """The one that stands out: the leader of a race, and otherwise the fittest."""
        return self.replays[self._marked]

    @property
    def whose(self) -> str:
        return "the leader" if self.is_a_race else "the fittest"

    def advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if not (before := self._playing()):
                return
            for row in before:
                self.replays[row].advance(1)
            playing = self._playing()
            if playing and self._lead not in playing:
                self._lead = playing[0]
            if self.as_ghosts and not self._are_pictures and playing != before:
                self._keep_last_ghosts()

    def scene(self, backdrop: Backdrop, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if not self.as_ghosts:
            scene = boards.tiled([self._board(row) for row in range(len(self.replays))], aspect)
        elif self._are_pictures:
            others = (self._scene(row) for row in self._playing() if row != self._lead)
            scene = pixel_ghosts.overlaid(self._scene(self._lead), others, marked=self._lead == 0)
        else:
            scene = self._with_ghosts(backdrop, trail)
        first_note = {f"{name}, of {self.whose}": note for name, note in [*self._scene(self._marked).notes.items()][:1]}
        scene.notes = {"still playing": f"{len(self._playing())} of {len(self.replays)}"} | first_note
        return scene

    @property
    def _marked(self) -> int:
        return self._lead if self.is_a_race else 0

    def _playing(self) -> list[int]:
        return [row for row, replay in enumerate(self.replays) if not replay.over]

    def _scene(self, row: int) -> Scene:
        """The scene of one replay. Once that has ended, it is not drawn again."""
        if row in self._last_scenes:
            return self._last_scenes[row]
        scene = self.replays[row].scene(Backdrop(), trail=False, ghost=self.as_ghosts and row > 0)
        if not self.as_ghosts and self._are_pictures:
            scene.ground = boards.thumbnail(scene.ground, len(self.replays))
        if self.replays[row].over:
            self._last_scenes[row] = scene
        return scene

    def _board(self, row: int) -> boards.Board:
        scene = self._scene(row)
        first_note = next(iter(scene.notes.values()), "")
        return boards.Board(scene, first_note[:12], marked=row == 0, dimmed=self.replays[row].over)

    def _with_ghosts(self, backdrop: Backdrop, trail: bool) -> Scene:
        scenes = [self._scene(row) for row in range(len(self.replays))]
        if self.is_a_race:
            self._lead = self._leader(scenes)
        scene = self.replays[self._lead].scene(backdrop, trail=trail and self._lead == 0)
        reference = ghosts.Reference(scene)
        shown: ghosts.Parts = []
        different = []  # scenes that differ from the lead's
        for row in reversed(range(len(scenes))):  # so that the fitter lie on top
            if row not in (self._lead, self._marked) and (parts := self._ghost(row, scenes[row], reference)):
                shown += parts
                different.append(scenes[row])
        own = self._marked_shapes(scenes[self._marked], different)
        whole = ghosts.overlaid(scene, shown, own)
        if own:
            ghosts.mark(whole, own, as_a_body=self.is_a_race)
        return whole

    def _ghost(self, row: int, scene: Scene, lead: ghosts.Reference) -> ghosts.Parts:
        if row in self._last_ghosts:
            parts = lead.lacks(self._last_ghosts[row])  # the camera may since have come to its scenery
            share = ghosts.ENDED
        else:
            parts = lead.ghost_of(scene)
            share = ghosts.ALIVE
        if self.is_a_race:  # bodies overlap, so each is fainter than the one before it, as in a mist
            share *= np.interp(row, (0, len(self.replays)), _MIST)
        return ghosts.faded(parts, self._background, share)

    def _marked_shapes(self, scene: Scene, different: list[Scene]) -> ghosts.Parts:
        """Those that only its scene has, beside the nearest of some `different` ones."""
        if self._marked != self._lead:
            return self._last_ghosts.get(self._marked, [])
        nearest = min(reversed(different), key=lambda other: abs(other.centre - scene.centre), default=None)
        return ghosts.Reference(nearest).ghost_of(scene) if nearest else []

    def _leader(self, scenes: list[Scene]) -> int:
        """Who has the best score so far. It must be clearly ahead to take over, or the lead would flicker."""
        lead = scenes[self._lead]
        rows = self._playing() or range(len(scenes))
        apart = [row for row in rows if abs(scenes[row].centre - lead.centre) > _CLEAR_LEAD * lead.width]
        return max([self._lead, *apart], key=lambda row: self.replays[row].fitness())

    def _keep_last_ghosts(self) -> None:
        """Keep the ghosts of replays that have just ended. Later, all their scenery would differ from the lead's."""
        reference = ghosts.Reference(self.replays[self._lead].scene(Backdrop(), trail=False))
        for row, replay in enumerate(self.replays):
            if replay.over and row != self._lead and row not in self._last_ghosts:
                self._last_ghosts[row] = reference.ghost_of(self._scene(row))


def _suits_ghosts(replayer: Replayer, probes: list[Scene], genomes: Array, episode: int) -> bool:
    if replayer.view.together is not None:
        return replayer.view.together
    if replayer.config.agents > 1:
        return False
    if all(map(pixel_ghosts.is_a_picture, probes)):
        return _differ_in_few_pixels(replayer, genomes, episode)
    return ghosts.belong_together(probes)


def _differ_in_few_pixels(replayer: Replayer, genomes: Array, episode: int) -> bool:
    """Whether the pictures of the fittest and of a middling genome do, for as long as both play."""
    replays = [replayer.replay(genomes[row][None], episode) for row in (0, len(genomes) // 2)]
    with closing(Replays(replays)) as pair:
        for tick in _PROBE_TICKS:
            pair.advance(tick - pair.ticks)
            if any(replay.over for replay in replays):
                break
            if pixel_ghosts.differences(*(replay.scene(Backdrop()) for replay in replays)) is None:
                return False
    return True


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

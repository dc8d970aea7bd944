"""A whole generation on one episode: as ghosts around one genome, or each on a board of its own."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Literal

import numpy as np

from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.engine.plain import PlainEngine, under_one_watch
from evolarium.render import boards, ghosts, pixel_ghosts
from evolarium.render.replay import Backdrop, Replay, Replayer
from evolarium.render.standings import Standings

Style = Literal["generation", "ghosts", "grid"]
"""`generation` is whichever of the other two suits the world."""
_MOST_SHAPES = 12_000  # in one frame
_FEWEST_GENOMES = 4
_MOST_IN_DETAIL = 36  # boards in a grid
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


class GenerationReplay(Replays, ABC):
    """The leader of this episode is marked."""

    replays: Sequence[Replay]
    as_ghosts = True

    def __init__(self, replayer: Replayer, genomes: Array, episode: int) -> None:
        super().__init__([replayer.replay(genome[None], episode) for genome in genomes])
        self._is_plain_python = isinstance(replayer.matchmaker.engine, PlainEngine)
        self._last_scenes: dict[int, Scene] = {}
        """For each replay that has ended, its final scene."""
        self._scenes: dict[int, Scene] = {}
        """Those of the others, in this tick."""
        self._standings = Standings(replayer, self.replays)
        self._lead = 0
        """The replay around which ghosts are drawn: the leader or, while it waits for the others, one of those."""

    @property
    def marked(self) -> Replay:
        return self.replays[self._marked]

    def advance(self, ticks: int) -> None:
        if self._is_plain_python:
            under_one_watch(partial(self._advance, ticks))
        else:
            self._advance(ticks)
        self._scenes = {}
        self._standings.update()
        self._choose_the_lead()

    def scene(self, backdrop: Backdrop, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        scene = self._together(backdrop, trail, aspect)
        scene.notes = self._standings.notes()
        return scene

    @abstractmethod
    def _together(self, backdrop: Backdrop, trail: bool, aspect: float) -> Scene: ...

    @property
    def _marked(self) -> int:
        return self._standings.leader

    def _choose_the_lead(self) -> None:
        if self.over or not self.marked.over:
            self._lead = self._marked

    def _advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if not (playing := self._playing()):
                return
            for row in playing:
                self.replays[row].advance(1)
            if any(self.replays[row].over for row in playing):
                self._some_have_ended()

    def _some_have_ended(self) -> None:
        if self.replays[self._lead].over:
            self._lead = next(iter(self._playing()), self._lead)

    def _playing(self) -> list[int]:
        return [row for row, replay in enumerate(self.replays) if not replay.over]

    def _scene(self, row: int) -> Scene:
        """The scene of one replay. Once that has ended, it is not drawn again."""
        known = self._last_scenes if self.replays[row].over else self._scenes
        if row not in known:
            known[row] = self._draw(row)
        return known[row]

    def _draw(self, row: int) -> Scene:
        return self.replays[row].scene(Backdrop(), trail=False, ghost=True)


class _Grid(GenerationReplay):
    as_ghosts = False

    def _together(self, backdrop: Backdrop, trail: bool, aspect: float) -> Scene:
        return boards.tiled([self._board(row) for row in range(len(self.replays))], aspect)

    def _advance(self, ticks: int) -> None:
        """Its boards need not go in step."""
        Replays.advance(self, ticks)

    def _board(self, row: int) -> boards.Board:
        scene = self._scene(row)
        first_note = next(iter(scene.notes.values()), "")
        return boards.Board(scene, first_note[:12], marked=row == self._marked, dimmed=self.replays[row].over)

    def _draw(self, row: int) -> Scene:
        scene = self.replays[row].scene(Backdrop(), trail=False, tiny=len(self.replays) > _MOST_IN_DETAIL)
        if pixel_ghosts.is_a_picture(scene):
            scene.ground = boards.thumbnail(scene.ground, len(self.replays))
        return scene


class _PixelGhosts(GenerationReplay):
    def _together(self, backdrop: Backdrop, trail: bool, aspect: float) -> Scene:
        others = (self._scene(row) for row in self._playing() if row != self._lead)
        return pixel_ghosts.overlaid(self._scene(self._lead), others, marked=self._lead == self._marked)


class _Ghosts(GenerationReplay):
    def __init__(self, replayer: Replayer, genomes: Array, episode: int) -> None:
        super().__init__(replayer, genomes, episode)
        self._background = ghosts.background(self._scene(0))
        self._last_ghosts: dict[int, ghosts.Parts] = {}
        """For each replay that has ended, the shapes in which it then differed from the lead."""

    def _together(self, backdrop: Backdrop, trail: bool, aspect: float) -> Scene:
        scenes = [self._scene(row) for row in range(len(self.replays))]
        scene = self.replays[self._lead].scene(backdrop, trail=trail)
        reference = ghosts.Reference(scene)
        others = [row for row in range(len(scenes)) if row not in (self._lead, self._marked)]
        found = {row: self._ghost(row, scenes[row], reference) for row in others}
        own = self._marked_shapes(scenes[self._marked], [row for row in others if found[row]])
        whole = ghosts.overlaid(scene, [part for row in reversed(others) for part in found[row]], own)
        if own:
            self._mark(whole, own)
        return whole

    def _ghost(self, row: int, scene: Scene, lead: ghosts.Reference) -> ghosts.Parts:
        has_ended = row in self._last_ghosts
        # The camera may since have come to the scenery around one that has ended.
        parts = lead.lacks(self._last_ghosts[row]) if has_ended else lead.body_in(scene)
        return ghosts.faded(
            parts, self._background, self._strength(row) * (ghosts.ENDED if has_ended else ghosts.ALIVE)
        )

    def _strength(self, row: int) -> float:
        return 1

    def _marked_shapes(self, scene: Scene, different: list[int]) -> ghosts.Parts:
        """Those that only its scene has, beside the nearest of some `different` replays."""
        if self._marked != self._lead:
            return self._last_ghosts.get(self._marked, [])
        if not different:
            return []
        nearest = min(different, key=lambda row: (self.replays[row].over, abs(self._scene(row).centre - scene.centre)))
        own = ghosts.Reference(self._scene(nearest)).ghost_of(scene)
        if body := self._last_ghosts.get(nearest):  # the scenery may have moved on since that one ended
            return [part for part in own if part[0] in {look for look, _ in body}]
        return own

    def _mark(self, scene: Scene, own: ghosts.Parts) -> None:
        ghosts.ring_the_top(scene, own)

    def _some_have_ended(self) -> None:
        """Keep their ghosts now. Later, all their scenery would differ from the lead's."""
        super()._some_have_ended()
        reference = ghosts.Reference(self.replays[self._lead].scene(Backdrop(), trail=False))
        for row, replay in enumerate(self.replays):
            if replay.over and row != self._lead and row not in self._last_ghosts:
                self._last_ghosts[row] = reference.body_in(self._scene(row))


class _Race(_Ghosts):
    """Ghosts in a scene that scrolls. The camera follows whoever has the best score so far."""

    @property
    def _marked(self) -> int:
        return self._lead

    def _choose_the_lead(self) -> None:
        """Another must be clearly ahead to take over, or the camera would jitter."""
        best = max([self._lead, *self._playing()], key=self._standings.merit)
        if self.over:
            self._lead = self._standings.leader
        elif best != self._lead:
            lead = self._scene(self._lead)
            if abs(self._scene(best).centre - lead.centre) > _CLEAR_LEAD * lead.width:
                self._lead = best

    def _strength(self, row: int) -> float:
        """Bodies overlap, so each is fainter than the one before it, as in a mist."""
        return float(np.interp(row, (0, len(self.replays)), _MIST))

    def _mark(self, scene: Scene, own: ghosts.Parts) -> None:
        ghosts.point_at(scene, own)


def generation_replay(
    replayer: Replayer, genomes: Array, episode: int, style: Style, seconds: float
) -> GenerationReplay:
    """The `genomes` are in the order of their fitness. Only so many play that a frame takes about `seconds` to make."""
    replayer.require_episodes_side_by_side()
    probes, seconds_each = _probe(replayer, genomes[0], episode)
    kind: type[GenerationReplay] = _Ghosts
    most = len(genomes)
    if style == "grid" or (style == "generation" and not _suits_ghosts(replayer, probes, genomes, episode)):
        kind = _Grid
        most = _MOST_SHAPES // (1 + max(sum(len(part) for _, part in scene.parts) for scene in probes))
    elif all(map(pixel_ghosts.is_a_picture, probes)):
        kind = _PixelGhosts
    elif ghosts.scroll(probes):
        kind = _Race
        most = _MOST_IN_A_RACE
    count = min(len(genomes), max(_FEWEST_GENOMES, int(min(seconds / seconds_each, most))))
    return kind(replayer, genomes[np.arange(count) * len(genomes) // count], episode)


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

"""Plays whoever the state says, on the stage, with the scoreboard, the design and the brain."""

import math
import time

from evolarium.core.errors import InputError
from evolarium.core.scene import Scene
from evolarium.render.answers import as_text
from evolarium.render.generation import GenerationReplay
from evolarium.render.replay import Replay
from evolarium.render.subjects import ReplayGroup, Subject, SubjectReplay, who_plays
from evolarium.viewer import markup
from evolarium.viewer.following import Followed
from evolarium.viewer.page import Page, assign
from evolarium.viewer.state import Selection, State

_LINGER_SECONDS = 1.5  # on the end of an episode
_STALE_SECONDS = 4  # after which one genome's episode gives way to a newer generation's
_STALE_GENERATION_SECONDS = 8  # the same, for the episode of a whole generation
_LIVE_FRAME_SECONDS = 0.012  # to draw a generation, while the run needs the processor
_DIAGRAM_SECONDS = 0.2  # between two drawings of the brain
_LONGEST_TRAIL_SECONDS = 12  # a longer route is played faster


class Playback:
    def __init__(self, page: Page, state: State) -> None:
        self._page = page
        self._state = state
        self.speed = 1.0
        self.trail = True
        self._playing = page.gui.add_html("", order=3)
        self._answer = page.gui.add_html("", order=5)
        self._design = page.gui.add_html("", order=6)
        self._diagram = page.gui.add_html("", order=50)
        self.group: ReplayGroup | None = None
        self._shown: tuple[Followed | None, Selection] | None = None
        self._version: tuple[int, int, bool] | None = None
        self._due = 0.0
        """The fraction of a tick that is left over from the last frame."""
        self._shown_for = 0.0
        self._over_for = 0.0
        self._diagram_at = 0.0
        self._look: object = None
        """All that the last drawing depended on."""

    def frame(self, seconds: float) -> None:
        state = self._state
        if self._shown != (state.followed, state.selection) or self._is_outdated():
            self._begin()
        if not (self.group and state.followed):
            return
        replayer = state.followed.replayer(state.followed)
        if not state.paused:
            self._shown_for += seconds
            self._over_for += seconds if self.group.over else 0
            if replayer and self._over_for > _LINGER_SECONDS:
                state.select(episode=state.selection.episode + (0 if state.selection.repeats else 1))
                self._begin()
            elif replayer:
                pace = max(replayer.view.pace, len(self.group.shown[0].backdrop.best_trail) / _LONGEST_TRAIL_SECONDS)
                ticks, self._due = divmod(self._due + seconds * pace * self.speed, 1)
                self.group.advance(int(ticks))
        self._draw(state.followed)

    def step(self) -> None:
        if self.group:
            self.group.advance(1)

    def watch_nearest(self, place: complex) -> None:
        if self.group and isinstance(replay := self.group.shown[0].replay, Replay):
            replay.watch_nearest(place)
            self._look = None

    def _is_outdated(self) -> bool:
        """Whether to begin again with a newer generation. While the run goes on, each episode gets a few seconds."""
        state = self._state
        if not state.followed or self._version == state.followed.version:
            return False
        if not self.group:
            return True
        if state.selection.generation is not None or state.paused:
            return False
        patience = _STALE_SECONDS if state.selection.show == "best" else _STALE_GENERATION_SECONDS
        return bool(state.followed.glance.report) or self._shown_for > patience * state.followed.has_replays

    def _begin(self) -> None:
        followed = self._state.followed
        chosen = self._state.selection
        self._shown = followed, chosen
        if self.group:
            self.group.close()
        self.group = None
        self._look = None
        self._shown_for = 0.0
        self._over_for = 0.0
        self._version = followed.version if followed else None
        problem = ""
        try:
            if followed and followed.glance.generations and followed.run().generations:
                replays = [self._replay(followed, chosen, followed, chosen.generation, chosen.member)]
                if chosen.beside:
                    replays.append(self._replay(followed, chosen, chosen.beside, chosen.beside_generation, member=None))
                self.group = ReplayGroup(replays)
                return
        except InputError as error:
            problem = str(error)
        if not problem and followed and followed.glance.generations:
            self._version = None  # the run was read before its first generation, so try again in the next frame
        self._page.clear()
        self._playing.content = markup.text(problem, error=True)
        self._answer.content = ""
        self._design.content = _without_a_replay(followed) if followed and not followed.can_be_shown else ""
        self._diagram.content = ""

    def _replay(
        self, first: Followed, chosen: Selection, followed: Followed, generation: int | None, member: int | None
    ) -> SubjectReplay:
        run = followed.run()
        replayer = followed.replayer(first)
        run.require_a_generation()
        generation = generation and run.last_kept(min(generation, run.generations))
        member = None if member is None else min(member, len(run.front or ()) - 1)
        subject = Subject(run, generation, member, chosen.show if member is None else "best")
        seconds = math.inf if first.at_rest else _LIVE_FRAME_SECONDS
        return SubjectReplay(subject, replayer, followed.backdrop(replayer), chosen.episode, seconds)

    def _draw(self, followed: Followed) -> None:
        if not (group := self.group):
            return
        first = group.shown[0]
        paused = self._state.paused
        aspect = self._page.stage.aspect
        first.backdrop = followed.backdrop(followed.replayer(followed))
        look = group.ticks, paused, self.trail, aspect, id(first.backdrop.explored)
        if look == self._look:
            return
        self._look = look
        if followed.config.world.runs_its_own_loop:
            self._draw_without_a_game(group)
            return
        try:
            self._page.show(group.scene(trail=self.trail, aspect=aspect))
        except InputError as error:  # a user's scene has failed
            self.group = None
            self._playing.content = markup.text(str(error), error=True)
            return
        episode = self._state.selection.episode if markup.has_episodes(followed.config) else None
        self._playing.content = markup.playing(group.titles, episode, paused=paused)
        self._answer.content = "" if first.replay else markup.answer(as_text(first.individual.genome))
        if paused or group.over or not group.ticks or time.perf_counter() >= self._diagram_at:
            self._diagram_at = time.perf_counter() + _DIAGRAM_SECONDS
            assign(self._design, content=markup.designs(group))
            replay = None if followed.config.world.has_only_a_design else first.marked
            brain = markup.text(_whose_brain(group, followed)) + markup.brain(replay.diagram()) if replay else ""
            assign(self._diagram, content=brain)

    def _draw_without_a_game(self, group: ReplayGroup) -> None:
        from evolarium.render.genomes import at_rest  # which imports Matplotlib

        scene = Scene(width=16, height=8)
        scene.text("Your own loop draws its game.\nTo see a brain play, call your function with it.", at=0, size=0.5)
        self._page.show(scene)
        self._playing.content = markup.playing(group.titles, episode=None)
        self._diagram.content = markup.brain(at_rest(group.shown[0].individual, senses=1))


def _without_a_replay(followed: Followed) -> str:
    """The design of a run that was opened without its world."""
    if not (followed.design and followed.run().generations):
        return ""
    individual, _, title = who_plays(followed.run(), generation=None, member=None)
    return markup.design(f"The design of {title}:", followed.design, individual.genes)


def _whose_brain(group: ReplayGroup, followed: Followed) -> str:
    replay = group.shown[0].replay
    replayer = followed.replayer(followed)
    if isinstance(replay, GenerationReplay):
        return f"The brain of {replay.whose}, which is marked in yellow:"
    if len(group.shown) > 1:
        return "The brain of the first:"
    if not (replay and replayer) or len(replay.seats) == 1:
        return ""
    clicked = " It is marked in yellow; click another to see that one's." if replayer.view.places else ""
    return f"The brain of agent {replay.seat}.{clicked}"

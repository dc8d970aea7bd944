"""Plays whoever the state says, on the stage, with the scoreboard, the design and the brain."""

import math
import time
from contextlib import closing

from evolarium.core.errors import InputError
from evolarium.core.scene import Scene
from evolarium.render import story
from evolarium.render.answers import as_text
from evolarium.render.generation import GenerationReplay
from evolarium.render.replay import Backdrop, Replay
from evolarium.render.subjects import ReplayGroup, Subject, SubjectReplay, who_plays
from evolarium.viewer import markup
from evolarium.viewer.following import Followed
from evolarium.viewer.page import Page, assign
from evolarium.viewer.state import Selection, State

_MOST_PLAYING_SECONDS = 0.05  # in one frame; a world that is too slow for its speed falls behind
_TICKS_AT_ONCE = 10  # between two looks at the clock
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
        self._hurried_for = 0.0
        self._over_for = 0.0
        self._chapters: list[int | None] = []
        """Of the story that is being told, if one is."""
        self._chapter = 0
        self._diagram_at = 0.0
        self._look: object = None
        """All that the last drawing depended on."""

    def frame(self, seconds: float) -> None:
        state = self._state
        if self._shown != (state.followed, state.selection):
            self._chapter = 0
            self._begin()
        elif self._is_outdated():
            self._begin()
        if self.group and state.followed and not state.paused:
            self._play(self.group, state.followed, seconds)
        if self.group and state.followed:
            self._draw(state.followed)

    def step(self) -> None:
        if self.group:
            self.group.advance(1)

    def skip(self) -> None:
        """On to the next chapter or episode, even if this one was to repeat."""
        if not self._chapters:
            self._state.select(repeats=False)
        self._go_on()

    def _go_on(self) -> None:
        chosen = self._state.selection
        self._chapter = (self._chapter + 1) % max(len(self._chapters), 1)
        if not (self._chapter or chosen.repeats):
            self._state.select(episode=chosen.episode + 1)
        self._begin()

    def _play(self, group: ReplayGroup, followed: Followed, seconds: float) -> None:
        """An episode is hurried if another is waiting: the story's next chapter, or a newer generation's."""
        if not (replayer := followed.replayer(followed)):
            return
        is_hurried = bool(self._chapters) or self._has_a_successor()
        self._hurried_for += seconds * is_hurried
        if group.over or self._hurried_for > story.LONGEST_SECONDS:
            self._over_for += seconds
            if self._over_for > story.LINGER_SECONDS:
                self._go_on()
            return
        pace = max(replayer.view.pace, len(group.shown[0].backdrop.best_trail) / _LONGEST_TRAIL_SECONDS)
        ticks, self._due = divmod(self._due + seconds * pace * self.speed * story.hurried_speed(self._hurried_for), 1)
        deadline = time.perf_counter() + _MOST_PLAYING_SECONDS
        while ticks > 0 and not group.over and time.perf_counter() < deadline:
            group.advance(min(int(ticks), _TICKS_AT_ONCE))
            ticks -= _TICKS_AT_ONCE

    def watch_nearest(self, place: complex) -> None:
        if self.group and isinstance(replay := self.group.shown[0].replay, Replay):
            replay.watch_nearest(place)
            self._look = None

    def _has_a_successor(self) -> bool:
        followed = self._state.followed
        return bool(followed and self._version != followed.version and self._state.selection.generation is None)

    def _is_outdated(self) -> bool:
        """Whether to begin again at once. While a run evolves, an episode is played to its end."""
        followed = self._state.followed
        if not followed or self._version == followed.version:
            return False
        if not self.group:
            return True
        at_once = bool(followed.glance.report) or not followed.has_replays
        return at_once and self._has_a_successor() and not self._state.paused

    def _begin(self) -> None:
        followed = self._state.followed
        chosen = self._state.selection
        self._shown = followed, chosen
        if self.group:
            self.group.close()
        self.group = None
        self._look = None
        self._hurried_for = 0.0
        self._over_for = 0.0
        self._chapters = []
        self._version = followed.version if followed else None
        problem = ""
        try:
            if followed and not followed.can_be_shown:
                problem = followed.why_unshown
            elif followed and followed.glance.generations and followed.run().generations:
                self.group = self._group(followed, chosen)
                return
            elif followed and followed.glance.generations:
                self._version = None  # the run was read before its first generation, so try again in the next frame
            self._page.show(_empty_world(followed) if followed and not problem else Scene(1, 1))
        except InputError as error:
            problem = str(error)
            self._page.clear()
        self._page.headline("")
        self._playing.content = markup.text(problem, error=True)
        self._answer.content = ""
        self._design.content = _without_a_replay(followed) if followed and not followed.can_be_shown else ""
        self._diagram.content = ""

    def _group(self, followed: Followed, chosen: Selection) -> ReplayGroup:
        generation = chosen.generation
        if chosen.show == "story":
            self._chapters = story.chapters(followed.run())
            self._chapter %= len(self._chapters)
            generation = self._chapters[self._chapter]
        replays = [self._replay(followed, chosen, followed, generation, chosen.member)]
        if chosen.beside:
            replays.append(self._replay(followed, chosen, chosen.beside, chosen.beside_generation, member=None))
        return ReplayGroup(replays)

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
        is_early = self._chapter < len(self._chapters) - 1  # what the search found later would give the end away
        first.backdrop = Backdrop() if is_early else followed.backdrop(followed.replayer(followed))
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
        speed = story.hurried_speed(self._hurried_for)
        assign(self._playing, content=markup.playing(group.titles, episode, paused=paused, hurried=speed > 1))
        chapter = f"Part {self._chapter + 1} of {len(self._chapters)}: {first.title}"
        self._page.headline(chapter if self._chapters else "")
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


def _empty_world(followed: Followed) -> Scene:
    """As an episode starts, for a run that has no generation yet."""
    if not (replayer := followed.replayer(followed)) or followed.design:
        return Scene(1, 1)
    with closing(replayer.replay(replayer.policy.blank())) as replay:
        return replay.scene(Backdrop())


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
        return "The brain of the leader, which is marked in yellow:"
    if len(group.shown) > 1:
        return "The brain of the first:"
    if not (replay and replayer) or len(replay.seats) == 1:
        return ""
    clicked = " It is marked in yellow; click another to see that one's." if replayer.view.places else ""
    names = replayer.view.names
    return f"The brain of {names[replay.seat] if names else f'agent {replay.seat}'}.{clicked}"

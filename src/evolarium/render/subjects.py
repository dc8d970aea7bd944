"""What is shown of runs: one genome or a whole generation, alone or beside another, always on one episode."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from evolarium.core.errors import InputError, suggest
from evolarium.core.scene import Scene
from evolarium.render import boards
from evolarium.render.answers import draw_answer
from evolarium.render.generation import GenerationReplay, Replays, Style, generation_replay
from evolarium.render.replay import Backdrop, Replay, Replayer
from evolarium.runs.config.model import Config
from evolarium.runs.run import StoredRun
from evolarium.runs.wording import counted

Show = Literal["best", "story", Style]
SHOWS: tuple[Show, ...] = get_args(Show)
_LONGEST_NOTE = 32  # letters, under one of two replays


class Subject(NamedTuple):
    """Who plays. With neither a generation nor a member, that is the champion or, until there is one, the newest."""

    run: StoredRun
    generation: int | None = None
    member: int | None = None
    show: Show = "best"

    @property
    def is_a_generation(self) -> bool:
        return self.show in get_args(Style)

    def checked(self) -> "Subject":
        if self.show not in SHOWS:
            raise InputError(f"show cannot be {self.show!r}. {suggest(str(self.show), SHOWS)}")
        if self.show == "story" and (self.generation, self.member) != (None, None):
            raise InputError("A story chooses its own generations. Give it no generation and no member.")
        if not self.is_a_generation:
            self.run.pick(self.generation, self.member)  # this also chooses the champion of a run that was stopped
        elif self.member is None:
            self.run.sample(self.generation)
        else:
            raise InputError("Show a whole generation or a member of the front, and not both.")
        return self


def is_crowded(subjects: Sequence[Subject]) -> bool:
    """Whether a whole generation is shown, whose frames are far dearer to draw."""
    return any(subject.is_a_generation for subject in subjects)


class SubjectReplay:
    """A subject's episode. `title` says who plays: the nearest kept generation may stand in for the one asked for."""

    def __init__(
        self, subject: Subject, replayer: Replayer | None, backdrop: Backdrop, episode: int, seconds: float
    ) -> None:
        run, generation, member, show = subject
        self.subject = subject
        self.replayer = replayer
        self.backdrop = backdrop
        self.individual: Any = None
        self.replay: Replay | GenerationReplay | None = None
        if show != "best" and show != "story" and replayer:
            self.generation, genomes = run.sample(generation)
            self.replay = generation_replay(replayer, genomes, episode, show, seconds)
            self.title = f"generation {self.generation:,}, {counted(len(self.replay.replays), 'genomes')}"
            return
        self.individual, self.generation, self.title = who_plays(run, generation, member)
        if replayer:
            self.replay = replayer.replay(self.individual.genes[None], episode)

    @property
    def marked(self) -> Replay | None:
        """The replay of the one genome, or of the one that stands out in a generation."""
        return self.replay.marked if isinstance(self.replay, GenerationReplay) else self.replay

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if isinstance(self.replay, GenerationReplay):
            return self.replay.scene(self.backdrop, trail=trail, aspect=aspect)
        if self.replay:
            return self.replay.scene(self.backdrop, trail=trail)
        return draw_answer(self.subject.run, self.individual)


def who_plays(run: StoredRun, generation: int | None, member: int | None) -> tuple[Any, int, str]:
    """Who plays, its generation and its title."""
    if member is not None:
        return run.pick(generation, member), run.generations, f"member {member:,} of the front"
    if generation is not None:
        return run.best(generation), generation, f"the best of generation {generation:,}"
    if run.has_a_champion:
        found = run.generation_of(run.champion)
        title = f"the champion, from generation {found:,}" if found else "the champion"
        return run.champion, found or run.generations, title
    if run.config.leader_columns:
        return run.leader, run.generations, "the best so far"
    return who_plays(run, run.last_kept(run.generations), member=None)


class ReplayGroup(Replays):
    """The replay of one subject, or of two side by side."""

    def __init__(self, shown: Sequence[SubjectReplay]) -> None:
        self.shown = shown
        if len(shown) > 1 and shown[0].replayer:
            shown[0].replayer.require_episodes_side_by_side()
        super().__init__([part.replay for part in shown if part.replay])

    @property
    def titles(self) -> list[str]:
        one_run = len({part.subject.run.path for part in self.shown}) == 1
        return [part.title if one_run else f"{part.subject.run.path.name}: {part.title}" for part in self.shown]

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if len(self.shown) == 1:
            return self.shown[0].scene(trail=trail, aspect=aspect)
        scenes = [part.scene(trail=trail) for part in self.shown]
        captions = map(_caption, self.titles, scenes)
        return boards.tiled([*map(boards.Board, scenes, captions)], aspect)


def _caption(title: str, scene: Scene) -> str:
    """The title, and under it two lines of the scoreboard."""
    notes = [f"{name} {note}".replace("\n", " ")[:_LONGEST_NOTE] for name, note in scene.notes.items()]
    return "\n".join([title, "    ".join(notes[:2]), "    ".join(notes[2:4]) or " "])


def replayer_for(config: Config, seed: int) -> Replayer | None:
    """A replayer of that seed's test episodes, or None for a fitness function."""
    return Replayer(config, seed=seed) if config.brain else None

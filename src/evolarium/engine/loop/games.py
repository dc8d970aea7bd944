"""Calls the user's loop, and turns whatever goes wrong in it into one message with their line."""

import inspect
import logging
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from evolarium.core.errors import InputError, at_definition, at_line, blame
from evolarium.core.generators import GlobalGenerators, seed_globals
from evolarium.engine.answers import AnswerError
from evolarium.engine.loop.answers import columns_of, scores_in, split_batch
from evolarium.engine.player import Player
from evolarium.engine.watchdog import TICK, is_in_a_debugger, loops_around, users_lines, watched
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.user.loop import Loop

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_MOST_IDLE_SEEDS = 20  # before the first step, since a game may now and then end before its first move
_LONG_GAME_SECONDS = 120  # after which a warning says that it may be endless
_GIVE_IT_A_LIMIT = (
    "A good player may never lose, so give the loop a limit of its own, as in `while alive and frames < 1000:`."
)
# For a common slip, by a pattern in its message.
_HINTS = {
    "'Player' (object is not (iterable|subscriptable)|has no len)": "If it takes a list of brains, add batch=True.",
    "'list' object has no attribute 'act'": "With batch=True, it is given a list of brains.",
    r"'Player' object (is not callable|has no attribute 'activate')|Player\.act\(\) takes": (
        "Call `action = brain.act([x, y])`, with all senses in one list."
    ),
    "has no `legal`": "Give `allowed` in every call of act, or in none.",
    "(system|font|mixer) not initialized|display Surface quit|quit since": (
        "It plays many games, so call pygame.init() before them, and pygame.quit() only after them."
    ),
}


class _TooManyStepsError(Exception):
    pass


class _NoStepsError(Exception):
    pass


@dataclass(slots=True)
class _Game:
    """One call of the loop, as the watchdog has seen it. A clock runs on while a computer sleeps, but ticks do not."""

    players: Sequence[Player] = ()
    ticks: int = 0
    idle_ticks: int = 0
    """Since a player last acted."""
    steps: int = 0


class Games:
    """`columns` names the scores. If the loop's settings do not have them yet, its first answer gives them."""

    def __init__(self, loop: Loop) -> None:
        self.columns = None if loop.reports is None else ("fitness", *loop.reports)
        self.steps = 0
        self._loop = loop
        self._name = loop.function_name
        self._game = _Game()
        self._idle_seeds: set[int] = set()
        self._has_warned = False

    def watching(self, work: Callable[[], Result], heartbeat: Heartbeat = lambda: None) -> Result:
        """Do `work`, which calls `play`, under a watchdog and with the user's global generators set aside."""
        loop = self._loop
        name = self._name
        heartbeat()
        try:
            with GlobalGenerators().in_use():
                return watched(work, partial(self._check, heartbeat, threading.get_ident()))
        except AnswerError as error:
            raise self._at_its_definition(f"{name} {error}") from None
        except _TooManyStepsError as error:
            problem = f"{name} does not seem to end: a brain has acted over {loop.max_steps:,} times in one game."
            hint = f"{_GIVE_IT_A_LIMIT} If games are meant to be so long, raise the setting world.max_steps."
            raise self._at(loops_around(error)[:1], problem, hint) from None
        except _NoStepsError as error:
            problem = f"{name} does not seem to end: it has not called act for {loop.max_pause:g} seconds."
            hint = "If it is meant to take so long, raise the setting world.max_pause."
            raise self._at((loops_around(error) or users_lines(error))[-1:], problem, hint) from None
        except SystemExit as error:
            hint = "It should return a score. To end a run early, press Ctrl-C, or return True from a callback."
            raise self._at(users_lines(error)[-1:], f"{name} ended the program.", hint) from None
        except Exception as error:
            hints = (hint for pattern, hint in _HINTS.items() if re.search(pattern, str(error)))
            raise InputError("\n".join([str(blame(error)), *hints])) from error

    def play(self, players: Sequence[Player], seed: int) -> list[list[float]]:
        """One call, and the scores of each player. There is only one, unless the loop takes a batch."""
        loop = self._loop
        seed_globals(seed)
        self._game = _Game(players)
        answer = loop.play([*players] if loop.batch else players[0])
        answers = split_batch(answer, players) if loop.batch else [answer]
        steps = [player.steps for player in players]
        if max(steps) > loop.max_steps:  # the watchdog looks only now and then
            raise _TooManyStepsError
        self.steps += sum(steps)
        if not self.steps:
            self._note_a_game_without_a_step(seed)
        self.columns = self.columns or columns_of(answers[0])
        return [scores_in(each, self.columns) for each in answers]

    def _note_a_game_without_a_step(self, seed: int) -> None:
        self._idle_seeds.add(seed)
        if len(self._idle_seeds) >= _MOST_IDLE_SEEDS:
            raise AnswerError("never called act. Let the brain choose each move, as in `action = brain.act([x, y])`.")

    def _check(self, heartbeat: Heartbeat, playing_thread: int) -> None:
        """The watchdog calls this in each tick."""
        heartbeat()
        game = self._game
        steps = [player.steps for player in game.players]
        game.ticks += 1
        game.idle_ticks = game.idle_ticks + 1 if sum(steps) == game.steps else 0
        game.steps = sum(steps)
        if max(steps, default=0) > self._loop.max_steps:
            raise _TooManyStepsError
        if game.idle_ticks * TICK > self._loop.max_pause and not is_in_a_debugger(playing_thread):
            raise _NoStepsError
        if game.ticks * TICK > _LONG_GAME_SECONDS and not self._has_warned:
            self._has_warned = True
            log.warning("One game has lasted %d seconds. %s", _LONG_GAME_SECONDS, _GIVE_IT_A_LIMIT)

    def _at(self, place: list[tuple[str, int]], problem: str, hint: str) -> InputError:
        """`place` holds one file and line, or none."""
        return at_line(*place[0], problem, hint) if place else self._at_its_definition(problem, hint)

    def _at_its_definition(self, problem: str, hint: str = "") -> InputError:
        function = inspect.unwrap(getattr(self._loop.play, "func", self._loop.play))
        function = function if inspect.isroutine(function) else function.__call__
        if hasattr(function, "__code__"):
            return at_definition(function, problem, hint)
        return InputError(f"{problem}\n{hint}".strip())

"""Calls the user's loop, and turns whatever goes wrong in it into one message with their line."""

import inspect
import logging
import re
import threading
from collections.abc import Callable, Sequence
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

_MOST_IDLE_PLAYERS = 50  # before the first that acts, since a game may now and then end before its first move
_LONG_GAME_SECONDS = 120  # after which a warning says that it may be endless
_GIVE_IT_A_LIMIT = (
    "A good player may never lose, so give the loop a limit of its own, as in `while alive and frames < 1000:`."
)
_PYGAME_HAS_QUIT = re.compile("not initialized|display Surface quit|quit since")


class _TooManyStepsError(Exception):
    pass


class _NoStepsError(Exception):
    pass


class Games:
    """`columns` names the scores. If the loop's settings do not have them yet, its first answer gives them."""

    def __init__(self, loop: Loop) -> None:
        self.columns = None if loop.reports is None else ("fitness", *loop.reports)
        self.steps = 0
        self._loop = loop
        self._name = loop.function_name
        self._players: Sequence[Player] = ()
        self._players_so_far = 0
        self._has_warned = False

    def watching(self, work: Callable[[], Result], heartbeat: Heartbeat = lambda: None) -> Result:
        """Do `work`, which calls `play`, under a watchdog and with the user's global generators set aside."""
        loop = self._loop
        name = self._name
        heartbeat()
        try:
            with GlobalGenerators().in_use():
                return watched(work, self._checker(heartbeat))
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
            has_quit = "pygame" in type(error).__module__ and _PYGAME_HAS_QUIT.search(str(error))
            hint = f"\n{name} plays many games, so call pygame.init() before them, and pygame.quit() only after them."
            raise InputError(f"{blame(error)}{hint if has_quit else ''}") from error

    def play(self, players: Sequence[Player], seed: int) -> list[list[float]]:
        """One call, and the scores of each player. There is only one, unless the loop takes a batch."""
        loop = self._loop
        seed_globals(seed)
        self._players = players
        answer = loop.play([*players] if loop.batch else players[0])
        answers = split_batch(answer, players) if loop.batch else [answer]
        steps = [player.steps for player in players]
        if max(steps) > loop.max_steps:  # the watchdog looks only now and then
            raise _TooManyStepsError
        self.steps += sum(steps)
        self._players_so_far += len(players)
        if not self.steps and self._players_so_far >= _MOST_IDLE_PLAYERS:
            raise AnswerError("never called act. Let the brain choose each move, as in `action = brain.act([x, y])`.")
        self.columns = self.columns or columns_of(answers[0])
        return [scores_in(each, self.columns) for each in answers]

    def _checker(self, heartbeat: Heartbeat) -> Callable[[], None]:
        """For the watchdog's thread. It counts its own calls, since a clock runs on while a computer sleeps."""
        thread = threading.get_ident()
        game: Sequence[Player] = ()
        steps = 0
        ticks = 0
        idle_ticks = 0

        def check() -> None:
            nonlocal game, steps, ticks, idle_ticks
            heartbeat()
            players = self._players
            counts = [player.steps for player in players]
            ticks = ticks + 1 if players is game else 0
            idle_ticks = idle_ticks + 1 if players is game and sum(counts) == steps else 0
            game = players
            steps = sum(counts)
            if max(counts, default=0) > self._loop.max_steps:
                raise _TooManyStepsError
            if idle_ticks * TICK > self._loop.max_pause and not is_in_a_debugger(thread):
                raise _NoStepsError
            if ticks * TICK > _LONG_GAME_SECONDS and not self._has_warned:
                self._has_warned = True
                log.warning("One game has lasted %d seconds. %s", _LONG_GAME_SECONDS, _GIVE_IT_A_LIMIT)

        return check

    def _at(self, place: list[tuple[str, int]], problem: str, hint: str) -> InputError:
        """`place` holds one file and line, or none."""
        return at_line(*place[0], problem, hint) if place else self._at_its_definition(problem, hint)

    def _at_its_definition(self, problem: str, hint: str = "") -> InputError:
        function = inspect.unwrap(getattr(self._loop.play, "func", self._loop.play))
        function = function if inspect.isroutine(function) else function.__call__
        if hasattr(function, "__code__"):
            return at_definition(function, problem, hint)
        return InputError(f"{problem}\n{hint}".strip())

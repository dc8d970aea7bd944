"""What the playing page says of the person's game."""

from evolarium.render.replay import Replay, Replayer
from evolarium.runs.wording import counted
from evolarium.worlds.view import Controls


class Narrator:
    def __init__(self, replayer: Replayer, controls: Controls) -> None:
        self._config = replayer.config
        self._names = replayer.view.names
        self._controls = controls
        contest = replayer.config.contest
        self.contest = contest if contest and not contest.symmetric else None
        """None in the arena too, which is played without sides."""

    def who(self, seat: int) -> str:
        """Which agent is the person's, where there are several. Our own worlds say that in their help."""
        agents = self._config.agents
        if agents == 1 or self._controls.help:
            return ""
        if self._names:
            return f"You are {self._names[seat]}."
        side = f"the {'second' if seat else 'first'} side"
        if self.contest and agents == 2:
            return f"You are {side}."
        on_a_side = f", on {side}" if self.contest else ""
        return f"You are agent {seat}, of agents 0 to {agents - 1}{on_a_side}."

    def outcome(self, replay: Replay) -> tuple[str, str]:
        """A verdict in a word or two, and the sentences that explain it."""
        results = replay.results()
        if self.contest:
            first, second = results[self.contest.decided_by].reshape(2, -1).sum(axis=1)
            yours, theirs = (second, first) if replay.seat else (first, second)
            verdict = "You won" if yours > theirs else "You lost" if yours < theirs else "A draw"
            score = f"In {self.contest.decided_by}, your side scored {_short(yours)} and the other {_short(theirs)}."
        else:
            names = (*self._config.world.metrics, "fitness")
            verdict = "Game over" if replay.is_alive else "You are out"
            score = f"Your score: {', '.join(f'{name} {_short(results[replay.seat][name])}' for name in names)}."
        if ending := self._controls.ending(replay.lane.state, replay.over):
            return ending, f"{ending}. {score}"
        return verdict, f"{verdict}. {self._why_it_ended(replay)} {score}"

    def _why_it_ended(self, replay: Replay) -> str:
        steps = counted(replay.ticks, "steps")
        if replay.ticks == self._controls.most_ticks:
            return f"Time ran out, at the limit of {steps}."
        if replay.lane.out_of_actions:
            return f"After {steps}, no move was left."
        return f"The rules ended the game after {steps}."


def _short(number: float) -> str:
    return f"{round(number, 2):z,.12g}"

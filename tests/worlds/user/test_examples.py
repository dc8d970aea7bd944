"""The examples of falling blocks and four in a row."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.render.replay import Backdrop, Replayer
from reference import games, network


def test_blocks_learns_to_clear_lines_by_the_true_rules():
    settings = {"scoring.episodes": 4, "scoring.test_episodes": 10, "world.max_steps": 500}
    run = evo.train(evo.new("mine", like="blocks"), generations=12, settings=settings)
    assert run.metrics["lines"].mean > 100
    for genome in (run.champion.genome, -run.champion.genome):
        replay, well, lines = Replayer(run.config).replay(genome[None]), set(), 0
        while not replay.over and replay.ticks < 150:
            lane = replay.lane
            moves = [games.dropped(well, lane.state.own.piece, *divmod(action, 10)) for action in range(40)]
            assert lane.allowed[0].tolist() == [*map(bool, moves)]
            for senses, (after, cleared) in zip(lane.senses[0][lane.allowed[0]], filter(None, moves), strict=True):
                holes = games.holes(after)
                assert (4 * senses[1], 4 * senses[4], senses[5]) == (
                    cleared,
                    len(holes),
                    len({row for row, _ in holes}),
                )
            well, cleared = moves[lane.actions[0]]
            lines += cleared
            replay.advance(1)
            assert {*zip(*np.nonzero(lane.state.own.paint.T), strict=True)} == well
        assert replay.scene(Backdrop()).notes == {"lines": str(lines)}
    assert replay.over
    assert not any(games.dropped(well, lane.state.own.piece, *divmod(action, 10)) for action in range(40))


def test_four_in_a_row_learns_against_itself_by_the_true_rules():
    run = evo.train(evo.new("mine", like="four"), generations=40, settings={"scoring.test_episodes": 200})
    assert run.metrics["won"].mean > 0.9
    replayer = Replayer(run.config, "blocker")
    for episode in range(20):
        replay, discs = replayer.replay(run.champion.genome[None], episode), (set(), set())
        while not replay.over:
            assert not any(map(games.has_four, discs))
            side, heights = replay.ticks % 2, [sum(x == column for _, x in discs[0] | discs[1]) for column in range(7)]
            assert replay.lane.allowed[side].tolist() == [height < 6 for height in heights]
            column = int(replay.lane.actions[side])
            if side != replay.seat:
                for who in (side, 1 - side):
                    if fours := [
                        x for x in range(7) if heights[x] < 6 and games.has_four(discs[who] | {(heights[x], x)})
                    ]:
                        assert column in fours
                        break
            else:
                senses, hidden, _ = replay.diagram().activations
                assert senses.tolist() == replay.lane.senses[side, column].tolist()
                assert hidden == pytest.approx(
                    np.tanh(network.outputs(run.champion.genome[:304], (18, 16), senses)), abs=1e-5
                )
            discs[side].add((heights[column], column))
            replay.advance(1)
        assert games.has_four(discs[side]) == replay.lane.state.own.over
        assert replay.lane.state.own.over or replay.ticks == 42
        assert replay.scene(Backdrop()).notes["brain plays"] == ("red", "yellow")[episode % 2]

"""A (1 + lambda) evolutionary algorithm: one parent, whose children each differ from it by a small change.

It learns which of four kinds of change work. With annealing, it sometimes goes on from a child that is worse.
The constants are empirical.
"""

import math

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Genes, Kind, Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Purpose, Stream, below, derive, stream, uniform
from evolarium.search.merits import WORST, Merit, merits_of
from evolarium.search.operators.breeding import copy_genes
from evolarium.search.operators.mutation import anywhere, by_kind, exchange, random_mixed, reorder
from evolarium.search.population import PopulationSearch

_MOVES = 4  # the kinds of change, as `_change` numbers them
_NO_MOVE = -1
_ANOTHER_GENE = 0.6  # the chance that move 2 goes on to one more gene
_LEAST_SHARE = 0.05  # of the children, for each move
_FADING = 0.97  # of the moves' record, at each success
# The share of children that are worse and yet accepted, at the start and the end of the annealing.
_FIRST_ACCEPTANCE = 0.02
_LAST_ACCEPTANCE = 0.0005
_STEERING = 0.1  # the most that the logarithm of the temperature changes in a generation


def _change(child: Array, move: int, genes: Genes, rng: Stream) -> None:
    """Move 0 changes one gene, 1 changes two, 2 changes two or more, and 3 draws one gene anew.

    In a permutation, they are the moves of `reorder`.
    """
    gene = below(rng, len(child))
    if genes.kind[gene] == Kind.ITEM:
        reorder(child, gene, move % 3, genes, rng)
        return
    if move == 3:
        anywhere(child, gene, genes, rng)
        return
    if move == 1 and genes.whole[gene] and exchange(child, gene, genes, rng):
        return
    count = 1 if move == 0 else 2
    while move == 2 and uniform(rng) < _ANOTHER_GENE:
        count += 1
    for _ in range(count):
        by_kind(child, gene, genes, rng)
        gene = below(rng, len(child))


def _choose_move(tally: Array, rng: Stream) -> int:
    """In proportion to how often each has improved on the parent."""
    total = 0.0
    for move in range(_MOVES):
        total += tally[0, move] / tally[1, move]
    luck = uniform(rng)
    for move in range(_MOVES - 1):
        luck -= _LEAST_SHARE + (1 - _MOVES * _LEAST_SHARE) * tally[0, move] / tally[1, move] / total
        if luck < 0:
            return move
    return _MOVES - 1


def _merge(merged: Array, child: Array, parent: Array) -> bool:
    """Add all the child's changes to `merged`, or none if any overlaps an earlier one, so a permutation stays one."""
    for gene in range(len(child)):
        if child[gene] != parent[gene] != merged[gene]:
            return False
    for gene in range(len(child)):
        if child[gene] != parent[gene]:
            merged[gene] = child[gene]
    return True


def _select(scores: Array, merit: Array, heat: Array, acceptance: float, rng: Stream) -> int:
    """The child that replaces a parent of this `merit`, or -1. A worse one may, by the Metropolis rule.

    `heat[0]` is the temperature. It is steered so that the share `acceptance` of the children are worse yet accepted.
    """
    column = 1 if merit[0] == 0 else 0  # a feasible parent goes by its objective, and another by its violation
    chosen = -1
    best_feasibility, best_objective = merit[0], merit[1]
    accepted = 0.0
    for row in range(len(scores)):
        feasibility, objective = scores[row, 0], scores[row, 1]
        loss = merit[column] - scores[row, column]
        if acceptance > 0 and 0 < loss < math.inf and (feasibility == 0 or column == 0):
            heat[0] = heat[0] or loss / 100  # it starts cold, and the steering warms it
            chance = math.exp(-loss / heat[0])
            accepted += chance
            if uniform(rng) < chance:  # it then counts as a tie
                feasibility, objective = merit[0], merit[1]
        wins_a_tie = objective >= best_objective or feasibility < 0
        if feasibility > best_feasibility or (feasibility == best_feasibility and wins_a_tie):
            chosen = row
            best_feasibility, best_objective = feasibility, objective
    heat[0] *= math.exp(_STEERING * min(max(acceptance * len(scores) - accepted, -1.0), 1.0))
    return chosen


def _step(state: tuple[Array, ...], scores: Array, young: Array, acceptance: float, genes: Genes, rng: Stream) -> None:
    """Learn from the `scores` of the children, and fill `young` with the next ones. With no scores, only the latter."""
    children, moves, parent, merit, tally, heat = state
    chosen = _select(scores, merit, heat, acceptance, rng)
    first = 0  # the first row to fill with a mutant; row 0 is kept if it joins the changes of several better children
    if chosen >= 0:
        copy_genes(young[0], children[chosen])
    for row in range(len(scores)):
        better = scores[row, 0] > merit[0] or (scores[row, 0] == merit[0] == 0 and scores[row, 1] > merit[1])
        if better and row != chosen and _merge(young[0], children[row], parent) and moves[row] != _NO_MOVE:
            first = 1
        if moves[row] != _NO_MOVE:
            tally[1, moves[row]] += 1
            if better:
                for move in range(_MOVES):
                    tally[0, move] = _FADING * tally[0, move] + (1 if move == moves[row] else 0)
                    tally[1, move] = _FADING * tally[1, move] + 1
    if chosen >= 0:
        copy_genes(parent, children[chosen])
        merit[0], merit[1] = scores[chosen, 0], scores[chosen, 1]
    moves[0] = _NO_MOVE
    for row in range(first, len(young)):
        if merit[1] == -math.inf and merit[0] in (0.0, -math.inf) and row:  # no genome has had a score yet
            random_mixed(young[row], genes, rng)
            moves[row] = _NO_MOVE
        else:
            moves[row] = _choose_move(tally, rng)
            copy_genes(young[row], parent)
            _change(young[row], moves[row], genes, rng)


class LocalSearch(PopulationSearch):
    """It anneals over its first `cooling` generations. If several children improve, one joins their changes."""

    def __init__(self, space: Space, population: int, seed: int, cooling: int = 0) -> None:
        super().__init__(space, population, seed)
        self._cooling = cooling
        self._kernel = Kernel(_step, "the local search")
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genomes = np.zeros((self.population, self.space.length), self.space.dtype)
        genomes[:] = self.space.genes.low + self.space.genes.place if genome is None else genome
        self.state = {  # `_step` takes them in this order
            "genomes": genomes,
            "moves": np.full(self.population, _NO_MOVE),
            "parent": genomes[0].copy(),
            "merit": np.array(WORST),
            "tally": np.ones((2, _MOVES)),  # for each move, its successes and its tries
            "heat": np.zeros(1),
        }
        self._advance(np.zeros((0, 2)), self._key(Purpose.FIRST_GENOMES))
        self.state["genomes"][0] = self.state["genomes"][-1] if genome is None else genome
        self.state["parent"] = self.state["genomes"][0].copy()

    def go_on_from(self, genome: Array, merit: Merit) -> None:
        self.state |= {"parent": genome.copy(), "merit": np.array(merit)}
        self._advance(np.zeros((0, 2)), self._key(Purpose.FIRST_GENOMES))

    def draft(self, number: int) -> tuple[Array, Array]:
        """The notes are the moves."""
        genomes = self.state["genomes"].copy()
        moves = self.state["moves"].copy()
        if number:
            state = self.state | {"moves": moves, "heat": np.zeros(1)}
            rng = stream(derive(self._key(), number))
            self._kernel(tuple(state.values()), np.zeros((0, 2)), genomes, 0.0, self.space.genes, rng)
        return genomes, moves[:, None]

    def adopt(self, genomes: Array, notes: Array) -> None:
        self.state |= {"genomes": genomes, "moves": notes[:, 0].astype(np.int64)}

    def _learn(self, scores: Scores) -> None:
        self._advance(merits_of(scores), self._key())
        self.recommended = self.state["parent"].copy()

    def _advance(self, merits: Array, key: np.uint64) -> None:
        young = np.empty_like(self.state["genomes"])
        acceptance = 0.0
        if self.generation < self._cooling:
            acceptance = _FIRST_ACCEPTANCE * (_LAST_ACCEPTANCE / _FIRST_ACCEPTANCE) ** (self.generation / self._cooling)
        self._kernel(tuple(self.state.values()), merits, young, acceptance, self.space.genes, stream(key))
        self.state["genomes"] = young

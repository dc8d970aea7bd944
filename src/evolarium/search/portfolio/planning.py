"""Which method makes the next attempt, with how many genomes and for how long."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.search.portfolio.attempts import Attempt, Method


class Plan(Enum):
    """For a kind of space, each method's share of the budget. They take their first turns in this order."""

    NUMBERS = {Method.CMA: 2, Method.REFINEMENT: 0.5, Method.LARGE_CMA: 4, Method.DE: 0.5}
    INTEGERS = {Method.LOCAL_SEARCH: 1, Method.CMA: 1, Method.ANNEALING: 2, Method.LARGE_CMA: 1, Method.GA: 1}
    """Many integers, and nothing else, may well be labels such as letters or colours, and not amounts."""
    DISCRETE = {Method.LOCAL_SEARCH: 1, Method.ANNEALING: 4, Method.GA: 1}
    MIXED = {Method.GA: 2, Method.LOCAL_SEARCH: 2, Method.CMA: 1, Method.ANNEALING: 1}
    """The best numbers may differ for each choice, so it begins with a population that holds several."""


class Ledger(NamedTuple):
    """By method."""

    attempts: Array
    charged: Array
    """The evaluations that count against its share."""
    agreed: Array
    """The attempts that started afresh, and yet ended at the best genome so far."""

    @property
    def has_one_optimum(self) -> bool:
        """As far as CMA-ES has seen."""
        methods = [Method.CMA, Method.LARGE_CMA]
        return bool(0 < self.agreed[methods].sum() >= self.attempts[methods].sum() - 1)


_ENTRY = {Method.LARGE_CMA: 500, Method.DE: 100}
"""The evaluations for each gene that a method is charged beforehand, since with few it is of no use."""
_FIRST_SIGMA, _GIVEN_SIGMA, _POLISH_SIGMA, _MIXED_POLISH_SIGMA = 0.2, 0.1, 0.003, 0.05
_MANY_INTEGERS, _MOST_GENES = 10, 20_000_000
_MOST_MODELLED_GENES = 40
_REAL_NEIGHBOURS, _MOST_NEIGHBOURS = 20, 100  # the other values that are worth trying for one gene


class Planner:
    def __init__(self, space: Space, least: int, budget: int | None) -> None:
        genes, self._length, self._least, self._budget = space.genes, space.length, least, budget or 0
        self._most = max(least, 4, min(_MOST_GENES // space.length, 10_000))
        self._size = space.size  # in a small one, a long annealing would only meet the same genomes again
        self._numbers = int((genes.kind <= Kind.LOG).sum())
        if self._numbers < space.length:
            self._plan = Plan.MIXED if self._numbers else Plan.DISCRETE
        else:
            self._plan = Plan.INTEGERS if genes.whole.all() and space.length >= _MANY_INTEGERS else Plan.NUMBERS
        self._polishes = self._plan in (Plan.NUMBERS, Plan.MIXED)
        others = np.where(genes.whole, genes.high - genes.low, _REAL_NEIGHBOURS)
        most = _REAL_NEIGHBOURS if self._polishes else _MOST_NEIGHBOURS
        self._neighbours = int(np.where(genes.kind == Kind.ITEM, others / 2, others.clip(max=most)).sum()) + 1

    def first(self) -> Attempt:
        return self._planned(next(iter(self._plan.value)), 0, 0, False)

    def after(self, last: Attempt, gained: bool, spent: int, ledger: Ledger) -> Attempt:
        """A new best is first improved by the other kind of step. Then it is the turn of the method furthest behind."""
        if last.method is Method.GIVEN:
            return self.first()._replace(from_the_best=True, sigma=_GIVEN_SIGMA, number=last.number)
        if gained and self._polishes and not last.method.is_cma:
            method = Method.POLISH
        elif gained and last.method.is_cma and (last.method is Method.POLISH or self._plan is not Plan.NUMBERS):
            method = Method.REFINEMENT
        else:
            used = {each: ledger.charged[each] + _ENTRY.get(each, 0) * self._length for each in self._plan.value}
            method = min(used, key=lambda each: used[each] / self._plan.value[each])
        attempt = self._planned(method, spent, int(ledger.attempts[method]), ledger.has_one_optimum)
        if attempt.method.climbs and last.method is Method.POLISH and self._plan is Plan.NUMBERS:
            attempt = attempt._replace(patience=5 * attempt.patience)  # one gene at a time has worked here before
        return attempt._replace(number=last.number + 1)

    def _planned(self, method: Method, spent: int, earlier: int, solved: bool) -> Attempt:
        """`earlier` counts the method's attempts so far. With no budget left, it plans for as much again."""
        left = self._budget - spent if spent < self._budget else max(spent, 1000 * self._length)
        if method.is_cma:
            attempt = self._cma(method, left, spent, earlier)
        elif method in (Method.DE, Method.GA):
            population = int(np.clip(1.4 * math.sqrt(left), 12, 200))
            attempt = Attempt(method, population, min(left // 2, max(spent // 2, 100 * population)) + 1)
        else:
            attempt = self._local(method, left, spent)
        if solved:  # evaluations are then to spare, and time is not
            attempt = attempt._replace(population=max(attempt.population, min(left // 300, 100)), modelled=False)
        population = min(max(attempt.population, self._least), self._most)
        patience = attempt.patience + 3 * population if method.climbs else 30 * population + 20 * self._length
        return attempt._replace(population=population, patience=patience)

    def _cma(self, method: Method, left: int, spent: int, earlier: int) -> Attempt:
        genes = self._numbers if method is Method.POLISH else self._length
        usual = population = 4 + int(3 * math.log(genes))
        evaluations, sigma = 0 if self._plan is Plan.NUMBERS else max(left // 4, 10 * genes), _FIRST_SIGMA
        if method is Method.POLISH:
            sigma = _POLISH_SIGMA if self._plan is Plan.NUMBERS else _MIXED_POLISH_SIGMA
        elif method is Method.LARGE_CMA:  # as large as can still converge
            population, evaluations = max(usual, min(left // (60 + 10 * genes), 16 * usual << min(earlier, 20))), 0
        elif earlier:
            sigma /= 10 ** (earlier * 0.618 % 1)
        elif self._budget and self._plan is Plan.NUMBERS:
            population = int(np.clip(left / (60 * genes), usual, 3 * usual))
        # A model takes more time than a quick function does, so it is for when evaluations are scarce.
        scarce = spent < (300 if earlier and self._least > usual else 2000) * genes
        modelled = scarce and genes <= _MOST_MODELLED_GENES
        return Attempt(method, population, evaluations, 0, method is Method.POLISH, modelled, sigma=sigma)

    def _local(self, method: Method, left: int, spent: int) -> Attempt:
        population, from_the_best = int(np.clip(left // 6000, 4, 256)), method is not Method.LOCAL_SEARCH
        if method is Method.ANNEALING:
            evaluations = max(10 * spent, 1000) if spent < self._budget else spent
            evaluations = left if evaluations > left / 2 and spent < self._budget else evaluations
            evaluations = evaluations if self._plan is Plan.DISCRETE else min(evaluations, left // 3 + 1)
            return Attempt(method, population, int(min(evaluations, self._size / 50 + 1)), 0, from_the_best)
        if self._polishes:
            return Attempt(method, population, 2 * left // 5 + 1, 2 * self._neighbours, from_the_best)
        patience = 5 * self._neighbours if self._plan is Plan.DISCRETE else min(5 * self._neighbours, left // 3)
        return Attempt(method, population, 0, patience, from_the_best)

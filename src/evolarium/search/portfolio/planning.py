"""Which method makes the next attempt, with how many genomes and for how long.

The constants are empirical, and come from no paper unless one is named. Check a change to any of them with the
benchmark suites `coco`, `costly`, `tours` and `buggy`.
"""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from evolarium.core.scores import ProblemSpec
from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.search import enumeration
from evolarium.search.portfolio.attempts import Attempt, Method

_MOST_GENES = 20_000_000  # in one generation, which bounds its memory
_MOST_GENOMES = 10_000
_MANY_INTEGERS = 10
_HORIZON_PER_GENE = 1000  # the fewest evaluations to plan for, if there is no budget or it is spent
_HANDICAP_PER_GENE = {Method.LARGE_CMA: 500, Method.DE: 100}
"""Evaluations that count against a method from the start. It is of no use on a small budget, so its turn comes late."""
_SOLVED_GENERATIONS = 300  # once the problem looks solved, populations grow to spend what is left in this many
_SOLVED_POPULATION = 100  # but to no more than this
_PATIENT_GENERATIONS = 30  # CMA-ES, DE and the GA have this many in which to show progress
_PATIENCE_PER_GENE = 20  # and this many evaluations more for each gene

_DEAR_BUDGET_PER_GENE = 50  # up to this, Bayesian optimisation goes first; up to twice this, if calls run at once
_DEAR_BUDGET_PER_REAL = 30  # the same, if all genes are real, where CMA-ES overtakes it sooner
_BAYESIAN_EVALUATIONS = 300  # by then its models are slow, and CMA-ES has enough of a start
_MOST_BAYESIAN_GENES = 30
_MOST_BAYESIAN_OPTIONS = 200  # of all choices together
_MOST_BAYESIAN_POPULATION = 32
_MOST_OTHER_CHOICES = 30  # that can each be given numbers of their own
_ENUMERATION_POPULATION = 256
_SQP_SHARE = 20  # beside the others, where there are equations
_CRAWLING_SHARE = 1 / 8  # of the budget left, for an attempt by any other method, which only crawls along them
_MOST_SQP_GENES = 200

_FIRST_SIGMA = 0.2  # of each gene's range
_INITIAL_GENOME_SIGMA = 0.1
_POLISH_SIGMA = 0.003
_MIXED_POLISH_SIGMA = 0.05
_GOLDEN_RATIO = 0.618  # its multiples, modulo 1, spread evenly however many there are
_CMA_GENERATIONS_PER_GENE = 60  # the first population grows if the budget allows it more generations than this
_FIRST_CMA_GROWTH = 3  # but to no more than this many times the usual size
_LARGE_CMA_GROWTH = 16  # a large population starts at this many times the usual size, and doubles at each restart
_LARGE_CMA_GENERATIONS = 60  # it must be left this many in which to converge
_LARGE_CMA_GENERATIONS_PER_GENE = 10  # and this many more for each gene
_MIXED_CMA_SHARE = 1 / 4  # of the budget left, where the genes may not be amounts
_MOST_SURROGATE_GENES = 40
_SURROGATE_EVALUATIONS_PER_GENE = 2000
"""A surrogate takes more time than a quick function does, so it is dropped once the run has had this many."""
_BATCH_SURROGATE_EVALUATIONS_PER_GENE = 300  # the same for restarts, if large generations were asked for

_GA_POPULATION_PER_ROOT = 1.4  # times the square root of the budget left; DE is sized alike
_GA_POPULATIONS = (12, 200)
_GA_GENERATIONS = 100  # at least, unless that is over half of the budget left
_SCREENED_POPULATION = 20  # where scores are rugged, the GA goes first, and picks its children by a model
_SCREENED_EVALUATIONS_PER_GENE = 100  # at least
_SCREENED_SHARE = 2

_LOCAL_GENERATIONS = 6000  # a local search's population is sized to spend the budget left in this many
_LOCAL_POPULATIONS = (4, 256)
_NUMBER_NEIGHBOURS = 20  # the other values that are worth trying for one number
_LABEL_NEIGHBOURS = 100  # and for a gene whose values may have no order
_PATIENCE = 5  # a local search gives up after trying each neighbour about this often
_NUMBER_PATIENCE = 2  # or this often, if CMA-ES can take over from it
_PROVEN_PATIENCE = 5  # times as patient after a polish, which shows that changing single genes may well work here
_NUMBER_LOCAL_SHARE = 2 / 5  # of the budget left, for a local search that CMA-ES can take over from
_INTEGER_LOCAL_SHARE = 1 / 3  # of the budget left, which bounds annealing and patience beside CMA-ES
_ANNEALING_GROWTH = 10  # an annealing is this many times as long as the run before it
_LEAST_ANNEALING = 1000  # evaluations
_SPACE_PER_ANNEALING_STEP = 50  # in a smaller space, it would only meet the same genomes again


class Plan(Enum):
    """For a kind of space, each method's share of the budget. They take their first turns in this order."""

    NUMBERS = {Method.CMA: 2, Method.REFINEMENT: 0.5, Method.LARGE_CMA: 4, Method.DE: 0.5}
    INTEGERS = {Method.LOCAL_SEARCH: 1, Method.CMA: 1, Method.ANNEALING: 2, Method.LARGE_CMA: 1, Method.GA: 1}
    """Many integers, and nothing else, may well be labels such as letters or colours, and not amounts."""
    DISCRETE = {Method.LOCAL_SEARCH: 1, Method.ANNEALING: 4, Method.GA: 1}
    MIXED = {Method.GA: 2, Method.OTHER_CHOICE: 2, Method.LOCAL_SEARCH: 2, Method.CMA: 1, Method.ANNEALING: 1}
    """The best numbers may differ for each choice, so it begins with a population that holds several."""


class Ledger(NamedTuple):
    """What each method has done so far. The arrays are indexed by `Method`."""

    attempts: Array
    charged: Array
    """The evaluations that count against its share."""
    agreed: Array
    """The attempts that started afresh, and yet ended at the best genome so far."""

    @property
    def looks_solved(self) -> bool:
        """Whether every restart of CMA-ES has found the first optimum again."""
        methods = [Method.CMA, Method.LARGE_CMA]
        return bool(self.agreed[methods].sum() >= max(1, self.attempts[methods].sum() - 1))


class Planner:
    """In its methods, `spent` and `left` are the run's evaluations, and `earlier` counts one method's attempts."""

    def __init__(self, space: Space, spec: ProblemSpec, least: int, budget: int | None, *, rugged: bool) -> None:
        """`least` is the smallest population."""
        self._space = space
        self._spec = spec
        self._least = least
        self._budget = budget or 0
        genes = space.genes
        self._numbers = int((genes.kind <= Kind.LOG).sum())
        self._reals = int((~genes.whole & (genes.high > genes.low)).sum())
        self.can_use_sqp = self._reals > 0 and space.length <= _MOST_SQP_GENES
        if self._numbers < space.length:
            self._plan = Plan.MIXED if self._numbers else Plan.DISCRETE
        else:
            self._plan = Plan.INTEGERS if genes.whole.all() and space.length >= _MANY_INTEGERS else Plan.NUMBERS
        self._polishes = self._plan in (Plan.NUMBERS, Plan.MIXED)
        self._screens = rugged and self._polishes and space.length <= _MOST_SURROGATE_GENES
        self._shares = ({Method.GA: _SCREENED_SHARE} if self._screens else {}) | self._plan.value
        self._options = np.where(genes.kind == Kind.CATEGORY, genes.high, 0).astype(np.int64)  # besides one's own
        if not 0 < self._options.sum() <= _MOST_OTHER_CHOICES:
            self._shares.pop(Method.OTHER_CHOICE, None)
        self._is_bayesian = not rugged and self._has_dear_calls() and self._can_be_modelled()
        self._enumerates_at = space.size / 2 if space.size <= enumeration.MOST_GENOMES else math.inf
        others = np.where(genes.whole, genes.high - genes.low, _NUMBER_NEIGHBOURS)
        worth_trying = others.clip(max=_NUMBER_NEIGHBOURS if self._polishes else _LABEL_NEIGHBOURS)
        # In a permutation, a move changes two genes.
        self._neighbours = int(np.where(genes.kind == Kind.ITEM, others / 2, worth_trying).sum()) + 1

    def first(self) -> Attempt:
        if self._is_bayesian:
            return Attempt(Method.BAYESIAN, self._least, int(min(_BAYESIAN_EVALUATIONS, self._enumerates_at + 1)))
        return self._planned(next(iter(self._shares)), spent=0)

    def from_known_genomes(self, number: int) -> Attempt:
        """The first attempt, if some genomes have their scores. Where there are choices, the others soon get theirs."""
        method = Method.POLISH if self._plan is Plan.MIXED and not self._screens else next(iter(self._shares))
        return self._planned(method, spent=0)._replace(from_the_best=True, sigma=_INITIAL_GENOME_SIGMA, number=number)

    def is_time_to_enumerate(self, spent: int, ledger: Ledger) -> bool:
        """Once half as many genomes have been proposed as there are, most further ones would be repeats."""
        return spent >= self._enumerates_at and not ledger.attempts[Method.ENUMERATION]

    def with_another_choice(self, genomes: Array, earlier: int) -> Array:
        """Each other option of each choice has its turn."""
        ends = self._options.cumsum()
        turn = earlier % ends[-1]
        gene = ends.searchsorted(turn, "right")
        genomes = genomes.copy()
        genomes[:, gene] = (genomes[:, gene] + ends[gene] - turn) % (self._options[gene] + 1)
        return genomes

    def after(self, last: Attempt, gained: bool, spent: int, ledger: Ledger, *, equations: bool) -> Attempt:
        """If `last` has `gained` a new best, other methods take turns to improve that genome.

        Otherwise it is the turn of the method that has used the least of its share.
        """
        number = last.number + 1
        uses_sqp = equations and self.can_use_sqp
        if uses_sqp and last.method is not Method.SQP and (gained or not ledger.attempts[Method.SQP]):
            return self._planned(Method.SQP, spent)._replace(from_the_best=True, number=number)
        if last.method is Method.INITIAL:
            return self.from_known_genomes(last.number)
        if self.is_time_to_enumerate(spent, ledger):
            return Attempt(Method.ENUMERATION, max(self._least, _ENUMERATION_POPULATION), number=number)
        if uses_sqp:
            method = self._furthest_behind({Method.SQP: _SQP_SHARE} | self._shares, ledger)
        elif gained and self._polishes and not last.method.is_cma:
            method = Method.POLISH
        elif gained and last.method.is_cma and (last.method is Method.POLISH or self._plan is not Plan.NUMBERS):
            method = Method.REFINEMENT
        else:
            method = self._furthest_behind(self._shares, ledger)
        attempt = self._planned(method, spent, int(ledger.attempts[method]), solved=ledger.looks_solved)
        if method.is_local_search and last.method is Method.POLISH and self._plan is Plan.NUMBERS:
            attempt = attempt._replace(patience=_PROVEN_PATIENCE * attempt.patience)
        if uses_sqp and method is not Method.SQP:
            most = int(_CRAWLING_SHARE * self._left(spent)) + 1
            attempt = attempt._replace(evaluations=min(attempt.evaluations or most, most))
        return attempt._replace(number=number)

    def _furthest_behind(self, shares: dict[Method, float], ledger: Ledger) -> Method:
        used = {each: ledger.charged[each] + _HANDICAP_PER_GENE.get(each, 0) * self._space.length for each in shares}
        return min(used, key=lambda each: used[each] / shares[each])

    def _left(self, spent: int) -> int:
        """With no budget left, it plans for as much again as has been spent."""
        return self._budget - spent if spent < self._budget else max(spent, _HORIZON_PER_GENE * self._space.length)

    def _has_dear_calls(self) -> bool:
        is_parallel = self._spec.in_flight > 1
        if self._spec.study or not self._budget:
            return self._spec.study or is_parallel
        per_gene = _DEAR_BUDGET_PER_GENE if self._space.genes.whole.any() else _DEAR_BUDGET_PER_REAL
        return self._budget <= min(per_gene * (1 + is_parallel) * self._space.length, self._space.size / 2)

    def _can_be_modelled(self) -> bool:
        return bool(
            self._space.length <= _MOST_BAYESIAN_GENES
            and self._options.sum() <= _MOST_BAYESIAN_OPTIONS
            and self._least <= _MOST_BAYESIAN_POPULATION
            and Kind.ITEM not in self._space.genes.kind
        )

    def _planned(self, method: Method, spent: int, earlier: int = 0, *, solved: bool = False) -> Attempt:
        genes = self._space.length
        left = self._left(spent)
        if method.is_cma:
            attempt = self._cma(method, left, spent, earlier)
        elif method is Method.SQP:
            attempt = Attempt(method, population=self._reals + 1)
        elif method is Method.GA and self._screens and spent < _SURROGATE_EVALUATIONS_PER_GENE * genes:
            evaluations = max(spent // 2, _SCREENED_EVALUATIONS_PER_GENE * genes)
            attempt = Attempt(method, _SCREENED_POPULATION, evaluations=evaluations, surrogate=True)
        elif method in (Method.DE, Method.GA):
            population = int(np.clip(_GA_POPULATION_PER_ROOT * math.sqrt(left), *_GA_POPULATIONS))
            evaluations = min(left // 2, max(spent // 2, _GA_GENERATIONS * population))
            attempt = Attempt(method, population, evaluations=evaluations + 1)
        else:
            attempt = self._local(method, left, spent)
        if solved and method is not Method.SQP:  # evaluations are then to spare, and time is not
            population = max(attempt.population, min(left // _SOLVED_GENERATIONS, _SOLVED_POPULATION))
            attempt = attempt._replace(population=population, surrogate=False)
        most = max(4, min(_MOST_GENES // genes, _MOST_GENOMES))  # no method works with fewer than 4
        # These two should hear of their genomes no more than one generation late.
        least = (
            max(self._least, 2 * (self._spec.in_flight - 1)) if method.is_cma or method is Method.SQP else self._least
        )
        population = max(min(attempt.population, most), least)
        if method.is_local_search:
            patience = attempt.patience + 3 * population  # a few generations, however few its neighbours are
        else:
            patience = _PATIENT_GENERATIONS * population + _PATIENCE_PER_GENE * genes
        return attempt._replace(population=population, patience=patience)

    def _cma(self, method: Method, left: int, spent: int, earlier: int) -> Attempt:
        """Restarts are by turns small with shorter steps, and large, much as in BIPOP-CMA-ES (Hansen, 2009)."""
        genes = self._numbers if method.keeps_choices else self._space.length
        usual = 4 + int(3 * math.log(genes))  # equation 48 of Hansen's tutorial (2016)
        is_batch_restart = earlier > 0 and self._least > usual
        per_gene = _BATCH_SURROGATE_EVALUATIONS_PER_GENE if is_batch_restart else _SURROGATE_EVALUATIONS_PER_GENE
        attempt = Attempt(
            method,
            population=usual,
            evaluations=0 if self._plan is Plan.NUMBERS else max(int(_MIXED_CMA_SHARE * left), 10 * genes),
            surrogate=spent < per_gene * genes and genes <= _MOST_SURROGATE_GENES,
            sigma=_FIRST_SIGMA,
        )
        if method is Method.POLISH:
            sigma = _POLISH_SIGMA if self._plan is Plan.NUMBERS else _MIXED_POLISH_SIGMA
            return attempt._replace(from_the_best=True, sigma=sigma)
        if method is Method.OTHER_CHOICE:
            return attempt._replace(from_the_best=True)
        if method is Method.LARGE_CMA:
            doubled = _LARGE_CMA_GROWTH * usual * 2**earlier
            affordable = left // (_LARGE_CMA_GENERATIONS + _LARGE_CMA_GENERATIONS_PER_GENE * genes)
            return attempt._replace(population=max(usual, min(doubled, affordable)), evaluations=0)
        if earlier:  # up to ten times shorter
            return attempt._replace(sigma=_FIRST_SIGMA / 10 ** (earlier * _GOLDEN_RATIO % 1))
        if self._budget and self._plan is Plan.NUMBERS:
            affordable = left // (_CMA_GENERATIONS_PER_GENE * genes)
            return attempt._replace(population=min(max(affordable, usual), _FIRST_CMA_GROWTH * usual))
        return attempt

    def _local(self, method: Method, left: int, spent: int) -> Attempt:
        population = int(np.clip(left // _LOCAL_GENERATIONS, *_LOCAL_POPULATIONS))
        attempt = Attempt(method, population, from_the_best=method is not Method.LOCAL_SEARCH)
        if method is Method.ANNEALING:
            return attempt._replace(evaluations=self._annealing_length(left, spent))
        if self._polishes:
            evaluations = int(_NUMBER_LOCAL_SHARE * left) + 1
            return attempt._replace(evaluations=evaluations, patience=_NUMBER_PATIENCE * self._neighbours)
        if self._plan is Plan.INTEGERS:
            return attempt._replace(patience=min(_PATIENCE * self._neighbours, int(_INTEGER_LOCAL_SHARE * left)))
        return attempt._replace(patience=_PATIENCE * self._neighbours)

    def _annealing_length(self, left: int, spent: int) -> int:
        evaluations = spent
        if spent < self._budget:
            evaluations = max(_ANNEALING_GROWTH * spent, _LEAST_ANNEALING)
            if evaluations > left / 2:  # the rest would be too little for another
                evaluations = left
        if self._plan is not Plan.DISCRETE:
            evaluations = min(evaluations, int(_INTEGER_LOCAL_SHARE * left) + 1)
        return int(min(evaluations, self._space.size / _SPACE_PER_ANNEALING_STEP + 1))

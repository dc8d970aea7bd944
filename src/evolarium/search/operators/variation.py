"""Making children of chosen parents: what the genetic algorithm, NSGA and MAP-Elites share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_serializer, field_validator

from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Integers, Permutation, Reals, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import stream
from evolarium.search.base import SearchSettings
from evolarium.search.operators import crossover, mutation
from evolarium.search.operators.breeding import (
    Breeding,
    BreedingSettings,
    Operators,
    breeder,
    rank_parents,
    survivor_mutator,
)
from evolarium.search.operators.crossover import Inheritance, Pattern
from evolarium.search.operators.mutation import Mutation
from evolarium.search.operators.own import OWN, Operator, OwnOperator
from evolarium.search.operators.selection import MatingPool, Selection

if TYPE_CHECKING:
    CrossoverName = str | Operator
    MutationName = str | Operator
else:
    CrossoverName = Literal["auto", *crossover.PATTERNS, "sbx", OWN]
    MutationName = Literal["auto", *mutation.VALUE_MUTATIONS, *mutation.ORDER_MUTATIONS, "mixed", OWN]

_LABEL = "the genetic algorithm"
_rank_parents = Kernel(rank_parents, _LABEL)
_CROSSOVER_RATE = 0.9
_ORDER_CROSSOVER_RATE = 0.3


class VariationSettings(SearchSettings):
    crossover: CrossoverName = Field(
        "auto",
        description="How two parents make two children. auto is sbx for a function's numbers, two_point for a "
        "permutation and otherwise uniform.",
    )
    crossover_rate: Share | Literal["auto"] = Field(
        "auto", description="The share of couples that cross. auto is 0.9, or 0.3 for a permutation."
    )
    mutation: MutationName = Field(
        "auto",
        description="auto is mixed for a function's numbers and permutations, unless mutation_step is given. "
        "Otherwise it is flip for whole genes, and gaussian for real ones.",
    )
    mutation_rate: Share | Literal["auto"] = Field("auto", description="auto is one mutation a child, on average.")
    mutation_scope: Literal["gene", "child"] = Field(
        "gene", description="The rate is each gene's chance of a mutation, or each child's chance of having one."
    )
    mutation_step: Annotated[float, Field(ge=0, le=1e300)] | Literal["auto"] = Field(
        "auto", description="The sigma of gaussian, or the reach of creep. auto is each gene's own."
    )

    @field_validator("crossover", "mutation", mode="wrap")
    @classmethod
    def _or_a_function(cls, value: Any, check: Any) -> Any:
        return value if callable(value) else check(value)

    @field_serializer("crossover", "mutation")
    def _as_data(self, value: Any) -> Any:
        return OWN if callable(value) else value

    @property
    def functions(self) -> dict[str, Operator]:
        return {role: value for role in ("crossover", "mutation") if callable(value := getattr(self, role))}

    def is_own(self, role: str) -> bool:
        """Whether the crossover or mutation is the user's function, or was in the run that is being resumed."""
        return role in self.functions or getattr(self, role) == OWN

    def operators(self, space: Space, select: Selection) -> Operators:
        scope = mutation.each_gene if self.mutation_scope == "gene" else mutation.one_gene
        return Operators(select, *self._crossover(space), scope(self._mutation(space)), mutation.randomiser(space))

    def rates(self, space: Space) -> tuple[float, float]:
        """Of crossover, and of mutation."""
        ordered = isinstance(space, Permutation) and self.crossover == "auto"
        crossing = _ORDER_CROSSOVER_RATE if ordered else _CROSSOVER_RATE
        mutating = 1 / space.length if self.mutation_scope == "gene" and not self.is_own("mutation") else 1.0
        return (
            crossing if self.crossover_rate == "auto" else self.crossover_rate,
            mutating if self.mutation_rate == "auto" else self.mutation_rate,
        )

    def _crossover(self, space: Space) -> tuple[Pattern, Inheritance]:
        name = str(self.crossover)
        if isinstance(space, Permutation):
            if name == "sbx":
                choices = ", ".join(crossover.PATTERNS)
                raise SettingError("crossover", f"cannot be 'sbx' for a permutation. Choose from: {choices}.")
            return crossover.PATTERNS.get(name, crossover.PATTERNS["two_point"]), crossover.inherit_order
        pattern = crossover.PATTERNS.get(name, crossover.PATTERNS["uniform"])
        if isinstance(space, Variables):
            return pattern, crossover.inherit_mixed
        blends = name == "sbx" or (name == "auto" and isinstance(space, Reals | Integers))
        return pattern, crossover.inherit_numbers if blends else crossover.inherit_genes

    def _mutation(self, space: Space) -> Mutation:
        usual = "mixed"
        choices: dict[str, Mutation] = {"mixed": mutation.by_kind}
        if isinstance(space, Permutation):
            choices |= mutation.ORDER_MUTATIONS
        elif not isinstance(space, Variables):
            whole = space.genes.whole.all()
            choices |= {name: each for name, each in mutation.VALUE_MUTATIONS.items() if whole or name != "flip"}
            if self.mutation_step != "auto" or not isinstance(space, Reals | Integers):
                usual = "flip" if whole else "gaussian"
        name = usual if self.mutation == "auto" or self.is_own("mutation") else str(self.mutation)
        if name not in choices:
            raise SettingError("mutation", f"cannot be {name!r} for these genes. Choose from: {', '.join(choices)}.")
        return choices[name]


class Breeder:
    """Breeds whole generations on a device.

    `stride` multiplies each gene's own step, and `plan` takes the fields of `BreedingSettings` that have defaults.
    """

    def __init__(
        self,
        variation: VariationSettings,
        space: Space,
        select: Selection,
        device: Device,
        *,
        mutate_survivors: bool = False,
        stride: float = 1.0,
        **plan: Any,
    ) -> None:
        operators = variation.operators(space, select)
        self._own = {
            role: OwnOperator(role, getattr(variation, role), space)
            for role in ("crossover", "mutation")
            if variation.is_own(role)
        }
        if mutate_survivors and "mutation" in self._own:
            raise SettingError("mutate_survivors", "cannot be used with a mutation of your own.")
        self._device = device
        self._space = space
        self._count = variation.population
        self._plan = BreedingSettings(*variation.rates(space), **plan)
        self._mutates_survivors = mutate_survivors
        genes = space.genes._replace(step=stride * space.genes.step)
        if variation.mutation_step != "auto":
            genes = genes._replace(step=np.full(space.length, variation.mutation_step))
        self._fixed = (  # the last fields of every `Breeding`
            device.put(genes),
            device.scratch(self._count, 1, np.uint64),
            device.scratch(self._count, 2 * space.length, np.bool_),
        )
        self._breed = device.loop(breeder(operators), _LABEL)
        self._mutate = device.loop(survivor_mutator(operators), _LABEL)

    def random(self, key: np.uint64) -> Array:
        """A generation of random genomes. This also compiles all that `children` needs: a loop of 0 turns does so."""
        young = self._empty()
        order = np.arange(self._count)
        pool = MatingPool(np.zeros(self._count), survivors=1, tournament=1)
        _rank_parents.prepare(order, pool.wheel, pool.wheel, key, stream(0))
        plan = self._plan._replace(elites=0, immigrants=self._count)
        breeding = Breeding(young, young, self._device.put(order), self._device.put(pool), key, plan, *self._fixed)
        if self._mutates_survivors:
            self._mutate(0, breeding)
        self._breed(0, breeding)
        self._breed(self._count // 2 + 1, breeding)
        return young

    def children(self, old: Array, fitness: Array, order: Array, pool: MatingPool, key: np.uint64) -> Array:
        """A generation bred from the rows of `old` that `order` ranks from fittest to least fit."""
        _rank_parents(order, pool.wheel, fitness, key, stream(0))
        young = self._empty()
        old, order, pool = self._device.put((old, order, pool))
        breeding = Breeding(young, old, order, pool, key, self._plan, *self._fixed)
        if self._mutates_survivors:
            mutated = self._empty()  # the caller of `ask` may still hold the old ones
            self._mutate(len(order), breeding._replace(young=mutated))
            breeding = breeding._replace(old=mutated)
        if self._own:
            self._breed_with_own_operators(breeding)
        else:
            self._breed(len(young) // 2 + 1, breeding)
        return young

    def _empty(self) -> Array:
        return self._device.empty((self._count, self._space.length), self._space.dtype)

    def _breed_with_own_operators(self, breeding: Breeding) -> None:
        """The kernel chooses the parents, and then each operator goes over the whole generation."""
        young = breeding.young
        plan = self._plan
        rng = np.random.default_rng(breeding.key)
        compiled_rate = 0.0 if "crossover" in self._own else plan.crossover_rate
        unmutated = plan._replace(crossover_rate=compiled_rate, mutation_rate=0.0)
        self._breed(self._count // 2 + 1, breeding._replace(plan=unmutated))
        end = self._count - plan.immigrants
        if "crossover" in self._own:
            self._own["crossover"].cross(young[plan.elites : end], plan.crossover_rate, rng)
        first = 0 if plan.mutate_elites else plan.elites
        if "mutation" in self._own:
            self._own["mutation"].mutate(young[first:end], plan.mutation_rate, rng)
        else:  # the kernel that mutates survivors does it, in place
            pool = breeding.pool._replace(survivors=end)
            key = rng.integers(2**63, dtype=np.uint64)
            self._mutate(end - first, breeding._replace(old=young, order=np.arange(first, end), pool=pool, key=key))

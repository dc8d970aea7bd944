"""Lets a search that goes by generations suggest genomes while earlier ones are still being scored."""

from collections.abc import Iterator

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, derive, stream_key
from evolarium.search.base import Search
from evolarium.search.merits import Standing, stacked
from evolarium.search.population import PopulationSearch
from evolarium.search.repair import Repair
from evolarium.search.wrapper import Wrapper

_NO_ROWS = np.zeros((0, 0))


class Streaming(Wrapper):
    """It hands out the `inner` search's generation, and then further drafts of it.

    Whenever as many genomes have come back as a generation holds, the search adopts those as its own and learns.
    A search that can `suggest` by itself is left to do so. A population's genomes pass through the `repair`.
    """

    _repaired: Array | None
    """The generation that is to be told, if it is not just as the inner search made it."""

    def __init__(self, inner: Search, repair: Repair, *, takes_any: bool = False) -> None:
        """Unless the search `takes_any`, it hears only of the genomes that it suggested."""
        super().__init__(inner)
        self._repair = repair
        self._takes_any = takes_any
        self._is_by_generations = type(inner).suggest is Search.suggest
        self._forget()

    @property
    def state(self) -> dict[str, Array]:  # type: ignore[override]
        """A run counts generations as they are handed out, so the inner search's own count is stored too."""
        return super().state | self._repair.state | {"told": np.array(self.inner.generation)}

    @property
    def has_suggested(self) -> bool:
        """In this generation."""
        return self.own_state["handed_out"].size > 0

    def restart(self, genome: Array | None = None) -> None:
        super().restart(genome)
        self._forget()

    def begin_with(self, genomes: Array) -> None:
        super().begin_with(genomes)
        self._forget()

    def change_problem(self) -> None:
        super().change_problem()
        self._repair.forget()
        self._forget()

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, int(state.get("told", generation)))
        self._repair.restore(state)
        self._repaired = None

    def suggest(self, count: int, pending: Array) -> Array:
        first = int(self.own_state["handed_out"].sum())
        self.own_state["handed_out"] = np.array([first + count], float)
        if not self._is_by_generations:
            return self.inner.suggest(count, pending)
        draft, row = divmod(first, self.population)
        drafts = [self.inner.draft(number) for number in range(draft, (first + count - 1) // self.population + 1)]
        genomes, notes = (np.concatenate(part)[row : row + count] for part in zip(*drafts, strict=True))
        if self._repairs:
            genomes = self._repair.applied(genomes, pending, derive(self._repair_key(), first))
        if not self._takes_any:
            self.own_state["out"] = stacked(self.own_state["out"], np.hstack([genomes, notes]))
        return genomes

    def observe(self, genomes: Array, scores: Scores) -> None:
        if not hasattr(self, "recommended"):
            self.recommended = genomes[Standing.of(scores).best_row].copy()
        for generation in self.generations_in(genomes, scores):
            self.tell(generation)

    def generations_in(self, genomes: Array, scores: Scores) -> Iterator[Scores]:
        """Take these scores, and give those of each generation that they complete, which the caller must `tell`."""
        if not self._is_by_generations:
            self.inner.observe(genomes, scores)
            return
        self._take_back(genomes, scores.values)
        while len(self.own_state["back"]) >= self.population:
            back, self.own_state["back"] = np.vsplit(self.own_state["back"], [self.population])
            values, self.own_state["scores"] = np.vsplit(self.own_state["scores"], [self.population])
            adopted, notes = np.hsplit(back, [self.space.length])
            self._repaired = adopted.astype(self.space.dtype, order="C")
            self.inner.adopt(self._repaired, notes)
            yield Scores(values, scores.columns)

    @property
    def _repairs(self) -> bool:
        return self._repair.is_active and isinstance(self.inner, PopulationSearch)

    def _repair_key(self) -> np.uint64:
        return stream_key(self.seed, self.inner.generation, Purpose.NOISE)

    def _propose(self) -> Array:
        if self._repaired is None and self._repairs:
            self._repaired = self._repair.applied(
                self.inner.propose(), self.space.none(), derive(self._repair_key(), 0)
            )
        return self.inner.propose() if self._repaired is None else self._repaired

    def _learn(self, scores: Scores) -> None:
        if scores.columns.constrained and isinstance(self.inner, PopulationSearch):
            genomes = self._propose()
            if self._repaired is not None:
                self.inner.state["genomes"] = genomes
            self._repair.learn(genomes, scores)
        super()._learn(scores)
        self._repaired = None
        self.own_state["handed_out"] = np.zeros(0)

    def _take_back(self, genomes: Array, values: Array) -> None:
        """A row that is out, or back, is a genome and then the search's notes on it."""
        rows = genomes.astype(float)
        if not self._takes_any:
            out = self.own_state["out"]
            places: dict[bytes, list[int]] = {}
            for place, row in enumerate(out):
                places.setdefault(row[: self.space.length].tobytes(), []).append(place)
            found = np.array([(places.get(row.tobytes()) or [-1]).pop(0) for row in rows])
            ours = found >= 0
            rows = out[found[ours]]
            values = values[ours]
            self.own_state["out"] = np.delete(out, found[ours], axis=0)
        self.own_state["back"] = stacked(self.own_state["back"], rows)
        self.own_state["scores"] = stacked(self.own_state["scores"], values)

    def _forget(self) -> None:
        """All start empty, so that a run that was stored without them fits."""
        self.own_state = {"handed_out": np.zeros(0), "out": _NO_ROWS, "back": _NO_ROWS, "scores": _NO_ROWS}
        self._repaired = None

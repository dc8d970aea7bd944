"""What assigning, copying and changing an array do to all else that refers to it."""

import ast
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, at_line
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.references import NOTHING, Flow, Line, Mark, Memory, Reference, Room, Site, Value

_SPARE = "Copy it into an array in STATE first, as in state.old[:] = state.pos, and use that."
_LONGEST_TUPLE = 16
"""How many arrays get room in a tuple whose length is not known."""
_NOWHERE = Site(ast.Pass())


class Tracker:
    """One pass through the rules, with the copies that earlier passes have asked for."""

    def __init__(self, fields: Mapping[str, np.dtype], copies: Mapping[Site, Room]) -> None:
        self.fields = fields
        self.flow = Flow()
        self.line = Line("", 0)
        self.statements: list[ast.AST] = []
        """The present statement of each call that is under way, outermost first."""
        self.copies = dict(copies)
        """The copies to make. This pass adds those that it finds to be needed."""
        self.refusals: list[InputError] = []
        """These errors are raised only if this pass finds no more copies to make."""
        self.lasting: list[InputError] = []
        """For each change to an array that an earlier call of a rule may have left in two fields."""
        self._made = copies
        self._variables_at: dict[ast.AST, list[str]] = {}
        for site in copies:
            self._variables_at.setdefault(site.node, []).extend(filter(None, [site.variable]))

    def refuse(self, problem: str, hint: str = _SPARE) -> None:
        self.refusals.append(at_line(*self.line[:2], problem, hint))

    def check_fields(self, names: Collection[Any]) -> None:
        """These fields are about to be read, so refuse any whose numbers would differ from Python's."""
        for name, line, message in sorted(self.flow.outdated):
            if name in names:
                self.refusals.append(at_line(*line[:2], *message.splitlines()))

    def used(self, value: Value) -> Value:
        if self.flow.outdated:
            self.check_fields({each.target for each in value})
        for each in value:
            if each.needs == _NOWHERE or each.needs in self._made:
                self.refuse("this uses an array that the state no longer holds, and the rules have no room for it.")
            elif each.needs:
                self.copies.setdefault(each.needs, Room(0, 0))
            elif each.missed:
                self.refuse(
                    f"line {each.missed.number} may have changed this array. The rules have only a copy of it by "
                    "then, since its field in STATE may be assigned."
                )
        return value

    def read(self, value: Value, node: ast.AST) -> Value:
        """The value as `node` gives it: a copy, if that has been asked for."""
        site = Site(node)
        self.used(value)
        if site in self._made:
            value = self._copied({site: value})[site]
        return refs.changed(value, origin=site)

    def reach(self, node: ast.AST) -> None:
        """Go on to a statement or a loop's next turn, and copy the variables that need it there."""
        depth = len(self.statements) - 1
        self.statements[depth] = node
        names = self._variables_at.get(node, ())
        values = {Site(node, name): self.flow.variables.pop((depth, name), NOTHING) for name in names}
        for site, value in self._copied(values).items():
            self.flow.variables[depth, site.variable] = value

    def assign(self, name: str, value: Value) -> None:
        """As in `state.name = value`."""
        if value and all(each.target == name and each.whole and not (each.path or each.computed) for each in value):
            return
        ndim = self.fields[name].ndim
        sources = {each.target for each in refs.arrays_in(value) if each.ndim >= ndim} | refs.made_in(value)
        twins = self.flow.twins(sources) | dict.fromkeys(sources, self.line)
        self._overwrite(name)
        self._share(name, twins)

    def _share(self, memory: Memory, twins: Mapping[Memory, Line]) -> None:
        for twin, line in twins.items():
            self.flow.share(memory, [twin], line if line.has_ended else self.line)

    def assign_in_a_record(self, name: str, value: Value) -> None:
        """It is not known which record that is, so no copy can be relied on."""
        depth = len(self.statements)
        is_kept = any(made.statements[:depth] != (*self.statements,) for made in refs.made_in(value))
        if refs.arrays_in(value) or is_kept:
            self.refuse(
                "in Python, this makes two fields one array, or a field and a variable.",
                "Copy the numbers, as in a.pos[:] = b.pos.",
            )
        self.flow.revise(name, lambda _, each: each._replace(target=_NOWHERE, whole=False, needs=_NOWHERE))

    def put_in(self, container: Value, value: Value) -> None:
        """As in `container.append(value)`, or `container[0] = value`."""
        lists = refs.lists_in(container)
        held = frozenset(each for each in value if not each.computed and each.target not in (Mark.OTHER, *lists))
        for key, kept in self.flow.variables.items() if held and lists else ():
            paths = (each.path for each in kept if each.target in lists)
            self.flow.variables[key] = refs.union([kept, *(refs.inside(held, *path, None) for path in paths)])

    def write(self, value: Value) -> None:
        """As in `value[0] = 1`."""
        for memory in sorted({each.target for each in refs.arrays_in(value)} | refs.made_in(value), key=_described):
            self.flow.revise(memory, lambda key, each: self._lost(key, each) if each.computed else each)
            for twin, line in self.flow.twins([memory]).items():
                if line.has_ended:
                    self.lasting.append(at_line(*self.line[:2], *self._also_changes(twin, memory, line).splitlines()))
                if isinstance(twin, str):
                    self.flow.outdated |= {(twin, self.line, self._also_changes(twin, memory, line))}
                else:
                    self.flow.revise(twin, lambda _, each: each if each.computed else each._replace(missed=self.line))

    def _also_changes(self, other: Memory, memory: Memory, since: Line) -> str:
        problem = (
            f"in Python this would change {_described(other)} too, which is the same array as {_described(memory)}"
        )
        return f"{problem} after line {since.number}.\nIn that line, copy the numbers, as in state.a[:] = state.b."

    def _copied(self, values: dict[Site, Value]) -> dict[Site, Value]:
        """Makes the copies all at once, since each may be read from another's buffer."""
        sources = {
            site: {each.target for each in value if each.ndim} | refs.made_in(value) for site, value in values.items()
        }
        twins = {site: self.flow.twins(each) | dict.fromkeys(each, self.line) for site, each in sources.items()}
        for site, value in values.items():
            self._make_room(site, self.used(value))
        for site in values:
            self._overwrite(site)
        for site in values:
            alike = {other: self.line for other in values if twins[site].keys() & sources[other]}
            self._share(site, {twin: line for twin, line in twins[site].items() if twin not in values} | alike)
        return {site: refs.changed(value, target=site, whole=False, needs=None) for site, value in values.items()}

    def _make_room(self, site: Site, value: Value) -> None:
        if refs.lists_in(value) and any(each.path and each.ndim for each in value):
            self.refuse("this list holds an array that the state no longer does.")
        room = self.copies[site]
        length = max((self._size(each.target) for each in value if each.ndim), default=0)
        arrays = sum(_LONGEST_TUPLE if None in path else 1 for path in {each.path for each in value})
        self.copies[site] = Room(max(room.length, length), max(room.arrays, arrays))

    def _size(self, memory: Memory) -> int:
        if isinstance(memory, str):
            return self.fields[memory].itemsize
        return self.copies[memory].length if memory in self.copies else 0

    def _overwrite(self, memory: Memory) -> None:
        self.flow.revise(memory, self._lost)
        self.flow.part(memory)

    def _lost(self, key: tuple[int, Hashable], reference: Reference) -> Reference:
        depth, name = key
        site = reference.origin or (Site(self.statements[depth], name) if isinstance(name, str) else _NOWHERE)
        return reference._replace(target=_NOWHERE, whole=False, needs=site)


def _described(memory: Memory) -> str:
    if isinstance(memory, str):
        return f"state.{memory}"
    return memory.variable or ast.unparse(memory.node)  # type: ignore[union-attr]

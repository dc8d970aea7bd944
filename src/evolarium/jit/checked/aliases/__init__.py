"""Gives `state.pos = ...` the meaning that it has in Python, where other names keep the array that the field had.

A field has one place in memory, and assigning it writes there. So `following` goes through the rules before they run,
and finds each variable that is used after its field was assigned. Here those get a copy just before, in a buffer (a
`Room`) that lasts as long as their function. That costs little, and a GPU can do it. Where a copy would behave
unlike the original, the rules need `rebinding` instead.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from evolarium.jit.checked import arrays, assignment
from evolarium.jit.checked.aliases.following import follow
from evolarium.jit.checked.aliases.references import IN_A_RECORD, Room, Site
from evolarium.jit.checked.source import Source
from evolarium.jit.checked.syntax import assign, call, read


class NoCopyWillDoError(Exception):
    def __init__(self, fields: list[str]) -> None:
        self.fields = fields
        """The arrays of the state that the rules assign."""


def with_copies(
    rules: Mapping[str, Callable[..., Any]], sources: Mapping[FunctionType, Source], state_type: np.dtype
) -> bool:
    """Put the copies that the rules need into `sources`, and say whether there were any."""
    fields = {name: state_type[name] for name in state_type.names or () if state_type[name].shape}
    fields |= {IN_A_RECORD + name: kind for name, kind in _arrays_in_records(state_type)}
    assigned = {name for source in sources.values() for name in _assigned_fields(source.node)}
    if assigned.isdisjoint(name.removeprefix(IN_A_RECORD) for name in fields):
        return False
    tracker = follow(rules, sources, fields)
    if tracker.refusals:
        # Rebinding ends with each rule, and knows nothing of the arrays in records.
        if tracker.lasting or any(f"{IN_A_RECORD}{name}" in fields for name in assigned):
            raise (tracker.lasting + tracker.refusals)[0]
        raise NoCopyWillDoError(sorted(assigned & fields.keys()))
    copies = tracker.copies
    for source in sources.values():
        _Inserter(copies).visit(source.node)
    return bool(copies)


def _arrays_in_records(kind: np.dtype) -> Iterator[tuple[str, np.dtype]]:
    for record in (kind[name].base for name in kind.names or ()):
        yield from ((name, record[name]) for name in record.names or () if record[name].shape)
        yield from _arrays_in_records(record)


def _assigned_fields(function: ast.AST) -> set[Any]:
    nodes = [*ast.walk(function)]
    in_place = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store) and node not in in_place]
    by_key = {getattr(node.slice, "value", None) for node in stored if isinstance(node, ast.Subscript)}
    return by_key | {node.attr for node in stored if isinstance(node, ast.Attribute)}


class _Inserter(ast.NodeTransformer):
    def __init__(self, copies: Mapping[Site, Room]) -> None:
        self._copies = copies
        self._rooms: dict[str, Room] = {}
        """The buffers of the present function, by the names of their variables."""
        self._guards: list[tuple[ast.If, str]] = []
        self._count = 0

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.stmt):
            return [*self._before(node), super().visit(node)]
        new = super().visit(node)
        return ast.copy_location(self._copied(new, Site(node)), node) if Site(node) in self._copies else new

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._rooms, self._guards
        self._rooms = {}
        self._guards = []
        self.generic_visit(node)
        doubtful = assignment.doubtful(node)
        for guard, name in self._guards:
            guard.test = read(f"@{name}") if name in doubtful else ast.Constant(True)
        made = [assign(name, call(arrays.room, *room)) for name, room in self._rooms.items()]
        node.body[:0] = [ast.copy_location(statement, node) for statement in made]
        self._rooms, self._guards = outer
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        before_each_turn = self._before(node.target)
        self.generic_visit(node)
        if before_each_turn:
            store = ast.copy_location(ast.Assign([node.target], read("@item")), node)
            node.target = ast.Name("@item", ast.Store())
            node.body[:0] = [*before_each_turn, store]
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        before_each_test = self._before(node.test)
        self.generic_visit(node)
        if not before_each_test:
            return node
        self._count += 1
        ended = f"@ended{self._count}"
        leave = ast.If(ast.UnaryOp(ast.Not(), node.test), [assign(ended, ast.Constant(True)), ast.Break()], [])
        loop = ast.While(ast.Constant(True), [*before_each_test, ast.copy_location(leave, node), *node.body], [])
        statements = [assign(ended, ast.Constant(False)), loop, ast.If(read(ended), node.orelse or [ast.Pass()], [])]
        block = ast.If(ast.Constant(True), [ast.copy_location(statement, node) for statement in statements], [])
        return ast.copy_location(block, node)

    def _before(self, node: ast.AST) -> list[ast.stmt]:
        """Copies the variables that need it. One that has no value yet is passed over."""
        statements: list[ast.stmt] = []
        for name in sorted(site.variable for site in self._copies if site.node is node and site.variable):
            guard = ast.If(ast.Constant(True), [assign(name, self._copied(read(name), Site(node, name)))], [])
            for part in ast.walk(guard):
                ast.copy_location(part, node)
            self._guards.append((guard, name))
            statements.append(guard)
        return statements

    def _copied(self, value: ast.expr, site: Site) -> ast.expr:
        self._count += 1
        name = f"@room{self._count}"
        self._rooms[name] = self._copies[site]
        return call(arrays.copied, value, read(name))

"""Follows the arrays of the state through expressions and assignments."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evolarium.jit import linker
from evolarium.jit.checked import assignment
from evolarium.jit.checked.aliases import library
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.memory import Tracker
from evolarium.jit.checked.aliases.references import NOTHING, OTHER, Flow, Line, Made, Mark, Reference, Value
from evolarium.jit.checked.scope import UNKNOWN, Scope, is_users_function


@dataclass
class Call:
    """A function that is being followed."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    depths: dict[str, int]
    """For each local name that it can see, the call that has the variable."""
    returned: Flow = field(default_factory=Flow)
    broken: Flow = field(default_factory=Flow)
    continued: Flow = field(default_factory=Flow)


class Values(ast.NodeVisitor):
    """Visiting an expression gives its `Value`."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._calls: list[Call] = []

    def visit(self, node: ast.AST) -> Any:
        tracker = self._tracker
        outer = self._tracker.line
        if hasattr(node, "lineno"):
            tracker.line = Line(self._calls[-1].scope.filename, node.lineno)
        if isinstance(node, ast.stmt):
            tracker.reach(node)
        value = super().visit(node)
        tracker.line = outer
        return value

    def generic_visit(self, node: ast.AST) -> Value:
        return refs.computed_from(self._in_turn(ast.iter_child_nodes(node)))

    def visit_BinOp(self, node: ast.AST) -> Value:
        operands = self._in_turn(ast.iter_child_nodes(node))
        return refs.computed_from(operands) | refs.NEW | refs.with_same_items(refs.union(operands))

    visit_UnaryOp = visit_Compare = visit_BinOp

    def _kept(self, value: Value, variable: str) -> Value:
        """The value as a variable or a function's result holds it, with its arithmetic carried out."""
        statements = (*self._tracker.statements,)
        new = (each for each in value if each.computed and isinstance(each.target, Mark))
        made = (Reference(Made(statements, variable, at.path, at.target is Mark.LIST), path=at.path) for at in new)
        return frozenset(each for each in value if not each.computed).union(made)

    def _constant(self, node: ast.AST) -> Any:
        return self._calls[-1].scope.constant(node)

    def _in_turn(self, nodes: Iterable[ast.AST], *earlier: Value) -> list[Value]:
        """The values of the nodes, after the `earlier` ones. Each has to last while the rest are worked out."""
        keys = [*map(self._hold, earlier)]
        keys += (self._hold(self.visit(node) or NOTHING) for node in nodes)
        return [*map(self._release, keys)]

    def _hold(self, value: Value) -> tuple[int, object]:
        key = len(self._calls) - 1, object()
        self._tracker.flow.variables[key] = value
        return key

    def _release(self, key: tuple[int, object]) -> Value:
        return self._tracker.used(self._tracker.flow.variables.pop(key, NOTHING))

    # Reading

    def visit_Name(self, node: ast.Name) -> Value:
        if (depth := self._calls[-1].depths.get(node.id)) is None:
            return of_constant(self._constant(node))
        return self._tracker.read(self._tracker.flow.variables.get((depth, node.id), NOTHING), node)

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        if self._constant(node) is not UNKNOWN:
            return of_constant(self._constant(node))
        owner = self.visit(node.value)
        if name := self._field_name(owner, node):
            return self._tracker.read(self._field(name), node)
        return self._attribute(owner, node.attr)

    def _attribute(self, owner: Value, name: str) -> Value:
        in_a_named_tuple = frozenset(each for each in owner if each.path)
        return library.attribute(owner - in_a_named_tuple, name) | refs.item(in_a_named_tuple)

    def _field_name(self, owner: Value, node: ast.Attribute | ast.Subscript) -> str:
        """The name of the state's array that the node reads, or "" if it reads none."""
        name = node.attr if isinstance(node, ast.Attribute) else self._constant(node.slice)
        field = f"{name}" if Reference(Mark.STATE) in owner else f"{refs.IN_A_RECORD}{name}"
        return field if field in self._tracker.fields else ""

    def _field(self, name: str) -> Value:
        return frozenset({Reference(name, self._tracker.fields[name].ndim, whole=True)})

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        owner, *keys = self._in_turn([node.value, *parts])
        if name := self._field_name(owner, node):
            return self._tracker.read(self._field(name), node)
        if any(map(self._selects, parts, keys)):
            return refs.computed_from([owner, *keys]) | refs.NEW
        indices = sum(not self._keeps_an_axis(part, key) for part, key in zip(parts, keys, strict=True))
        if not indices:
            return refs.reordered(owner)
        place = self._constant(node.slice)
        may_be_an_array = refs.arrays_in(owner) or not owner  # a constant refers to nothing
        may_select = may_be_an_array and any(refs.made_in(key) or key & refs.NEW for key in keys)
        found = refs.item(owner, place if isinstance(place, int) and place >= 0 else None, indices)
        return found | refs.NEW if may_select else found

    def _selects(self, node: ast.expr, key: Value) -> bool:
        """Whether this part of an index is sure to be several indices or a mask, which makes a new array."""
        return (
            bool(refs.arrays_in(key))
            or isinstance(node, ast.List)
            or isinstance(self._constant(node), np.ndarray | list)
        )

    def _keeps_an_axis(self, node: ast.expr, key: Value) -> bool:
        constant = self._constant(node)
        is_slice = isinstance(node, ast.Slice) or isinstance(constant, slice) or Reference(Mark.SLICE) in key
        return is_slice or constant is None or constant is Ellipsis

    def visit_Slice(self, node: ast.Slice) -> Value:
        self._in_turn(ast.iter_child_nodes(node))
        return refs.only(Mark.SLICE)

    def visit_Tuple(self, node: ast.Tuple | ast.List) -> Value:
        places_known = not any(isinstance(part, ast.Starred) for part in node.elts)
        values = enumerate(self._in_turn(node.elts))
        return refs.union(refs.inside(value, place if places_known else None) for place, value in values)

    def visit_List(self, node: ast.List) -> Value:
        return refs.reordered(self.visit_Tuple(node)) | refs.NEW_LIST

    def visit_Starred(self, node: ast.Starred) -> Value:
        return refs.item(self.visit(node.value))

    # Assigning

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if not node.value:
            return
        value = self.visit(node.value)
        *earlier, last = assignment.targets(node)
        for target in earlier:
            value = self._kept(value, ast.unparse(target)) | frozenset(
                each for each in value if each.computed and each.ndim
            )
            key = self._hold(value)
            self._store(target, value)
            value = self._release(key)
        self._store(last, value)

    visit_AnnAssign = visit_Assign

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.visit(node.value)
        self._store(node.target, value, keep_origin=True)
        return value

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        target = node.target
        if isinstance(target, ast.Subscript) and not isinstance(self._constant(target.slice), str):
            old = self._in_turn([target.value, target.slice, node.value])[0]
            self._tracker.write(refs.item(old) if any(each.path for each in old) else old)
        else:  # no copy can take the place of a target
            old = refs.changed(self.visit(target), origin=None)
            old, value = self._in_turn([node.value], old)
            self._tracker.write(old)
            self._tracker.put_in(old, refs.item(refs.with_same_items(value)))

    def _store(self, target: ast.expr, value: Value, *, keep_origin: bool = False) -> None:
        match target:
            case ast.Name(name):
                kept = self._kept(value, name)
                value = kept if keep_origin else refs.changed(kept, origin=None)
                self._tracker.flow.variables[self._calls[-1].depths[name], name] = value or OTHER
            case ast.Tuple(parts) | ast.List(parts):
                places_known = not any(isinstance(part, ast.Starred) for part in parts)
                keys = [self._hold(refs.item(value, place if places_known else None)) for place in range(len(parts))]
                for part, key in zip(parts, keys, strict=True):
                    self._store(part, self._release(key), keep_origin=keep_origin)
            case ast.Starred(rest):
                self._store(rest, refs.inside(value, None), keep_origin=keep_origin)
            case ast.Attribute() | ast.Subscript():
                parts = [target.value, target.slice] if isinstance(target, ast.Subscript) else [target.value]
                value, owner, *_ = self._in_turn(parts, value)
                if (name := self._field_name(owner, target)).startswith(refs.IN_A_RECORD):
                    self._tracker.assign_in_a_record(name, value)
                elif name:
                    self._tracker.assign(name, value)
                else:
                    self._tracker.write(owner)
                    self._tracker.put_in(owner, value)


def of_constant(constant: Any) -> Value:
    """What a constant refers to. Only the user's functions matter, since its arrays are no part of the state."""
    constant = linker.without_njit(constant)
    if isinstance(constant, tuple | list) and constant and callable(constant[0]):
        return refs.inside(refs.union(map(of_constant, constant)), None)
    return refs.only(constant) if is_users_function(constant) else NOTHING

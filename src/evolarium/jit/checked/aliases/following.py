"""Goes through the rules in the order in which they run, taking every branch and entering every helper."""

import ast
import dataclasses
import functools
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from evolarium.jit import linker
from evolarium.jit.checked import assignment
from evolarium.jit.checked.aliases import library
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.branches import Branches
from evolarium.jit.checked.aliases.memory import Tracker
from evolarium.jit.checked.aliases.references import NOTHING, OTHER, Flow, Mark, Room, Site, Value
from evolarium.jit.checked.aliases.values import Call, of_constant
from evolarium.jit.checked.scope import UNKNOWN, Scope, is_users_object
from evolarium.jit.checked.source import Source

_RETURNED = (-1, "returned")
_NEW_ARRAY = "this returns an array that the state no longer holds."
_KEEP_OUTSIDE = "Have its caller keep the array in a variable before the call, as in old = state.pos."


def follow(
    rules: Mapping[str, Callable[..., Any]], sources: Mapping[FunctionType, Source], fields: Mapping[str, np.dtype]
) -> Tracker:
    """Goes through the rules until they need no more copies, and returns what the last pass found."""
    copies: dict[Site, Room] = {}
    while True:
        tracker = Tracker(fields, copies)
        _Follower(tracker, sources).play(rules)
        if tracker.copies == copies:
            return tracker
        copies = tracker.copies


class _Closure(NamedTuple):
    """A function that is defined inside the call at this depth."""

    node: ast.FunctionDef | ast.Lambda
    depth: int


class _Follower(Branches):
    def __init__(self, tracker: Tracker, sources: Mapping[FunctionType, Source]) -> None:
        super().__init__(tracker)
        self._sources = sources

    def play(self, rules: Mapping[str, Callable[..., Any]]) -> None:
        """Follows the rules in any order. Only the sharing of arrays between fields carries over, until a `reset`."""
        known = Flow()
        while True:
            before = known
            for name, rule in rules.items():
                self._tracker.flow = Flow() if name == "reset" else before.copy()
                self._call(rule, [refs.only(Mark.STATE)], {})
                self._tracker.check_fields(self._tracker.fields)
                fields = (pair for pair in self._tracker.flow.shared if {*pair[:2]} <= self._tracker.fields.keys())
                known |= Flow(shared=frozenset((*pair[:2], pair[2]._replace(has_ended=True)) for pair in fields))
            if known == before:
                return

    def visit_Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        return refs.only(_Closure(node, len(self._calls) - 1))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._store(ast.Name(node.name), self.visit_Lambda(node))

    def visit_Return(self, node: ast.Return) -> None:
        self._return(self.visit(node.value) if node.value else NOTHING)

    def _return(self, value: Value) -> None:
        call = self._calls[-1]
        rooms = {each.target.node for each in value if isinstance(each.target, Site) and not each.computed}
        if rooms and isinstance(call.node, ast.FunctionDef) and not rooms.isdisjoint(ast.walk(call.node)):
            self._tracker.refuse(_NEW_ARRAY, _KEEP_OUTSIDE)
        self._tracker.flow.variables[_RETURNED] = self._kept(value, "a helper's result") or OTHER
        call.returned |= self._leave()

    def visit_Call(self, node: ast.Call) -> Value:
        function = self._constant(node.func)
        if function is getattr and len(node.args) > 1 and isinstance(name := self._constant(node.args[1]), str):
            return self._tracker.read(self.visit(_as_attribute(node, name)), node)
        is_method = function is UNKNOWN and isinstance(node.func, ast.Attribute)
        head = node.func.value if isinstance(node.func, ast.Attribute) and is_method else node.func
        first, *values = self._in_turn([head, *node.args, *(word.value for word in node.keywords)])
        arguments = values[: len(node.args)]
        keywords = {str(word.arg): value for word, value in zip(node.keywords, values[len(node.args) :], strict=True)}
        if callees := [] if is_method else _functions_in(first):
            if isinstance(function, FunctionType) and node.args and is_users_object(self._constant(node.args[0])):
                callees = [MethodType(function, self._constant(node.args[0]))]  # as in Base.step(self, ...)
                arguments = arguments[1:]
            spread = any(isinstance(part, ast.Starred) for part in node.args)
            calls = (functools.partial(self._call, callee, arguments, keywords, spread=spread) for callee in callees)
            return self._tracker.read(self._one_of(calls), node)
        if isinstance(function, type) and hasattr(function, "_fields"):
            return refs.union(refs.inside(value, None if keywords else place) for place, value in enumerate(values))
        name = getattr(node.func, "attr", "") if is_method else getattr(function, "__name__", "")
        return self._call_library(function, name, node, [first, *arguments] if is_method else arguments, keywords)

    def _call_library(
        self, function: Any, name: str, node: ast.Call, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        results: list[Value] = []
        for callee in _functions_in(refs.union([*arguments, *keywords.values()])):  # as with `key` or `map`
            keys = [*map(self._hold, arguments)]
            self._repeatedly(functools.partial(self._call_with_items, callee, keys, results))
            arguments = [*map(self._release, keys)]
        if function is map:
            return refs.inside(refs.union(results), None)
        if name in library.ADDING and arguments:
            self._tracker.put_in(arguments[0], refs.item(arguments[-1]) if name == "extend" else arguments[-1])
        if written := library.written(function, name, arguments, keywords):
            self._tracker.write(written | refs.item(frozenset(each for each in written if each.path)))
            return written
        return library.result(function, name, node, arguments, keywords)

    def _call_with_items(self, callee: Any, keys: list[Any], results: list[Value]) -> None:
        held = refs.union(self._tracker.flow.variables.get(key, NOTHING) for key in keys)
        results.append(self._call(callee, [refs.item(self._tracker.used(held))], {}, spread=True))

    def _call(self, callee: Any, arguments: list[Value], keywords: dict[str, Value], *, spread: bool = False) -> Value:
        """If the arguments are `spread`, any of them may go to any parameter."""
        depth = len(self._calls)
        tracker = self._tracker
        if not (call := self._begin(callee)):
            return NOTHING
        signature = call.node.args
        parameters = [each.arg for each in (*signature.posonlyargs, *signature.args)][isinstance(callee, MethodType) :]
        given = dict(zip(parameters, [refs.union(arguments)] * len(parameters) if spread else arguments, strict=False))
        if signature.vararg:
            rest = enumerate(arguments[0 if spread else len(parameters) :])
            given[signature.vararg.arg] = refs.union(refs.inside(each, None if spread else at) for at, each in rest)
        if not isinstance(callee, _Closure):
            given = {name: of_constant(default) for name, default in linker.defaults(callee).items()} | given
        self._calls.append(call)
        tracker.statements.append(call.node)
        for name in (*parameters, *given, *(each.arg for each in signature.kwonlyargs)):
            value = keywords.get(name, given.get(name, NOTHING))
            self._store(ast.Name(name), value, keep_origin=isinstance(call.node, ast.Lambda))
        if isinstance(call.node, ast.Lambda):
            self._return(self.visit(call.node.body))
        else:
            self._block(call.node.body)
        self._calls.pop()
        tracker.statements.pop()
        flow = tracker.flow | call.returned
        outer = {key: value for key, value in flow.variables.items() if 0 <= key[0] < depth}
        tracker.flow = dataclasses.replace(flow, variables=outer)
        return flow.variables.get(_RETURNED, NOTHING)

    def _begin(self, callee: Any) -> Call | None:
        """Enters a call. Returns None for one that could not be compiled anyway, such as a recursive one."""
        depth = len(self._calls)
        if isinstance(callee, _Closure):
            if callee.depth >= depth:
                return None
            outer = self._calls[callee.depth]
            call = Call(callee.node, outer.scope, outer.depths | dict.fromkeys(_own_names(callee.node), depth))
        else:
            plain = getattr(callee, "__func__", callee)
            if not (source := self._sources.get(plain)):
                return None
            first = (source.node.args.posonlyargs or source.node.args.args)[:1]
            bound = {first[0].arg: callee.__self__} if isinstance(callee, MethodType) else {}
            scope = Scope(plain, bound, source.changing)
            scope.locals = assignment.local_names(source.node) - bound.keys()
            call = Call(source.node, scope, dict.fromkeys(_own_names(source.node) - bound.keys(), depth))
        return None if any(call.node is each.node for each in self._calls) else call


@functools.lru_cache(maxsize=256)
def _as_attribute(node: ast.Call, name: str) -> ast.Attribute:
    return ast.copy_location(ast.Attribute(node.args[0], name, ast.Load()), node)


def _functions_in(value: Value) -> list[Any]:
    return [each.target for each in value if isinstance(each.target, _Closure | FunctionType | MethodType)]


@functools.lru_cache(maxsize=256)
def _own_names(function: ast.FunctionDef | ast.Lambda) -> frozenset[str]:
    statements = function.body if isinstance(function.body, list) else []
    outer = {name for node in statements if isinstance(node, ast.Nonlocal) for name in node.names}
    return frozenset(assignment.local_names(function) - outer)

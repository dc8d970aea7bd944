"""Goes through the rules in the order in which they run, taking every branch and entering every helper."""

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from evolarium.jit.checked import assignment
from evolarium.jit.checked.aliases import library
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.memory import Tracker
from evolarium.jit.checked.aliases.references import NOTHING, OTHER, Flow, Line, Mark, Reference, Room, Site, Value
from evolarium.jit.checked.scope import UNKNOWN, Scope, is_users_function, is_users_object
from evolarium.jit.checked.source import Source

_RETURNED = (-1, "returned")
_NEW_ARRAY = "this returns an array that the state no longer holds, and a helper cannot return a new array."
_KEEP_OUTSIDE = "Have its caller keep the array in a variable before the call, as in old = state.pos."


def find_copies(
    rules: Mapping[str, Callable[..., Any]], sources: Mapping[FunctionType, Source], fields: Mapping[str, np.dtype]
) -> dict[Site, Room]:
    """Raises `InputError` where no copy would give Python's answer."""
    copies: dict[Site, Room] = {}
    while True:
        tracker = Tracker(fields, copies)
        _Follower(tracker, sources).play(rules)
        if tracker.copies == copies:
            break
        copies = tracker.copies
    if tracker.refusals:
        raise tracker.refusals[0]
    return copies


class _Closure(NamedTuple):
    """A function that is defined inside the call at this depth."""

    node: ast.FunctionDef | ast.Lambda
    depth: int


@dataclass
class _Call:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    depths: dict[str, int]
    """For each local name that it can see, the call that has the variable."""
    returned: Flow = field(default_factory=Flow)
    broken: Flow = field(default_factory=Flow)
    continued: Flow = field(default_factory=Flow)


class _Follower(ast.NodeVisitor):
    """Visiting an expression gives its `Value`."""

    def __init__(self, tracker: Tracker, sources: Mapping[FunctionType, Source]) -> None:
        self._tracker = tracker
        self._sources = sources
        self._calls: list[_Call] = []

    def play(self, rules: Mapping[str, Callable[..., Any]]) -> None:
        """Any rule may follow any other. All that passes between them is what fields share, and `reset` ends that."""
        known = Flow()
        while True:
            before = known
            for name, rule in rules.items():
                self._tracker.flow = Flow() if name == "reset" else before.copy()
                self._call(rule, [refs.only(Mark.STATE)], {})
                fields = (pair for pair in self._tracker.flow.shared if {*pair[:2]} <= self._tracker.fields.keys())
                known |= Flow(shared=frozenset(fields))
            if known == before:
                return

    def visit(self, node: ast.AST) -> Any:
        tracker, outer = self._tracker, self._tracker.line
        if hasattr(node, "lineno"):
            tracker.line = Line(self._calls[-1].scope.filename, node.lineno)
        if isinstance(node, ast.stmt):
            tracker.reach(node)
        value = super().visit(node)
        tracker.line = outer
        return value

    def generic_visit(self, node: ast.AST) -> Value:
        return refs.computed_from(self._in_turn(ast.iter_child_nodes(node)))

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

    # Branches and loops

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    @contextmanager
    def _maybe(self) -> Iterator[None]:
        skipped = self._tracker.flow.copy()
        yield
        self._tracker.flow |= skipped

    def _one_of(self, branches: Iterable[Callable[[], Any]]) -> Value:
        start = self._tracker.flow
        ends, values = [], []
        for branch in branches:
            self._tracker.flow = start.copy()
            values.append(branch() or OTHER)
            ends.append(self._tracker.flow)
        self._tracker.flow = functools.reduce(operator.or_, ends)
        return refs.union(values)

    def _repeatedly(self, turn: Callable[[], Any]) -> None:
        """Any number of times, or none."""
        while True:
            before = self._tracker.flow.copy()
            turn()
            self._tracker.flow |= before
            if self._tracker.flow == before:
                return

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self._one_of(functools.partial(self._block, block) for block in (node.body, node.orelse))

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        self.visit(node.test)
        return self._one_of(functools.partial(self.visit, part) for part in (node.body, node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        value = self.visit(node.values[0])
        for part in node.values[1:]:
            with self._maybe():
                value |= self.visit(part) or OTHER
        return value

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        for case in node.cases:
            with self._maybe():
                self._in_turn(filter(None, [case.guard]))
                self._block(case.body)

    def visit_Try(self, node: ast.Try) -> None:
        handlers = [statement for handler in node.handlers for statement in handler.body]
        for statement in (*node.body, *handlers, *node.orelse, *node.finalbody):
            with self._maybe():
                self.visit(statement)

    def visit_While(self, node: ast.While) -> None:
        def test() -> None:
            self._tracker.reach(node.test)
            self.visit(node.test)

        with self._loop(node) as body:
            test()
            self._repeatedly(lambda: (body(), test()))
            if isinstance(node.test, ast.Constant) and node.test.value:
                self._tracker.flow = Flow()

    def visit_For(self, node: ast.For) -> None:
        def turn() -> None:
            self._tracker.reach(node.target)
            self._store(node.target, refs.item(self._tracker.used(self._tracker.flow.variables.get(key, NOTHING))))
            body()

        key = self._hold(self.visit(node.iter))
        with self._loop(node) as body:
            self._repeatedly(turn)
        call = self._calls[-1]
        for flow in (self._tracker.flow, call.returned, call.broken, call.continued):
            flow.variables.pop(key, None)

    @contextmanager
    def _loop(self, node: ast.For | ast.While) -> Iterator[Callable[[], None]]:
        """Gives what goes once through the body."""
        call = self._calls[-1]
        outer = call.broken, call.continued
        call.broken, call.continued = Flow(), Flow()

        def body() -> None:
            self._block(node.body)
            self._tracker.flow |= call.continued

        yield body
        broken = call.broken
        call.broken, call.continued = outer
        self._block(node.orelse)
        self._tracker.flow |= broken

    def _leave(self) -> Flow:
        flow = self._tracker.flow
        self._tracker.flow = Flow()
        return flow

    def visit_Break(self, _: ast.Break) -> None:
        self._calls[-1].broken |= self._leave()

    def visit_Continue(self, _: ast.Continue) -> None:
        self._calls[-1].continued |= self._leave()

    def visit_Raise(self, _: ast.Raise) -> None:
        self._leave()

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        """Its variables are held like values in an expression, since no statement comes between its turns."""
        call = self._calls[-1]
        own = {name: (len(self._calls) - 1, name) for name in assignment.names(part.target for part in node.generators)}
        found: list[Value] = []

        def loop(generators: list[ast.comprehension]) -> None:
            def turn() -> None:
                values = self._tracker.used(self._tracker.flow.variables.get(key, NOTHING))
                self._store(generators[0].target, refs.item(values), keep_origin=True)
                self._in_turn(generators[0].ifs)
                with self._maybe():
                    loop(generators[1:]) if generators[1:] else found.append(self.visit(node.elt))

            key = self._hold(self.visit(generators[0].iter))
            self._repeatedly(turn)
            self._tracker.flow.variables.pop(key, None)

        hidden = {key: self._hold(self._tracker.flow.variables.get(key, NOTHING)) for key in own.values()}
        depths = call.depths
        call.depths = depths | {name: depth for name, (depth, _) in own.items()}
        loop(node.generators)
        call.depths = depths
        for key, held in hidden.items():
            self._tracker.flow.variables[key] = self._tracker.flow.variables.pop(held, NOTHING)
        return refs.inside(refs.union(found), None)

    visit_GeneratorExp = visit_ListComp

    # Reading

    def visit_Name(self, node: ast.Name) -> Value:
        if (depth := self._calls[-1].depths.get(node.id)) is None:
            return self._function_in(node)
        value = self._tracker.used(self._tracker.flow.variables.get((depth, node.id), NOTHING))
        return self._tracker.read(value, node)

    def _function_in(self, node: ast.expr) -> Value:
        constant = self._constant(node)
        function = getattr(constant, "py_func", constant)
        return refs.only(function) if is_users_function(function) else NOTHING

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        if self._constant(node) is not UNKNOWN:
            return self._function_in(node)
        owner = self.visit(node.value)
        if name := self._field_name(owner, node):
            return self._tracker.read(self._field(name), node)
        return self._attribute(owner, node.attr)

    def _attribute(self, owner: Value, name: str) -> Value:
        in_a_named_tuple = frozenset(each for each in owner if each.path)
        return library.attribute(owner - in_a_named_tuple, name) | refs.item(in_a_named_tuple)

    def _field_name(self, owner: Value, node: ast.Attribute | ast.Subscript) -> str:
        """Empty unless the node is an array of the state."""
        name = node.attr if isinstance(node, ast.Attribute) else self._constant(node.slice)
        is_field = isinstance(name, str) and name in self._tracker.fields and Reference(Mark.STATE) in owner
        return name if is_field else ""

    def _field(self, name: str) -> Value:
        return frozenset({Reference(name, self._tracker.fields[name].ndim, whole=True)})

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        owner, *keys = self._in_turn([node.value, *parts])
        if name := self._field_name(owner, node):
            return self._tracker.read(self._field(name), node)
        if any(refs.arrays_in(key) or isinstance(part, ast.List) for part, key in zip(parts, keys, strict=True)):
            return refs.computed_from([owner, *keys])
        indices = sum(not self._keeps_an_axis(part, key) for part, key in zip(parts, keys, strict=True))
        if not indices:
            return refs.reordered(owner)
        place = self._constant(node.slice)
        return refs.item(owner, place if isinstance(place, int) and place >= 0 else None, indices)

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

    visit_List = visit_Tuple

    def visit_Starred(self, node: ast.Starred) -> Value:
        return refs.item(self.visit(node.value))

    # Assigning

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        value = self.visit(node.value) if node.value else NOTHING
        *earlier, last = assignment.targets(node) or [None]
        for target in earlier:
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
            self._tracker.write(self._in_turn([node.value], old)[0])

    def _store(self, target: ast.expr | None, value: Value, *, keep_origin: bool = False) -> None:
        match target:
            case ast.Name(name):
                kept = (each for each in value if not each.computed)
                value = frozenset(kept) if keep_origin else refs.changed(kept, origin=None)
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
                if name := self._field_name(owner, target):
                    self._tracker.assign(name, value)
                else:
                    self._tracker.write(owner)

    # Functions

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
        self._tracker.flow.variables[_RETURNED] = frozenset(each for each in value if not each.computed) or OTHER
        call.returned |= self._leave()

    def visit_Call(self, node: ast.Call) -> Value:
        function = self._constant(node.func)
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
            return refs.inside(refs.union(values), None)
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
        if written := library.written(function, name, arguments, keywords):
            self._tracker.write(written | refs.item(frozenset(each for each in written if each.path)))
            return written
        return library.result(function, name, node, arguments, keywords)

    def _call_with_items(self, callee: Any, keys: list[Any], results: list[Value]) -> None:
        held = refs.union(self._tracker.flow.variables.get(key, NOTHING) for key in keys)
        results.append(self._call(callee, [refs.item(self._tracker.used(held))], {}, spread=True))

    def _call(self, callee: Any, arguments: list[Value], keywords: dict[str, Value], *, spread: bool = False) -> Value:
        """If the arguments are `spread`, any of them may go to any parameter."""
        depth, tracker = len(self._calls), self._tracker
        if not (call := self._begin(callee)):
            return NOTHING
        signature = call.node.args
        parameters = [each.arg for each in (*signature.posonlyargs, *signature.args)][isinstance(callee, MethodType) :]
        given = dict(zip(parameters, [refs.union(arguments)] * len(parameters) if spread else arguments, strict=False))
        if signature.vararg:
            rest = enumerate(arguments[0 if spread else len(parameters) :])
            given[signature.vararg.arg] = refs.union(refs.inside(each, None if spread else at) for at, each in rest)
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
        tracker.flow = Flow({key: value for key, value in flow.variables.items() if 0 <= key[0] < depth}, flow.shared)
        return flow.variables.get(_RETURNED, NOTHING)

    def _begin(self, callee: Any) -> _Call | None:
        """None for a call that could not be compiled either, as when a function calls itself."""
        depth = len(self._calls)
        if isinstance(callee, _Closure):
            if callee.depth >= depth:
                return None
            outer = self._calls[callee.depth]
            call = _Call(callee.node, outer.scope, outer.depths | dict.fromkeys(_own_names(callee.node), depth))
        else:
            plain = getattr(callee, "__func__", callee)
            if not (source := self._sources.get(plain)):
                return None
            first = (source.node.args.posonlyargs or source.node.args.args)[:1]
            bound = {first[0].arg: callee.__self__} if isinstance(callee, MethodType) else {}
            scope = Scope(plain, bound, source.changing)
            scope.locals = assignment.local_names(source.node) - bound.keys()
            call = _Call(source.node, scope, dict.fromkeys(_own_names(source.node) - bound.keys(), depth))
        return None if any(call.node is each.node for each in self._calls) else call


def _functions_in(value: Value) -> list[Any]:
    return [each.target for each in value if isinstance(each.target, _Closure | FunctionType | MethodType)]


@functools.lru_cache(maxsize=256)
def _own_names(function: ast.FunctionDef | ast.Lambda) -> frozenset[str]:
    statements = function.body if isinstance(function.body, list) else []
    outer = {name for node in statements if isinstance(node, ast.Nonlocal) for name in node.names}
    return frozenset(assignment.local_names(function) - outer)

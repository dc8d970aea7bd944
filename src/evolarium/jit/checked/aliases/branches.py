"""Follows every branch, and goes round each loop until a turn shows nothing new."""

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from evolarium.jit.checked import assignment
from evolarium.jit.checked.aliases import references as refs
from evolarium.jit.checked.aliases.references import NOTHING, OTHER, Flow, Value
from evolarium.jit.checked.aliases.values import Values


class Branches(Values):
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
        ends = []
        values = []
        for branch in branches:
            self._tracker.flow = start.copy()
            values.append(branch() or OTHER)
            ends.append(self._tracker.flow)
        self._tracker.flow = functools.reduce(operator.or_, ends)
        return refs.union(values)

    def _repeatedly(self, turn: Callable[[], Any]) -> None:
        """Follows a `turn` that may happen any number of times, or never."""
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
        key = self._hold(self.visit(node.subject))
        for case in node.cases:
            with self._maybe():
                subject = self._tracker.flow.variables.get(key, NOTHING)
                for name in filter(None, (getattr(part, "name", None) for part in ast.walk(case.pattern))):
                    self._store(ast.Name(name), subject | refs.item(subject))
                self._in_turn(filter(None, [case.guard]))
                self._block(case.body)
        self._tracker.flow.variables.pop(key, None)

    def visit_Try(self, node: ast.Try) -> None:
        handlers = [statement for handler in node.handlers for statement in handler.body]
        for statement in (*node.body, *handlers, *node.orelse, *node.finalbody):
            with self._maybe():
                self.visit(statement)

    def visit_While(self, node: ast.While) -> None:
        def test() -> None:
            self._tracker.reach(node.test)
            self.visit(node.test)

        def turn() -> None:
            body()
            test()

        with self._loop(node) as body:
            test()
            self._repeatedly(turn)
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
        """Yields a function that follows the loop's body once."""
        call = self._calls[-1]
        outer = call.broken, call.continued
        call.broken = Flow()
        call.continued = Flow()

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
        return refs.inside(refs.union(found), None) | (refs.NEW_LIST if isinstance(node, ast.ListComp) else NOTHING)

    visit_GeneratorExp = visit_ListComp

"""Rewrites the expressions in a user's function to call `operations` and `arrays`."""

import ast
import functools
import inspect
import math
import operator
from collections import deque
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from evolarium.jit import linker
from evolarium.jit.checked import arrays, lists
from evolarium.jit.checked import operations as ops
from evolarium.jit.checked.scope import OPERATORS, UNKNOWN, Scope, is_users_object
from evolarium.jit.checked.syntax import NAMES, call, expression, filled

_COMPARISONS = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip
_SIGNS: dict[Any, type] = {function: sign for sign, function in (OPERATORS | _COMPARISONS).items()}
_SIGNS |= {pow: ast.Pow}
_PLACE_OF_OUT: dict[Any, int] = {np.round: 2, np.around: 2, np.clip: 3}
_OLDER_NAMES: dict[Any, str] = {"min": "a_min", "max": "a_max"}  # of the limits in np.clip
_UNCOMPILABLE = (dict, frozenset, str)
_CHANGING = ("fill", "pop")  # of `arrays.METHODS`
_ROUNDING = (round, math.floor, math.ceil, math.trunc)
_SMALL_POWER = 16  # up to this constant exponent, a power is worked out by multiplying


class Expressions(ast.NodeTransformer):
    """Rewrites each expression.

    Arithmetic on whole arrays is lazy where it is used `at_once`, before the arrays that it reads can change: it makes
    no temporary array, and is carried out by whatever stores or reduces it. Elsewhere it gives a new array.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._used_at_once: set[ast.AST] = set()
        self.named: set[ast.AST] = set()
        """The values that are assigned to a variable which may be changed."""
        self._fixed: set[ast.AST] = set()
        """The lists that nothing can get hold of, to change them."""

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.pattern):  # Python needs it as it is written
            return node
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            value = self.scope.constant(node)
            if isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**64):
                return ast.copy_location(ast.Constant(value), node)
        new = super().visit(node)
        for part in new if isinstance(new, list) else [new]:
            ast.copy_location(part, node)
        return new

    def at_once(self, node: ast.expr) -> ast.expr:
        self._used_at_once.add(node)
        return node

    def _fix(self, node: ast.expr) -> ast.expr:
        """For a list, or lists within one, that will only be read."""
        self._fixed.add(node)
        for part in node.elts if isinstance(node, ast.List | ast.Tuple) else ():
            self._fix(part)
        return node

    def _changes_nothing(self, node: ast.AST) -> bool:
        def only_reads(function: ast.expr) -> bool:
            name = _name(function)
            known = self.scope.constant(function)
            return name in arrays.METHODS and name not in _CHANGING if known is UNKNOWN else linker.is_library(known)

        return all(only_reads(part.func) for part in ast.walk(node) if isinstance(part, ast.Call))

    def _operation(self, node: ast.AST, operation: Callable[..., Any], *arguments: Any) -> ast.Call:
        """`operation`, on numbers or on whole arrays. The arguments are yet to be visited."""
        is_lazy = node in self._used_at_once
        operands = [part for part in arguments if isinstance(part, ast.expr)]
        if is_lazy or self._changes_nothing(node):
            self._used_at_once.update(operands)
        visited = (self.visit(part) if part in operands else part for part in arguments)
        return call((arrays.ELEMENTWISE if is_lazy else arrays.KEPT)[operation], *visited)

    def _number(self, node: ast.expr, function: Callable[[Any], Any] = ops.number) -> ast.expr:
        """Wraps the node in a call to `function`. Constants are not wrapped, since Numba needs some as literals."""
        value = self.scope.constant(node)
        new = self.visit(node)
        plain = isinstance(node, ast.BinOp | ast.Compare | ast.Lambda | ast.Tuple) and function is ops.number
        converted = (bool, np.generic, list) if function is arrays.for_numpy else (bool, np.generic)
        bare = isinstance(node, ast.Starred) or not (value is UNKNOWN or isinstance(value, converted))
        return new if plain or bare else call(function, new)

    def _limit(self, node: ast.expr) -> ast.expr:
        is_float = isinstance(self.scope.constant(node), float)
        return call(ops.limit, self.visit(node)) if is_float else self._number(node, ops.limit)

    # Names and containers

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.ctx, ast.Load) and is_users_object(self.scope.constant(node.value)):
            return self.scope.capture(node, self.scope.constant(node))
        if node.attr == "flat" and node in self._used_at_once:
            return call(arrays.attribute, self.visit(self.at_once(node.value)), node.attr)
        return self.read_attribute(self.visit(node.value), node)

    def read_attribute(self, owner: ast.expr, node: ast.Attribute) -> ast.expr:
        """`owner` has been visited. Numba refuses `.view` on anything but an array, even if that is a field."""
        if node.attr == "view" and isinstance(node.ctx, ast.Load):
            return call(arrays.attribute, owner, node.attr)
        node.value = owner
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        if isinstance(node.slice, ast.Slice) and self._is_constant_list(node.value, node):
            return self._listed(node)
        named = isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript)
        if getattr(node.value, "attr", "") == "flat":  # Numba does not check its index
            named = False
        if self._is_constant_index(node.slice) and (named or isinstance(node.slice, ast.Slice)):
            return self.generic_visit(node)  # Numba needs a literal to index a mixed tuple
        if named and node not in self._used_at_once:
            return call(arrays.item, self.visit(node.value), self.index(node.slice))
        if isinstance(node.slice, ast.Tuple):
            self._used_at_once.update(node.slice.elts)
        new = call(arrays.picked, self.visit(self.at_once(node.value)), self.index(node.slice))
        return new if node in self._used_at_once else call(arrays.kept, new)

    def visit_Slice(self, node: ast.Slice) -> ast.Slice:
        return ast.Slice(*(part and self._limit(part) for part in (node.lower, node.upper, node.step)))

    def index(self, node: ast.expr) -> ast.expr:
        return self.visit(self.at_once(self._fix(node)))

    def _is_constant_list(self, owner: ast.expr, copy: ast.expr) -> bool:
        """Whether `copy` is a copy of a constant list, or of a part of one, that the rule may go on to change."""
        return copy in self.named and type(self.scope.constant(owner)) is list

    def _listed(self, values: ast.expr, each: Callable[..., Any] = ops.number) -> ast.expr:
        template = "[EACH(item) for item in VALUES]"
        return self.visit(filled(template, values, EACH=expression(each), VALUES=values)[0].value)

    def _is_constant_index(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Slice):
            return all(map(self._is_constant_index, ast.iter_child_nodes(node)))
        return type(self.scope.constant(node)) in (int, str)

    def stored(self, node: ast.expr) -> ast.expr:
        """The value of an assignment to a field or a slice."""
        if not isinstance(node, ast.List | ast.Tuple) or not any(isinstance(part, ast.Starred) for part in node.elts):
            return self.visit(self.at_once(node))
        rows = [part.value if isinstance(part, ast.Starred) else ast.Tuple([part], ast.Load()) for part in node.elts]
        rows = [self.visit(self.at_once(ast.copy_location(row, node))) for row in rows]
        return call(arrays.concatenate, ast.Tuple(rows, ast.Load()))

    def refused(self, node: Any) -> ast.AST:
        """What runs only uncompiled. Numba would take long to refuse it, or give it another meaning."""
        self.generic_visit(node)
        return ast.Call(call(arrays.refused, ops.number), [node], [])

    visit_Dict = visit_JoinedStr = refused

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return call(set, self.visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node)))

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return ast.Set([*map(self._number, node.elts)])

    def visit_List(self, node: ast.List) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        starred = [part.value for part in node.elts if isinstance(part, ast.Starred)]
        if starred and not (node in self._fixed and all(isinstance(part, ast.Name) for part in starred)):
            parts = [
                self._listed(part.value)
                if isinstance(part, ast.Starred)
                else self.visit_List(ast.List([part], node.ctx))
                for part in node.elts
            ]
            return functools.reduce(functools.partial(call, ops.binary, operator.add), parts)
        maker = lists.fixed if node in self._fixed else lists.spelled if node.elts else lists.empty
        return call(maker, ast.Tuple([*map(self.visit, node.elts)], ast.Load()))

    def iterable(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call) and (function := self.scope.constant(node.func)) in (range, enumerate, zip):
            if function is range:
                return self.visit(node)
            count = 1 if function is enumerate else len(node.args)
            parts = [*map(self.iterable, node.args[:count]), *map(self.visit, node.args[count:])]
            starts = [self.visit(word.value) for word in node.keywords if word.arg == "start"]
            if any(word.arg == "strict" and self.scope.constant(word.value) for word in node.keywords):
                return call(zip, ast.Starred(call(arrays.alike, ast.Tuple(parts, ast.Load())), ast.Load()))
            return call(function, *parts, *starts)
        self._fixed.add(node)
        return self.visit(node) if isinstance(node, ast.Starred) else call(arrays.iterable, self.visit(node))

    # Operators

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        operands = [node.left, *node.comparators]
        sign = type(node.ops[0])
        if len(operands) == 2 and sign in (ast.In, ast.NotIn):
            values = ast.Tuple(operands[1].elts, ast.Load()) if isinstance(operands[1], ast.Set) else operands[1]
            found = call(arrays.among, self.visit(node.left), self.visit(self.at_once(self._fix(values))))
            return found if sign is ast.In else ast.UnaryOp(ast.Not(), found)
        if len(operands) == 2 and sign in _COMPARISONS:
            # Numba takes a constant list of mixed types for a tuple.
            sides = [call(lists.fixed, side) if type(self.scope.constant(side)) is list else side for side in operands]
            return self._operation(node, ops.compared, _COMPARISONS[sign], *map(self._fix, sides))
        constants = [*map(self.scope.constant, operands)]
        if sign in (ast.Is, ast.IsNot):
            check = ops.number if constants[1] is None else ops.identity
            checked = [self._number(part, check) for part in operands]
        elif any(isinstance(value, int | float) for value in constants):  # as in 0 <= x < n, so there is no list
            checked = [*map(self._number, operands)]
        else:
            checked = [call(ops.chained, self.visit(part)) for part in operands]
        node.left, *node.comparators = checked
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return self._operation(node, ops.unary, OPERATORS[type(node.op)], node.operand)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.MatMult):
            return self._array_call(node, arrays.dot, [node.left, node.right])
        function = OPERATORS[type(node.op)]
        right = self.scope.constant(node.right)
        if function is operator.pow and self.scope.is_between(node.right, 2, _SMALL_POWER):
            return self._operation(node, ops.small_power, node.left, right)
        if function is operator.pow and isinstance(
            getattr(node.right, "op", None), ast.USub
        ):  # the result is a fraction
            node.left = ast.copy_location(ast.BinOp(ast.Constant(1.0), ast.Mult(), node.left), node)
        if self.scope.is_between(node.right, 0, 2**64 - 1) and (
            function is operator.and_ or (function is operator.mod and right.bit_count() == 1)
        ):
            return self._low_bits(node, node, ops.binary)
        return self._operation(node, ops.binary, function, node.left, node.right)

    def _low_bits(self, masked: ast.BinOp, node: ast.BinOp, operation: Callable[..., Any]) -> ast.expr:
        """`masked` keeps only its lowest bits, as in `(a * b) & 0xFF`, so the arithmetic in it may wrap around."""
        is_lazy = masked in self._used_at_once

        def operand(part: ast.expr, wraps: bool) -> ast.expr:
            if wraps and isinstance(part, ast.BinOp) and OPERATORS.get(type(part.op)) in ops.WRAPPING:
                return self._low_bits(masked, part, ops.wrapping)
            return self.visit(self.at_once(part) if is_lazy else part)

        operands = operand(node.left, True), operand(node.right, not isinstance(node.op, ast.LShift | ast.Mod))
        return call((arrays.ELEMENTWISE if is_lazy else arrays.KEPT)[operation], OPERATORS[type(node.op)], *operands)

    # Calls

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if inspect.getmodule(NAMES.get(getattr(node.func, "id", ""))) in (arrays, lists):  # a template put it in
            return self.generic_visit(node)
        function = self.scope.constant(node.func)
        count = len(node.args)
        starred = [part for part in node.args if isinstance(part, ast.Starred)]
        plain = not starred
        for part in starred:
            if isinstance(part.value, ast.Attribute) and self.scope.constant(part.value) is UNKNOWN:
                part.value = call(
                    arrays.as_tuple, part.value
                )  # Numba spreads only a tuple, and a field has a fixed length
        library = linker.is_library(function) and callable(function)
        if library and plain and (new := self._with_out(node, function) or self._as_operator(node, function)):
            return new
        if plain and (new := self._on_lists(node, function) or self._on_arrays(node, function if library else None)):
            return new
        if isinstance(function, FunctionType) and count and is_users_object(first := self.scope.constant(node.args[0])):
            method = ast.Call(node.func, [node.args.pop(0)], [])  # as in Base.step(self, ...)
            node.func = self.scope.capture(method, MethodType(function, first))
        is_numpys = library and (isinstance(function, np.ufunc) or function.__module__.startswith("numpy"))
        check = arrays.for_numpy if is_numpys else ops.number
        for argument in node.args if is_numpys or function in vars(math).values() else ():
            self._fix(argument)
        node.func = self.visit(node.func)
        node.args = [self._limit(part) if function is range else self._number(part, check) for part in node.args]
        if library and function in _UNCOMPILABLE:
            node.func = call(arrays.refused, node.func)
        for keyword in node.keywords:
            keyword.value = self._number(keyword.value)
        if library:
            return node if node.keywords else self._library_call(function, node, count if plain else None)
        return call(arrays.received, node)

    def _with_out(self, node: ast.Call, function: Any) -> ast.AST | None:
        """`np.add(a, b, out)` as `out[...] = np.add(a, b)`."""
        place = function.nin if isinstance(function, np.ufunc) else _PLACE_OF_OUT.get(function, len(node.args))
        outs = node.args[place:] + [word.value for word in node.keywords if word.arg == "out"]
        if len(outs) != 1 or self.scope.constant(outs[0]) is None:
            return None
        keywords = [word for word in node.keywords if word.arg != "out"]
        value = ast.copy_location(ast.Call(node.func, node.args[:place], keywords), node)
        return call(arrays.filled, self.visit(self.at_once(value)), self.visit(outs[0]))

    def _as_operator(self, node: ast.Call, function: Any) -> ast.AST | None:
        """For `abs`, `pow` and the functions of `operator`."""
        sign = None if node.keywords else _SIGNS.get(function)
        match node.args:
            case [value] if function is abs:
                return self._operation(node, ops.unary, abs, value)
            case [value] if sign and issubclass(sign, ast.unaryop):
                return self.visit_UnaryOp(self._like(node, ast.UnaryOp(sign(), value)))
            case [left, right] if sign and issubclass(sign, ast.operator):
                return self.visit_BinOp(self._like(node, ast.BinOp(left, sign(), right)))
            case [left, right] if sign and issubclass(sign, ast.cmpop):
                return self.visit_Compare(self._like(node, ast.Compare(left, [sign()], [right])))
        return None

    def _like(self, old: ast.expr, new: Any) -> Any:
        return ast.copy_location(self.at_once(new) if old in self._used_at_once else new, old)

    def _on_lists(self, node: ast.Call, function: Any) -> ast.AST | None:
        """For the calls that make or change a list, besides the loops of `comprehensions`."""
        match node:
            case ast.Call(args=[], keywords=[]) if function in (list, deque):
                items = call(lists.empty, ast.Tuple([], ast.Load()))
                return call(lists.as_deque, items) if function is deque else items
            case ast.Call(ast.Attribute(owner, "append"), [value], []) if function is UNKNOWN:
                return call(lists.append, self.visit(owner), self.visit(value))
            case ast.Call(callee, [ast.GeneratorExp(value, loops)]) if function is set or _name(callee) == "extend":
                node.args = [ast.copy_location(ast.ListComp(value, loops), node)]
            case ast.Call(ast.Attribute(owner, "tolist"), [], []):
                return self._listed(owner, lists.single)
            case ast.Call(ast.Attribute(owner, "copy"), [], []) if self._is_constant_list(owner, node):
                return self._listed(owner)
        return None

    def _on_arrays(self, node: ast.Call, function: Any) -> ast.AST | None:
        """The call as one of `arrays`, if there is one that takes these arguments."""
        stand_in = arrays.FUNCTIONS.get(function)
        arguments = node.args
        if isinstance(node.func, ast.Attribute) and self.scope.constant(node.func) is UNKNOWN:
            stand_in = arrays.METHODS.get(node.func.attr)
            arguments = [node.func.value, *arguments]
            if stand_in is arrays.reshape and len(arguments) > 2:
                arguments[1:] = [ast.Tuple(arguments[1:], ast.Load())]
        if stand_in is arrays.reshape and len(arguments) == 2 and self.scope.constant(arguments[1]) == -1:
            stand_in = arrays.ravel
            arguments = arguments[:1]
        if function is np.where and len(arguments) == 1:
            stand_in = arrays.FUNCTIONS[np.nonzero]
        if not node.keywords and (general := _for_any_ufunc(function, stand_in, len(arguments))):
            return self._array_call(node, general, [node.func, *arguments])
        if stand_in is None:
            return None
        keywords = {_OLDER_NAMES.get(key.arg, str(key.arg)): key.value for key in node.keywords}
        if "axis" in keywords and "keepdims" in keywords and self.scope.constant(keywords["keepdims"]) is True:
            node.keywords = [word for word in node.keywords if word.arg != "keepdims"]
            return call(np.expand_dims, call(arrays.kept, self.visit(node)), self.visit(keywords["axis"]))
        try:
            bound = inspect.signature(stand_in).bind(*arguments, **keywords)
        except TypeError:
            return None
        bound.apply_defaults()
        return self._array_call(node, stand_in, [*bound.args])

    def _array_call(self, node: ast.expr, function: Callable[..., Any], arguments: list[Any]) -> ast.AST:
        if function is arrays.concatenate and isinstance(parts := arguments[0], ast.Tuple | ast.List):
            self._used_at_once.update(parts.elts)
        visited = (
            self.visit(self.at_once(self._fix(part))) if isinstance(part, ast.expr) else part for part in arguments
        )
        new = call(function, *visited)
        return new if node in self._used_at_once else call(arrays.kept, new)

    def _library_call(self, function: Any, node: ast.Call, count: int | None) -> ast.AST:
        """`count` is the number of arguments, or None if some are spread with a star."""
        arguments = node.args
        if function is math.dist and count == 2:
            return call(ops.distance, *(call(arrays.iterable, point) for point in arguments))
        if function is divmod:
            return call(ops.quotient_and_remainder, *arguments)
        if function is round and count == 2:
            return call(ops.rounded, *arguments)
        if function in (min, max) and count and count > 1:
            return functools.reduce(lambda left, right: call(ops.binary, function, left, right), arguments)
        if count == 1 and function in _ROUNDING:
            return call(ops.whole, function, *arguments)
        if count == 1 and function is float and not isinstance(self.scope.constant(arguments[0]), str):
            return call(ops.real, *arguments)
        if count == 1 and function is int:
            return call(ops.binary, operator.add, 0, call(ops.whole, int, *arguments))  # signed, even from uint64
        if count == 1 and isinstance(function, type) and issubclass(function, np.integer):
            return call(function, call(arrays.converted, *arguments, expression(function)))
        if function in vars(math).values() and function is not math.dist:
            return call(ops.in_domain, function, ast.Tuple(arguments, ast.Load()))
        return node


def _name(method: ast.expr) -> str:
    return getattr(method, "attr", "")


def _for_any_ufunc(function: Any, stand_in: Any, count: int) -> Callable[..., Any] | None:
    """What applies one of NumPy's functions to each element, if it has no `stand_in` for so many arguments."""
    if function in (np.round, np.around) and count == 2:
        return arrays.of_two
    if stand_in is None and isinstance(function, np.ufunc) and not function.signature and function.nout == 1:
        return {1: arrays.of_one, 2: arrays.of_two}.get(count) if count == function.nin else None
    return None

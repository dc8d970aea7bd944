"""Finds the locals that a function may read before it has assigned them, which compiled code would take for zero."""

import ast
from collections.abc import Iterable

_LEAVING = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def names(nodes: Iterable[ast.AST], context: type[ast.expr_context] = ast.Store) -> set[str]:
    found = (node for root in nodes for node in ast.walk(root) if isinstance(node, ast.Name))
    return {name.id for name in found if isinstance(name.ctx, context)}


def targets(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.AugAssign | ast.For) or (isinstance(node, ast.AnnAssign) and node.value):
        return [node.target]
    return node.targets if isinstance(node, ast.Assign) else []


def local_names(function: ast.AST) -> set[str]:
    inner = [node for node in ast.walk(function) if node is not function]
    named = {node.name for node in inner if isinstance(node, ast.FunctionDef | ast.MatchAs) and node.name}
    return names([function]) | named | {node.arg for node in inner if isinstance(node, ast.arg)}


def doubtful(function: ast.FunctionDef) -> set[str]:
    found: set[str] = set()
    nodes = [*ast.walk(function)]
    every = names(target for node in nodes for target in targets(node))

    def walk(block: list[ast.stmt], unset: set[str]) -> set[str]:
        """Returns the names that may still be unset after the block."""
        for node in block:
            heads = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]
            found.update(unset & (names(heads, ast.Load) | (names(heads) if type(node) is ast.AugAssign else set())))
            inside = unset - names(targets(node))
            if isinstance(node, ast.If):
                unset = walk(node.body, unset) | walk(node.orelse, unset)
            elif isinstance(node, ast.For | ast.While):
                walk(node.body, inside)
                walk(node.orelse, unset)
            else:
                unset = set() if isinstance(node, _LEAVING) else inside
        return unset

    walk(function.body, every - {node.arg for node in nodes if isinstance(node, ast.arg)})
    shared = (node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal))
    inline = (node.target for node in nodes if isinstance(node, ast.NamedExpr | ast.comprehension))
    return found - names(inline) - {name for node in shared for name in node.names}

"""A first pass over a user's function, which spells some of Python in the simpler terms that `rewriter` knows."""

import ast

from evolarium.jit.checked.scope import Scope


def prepared(function: ast.FunctionDef, scope: Scope) -> ast.FunctionDef:
    return function

"""Lets several functions share one list of options, and still show each by name."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, get_args, get_type_hints

from evolarium.core.errors import InputError, suggest

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def spelled_out(
    hint: Callable[[str], str] = lambda name: "", **defaults: Any
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """For a function that ends in `**options: Unpack[Options]`, which then gets them all; None unless in `defaults`.

    Its signature names each option, and its docstring gains that of `Options`.
    """

    def decorate(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        signature = inspect.signature(function, eval_str=True)
        *own, rest = signature.parameters.values()
        (options,) = get_args(rest.annotation)
        kinds = get_type_hints(options, include_extras=True)
        unless_given = dict.fromkeys(kinds) | defaults
        shared = [
            inspect.Parameter(name, rest.KEYWORD_ONLY, default=unless_given[name], annotation=kind)
            for name, kind in kinds.items()
        ]
        annotations = {each.name: each.annotation for each in (*own, *shared)}

        @functools.wraps(function)
        def spelled(*arguments: Any, **given: Any) -> Returned:
            for name in given.keys() - annotations.keys():
                raise InputError(f"There is no option {name}. {hint(name) or suggest(name, annotations)}")
            everything: Any = unless_given | given
            return function(*arguments, **everything)

        spelled.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        spelled.__annotations__ = annotations
        if options.__doc__:
            listed = textwrap.indent(inspect.cleandoc(options.__doc__), "    ")
            spelled.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n{listed}"
        return spelled

    return decorate

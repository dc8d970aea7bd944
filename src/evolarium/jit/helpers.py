"""Compiles a kernel's helpers only as far as LLVM's bitcode, and keeps that in the cache.

Each helper is inlined and never called by itself, yet Numba would optimise and assemble it together with all that it
calls. And after an edit to one rule, most helpers are as they were, so the new kernel only has to link them.
"""

import pickle
import re
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.compiler import compile_result
from numba.core.funcdesc import ExternalFunctionDescriptor

from evolarium.jit import cache
from evolarium.jit.checked.lowering.one_of import OneOf
from evolarium.jit.checked.lowering.passes import MemoryCompiler
from evolarium.jit.fingerprints import fingerprint, nested_types, processor
from evolarium.jit.library import Library

_DATA = (types.Boolean, types.Number, types.NoneType, types.Array, types.Record, types.BaseTuple, OneOf)
"""The types that a fingerprint describes in full, unlike those of functions or modules."""

_BOUND_TO_THE_PROCESS = re.compile(r" @_ZN08NumbaEnv|@numba\.dynamic\.globals")
"""Code that uses Python objects, as `print` does, or that holds an address."""

_LEFT_AS_THEY_ARE = (binding.Linkage.private, binding.Linkage.weak_any)
"""The weak constants are those of `from_memory`. If LLVM could see into them, a small world would be a tenth slower."""


class HelperCompiler(MemoryCompiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = True
        state.library = _Unassembled(state.targetctx.codegen(), function.__qualname__)
        key = fingerprint(function.original, state.args, [processor(), state.flags.summary()])
        name = f"helper_{key}"  # LLVM links by name
        if stored := cache.read_helper(key):
            return_type, bitcode = pickle.loads(stored)
            state.library.restore(bitcode)
        else:
            result = super().compile_extra(function)
            return_type = result.signature.return_type
            if not (_can_be_kept(result.signature) and state.library.is_portable()):
                state.library.assemble()
                entry_point = state.targetctx.get_executable(state.library, result.fndesc, result.environment)
                return self._registered(result._replace(entry_point=entry_point))
            bitcode = state.library.export(result.fndesc.mangled_name, name)
            cache.write_helper(key, pickle.dumps((return_type, bitcode)))
        return self._registered(
            compile_result(
                signature=return_type(*state.args),
                fndesc=ExternalFunctionDescriptor(name, return_type, state.args),
                library=state.library,
                objectmode=False,
                entry_point=state.library.__sizeof__,  # never called, but must be a built-in function of its own
            )
        )

    def _registered(self, result: Any) -> Any:
        self.state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def _can_be_kept(signature: Any) -> bool:
    """A named tuple or an enum would come back from the disk as another class."""
    given = [part for kind in signature.args for part in nested_types(kind)]
    returned = [*nested_types(signature.return_type)]
    if any(isinstance(kind, types.BaseNamedTuple | OneOf) for kind in returned):
        return False
    return all(isinstance(kind, (*_DATA, types.Omitted)) for kind in given + returned)


class _Unassembled(Library):
    def is_portable(self) -> bool:
        self._ensure_finalized()
        return not _BOUND_TO_THE_PROCESS.search(str(self._final_module))

    def export(self, symbol: str, name: str) -> bytes:
        """Give the helper a new name, and hide all other names, which another process may give to other code."""
        module = self._final_module
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.linkage not in _LEFT_AS_THEY_ARE:
                value.linkage = "internal"
        helper = module.get_function(symbol)
        helper.name = name
        helper.linkage = "linkonce_odr"
        return module.as_bitcode()

    def restore(self, bitcode: bytes) -> None:
        self._final_module = binding.parse_bitcode(bitcode)
        self._finalized = True

    def assemble(self) -> None:
        """Put its variables into this process's memory. Its functions still need no machine code."""
        self._ensure_finalized()
        self._get_module_for_linking()  # this saves the copy of the IR that callers link against
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

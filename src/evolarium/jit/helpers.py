"""Compiles a kernel's helpers only as far as LLVM IR, since each is inlined and never called by itself.

Numba would optimise and assemble each one together with all that it calls, at every depth. This overrides private
methods of Numba's. If they move, compiling only takes longer.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unassembled(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Unassembled(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # this saves the copy of the IR that callers link against
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()

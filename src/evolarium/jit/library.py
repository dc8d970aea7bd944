"""Holds code for LLVM, and does less to it than Numba would before the kernel is optimised as a whole."""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class Library(JITCodeLibrary):
    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        """These passes make the code small. Numba's build a whole pipeline for each function that is even declared."""
        if not hasattr(self._codegen, "_pass_builder"):  # before Numba 0.62
            return super()._optimize_functions(module)
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        return passes.run(module, self._codegen._pass_builder())


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

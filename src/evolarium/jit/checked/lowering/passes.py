"""Numba's compiler, with what new arrays and lists need: a pass that types lists, and one that winds the arena back."""

import bisect
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import analysis, ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.typed_passes import IRLegalization, NativeLowering, NopythonRewrites, NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from evolarium.jit.checked import memory
from evolarium.jit.checked.lowering import arena, sites
from evolarium.jit.checked.lowering.code import INT, Code, Value
from evolarium.jit.checked.lowering.constants import constant_read_by
from evolarium.jit.diagnosis import Refusal

_VIEWS = (types.MemInfoPointer, types.Record)
"""The types that can point into the arena. Every array and text has one of the first."""
_CONTAINERS = (types.Generator, types.List, types.Set)
_NEEDLESS_FOR_OURS = (InlineClosureLikes, NopythonRewrites)
"""These inline closures and fuse arithmetic on whole arrays. Finding none takes a twentieth of the time to compile."""
_NEEDLESS = (IRLegalization,)
"""It deletes each variable after its last use, which matters only where references are counted."""
_ARENA = arena.Arena(cpu_target.target_context, enabled=True)
_WITH_ARENA = {"enable_nrt": True, "nrt": _ARENA, "cached_internal_func": {}}
"""Attributes of Numba's contexts. Its cache is kept apart, since other code in this process counts references."""


class MemoryCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        ours = {NopythonTypeInference: _TypeInference, NativeLowering: _Lowering}
        is_users = self.state.flags.boundscheck
        has_closures = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        skipped = _NEEDLESS if is_users or has_closures else _NEEDLESS + _NEEDLESS_FOR_OURS
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [(ours.get(step, step), text) for step, text in pipeline.passes if step not in skipped]
            pipeline.finalize()
        return pipelines

    def compile_extra(self, function: Any) -> Any:
        vars(self.state.targetctx).update(_WITH_ARENA)
        with _lending_the_arena():
            return super().compile_extra(function)


@contextmanager
def _lending_the_arena() -> Iterator[None]:
    """Numba compiles its own functions on demand, each in a copy of this context."""
    attributes = vars(cpu_target.target_context)
    before = {name: attributes[name] for name in _WITH_ARENA if name in attributes}
    attributes.update(_WITH_ARENA)
    try:
        yield
    finally:
        for name in _WITH_ARENA:
            del attributes[name]
        attributes.update(before)


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypeInference(NopythonTypeInference):
    _name = "type_inference_with_lists"

    def run_pass(self, state: Any) -> Any:
        values = [step.value for block in state.func_ir.blocks.values() for step in block.find_insts(ir.Assign)]
        if state.func_ir.is_generator and any(isinstance(kind, types.Record) for kind in state.args):
            raise Refusal("Compiled, this generator would get only a copy of the state.\nReturn a list instead.")
        infer = super().run_pass
        return sites.until_settled([value for value in values if isinstance(value, ir.Global)], lambda: infer(state))


class _Lower(Lower):
    """A function that takes no memory, and calls none that does, gets no extra code."""

    def init(self) -> None:
        super().init()
        self._allocating: set[ir.Block] = set()
        self._lines: dict[llvm.Block, int] = {}
        """The line for which each of LLVM's blocks was made, if that line may take memory."""
        self._ends: dict[ir.Block, llvm.Block] = {}

    def post_block(self, block: ir.Block) -> None:
        super().post_block(block)
        self._ends[block] = self.builder.block

    def pre_block(self, block: ir.Block) -> None:
        super().pre_block(block)
        self._block = block

    def lower_inst(self, step: Any) -> None:
        allocations = _ARENA.allocations
        blocks = len(self.function.blocks)
        callees = len(self.library._linking_libraries)
        super().lower_inst(step)
        if _ARENA.allocations > allocations or any(map(_uses_the_arena, self.library._linking_libraries[callees:])):
            self._allocating.add(self._block)
            self._lines |= dict.fromkeys(self.function.blocks[blocks:], step.loc.line)

    def lower_call(self, kind: Any, call: Any) -> Any:
        result = super().lower_call(kind, call)
        if isinstance(kind, types.Integer) and (array := constant_read_by(call, self.func_ir, self.typeof)) is not None:
            Code(self.context, self.builder).among(Value(kind, result), array)
        return result

    def post_lower(self) -> None:
        super().post_lower()
        if not self._allocating:
            return
        self._code = Code(self.context, self.builder)
        exits = [block.terminator for block in self.function.blocks if isinstance(block.terminator, llvm.Ret)]
        if self.flags.boundscheck:  # it is the user's
            self._name_lines(exits)
        if not self.func_ir.is_generator:
            self._rewind(exits)

    def _name_lines(self, exits: list[llvm.Ret]) -> None:
        function = self.func_ir.func_id.code
        key = memory.register(function)
        lines = memory.lines_of(function)
        for leaving in exits:
            status = leaving.return_value
            if leaving.parent in self._lines and (status is arena.FULL or not isinstance(status, llvm.Constant)):
                self.builder.position_before(leaving)
                place = bisect.bisect_left(lines, self._lines[leaving.parent])
                leaving.operands = [arena.blamed(self._code, status, key, place)]

    def _rewind(self, exits: list[llvm.Ret]) -> None:
        """At each exit and at each turn of a loop, unless something may still refer to what was taken since."""
        builder = self.builder
        builder.position_at_start(self.entry_block)
        counter = arena.used_bytes(self._code)
        start = builder.load(counter)
        if not (self._refers(self.fndesc.restype) or any(map(self._can_grow, self.fndesc.argtypes))):
            for leaving in exits:
                builder.position_before(leaving)
                builder.store(start, counter)
        for loop in self._loops_that_keep_nothing():
            mark = self.alloca_lltype("mark", INT)
            for entry in loop.entries:
                builder.position_before(self._ends[self.blocks[entry]].terminator)
                builder.store(builder.load(counter), mark)
            builder.position_at_start(self.blkmap[loop.header])
            builder.store(builder.load(mark), counter)

    def _loops_that_keep_nothing(self) -> Iterator[Any]:
        graph = analysis.compute_cfg_from_blocks(self.blocks)
        uses, assignments = analysis.compute_use_defs(self.blocks)
        alive = analysis.compute_live_map(graph, self.blocks, uses, assignments)
        for loop in graph.loops().values():
            assigned = {name for label in loop.body for name in assignments[label]}
            kinds = {name: self.typeof(name) for name in alive[loop.header]}
            keeps = any(
                self._refers(kind) if name in assigned else self._can_grow(kind) for name, kind in kinds.items()
            )
            if not keeps and any(self.blocks[label] in self._allocating for label in loop.body):
                yield loop

    def _parts(self, kind: Any) -> list[Any]:
        return self.context.data_model_manager[kind].traverse_types()

    def _can_grow(self, kind: Any) -> bool:
        """Whether it can be made to refer to newer memory, as a list can."""
        return any(getattr(part, "can_grow", isinstance(part, _CONTAINERS)) for part in self._parts(kind))

    def _refers(self, kind: Any) -> bool:
        return self._can_grow(kind) or any(isinstance(part, _VIEWS) for part in self._parts(kind))


def _uses_the_arena(library: Any) -> bool:
    return any(variable.name == arena.KEY for variable in library._get_module_for_linking().global_variables)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "lowering_with_an_arena"
    lowering_class = _Lower

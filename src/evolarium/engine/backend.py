"""Where the work is done, and so which engine a problem gets."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from typing import Any, Literal, Self, cast

from pydantic import Field, model_validator

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError, require
from evolarium.core.settings import SettingError, Settings
from evolarium.engine.base import Engine
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.parallel.processes import Pool, Processes
from evolarium.engine.plain import PlainEngine
from evolarium.jit.device import Device
from evolarium.jit.threads import Threads, available_cores
from evolarium.worlds.base import NoLongerCompilableError, World
from evolarium.worlds.problem import Problem
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.function import Function
from evolarium.worlds.user.loop import Loop

MAX_WORKERS = 1024


class Backend(Settings):
    """Leaving it as a context manager closes the engines that it made, and lets go of any workers."""

    backend: Literal["cpu", "cuda", "dask", "python"] = "cpu"
    workers: int | None = Field(None, ge=1, le=MAX_WORKERS)
    scheduler: str | None = None

    @model_validator(mode="after")
    def _check_the_scheduler(self) -> Self:
        if self.scheduler is not None and self.backend != "dask":
            raise SettingError("scheduler", "is for a cluster. Add --backend dask.")
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in ("pool", "processor"):
            vars(self).pop(name, None)
        self._cleanup.close()

    @cached_property
    def _cleanup(self) -> ExitStack:
        return ExitStack()

    @property
    def cores(self) -> int:
        return 1 if self.backend == "python" else self.workers or available_cores()

    @property
    def calls_at_once(self) -> int:
        """Of a function that is plain Python."""
        if self.backend == "dask":
            return self.pool.size
        return self.cores if self.workers else 1

    @cached_property
    def processor(self) -> Device:
        return Device(Threads(self.cores))

    @cached_property
    def pool(self) -> Pool:
        if self.backend == "dask":
            require("dask", "distributed")
            from evolarium.engine.parallel.dask import Cluster

            pool: Pool = Cluster(self.scheduler, self.cores)
        else:
            pool = Processes(self.cores)
        self._cleanup.callback(pool.close)
        return pool

    def engine(self, problem: Problem, policies: Sequence[Policy]) -> Engine:
        engine = self._choose_engine(problem, policies)
        self._cleanup.callback(engine.close)
        return engine

    def _choose_engine(self, problem: Problem, policies: Sequence[Policy]) -> Engine:
        if problem.why_unloaded:
            raise InputError(problem.why_unloaded)
        if isinstance(problem, World):
            return self._engine_for_a_world(problem, policies)
        if self.backend == "cuda":
            raise InputError(
                "Only compiled worlds run on a GPU, not environments, loops or functions. Use the cpu or dask back end."
            )
        if isinstance(problem, Function):
            return self._engine_for_a_function(problem)
        if isinstance(problem, Loop):
            return self._engine_for_a_loop(problem, policies[0])
        from evolarium.engine.gymnasium import EnvironmentEngine

        make_engine = partial(EnvironmentEngine, cast(Environment, problem), policies[0])
        return self._distributed(make_engine) if self._uses_processes(would_help=True) else make_engine()

    def _engine_for_a_world(self, world: World, policies: Sequence[Policy]) -> Engine:
        if world.compilable:
            with suppress(NoLongerCompilableError):
                return self._engine_for_compiled_rules(world, policies)
        if self.backend == "cuda":
            cause = world.why_uncompiled or "It has no STATE."
            raise InputError(f"A GPU plays only compiled worlds, and this one runs as plain Python. {cause}")
        make_engine = partial(PlainEngine, world, policies)
        return self._distributed(make_engine, optional=True) if self._uses_processes(would_help=True) else make_engine()

    def _engine_for_compiled_rules(self, world: World, policies: Sequence[Policy]) -> Engine:
        if self.backend == "dask":
            return self._distributed(partial(CpuEngine, world, policies))
        if self.backend == "cuda":
            require("cuda", "numba_cuda")
            from evolarium.engine.cuda import CudaEngine

            return CudaEngine(world, policies, self.processor)
        return CpuEngine(world, policies, self.processor, compiled=self.backend != "python")

    def _engine_for_a_function(self, function: Function) -> Engine:
        """A Python function may rely on this process's variables, so it leaves only when told to."""
        from evolarium.engine.function.engine import FunctionEngine

        if self._uses_processes(would_help=self.workers is not None and not function.is_compiled):
            return FunctionEngine(function, self.pool, None)
        if function.code.timeout:  # only another process can be stopped at any moment
            return FunctionEngine(function, Processes(self.calls_at_once), None)
        return FunctionEngine(function, None, self.processor.threads)

    def _engine_for_a_loop(self, loop: Loop, policy: Policy) -> Engine:
        from evolarium.engine.loop import LoopEngine
        from evolarium.engine.loop.sending import SendingCheck

        if loop.batch and self.backend == "dask":
            raise InputError("A loop with batch=True plays in this process. For a cluster, have it take one brain.")
        make_engine = partial(LoopEngine, loop, policy)
        if not self._uses_processes(would_help=not loop.batch):
            return make_engine()
        check = {} if self.workers else {"require_sendable": SendingCheck(loop)}
        return self._distributed(make_engine, optional=True, **check)

    def _uses_processes(self, *, would_help: bool) -> bool:
        return self.backend == "dask" or (would_help and self.cores > 1)

    def _distributed(self, make_engine: Callable[[], Engine], **options: Any) -> Engine:
        from evolarium.engine.parallel.distributed import DistributedEngine

        return DistributedEngine(make_engine, self.pool, **options)

"""Where the work is done, and so which engine a problem gets."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Literal, Self

from pydantic import Field, model_validator

from evolarium.brains.base import Policy
from evolarium.core.errors import InputError, require
from evolarium.core.settings import SettingError, Settings
from evolarium.engine.base import Engine
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.parallel.processes import Pool, Processes
from evolarium.jit.device import Device
from evolarium.jit.threads import Threads, available_cores
from evolarium.worlds.base import World
from evolarium.worlds.problem import Problem
from evolarium.worlds.user.base import UnloadedProblem
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.function import Function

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
        if isinstance(problem, UnloadedProblem):
            raise InputError(problem.reason)
        if self.backend == "cuda":
            return _on_a_gpu(problem, policies, self.processor)
        if self.backend == "dask" or (self.cores > 1 and self._needs_processes(problem)):
            from evolarium.engine.parallel.distributed import DistributedEngine

            own_noise = isinstance(problem, Function) and problem.noisy
            return DistributedEngine(partial(_in_this_process, problem, policies), self.pool, reseed=own_noise)
        return _in_this_process(problem, policies, self.processor, compiled=self.backend != "python")

    def _needs_processes(self, problem: Problem) -> bool:
        """A Python function may rely on this process's variables, so it leaves only when told to."""
        if isinstance(problem, Function):
            from evolarium.engine.function import is_compiled

            return self.workers is not None and not is_compiled(problem)
        return isinstance(problem, Environment)


def _in_this_process(
    problem: Problem, policies: Sequence[Policy], device: Device | None = None, compiled: bool = True
) -> Engine:
    if isinstance(problem, Function):
        from evolarium.engine.function import FunctionEngine

        return FunctionEngine(problem, (device or Device()).threads)
    if isinstance(problem, Environment):
        from evolarium.engine.gymnasium import EnvironmentEngine

        return EnvironmentEngine(problem, policies[0])
    assert isinstance(problem, World)
    return CpuEngine(problem, policies, device, compiled=compiled)


def _on_a_gpu(problem: Problem, policies: Sequence[Policy], processor: Device) -> Engine:
    if not isinstance(problem, World):
        raise InputError(
            "Only compiled worlds run on a GPU, not environments or functions. Use the cpu or dask back end."
        )
    if not problem.compilable:
        return CpuEngine(problem, policies, processor)
    require("cuda", "numba_cuda")
    from evolarium.engine.cuda import CudaEngine

    return CudaEngine(problem, policies, processor)

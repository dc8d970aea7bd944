"""Plays a compiled world on an NVIDIA GPU, where that is quicker. Importing this needs the extra `cuda`."""

import logging
from collections.abc import Sequence
from functools import cached_property

from evolarium.brains.base import Policy
from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.engine.cpu import CpuEngine
from evolarium.engine.cuda.engine import GpuEngine
from evolarium.jit.device import Device
from evolarium.jit.gpu.device import find_gpu
from evolarium.worlds.base import World

log = logging.getLogger(__name__)

FEWEST_EPISODES = 8192
"""A GPU's thread is far slower than a core, so a batch needs this many episodes to be played there."""


class CudaEngine(Engine):
    """Where a batch is played depends on nothing but the batch, since the two round differently."""

    def __init__(self, world: World, policies: Sequence[Policy], processor: Device) -> None:
        super().__init__()
        find_gpu()
        self._world = world
        self._policies = policies
        self._processor = processor
        self.cpu = CpuEngine(world, policies, processor)

    @cached_property
    def gpu(self) -> GpuEngine:
        return GpuEngine(self._world, self._policies, self._processor, self.cpu)

    def expect(self, lineups: int, trials: int) -> Device | None:
        if lineups * trials >= FEWEST_EPISODES:
            return self.gpu.expect(lineups, trials)
        log.warning(
            "A generation of %s episodes is quicker on the processor, and plays there. The GPU takes %s or more, as "
            "in --preset large.",
            *(f"{count:,}" for count in (lineups * trials, FEWEST_EPISODES)),
        )
        return None

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        with self.cpu.watched_by(self._heartbeat):
            return self.cpu.survey(batch, stride)

    def play(self, batch: Batch) -> Scores:
        engine = self.gpu if batch.episodes >= FEWEST_EPISODES and not batch.validating else self.cpu
        with engine.watched_by(self._heartbeat):
            return engine.play(batch)

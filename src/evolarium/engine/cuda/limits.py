"""How large a lane a GPU can hold, and how many lanes to give it."""

from evolarium.core.errors import InputError
from evolarium.jit.gpu.device import WARP, find_gpu, total_memory

MOST_LANE_BYTES = 256 * 1024
"""Half of the local memory that CUDA allows a thread, which leaves the compiler room."""

_LANES_SHARE = 1 / 2  # of the GPU's memory. Parked lanes take at most half as much again


def most_warps(lane_bytes: int, threads_a_processor: int) -> int:
    """Raises if a lane is too large. The driver sets local memory aside for every thread that the GPU can hold."""
    gpu = find_gpu()
    limit = int(min(MOST_LANE_BYTES, total_memory() * _LANES_SHARE / gpu.resident_threads))
    if lane_bytes > limit:
        raise InputError(
            f"One episode's state, senses and brain memory take {lane_bytes:,} bytes, past the {gpu.name}'s limit of "
            f"{limit:,}. Choose a smaller world or brain, or use --backend cpu."
        )
    return min(gpu.processors * threads_a_processor, gpu.resident_threads) // WARP

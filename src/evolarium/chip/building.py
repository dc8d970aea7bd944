"""A Quartus project or a bitstream for a board."""

from typing import NamedTuple

from amaranth.vendor import AlteraPlatform

from evolarium.chip.boards import Board, Wired
from evolarium.chip.mazes import Puzzle
from evolarium.chip.synthesis import HIDE_ELEMENTS, place_and_route
from evolarium.chip.tools import temporary_folder, yowasp
from evolarium.chip.top import TopLevel

_QUARTUS_FILES = "top.qpf", "top.qsf", "top.sdc", "top.v"


class Build(NamedTuple):
    files: dict[str, bytes]
    clock_mhz: float
    fastest_mhz: float | None
    """After placing and routing; None where that is left to Quartus."""


def file_names(board: Board) -> tuple[str, ...]:
    return _QUARTUS_FILES if isinstance(board.platform(), AlteraPlatform) else ("top.bit",)


def build(puzzle: Puzzle, board: Board) -> Build:
    platform = board.platform()
    clock_mhz = platform.default_clk_frequency / 1e6
    family = 'set_global_assignment -name FAMILY "Cyclone V"'
    wired = Wired(TopLevel(puzzle), board)
    plan = platform.prepare(wired, emit_src=False, add_settings=family, script_after_read=HIDE_ELEMENTS)
    if isinstance(platform, AlteraPlatform):
        files = plan.files | {"top.qpf": 'PROJECT_REVISION = "top"\n'}
        return Build({name: files[name].encode() for name in _QUARTUS_FILES}, clock_mhz, fastest_mhz=None)

    with temporary_folder(plan.files) as folder:
        yowasp(folder, "yosys", "-q", "top.ys")
        size = platform.device.removeprefix("LFE5U-").removesuffix("F")
        # nextpnr fails unless the clock in top.lpf is met.
        fastest_mhz = place_and_route(folder, f"--{size}k", "--lpf=top.lpf", "--textcfg=top.config")
        yowasp(folder, "ecppack", "--compress", "top.config", "top.bit")
        return Build({"top.bit": (folder / "top.bit").read_bytes()}, clock_mhz, fastest_mhz)

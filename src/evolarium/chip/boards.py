"""The boards, and which of their pins the top level uses."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from amaranth import Elaboratable, EnableInserter, Module, Signal
from amaranth.build import Attrs, Clock, Pins, Platform, Resource, Subsignal
from amaranth.lib import io
from amaranth.vendor import AlteraPlatform
from amaranth_boards import ulx3s
from amaranth_boards.de0_cv import DE0CVPlatform
from amaranth_boards.resources import ButtonResources, SwitchResources, VGAResource

from evolarium.chip.top import TopLevel
from evolarium.chip.top.beam import PIXELS_A_SECOND

_LVTTL = Attrs(io_standard="3.3-V LVTTL")
_LVCMOS = Attrs(IO_TYPE="LVCMOS33")


class DE10StandardPlatform(AlteraPlatform):
    """amaranth-boards lacks this board. The pins are from DE10_Standard_golden_top.qsf on Terasic's System CD 1.3.0."""

    device = "5CSXFC6D6"
    package = "F31"
    speed = "C6"
    default_clk = "clk50"
    connectors: ClassVar[list[Any]] = []
    resources: ClassVar = [
        Resource("clk50", 0, Pins("AF14", dir="i"), Clock(50e6), _LVTTL),
        *ButtonResources(pins="AJ4 AK4 AA14 AA15", invert=True, attrs=_LVTTL),
        *SwitchResources(pins="AB30 Y27", attrs=Attrs(io_standard="2.5 V")),
        VGAResource(
            0,
            r="AK29 AK28 AK27 AJ27 AH27 AF26 AG26 AJ26",
            g="AK26 AJ25 AH25 AK24 AJ24 AH24 AK23 AH23",
            b="AJ21 AJ20 AH20 AJ19 AH19 AJ17 AJ16 AK16",
            hs="AK19",
            vs="AK18",
            attrs=_LVTTL,
        ),
        Resource(
            "video_dac",
            0,
            Subsignal("clk", Pins("AK21", dir="o")),
            Subsignal("blank_n", Pins("AK22", dir="o")),
            Subsignal("sync_n", Pins("AJ22", dir="o")),
            _LVTTL,
        ),
    ]


class Board(NamedTuple):
    platform: Callable[[], Platform]
    controls: dict[str, tuple[str, int]]
    """The board's resource for each input of the top level."""
    extras: tuple[Resource, ...] = ()
    """Pins that amaranth-boards does not list."""


_SWITCHES = {"reverse": ("switch", 0), "slow": ("switch", 1)}
_FOUR_KEYS = _SWITCHES | {name: ("button", key) for key, name in enumerate(("search", "toggle", "up", "right"))}
_ARROWS = {way: (f"button_{way}", 0) for way in ("up", "right", "down", "left")}
_SIX_KEYS = _SWITCHES | _ARROWS | {"toggle": ("button_fire", 0), "search": ("button_fire", 1)}
_ULX3S_EXTRAS = (
    VGAResource(0, r="0+ 1+", g="2+ 3+", b="4+ 5+", hs="6+", vs="7+", conn=("gpio", 0), attrs=_LVCMOS),
    Resource("wifi_gpio0", 0, Pins("L2", dir="o"), _LVCMOS),
)

BOARDS = {
    "de10-standard": Board(DE10StandardPlatform, _FOUR_KEYS),
    "de0-cv": Board(DE0CVPlatform, _FOUR_KEYS),
    "ulx3s": Board(ulx3s.ULX3S_85F_Platform, _SIX_KEYS, _ULX3S_EXTRAS),
    **{
        f"ulx3s-{size}f": Board(getattr(ulx3s, f"ULX3S_{size}F_Platform"), _SIX_KEYS, _ULX3S_EXTRAS)
        for size in (85, 45, 25, 12)
    },
}


class Wired(Elaboratable):
    """The top level on a board's pins. A 50 MHz board runs it in every second cycle, and so keeps to one clock."""

    def __init__(self, top: TopLevel, board: Board) -> None:
        self.top = top
        self.board = board

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        top = self.top
        advancing = Signal(init=1)
        m.submodules.top = EnableInserter(advancing)(top)
        if platform.default_clk_frequency == 2 * PIXELS_A_SECOND:
            m.d.sync += advancing.eq(~advancing)

        platform.add_resources(self.board.extras)
        for name, resource in self.board.controls.items():
            m.submodules[name] = buffer = io.Buffer("i", platform.request(*resource, dir="-"))
            m.d.comb += getattr(top, name).eq(buffer.i)

        vga = platform.request("vga", dir="-")
        outputs = {"hsync": (vga.hs, top.hsync), "vsync": (vga.vs, top.vsync)}
        for name, port in ("red", vga.r), ("green", vga.g), ("blue", vga.b):
            level = getattr(top, name)
            outputs[name] = port, level.replicate(len(port) // len(level))
        if ("video_dac", 0) in platform.resources:
            dac = platform.request("video_dac", dir="-")
            # The converter's clock rises halfway through each pixel. It adds no sync to green.
            outputs |= {"dac_clock": (dac.clk, advancing), "blank": (dac.blank_n, top.visible), "sync": (dac.sync_n, 0)}
        if ("wifi_gpio0", 0) in platform.resources:  # unless it is high, the board's ESP32 may take the FPGA over
            outputs["wifi_gpio0"] = platform.request("wifi_gpio0", dir="-"), 1
        for name, (port, value) in outputs.items():
            m.submodules[name] = buffer = io.Buffer("o", port)
            m.d.comb += buffer.o.eq(value)
        return m

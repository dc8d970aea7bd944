"""The line of text under the maze."""

import string
from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib.enum import Enum
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out
from PIL import Image, ImageDraw, ImageFont

from evolarium.chip.design import Design, bits_for
from evolarium.chip.mazes import pack
from evolarium.chip.top.beam import FRAME, LINE

_TOP, _LEFT = 436, 128
"""Of the caption, in visible pixels."""
_WIDTH, _HEIGHT = 8, 16
"""Of a glyph, which is shown at twice the size."""
_LABEL = "GENERATION "


class Status(Enum, shape=2):  # type: ignore[call-arg]
    EDITING, SEARCHING, SOLVED, GAVE_UP = range(4)


_WORDS = [f"  {name.replace('_', ' '):<9}" for name in Status.__members__]
_ALPHABET = string.digits + "".join(sorted({*_LABEL, *"".join(_WORDS)}))


class Caption(Component):
    """Counts generations in decimal, and says whether the beam is on `ink`."""

    def __init__(self, design: Design) -> None:
        self.digits = len(str(design.generations))
        beam = {"pixel": In(range(LINE.total)), "line": In(range(FRAME.total))}
        super().__init__(beam | {"starting": In(1), "counting": In(1), "status": In(Status), "ink": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        carry = self.counting
        digits = [Signal(range(10), name=f"digit_{place}") for place in range(self.digits)]
        for digit in digits:
            with m.If(self.starting):
                m.d.sync += digit.eq(0)
            with m.Elif(carry):
                m.d.sync += digit.eq(Mux(digit == 9, 0, digit + 1))
            carry &= digit == 9

        word = [Array(map(_glyph, letters))[self.status] for letters in zip(*_WORDS, strict=True)]
        text = Array([*map(_glyph, _LABEL), *reversed(digits), *word])
        x = (self.pixel + 1 - (LINE.begin + _LEFT)).shift_right(1)  # ahead, as reading the font takes a cycle
        y = (self.line - (FRAME.begin + _TOP)).shift_right(1)
        glyph = Signal(range(len(_ALPHABET)))
        column = Signal(range(_WIDTH))
        writing = Signal()
        m.submodules.font = font = Memory(shape=_WIDTH, depth=_HEIGHT * len(_ALPHABET), init=_font())
        row = font.read_port()
        m.d.comb += [
            glyph.eq(text[x[bits_for(_WIDTH) :].as_unsigned()]),
            row.addr.eq(Cat(y[: bits_for(_HEIGHT)], glyph)),
            self.ink.eq(writing & row.data.bit_select(column, 1)),
        ]
        m.d.sync += [column.eq(x), writing.eq((x >= 0) & (x < _WIDTH * len(text)) & (y >= 0) & (y < _HEIGHT))]
        return m


def _glyph(letter: str) -> Const:
    return Const(_ALPHABET.index(letter), range(len(_ALPHABET)))


def _font() -> list[int]:
    """Each glyph's rows of pixels, from the bitmap font that is built into Pillow."""
    sheet = Image.new("1", (_WIDTH, _HEIGHT * len(_ALPHABET)))
    font = ImageFont.load_default_imagefont()
    for index, letter in enumerate(_ALPHABET):
        # Without the space, Pillow cuts off the serifs that overhang on the left.
        ImageDraw.Draw(sheet).text((1 - font.getlength(" "), _HEIGHT * index), f" {letter}", 1, font)
    return [pack(row, 1) for row in np.array(sheet)]

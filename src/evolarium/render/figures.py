"""Matplotlib figures that need no pyplot, and so no window system."""

import io

from matplotlib.figure import Figure
from PIL import Image
from rich import get_console

_DOTS_AN_INCH = 110


class Plot(Figure):
    """A Matplotlib figure, which a notebook shows by itself."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def as_bytes(self, kind: str) -> bytes:
        """The content of a `png`, `svg` or `pdf` file."""
        buffer = io.BytesIO()
        self.savefig(buffer, format=kind, dpi=_DOTS_AN_INCH)
        return buffer.getvalue()

    def show(self, warn: bool = True) -> None:
        """Show it in the notebook, or else in the system's picture viewer."""
        if get_console().is_jupyter:
            from IPython import display

            display.display(self)
        else:
            Image.open(io.BytesIO(self._repr_png_())).show()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png")

"""What the lower layers need to know of notebooks."""

from collections.abc import Callable

_renderer: Callable[[object], str | None]


def render_with(renderer: Callable[[object], str | None]) -> None:
    """`evolarium/__init__.py` calls this, since the code that makes the HTML lies in a higher layer."""
    global _renderer
    _renderer = renderer


class Showable:
    """An object that a notebook shows as HTML."""

    def _repr_html_(self) -> str | None:
        return _renderer(self)

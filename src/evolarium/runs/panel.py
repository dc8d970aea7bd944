"""Output that is drawn again in place, on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.padding import Padding


@contextmanager
def live_panel(console: Console, *, transient: bool = False) -> Iterator[Callable[[RenderableType], None]]:
    """Yields a function that shows its argument in place of the last."""
    if not console.is_jupyter:
        with Live(console=console, auto_refresh=False, redirect_stdout=False, transient=transient) as live:
            yield lambda content: live.update(content, refresh=True)
        return
    from IPython import display  # rich's own way needs ipywidgets, which a notebook may lack

    handle: Any = display.display({"text/plain": ""}, raw=True, display_id=True)
    yield lambda content: handle.update(Padding(content, 0))

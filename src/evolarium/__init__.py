"""Evolarium evolves agents in simulated worlds at compiled speed."""

import lazy_loader

from evolarium.core.home import provide_cache_folders as _provide_cache_folders
from evolarium.core.notebooks import render_with as _render_with


def _as_html(shown: object) -> str | None:
    from evolarium.api.notebook import as_html  # it loads Matplotlib, so it waits until a notebook asks

    return as_html(shown)


_provide_cache_folders()
_render_with(_as_html)

# `__init__.pyi` lists the names. Each is imported when it is first used, so `evolarium --help` loads next to nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

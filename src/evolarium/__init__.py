"""Evolarium evolves agents in simulated worlds at compiled speed."""

import lazy_loader

from evolarium.core.home import provide_cache_folders as _provide_cache_folders

_provide_cache_folders()

# `__init__.pyi` lists the names. Each is imported when it is first used, so `evolarium --help` loads next to nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

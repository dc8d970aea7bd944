"""Evolarium evolves agents in simulated worlds at compiled speed."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported when it is first used, so `evolarium --help` loads next to nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

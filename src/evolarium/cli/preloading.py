"""For a command that will run compiled code."""

import gc
import importlib


def preload() -> None:
    """Import the libraries, and hide their objects from the collector, which would go through them until the very exit.

    This must come before any code of the user's, whose open files are flushed only if they can be collected.
    """
    gc.disable()
    for module in ("evolarium.api.train", "evolarium.jit.compiler"):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()

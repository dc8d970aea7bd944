"""Makes a config that an earlier release stored mean today what it meant then."""

from evolarium.worlds.problem import Tables
from evolarium.worlds.user.function import NAME

_FIRST_MUTATIONS = {"bits": "flip", "integers": "flip", "reals": "gaussian", "permutation": "reverse"}


def upgraded(tables: Tables) -> Tables:
    """In format 1, a function had no setting `constrained`, and the GA's `auto` stood for other mutations."""
    world, search = tables.get("world", {}), tables.get("search", {})
    if world.get("name") == NAME and "constrained" not in world and search.get("mutation") == "auto":
        return tables | {"search": search | {"mutation": _FIRST_MUTATIONS.get(world.get("genes"), "auto")}}
    return tables

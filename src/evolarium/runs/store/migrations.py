"""Makes what an earlier release stored mean today what it meant then."""

from evolarium.core.types import Array
from evolarium.worlds import WORLDS
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.function import NAME

_FIRST_MUTATIONS = {"bits": "flip", "integers": "flip", "reals": "gaussian", "permutation": "reverse"}


def upgraded(tables: Tables) -> Tables:
    world = tables.get("world", {})
    search = tables.get("search", {})
    # In format 1, a function had no setting `constrained`, and the GA's `auto` stood for other mutations.
    if world.get("name") == NAME and "constrained" not in world and search.get("mutation") == "auto":
        return tables | {"search": search | {"mutation": _FIRST_MUTATIONS.get(world.get("genes"), "auto")}}
    # Up to format 2, only the adaptive search scaled the senses of a user's world.
    if search.get("name") in ("es", "cma") and world.get("name") not in (NAME, *WORLDS):
        return tables | {"search": {"scale_senses": "never"} | search}
    return tables


def upgraded_arrays(arrays: dict[str, Array]) -> dict[str, Array]:
    """A run that has been resumed still holds its old arrays, so any under today's names count instead."""
    renamed = {}
    if "retries" in arrays:
        renamed["search.retries"] = arrays["retries"]
    if (course := arrays.get("search.course")) is not None and course.shape == (9,):
        # In format 2, the adaptive search kept its own counts and those of its surveys in one array.
        renamed["search.counts"] = course[[0, 1, 2, 3, 4, 5, 8]]
        renamed["search.surveys"] = course[5:]
    return renamed | arrays

"""What the variables of the rules may refer to at one point, whichever way that point was reached."""

import ast
import enum
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

IN_A_RECORD = "*."
"""Goes before the name of an array in a record. All records' arrays of one name count as one field."""
_DEEPEST_TUPLE = 6


class Line(NamedTuple):
    filename: str
    number: int
    has_ended: bool = False
    """Whether it was run by an earlier call of a rule."""


class Site(NamedTuple):
    """Where a copy can be made: of a `variable` just before `node`, or else of the value of `node`."""

    node: ast.AST
    variable: str = ""


class Made(NamedTuple):
    """What arithmetic or a library has made, and a variable keeps. It may be a number, an array or a list."""

    statements: tuple[ast.AST, ...]
    """The statement that kept it, after those that called its function."""
    variable: str
    path: tuple[int | None, ...]
    is_list: bool


class Room(NamedTuple):
    """The size of the buffer that holds the copies made at one site."""

    length: int
    """The bytes of its largest array."""
    arrays: int
    """How many it holds, since the value may be a tuple."""


class Mark(enum.Enum):
    STATE = enum.auto()
    SLICE = enum.auto()
    LIST = enum.auto()
    OTHER = enum.auto()
    """A number, or an array that is no part of the state."""


Memory: TypeAlias = str | Site | Made
"""A field, by its name, or the room of a site, or something new."""


class Reference(NamedTuple):
    target: Any
    """A `Memory`, a `Mark` or a function."""
    ndim: int = 0
    """The dimensions of the array or view, if the target is a field or a room."""
    path: tuple[int | None, ...] = ()
    """Its place within tuples. None is any place."""
    whole: bool = False
    """It is the very array of a field, and no view."""
    computed: bool = False
    """It is arithmetic that has yet to read the array."""
    origin: Site | None = None
    """Where an expression read it, unless a variable has since taken it."""
    needs: Site | None = None
    """Its memory has been overwritten. A copy at this site would have saved it."""
    missed: Line | None = None
    """It is a copy, and this line changed the array that it stands for."""


Value: TypeAlias = frozenset[Reference]
NOTHING: Value = frozenset()
OTHER: Value = frozenset({Reference(Mark.OTHER)})
NEW: Value = frozenset({Reference(Mark.OTHER, computed=True)})
NEW_LIST: Value = frozenset({Reference(Mark.LIST, computed=True)})
"""Each of these becomes `Made` if a variable keeps it."""


def only(target: Any) -> Value:
    return frozenset({Reference(target)})


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def changed(value: Iterable[Reference], **changes: Any) -> Value:
    """The value, with these changes to each reference to an array."""
    return frozenset(each._replace(**changes) if each.ndim else each for each in value)


def arrays_in(value: Value) -> Value:
    """The arrays that the value itself may be. Those inside a tuple are left out."""
    return frozenset(each for each in value if each.ndim and not each.path and not each.computed)


def made_in(value: Value) -> set[Made]:
    return {each.target for each in value if isinstance(each.target, Made) and not each.path}


def lists_in(value: Value) -> set[Made]:
    return {made for made in made_in(value) if made.is_list}


def with_same_items(value: Value) -> Value:
    """A new list or tuple that has the items of this one."""
    is_list = lists_in(value) or value & NEW_LIST
    return reordered(frozenset(each for each in value if each.path)) | (NEW_LIST if is_list else NOTHING)


def computed_from(values: Iterable[Value]) -> Value:
    return changed((each for each in union(values) if each.ndim), computed=True, path=())


def inside(value: Value, *path: int | None) -> Value:
    """A tuple or an iterator that holds the value at `path`."""
    shallow = (each for each in value or OTHER if len(each.path) < _DEEPEST_TUPLE)
    return frozenset(each._replace(path=path + each.path) for each in shallow)


def item(value: Value, place: int | None = None, indices: int = 1) -> Value:
    """What indexing or a loop gives. Of a tuple it takes one `place`, and of an array so many `indices`."""
    found = set()
    for each in value:
        if each.path and (place is None or each.path[0] in (place, None)):
            found.add(each._replace(path=each.path[1:]))
        elif not each.path and each.ndim > indices:
            found.add(each._replace(ndim=each.ndim - indices, whole=False))
        elif not each.path and (isinstance(each.target, Made) or each in NEW):
            found.add(each)
    return frozenset(found)


def reordered(value: Value) -> Value:
    """The value after slicing or reversing, when the places of its items are no longer known."""
    return changed((each._replace(path=(None, *each.path[1:])) if each.path else each for each in value), whole=False)


@dataclass
class Flow:
    """What is known at one point in the rules. An empty one stands for a point that is never reached."""

    variables: dict[tuple[int, Hashable], Value] = field(default_factory=dict)
    """By the depth of their call, and their name. Values in the middle of an expression are held here too."""
    shared: frozenset[tuple[Memory, Memory, Line]] = frozenset()
    """Pairs, both ways round, that may be one array in Python, and the line that made them so."""
    outdated: frozenset[tuple[str, Line, str]] = frozenset()
    """Fields that Python would have changed along with a twin: with the line that did it, and what to say."""

    def copy(self) -> "Flow":
        return Flow(self.variables.copy(), self.shared, self.outdated)

    def __or__(self, other: "Flow") -> "Flow":
        variables = self.variables.copy()
        for key, value in other.variables.items():
            variables[key] = variables.get(key, NOTHING) | value
        return Flow(variables, self.shared | other.shared, self.outdated | other.outdated)

    def twins(self, memories: Iterable[Memory]) -> dict[Memory, Line]:
        given = {*memories}
        pairs = sorted((pair for pair in self.shared if pair[0] in given), key=lambda pair: pair[2][::-1])
        return {twin: line for _, twin, line in pairs}

    def share(self, memory: Memory, twins: Iterable[Memory], line: Line) -> None:
        others = {*twins} - {memory}
        self.shared |= {(memory, twin, line) for twin in others} | {(twin, memory, line) for twin in others}

    def part(self, memory: Memory) -> None:
        self.shared = frozenset(pair for pair in self.shared if memory not in pair[:2])
        self.outdated = frozenset(each for each in self.outdated if each[0] != memory)

    def revise(self, memory: Memory, revised: Callable[[Any, Reference], Reference]) -> None:
        """Replace each reference to `memory`. `revised` also gets the key of its variable."""
        for key, value in self.variables.items():
            if any(each.target == memory for each in value):
                self.variables[key] = frozenset(revised(key, each) if each.target == memory else each for each in value)

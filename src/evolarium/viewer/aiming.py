"""From clicks on a board, or arrow keys, to a move. The world's `draw_action` says where each move lies."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render.layout import joined, reach_from_centre
from evolarium.worlds.view import Key

AIMING_KEYS = {
    "arrowleft": Key("Left", -1),
    "arrowright": Key("Right", -1),
    "arrowup": Key("Up, or turn", -1),
    "arrowdown": Key("Down, or turn back", -1),
    "space": Key("Play it", -1),
}
"""For a world with no keys of its own. They take no action by themselves."""
_WAYS = {"arrowleft": -1, "arrowright": 1, "arrowup": -1j, "arrowdown": 1j}
_DIGITS = 6  # to which places are compared


class Move(NamedTuple):
    action: int
    drawing: Scene
    places: Array
    """The centre of each of its shapes."""
    reaches: Array
    """How far each shape reaches from that, across and down."""

    @classmethod
    def of(cls, action: int, drawing: Scene) -> "Move":
        shapes = joined(shapes for _, shapes in drawing.parts)
        places = shapes["centre"][:, 0] - 1j * shapes["centre"][:, 1]
        shapes["centre"] = 0
        return cls(action, drawing, places, reach_from_centre(shapes, Scene(1, 1)))

    @property
    def centre(self) -> complex:
        return complex(self.places.mean().round(_DIGITS))

    @property
    def outline(self) -> frozenset[complex]:
        """The same for moves that differ only in where they lie."""
        return frozenset((self.places - self.places.mean()).round(_DIGITS).tolist())

    def covers(self, places: Array | complex) -> bool:
        offsets = np.subtract.outer(places, self.places)
        return bool(((abs(offsets.real) < self.reaches[:, 0]) & (abs(offsets.imag) < self.reaches[:, 1])).any())


class Aim:
    """The moves of one turn. If none overlap, a click plays one. Otherwise it aims at one, and a second plays that."""

    def __init__(self, drawings: Mapping[int, Scene]) -> None:
        self.moves = [Move.of(action, drawing) for action, drawing in drawings.items() if drawing.parts]
        self._outlines = [*dict.fromkeys(move.outline for move in self.moves)]
        self.overlap = any(
            move.covers(np.concatenate([other.places for other in self.moves[:row]]))
            for row, move in enumerate(self.moves[1:], 1)
        )
        self._aimed = self._middle() if self.overlap else None

    def click(self, place: complex) -> int | None:
        """The action that this plays, if any."""
        if not (self._aimed and self.overlap):
            return next((move.action for move in self.moves if move.covers(place)), None)
        if self._aimed.covers(place):
            return self._aimed.action
        self._aimed = _nearest(self._with(self._aimed.outline), place)
        return None

    def press(self, key: str) -> int | None:
        """The action that one of `AIMING_KEYS` plays, if any. Where moves differ in outline, up and down turn them."""
        if not (aimed := self._aimed):
            self._aimed = self._middle() if self.moves else None
        elif key == "space":
            return aimed.action
        elif (way := complex(_WAYS[key])).imag and len(self._outlines) > 1:
            turned = (self._outlines.index(aimed.outline) - int(way.imag)) % len(self._outlines)
            self._aimed = _nearest(self._with(self._outlines[turned]), aimed.centre)
        elif ahead := [move for move in self._with(aimed.outline) if ((move.centre - aimed.centre) / way).real > 0]:
            self._aimed = _nearest(ahead, aimed.centre, way)
        return None

    def draw_on(self, scene: Scene) -> None:
        """Lay the move that is aimed at over all else."""
        top = max((shapes["centre"][:, 2].max() for _, shapes in scene.parts), default=0)
        for look, shapes in self._aimed.drawing.parts if self._aimed else ():
            raised = shapes.copy()
            raised["centre"][:, 2] += top
            scene.parts.append((look, raised))

    def _with(self, outline: frozenset[complex]) -> list[Move]:
        return [move for move in self.moves if move.outline == outline]

    def _middle(self) -> Move:
        moves = self._with(self._outlines[0])
        return _nearest(moves, sum(move.centre for move in moves) / len(moves))


def _nearest(moves: list[Move], place: complex, way: complex = 1) -> Move:
    """Along that way first, and then across it. So a piece follows a click's column, however far it would fall."""

    def distances(move: Move) -> tuple[float, float]:
        offset = (move.centre - place) / way
        return abs(offset.real), abs(offset.imag)

    return min(moves, key=distances)

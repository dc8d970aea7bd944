"""The arena's rules on complex numbers, looking at every pair. East is 1 and south is 1j."""

import cmath
import math
from dataclasses import dataclass

WHISKERS = (-45, -22.5, 0, 22.5, 45)


def rotated(way, degrees):
    return way * cmath.rect(1, math.radians(degrees))


@dataclass
class Fighter:
    place: complex
    facing: complex
    swing: int = 0
    kills: int = 0
    ticks: int = 0
    score: int = 0
    moved: bool = False
    alive: bool = True

    def blade(self):
        if self.alive and 1 <= self.swing <= 15:
            return self.place + 1.2 * rotated(self.facing, -60 + 120 * (self.swing - 1) / 14)
        return None


def distance_to_disc(origin, way, centre):
    seen = (centre - origin) / way
    if abs(seen) <= 0.5:
        return 0
    return seen.real - math.sqrt(0.25 - seen.imag**2) if abs(seen.imag) <= 0.5 and seen.real > 0 else math.inf


def distances(me, fighters, wall=14):
    """For each whisker: to an enemy, a blade and a wall."""
    others = [other for other in fighters if other.alive and other is not me]
    kinds = [other.place for other in others], [other.blade() for other in others if other.blade() is not None]
    for angle in WHISKERS:
        way = rotated(me.facing, angle)
        axes = ((me.place.real, way.real), (me.place.imag, way.imag))
        to_wall = min((math.copysign(wall, step) - start) / step for start, step in axes if step)
        discs = (min((distance_to_disc(me.place, way, centre) for centre in kind), default=math.inf) for kind in kinds)
        yield [*discs, to_wall]


def reflex(genome, whiskers):
    """Turn, move and swing."""
    votes = [0] * 5
    for index, felt in enumerate(whiskers):
        *genes, length = genome[24 * index : 24 * index + 24]
        firing = [kind for kind in range(3) if felt[kind] < length and 1 - felt[kind] / length >= genes[kind]]
        for kind in firing or [3]:
            votes = [vote + bit for vote, bit in zip(votes, genes[3 + 5 * kind : 8 + 5 * kind], strict=True)]
    left, right, forward, backward, swing = votes
    return [int(right > left) - int(right < left), int(forward > backward) - int(forward < backward), int(swing > 0)]


def tick(fighters, actions, teams=False, wall=14):
    def inside(place):
        return complex(*(min(max(part, 0.5 - wall), wall - 0.5) for part in (place.real, place.imag)))

    living = {index: fighter for index, fighter in enumerate(fighters) if fighter.alive}
    for index, me in living.items():
        turn, move, swing = actions[index]
        me.facing = rotated(me.facing, 4 * turn)
        me.place = inside(me.place + {1: 0.09, 0: 0, -1: -0.06}[move] * me.facing)
        me.score += bool(move) and not me.moved
        me.moved |= bool(move)
        me.swing = me.swing + 1 if 0 < me.swing < 75 else int(swing)
    places = [me.place for me in living.values()]
    for me in living.values():
        gaps = [me.place - place for place in places if 0 < abs(me.place - place) < 1]
        me.place = inside(me.place + sum(gap / abs(gap) * (1 - abs(gap)) / 2 for gap in gaps))
    blades = {index: me.blade() for index, me in living.items() if me.blade() is not None}
    for index, blade in blades.items():
        for other_index, other in living.items():
            if other_index != index and abs(other.place - blade) <= 1:
                other.alive = False
                if not teams or (2 * index < len(fighters)) != (2 * other_index < len(fighters)):
                    living[index].score += 4 + living[index].kills
                    living[index].kills += 1
    for me in living.values():
        me.ticks += me.alive
        me.score += me.alive and me.ticks % 120 == 0

"""Forage's rules on complex numbers, looking at everything. East is 1 and south is 1j."""

import cmath
import math


def sight(place, facing, spikes, carrots):
    senses = [1.0, 0.0] * 7
    for kind, things in ((-1, spikes), (1, carrots)):
        for thing in things:
            distance, angle = cmath.polar((thing - place) / facing)
            if distance < 50 and abs(angle) <= math.pi / 2:
                sector = min(int((math.degrees(angle) + 90) / (180 / 7)), 6)
                if distance / 50 < senses[2 * sector]:
                    senses[2 * sector : 2 * sector + 2] = distance / 50, kind
    return senses


def move(place, facing, turn, speed):
    facing *= cmath.rect(1, math.radians(10 * turn))
    return place + (speed + 1) * facing, facing


def meal(place, carrots):
    """The index of the carrot that is eaten, if any."""
    distance, index = min((abs(carrot - place), index) for index, carrot in enumerate(carrots))
    return index if distance < math.sqrt(10) else None


def spiked(place, spikes):
    return any(abs(spike - place) < math.sqrt(20) for spike in spikes)

"""A game in ordinary classes. A skier leans left or right, and must pass through each gate."""

import random
from dataclasses import dataclass

WIDTH = 600
GATE_WIDTH = 110
GATE_SPACING = 300


@dataclass
class Skier:
    x: float = WIDTH / 2
    speed: float = 0

    def lean(self, right):
        self.speed = 0.95 * self.speed + (0.7 if right else -0.7)
        self.x += self.speed


@dataclass
class Gate:
    x: float
    distance: float = GATE_SPACING

    def next(self):
        return Gate(min(max(self.x + random.uniform(-200, 200), GATE_WIDTH), WIDTH - GATE_WIDTH))


class Game:
    def __init__(self):
        self.skier = Skier()
        self.gate = Gate(WIDTH / 2).next()
        self.frames = 0
        self.over = False

    def update(self, right):
        self.frames += 1
        self.skier.lean(right)
        self.gate.distance -= 8
        if self.gate.distance <= 0:
            self.over = abs(self.skier.x - self.gate.x) > GATE_WIDTH / 2
            self.gate = self.gate.next()
        if not 0 < self.skier.x < WIDTH:
            self.over = True


def play(brain):
    game = Game()
    while not game.over and game.frames < 1000:
        game.update(brain.act([game.skier.x, game.skier.speed, game.gate.x, game.gate.distance]))
    return game.frames

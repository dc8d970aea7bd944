"""Snake as a list of complex numbers: east is 1 and south is 1j, so a right turn multiplies by 1j."""

import cmath
import math
from itertools import count

from evolarium.jit.random import below

HEADINGS = (-1j, 1, 1j, -1)


class Game:
    def __init__(self, width, height, hunger_cap, rng, length=3):
        self.width, self.height, self.hunger_cap, self.rng = width, height, hunger_cap, rng
        self.heading = HEADINGS[below(rng, 4)]
        head = complex(width // 2, height // 2) + (length - 1) // 2 * self.heading
        self.body = [head - back * self.heading for back in range(length)]
        self.moves, self.steps, self.apples, self.end = width * height, 0, 0, None
        self.fed_at = 0
        self.place_apple()

    def wall(self, cell):
        return not (0 <= cell.real < self.width and 0 <= cell.imag < self.height)

    def deadly(self, cell):
        return self.wall(cell) or cell in self.body[:-1]

    def gap(self, way):
        return next(cells for cells in count() if self.wall(self.body[0] + (cells + 1) * way))

    def place_apple(self):
        """Draws cells as the world does, border included, so that both meet the same apples."""
        while True:
            row, column = divmod(below(self.rng, (self.width + 2) * (self.height + 2)), self.width + 2)
            self.apple = complex(column - 1, row - 1)
            if not self.wall(self.apple) and self.apple not in self.body:
                return

    def senses(self, kind):
        head = self.body[0]
        sides = [head + self.heading * turn for turn in (-1j, 1, 1j)]
        to_apple = self.apple - head
        if kind == "minimal":
            seen = to_apple / self.heading
            return [*map(self.deadly, sides), cmath.phase(complex(seen.real, seen.imag + 0.0)) / math.pi]
        seen = complex(to_apple.real / self.width, to_apple.imag / self.height) / self.heading
        if kind == "window":
            square = [complex(ahead, right) for ahead in range(-2, 3) for right in range(-2, 3)]
            return [
                *((way > 0) - (way < 0) for way in (seen.real, seen.imag)),
                seen.real,
                seen.imag,
                *(1 if self.gap(self.heading * turn) % 2 else -1 for turn in (1, 1j)),
                2 * len(self.body) / (self.width * self.height) - 1,
                *(self.deadly(head + self.heading * way) for way in square if way not in (0, -1)),
            ]
        corners = [head + self.heading * way for way in (1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j)]
        shares = (
            head.real / (self.width - 1),
            head.imag / (self.height - 1),
            len(self.body) / (self.width * self.height),
        )
        compass = [self.heading == heading for heading in HEADINGS]
        return [
            *map(self.deadly, sides + corners),
            *map(self.wall, sides),
            seen.real,
            seen.imag,
            *compass,
            *(2 * share - 1 for share in shares),
        ]

    def move(self, action):
        self.heading *= (-1j, 1, 1j)[action]
        head = self.body[0] + self.heading
        self.steps += 1
        self.moves -= 1
        if self.deadly(head):
            self.end = "crashed"
        elif head != self.apple:
            self.body = [head, *self.body[:-1]]
            self.end = None if self.moves else "starved"
        else:
            self.body.insert(0, head)
            self.apples += 1
            self.fed_at = self.steps
            self.moves = min(self.moves + self.width * self.height, self.hunger_cap)
            if len(self.body) == self.width * self.height:
                self.end = "won"
            else:
                self.place_apple()

    def fitness(self, kind):
        cells = self.width * self.height
        quick = (self.end == "won") + (self.apples - self.fed_at / cells) / cells
        return {"apples": self.apples, "textbook": self.textbook_fitness(), "quick": quick}[kind]

    def textbook_fitness(self):
        return self.steps**2 * (2**self.apples if self.apples < 10 else 2**10 * (self.apples - 9))

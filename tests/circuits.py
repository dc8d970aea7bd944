"""Pictures of race tracks, drawn along known centre lines."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

GRASS = "#4c9a3f"
TARMAC = "#5a5a5e"
SAND = "#d9c58f"
NOTHING = (0, 0, 0, 0)

_POINTS = 720
_ANGLES = np.linspace(0, 2 * np.pi, _POINTS, endpoint=False)


def through(*corners, rounding=6):
    """Evenly spaced points on a loop with these corners."""
    corners = np.array([*corners, corners[0]], float)
    along = np.concatenate([[0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()])
    wanted = np.linspace(0, along[-1], _POINTS, endpoint=False)
    points = np.column_stack([np.interp(wanted, along, values) for values in corners.T])
    return ndimage.gaussian_filter1d(points, rounding, axis=0, mode="wrap")


def around(radii):
    """An oval that goes clockwise, with its distance from the middle multiplied by `radii`."""
    points = np.column_stack([320 + 250 * radii * np.cos(_ANGLES), 240 + 170 * radii * np.sin(_ANGLES)])
    return through(*points, rounding=1)


def wavy(seed):
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 3)
    return around(0.85 + sum(0.08 * np.sin(waves * _ANGLES + phase) for waves, phase in enumerate(phases, 2)))


OVAL = around(1)
BEAN = through((80, 90), (560, 70), (570, 400), (400, 400), (330, 260), (240, 400), (70, 380), rounding=12)
EIGHT = np.column_stack([320 + 250 * np.sin(_ANGLES), 240 + 160 * np.sin(2 * _ANGLES)])
HAIRPIN = through((80, 80), (560, 80), (560, 140), (280, 140), (280, 400), (80, 400), rounding=1)
_TOP_OF_WAIST = [(60, 60), (230, 60), (270, 215), (370, 215), (410, 60), (580, 60)]
WAIST = through(*_TOP_OF_WAIST, *((x, 480 - y) for x, y in reversed(_TOP_OF_WAIST)), rounding=3)


class Circuit:
    """Each method paints over what is there, and returns the circuit."""

    def __init__(self, centre, ground="white", width=40):
        self.centre = centre
        self.width = width
        self.picture = Image.new("RGBA", (640, 480), ground)
        steps = np.roll(centre, -1, axis=0) - centre
        self.length = np.linalg.norm(steps, axis=1).sum()
        self.ahead = steps / np.linalg.norm(steps, axis=1, keepdims=True)
        self.left = self.ahead[:, ::-1] * (1, -1)

    def disc(self, middle, radius, colour):
        x, y = middle
        ImageDraw.Draw(self.picture).ellipse([x - radius, y - radius, x + radius - 1, y + radius - 1], colour)
        return self

    def line(self, points, colour, width):
        ImageDraw.Draw(self.picture).line([tuple(point) for point in points], colour, round(width))
        return self

    def road(self, colour, widths=1, part=(0, 1)):
        for point in self.centre[round(part[0] * _POINTS) : round(part[1] * _POINTS)]:
            self.disc(point, widths * self.width / 2, colour)
        return self

    def beside(self, colour, width):
        for point in self.centre + self.left * (self.width + width) / 2:
            self.disc(point, width / 2, colour)
        return self

    def kerbs(self):
        for index, point in enumerate(self.centre):
            self.disc(point, 0.7 * self.width, "white" if index // 8 % 2 else "red")
        return self

    def dashes(self, colour="white"):
        for start in range(0, _POINTS, 20):
            self.line(self.centre[start : start + 10], colour, 3)
        return self

    def bar(self, colour, at=0.1, reach=0.5, thickness=8):
        index = int(at * _POINTS) % _POINTS
        across = self.left[index] * (self.width + 2)
        return self.line([self.centre[index] - across / 2, self.centre[index] + across * reach], colour, thickness)

    def chequer(self, *colours, index=40):
        side = (self.width + 2) / 6
        for row, column in np.ndindex(3, 6):
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + np.array([row, column - 3])
            points = self.centre[index] + side * corners @ [self.ahead[index], self.left[index]]
            ImageDraw.Draw(self.picture).polygon([tuple(point) for point in points], colours[(row + column) % 2])
        return self

    def caption(self, colour="black"):
        ImageDraw.Draw(self.picture).text((12, 10), "Lap 1 of 3", colour, font_size=20)
        return self

    def frame(self):
        ImageDraw.Draw(self.picture).rectangle([3, 3, 636, 476], outline="black", width=8)
        return self

    def zoomed(self, zoom):
        self.picture = self.picture.resize((round(640 * zoom), round(480 * zoom)))
        self.centre = self.centre * zoom
        self.width *= zoom
        return self

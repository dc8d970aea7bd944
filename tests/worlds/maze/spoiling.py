"""Draws random mazes, and spoils the pictures as printers, scanners and cameras do."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from evolarium.worlds.maze.grid import Grid, closed_lattice, widened

COLOURS = [
    *[("black", "white")] * 5,
    ("saddlebrown", "white"),
    ("navy", "ivory"),
    ("#999999", "white"),
    ("darkgreen", "wheat"),
    ("purple", "lightblue"),
    ("white", "black"),
    ("yellow", "midnightblue"),
]


class Case(NamedTuple):
    content: bytes
    maze: Grid
    spoils: dict


def carved(rng, rows, columns):
    """Kruskal's algorithm or a depth-first walk, and at times some loops."""
    tiles, sets = closed_lattice(rows, columns), np.arange(rows * columns).reshape(rows, columns)
    if rng.random() < 0.5:
        walls = [(y, x) for y in range(1, 2 * rows) for x in range(1 + y % 2, 2 * columns, 2)]
        for y, x in rng.permutation(walls):
            one, other = sets[(y - 1) // 2, (x - 1) // 2], sets[y // 2, x // 2]
            tiles[y, x], sets[sets == one] = one == other, other
    else:
        path, new = [(0, 0)], set(np.ndindex(rows, columns)) - {(0, 0)}
        while path:
            y, x = path[-1]
            if ways := sorted(new & {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)}):
                path.append(step := ways[rng.integers(len(ways))])
                new.remove(step)
                tiles[y + step[0] + 1, x + step[1] + 1] = False
            else:
                path.pop()
    if rng.random() < 0.3:
        for walls in tiles[2:-1:2, 1::2], tiles[1::2, 2:-1:2]:
            walls &= rng.random(walls.shape) > 0.08
    return tiles


def spoiled(seed, largest=24, chance=0.3):
    """Each way of spoiling has this chance."""
    rng, spoils = np.random.default_rng(seed), {}

    def spoil(name, low=1.0, high=1.0):
        if rng.random() < chance:
            spoils[name] = round(rng.uniform(low, high), 2)
        return spoils.get(name)

    rows, columns = map(int, rng.integers(4, largest + 1, 2))
    tiles, blocks = carved(rng, rows, columns), rng.random() < 0.25
    cell = int(rng.integers(7, 16) if blocks else rng.integers(12, 36))
    wall = cell if blocks else int(rng.integers(1, 1 + cell // (2 if rng.random() < 0.3 else 6)))
    ends = str(rng.choice(["gaps", "dots", "both"]))
    ink, paper = COLOURS[rng.integers(len(COLOURS))]
    spoils |= {"size": (rows, columns), "wall": wall, "cell": cell, "ends": ends, "ink": ink}

    marks = [(1, 1 + 2 * int(rng.integers(columns))), (2 * rows - 1, 1 + 2 * int(rng.integers(columns)))]
    gaps = [(0, marks[0][1]), (2 * rows, marks[1][1])]
    if rng.random() < 0.3:
        marks[1] = 1 + 2 * int(rng.integers(1, rows)), 2 * columns - 1
        gaps[1] = marks[1][0], 2 * columns
    if ends != "dots":
        tiles[gaps[0]] = tiles[gaps[1]] = False
    if ends != "gaps" and rng.random() < 0.5:
        marks[1] = 1 + 2 * int(rng.integers(1, rows)), 1 + 2 * int(rng.integers(columns))
    start, goal = (gaps if ends == "gaps" else marks) if blocks else [(y // 2, x // 2) for y, x in marks]

    walls = widened(tiles, wall, cell)
    bold = int(spoil("bold border", 1, 4) or 0) * (not blocks)
    margin = int(rng.integers(30, 60))
    page = Image.new("RGB", (walls.shape[1] + 2 * margin, walls.shape[0] + 2 * margin), paper)
    page.paste(ink, (margin - bold, margin - bold), Image.fromarray(np.pad(walls, bold, "edge")))
    pen = ImageDraw.Draw(page)
    for (y, x), colour in zip(marks, [(0, 180, 0), (220, 0, 0)] * (ends != "gaps"), strict=False):
        middle = [margin + at // 2 * (wall + cell) + wall + (cell - 1) / 2 for at in (x, y)]
        pen.circle(middle, cell * rng.uniform(0.25, 0.42), colour)
    if spoil("caption"):
        pen.text((margin, page.height - margin + 8), "Puzzle of the week, no. 12", ink, font_size=14)
    if inset := spoil("frame", 0, 8):
        pen.rectangle((inset, inset, page.width - 1 - inset, page.height - 1 - inset), None, ink, rng.integers(1, 4))
    for _ in range(int(spoil("specks", 1, 40) or 0)):
        pen.circle(tuple(rng.random(2) * page.size), rng.uniform(0.5, 1.5), ink)
    if not {"caption", "frame"} & set(spoils) and spoil("cropped"):
        page = ImageOps.crop(page, margin - bold)

    behind = "#404040" if spoil("table") else paper
    if lean := spoil("perspective", -0.1, 0.1):
        width, height = (page := ImageOps.expand(page, 8, behind)).size
        terms = 1 + 2 * abs(lean), 0, -abs(lean) * width, 0, 1 + 2 * abs(lean), -abs(lean) * height
        terms += lean / width, lean / 2 / height
        page = page.transform(page.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC, fillcolor=behind)
    if angle := spoil("turned", *[(-5, 5), (-40, 40)][rng.integers(2)]):
        page = page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=behind)
    if scale := spoil("scaled", 0.5, 2.2):
        method = Image.Resampling(rng.choice([1, 2, 3, 4] + [0] * (scale > 1)))
        page = page.resize((round(scale * page.width), round(scale * page.height)), method)
    if blur := spoil("blurred", 0.4, 1.6):
        page = page.filter(ImageFilter.GaussianBlur(blur))
    levels = np.asarray(page, np.float32)
    if shade := spoil("shaded", 0.2, 0.55):
        down, across = np.ogrid[: 1 : page.height * 1j, : 1 : page.width * 1j]
        levels = levels * (1 - shade * ((down - rng.random()) ** 2 + across**2) / 2)[..., None]
    if noise := spoil("noisy", 2, 10):
        levels = levels + noise * rng.standard_normal((*levels.shape[:2], 1), np.float32)
    page, options = Image.fromarray(levels.clip(0, 255).astype(np.uint8)), {"format": "PNG", "compress_level": 1}

    if quality := spoil("jpeg", 30, 90):
        options = {"format": "JPEG", "quality": int(quality)}
        if spoil("on its side"):
            page, options["exif"] = page.transpose(Image.Transpose.ROTATE_90), Image.Exif()
            options["exif"][0x0112] = 6
    elif ends == "gaps" and paper in ("white", "black") and spoil("transparent"):
        alpha = page.convert("L") if paper == "black" else ImageOps.invert(page.convert("L"))
        page = Image.merge("LA", [Image.new("L", page.size, 255 * (paper == "black")), alpha])
    elif ends == "gaps" and spoil("16 bits"):
        page = Image.fromarray(np.asarray(page.convert("L"), np.uint16) * 257)
    page.save(buffer := io.BytesIO(), **options)
    return Case(buffer.getvalue(), Grid(tiles, not blocks, start, (goal,)), spoils)


def round_maze(seed, dots):
    """Rings of 12 cells round a walled hub, with two doors close together."""
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (400, 400), "white")
    tiles, pen = carved(rng, 4, 12), ImageDraw.Draw(picture)
    tiles[-1, 19] = tiles[-1, 15] = False

    def point(y, x):
        return tuple(200 + (50 + 14 * y) * np.array([np.cos(x * np.pi / 12), np.sin(x * np.pi / 12)]))

    for y, x in np.argwhere(tiles):
        if (y + x) % 2:
            pen.line([point(y + y % 2 * t, x + x % 2 * t) for t in np.linspace(-1, 1, 9)], "black", 4, "curve")
    for x, colour in [(19, "lime"), (15, "red")] * dots:
        pen.circle(point(7, x), 6, colour)
    return picture

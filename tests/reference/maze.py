"""Mazes as lists of strings, with a character for each cell."""

WAYS = ((-1, 0), (0, 1), (1, 0), (0, -1))


def find(rows, mark):
    return [(y, x) for y, row in enumerate(rows) for x, letter in enumerate(row) if letter == mark]


def is_open(rows, y, x):
    return 0 <= y < len(rows) and 0 <= x < len(rows[0]) and rows[y][x] != "#"


def shortest(rows):
    reached, moves = set(find(rows, "S")), 0
    while not reached & set(find(rows, "G")):
        wider = reached | {(y + dy, x + dx) for y, x in reached for dy, dx in WAYS if is_open(rows, y + dy, x + dx)}
        if wider == reached:
            return None
        reached, moves = wider, moves + 1
    return moves


def walk(rows, bits, revisits, walls_end):
    path = find(rows, "S")
    for high, low in zip(bits[::2], bits[1::2], strict=True):
        dy, dx = WAYS[2 * high + low]
        place = (path[-1][0] + dy, path[-1][1] + dx)
        if is_open(rows, *place) and (revisits or place not in path):
            path.append(place)
        elif walls_end:
            break
        if path[-1] in find(rows, "G"):
            break
    return path


def fitness(rows, path, kind):
    row, column = path[-1]
    if kind == "distance":
        return 1 / (1 + min(abs(row - y) + abs(column - x) for y, x in find(rows, "G")))
    x, y = column, len(rows) - 1 - row
    return x * y + x + y + 64 * (rows[row][column] == "G")

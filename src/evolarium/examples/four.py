"""Four in a row. Two sides take turns to drop a disc into a column, and the first with four in a line wins.

evolarium train NAME.py --watch                              evolves a player against itself
evolarium eval RUN --world NAME.py --against blocker         scores it against an opponent that it never met
evolarium play NAME.py --against RUN                         lets you try: click a column

The brain is told of one move at a time, and rates it. It knows only how full the lines through that cell are.
"""

import numpy as np

from evolarium import Scene, below

ROWS, COLUMNS = 6, 7  # row 0 is the bottom, and a cell's number is row * COLUMNS + column
LINES = [
    [(row + step * up) * COLUMNS + column + step * right for step in range(4)]
    for row in range(ROWS)
    for column in range(COLUMNS)
    for up, right in ((0, 1), (1, 0), (1, 1), (1, -1))
    if row + 3 * up < ROWS and 0 <= column + 3 * right < COLUMNS
]
# The lines through each cell, and none for the cells just above the board.
THROUGH = [[number for number, line in enumerate(LINES) if cell in line] for cell in range((ROWS + 1) * COLUMNS)]
LINE_COUNTS = np.array([len(lines) for lines in THROUGH])
LINES_THROUGH = np.array([lines + [0] * (LINE_COUNTS.max() - len(lines)) for lines in THROUGH])

ACTIONS = tuple(f"column {column + 1}" for column in range(COLUMNS))
SENSES = (
    *(
        f"{where}: {discs} of {whose}"
        for where in ("here", "above")
        for whose in ("mine", "theirs")
        for discs in range(4)
    ),
    "height",
    "odd row",
)
STATE = {
    "board": (np.int8, ROWS * COLUMNS),  # 0 where it is empty, or else 1 + the side
    "heights": (int, COLUMNS),
    "discs": (np.int8, (2, len(LINES))),  # how many each side has on each line
    "moves": int,
    "last": int,
    "over": bool,
}
AGENTS = 2
METRICS = ("fours",)
CONTEST = "fours"
KEYS = {str(column + 1): action for column, action in enumerate(ACTIONS)}
PACE = 3
CONFIG = {"stop.generations": 1000}


def reset(state, level, rng):
    """The state arrives all zero, which is an empty board."""


def legal(state, level, agent, allowed):
    """The side whose turn it is not has no legal move, and so it waits."""
    if agent == state.moves % 2:
        for column in range(COLUMNS):
            allowed[column] = state.heights[column] < ROWS


def landing(state, column):
    return state.heights[column] * COLUMNS + column


def count_open_lines(state, side, cell, senses, first):
    """Sort the lines through a cell by how many discs they hold. One that holds both colours is of no use."""
    for index in range(LINE_COUNTS[cell]):
        line = LINES_THROUGH[cell, index]
        mine = state.discs[side, line]
        theirs = state.discs[1 - side, line]
        if theirs == 0:
            senses[first + mine] += 0.5
        if mine == 0:
            senses[first + 4 + theirs] += 0.5


def sense_action(state, level, agent, action, senses):
    cell = landing(state, action)
    count_open_lines(state, agent, cell, senses, 0)
    count_open_lines(state, agent, cell + COLUMNS, senses, 8)
    senses[16] = state.heights[action] / ROWS
    senses[17] = state.heights[action] % 2


def step(state, level, actions, rng):
    side = state.moves % 2
    column = actions[side]
    state.last = landing(state, column)
    state.board[state.last] = 1 + side
    state.heights[column] += 1
    state.moves += 1
    for index in range(LINE_COUNTS[state.last]):
        line = LINES_THROUGH[state.last, index]
        state.discs[side, line] += 1
        state.over |= state.discs[side, line] == 4
    return state.over or state.moves == ROWS * COLUMNS


def score(state, level, agent, result):
    result.fitness = result.fours = state.over and state.board[state.last] == 1 + agent


def completes_a_line(state, side, column):
    cell = landing(state, column)
    return any(state.discs[side, LINES_THROUGH[cell, index]] == 3 for index in range(LINE_COUNTS[cell]))


def blocker(state, level, agent, rng):
    """It takes a win, or else blocks a threat, or else plays at random."""
    for side in (agent, 1 - agent):
        for column in range(COLUMNS):
            if completes_a_line(state, side, column):
                return column
    while True:
        column = below(rng, COLUMNS)
        if state.heights[column] < ROWS:
            return column


OPPONENTS = {"blocker": blocker}

AGENT_NAMES = ("red", "yellow")
FACES = np.array([(16, 20, 34), (232, 62, 72), (255, 200, 46)])  # of an empty cell, and of each side's disc
RIMS = np.array([(24, 62, 160), (170, 32, 46), (206, 142, 16)])


def scene(state, level):
    picture = Scene(COLUMNS + 1.2, ROWS + 2.2, centre=3 - 2.7j, ground="#101422")
    rows, columns = np.divmod(np.arange(ROWS * COLUMNS), COLUMNS)
    places = columns - 1j * rows
    picture.add("box", 3 - 2.5j, (COLUMNS + 0.4, ROWS + 0.4, 0.01), "#2456d8")
    picture.add("box", 3 + 0.8j, (COLUMNS + 0.9, 0.5, 0.01), "#183e9f", z=0.01)
    picture.add("ball", places, (0.86, 0.86, 0.01), RIMS[state.board], z=0.02)
    picture.add("ball", places, (0.7, 0.7, 0.01), FACES[state.board], z=0.04)
    picture.text(np.arange(COLUMNS) + 1, np.arange(COLUMNS) + 0.8j, 0.4, "#c8d6ff")
    if state.moves:
        picture.add("ball", places[state.last], (0.16, 0.16, 0.01), "white", z=0.06)
    for line in np.flatnonzero((state.discs == 4).any(axis=0)):
        picture.lines(places[LINES[line][0]], places[LINES[line][-1]], 0.12, "white", z=0.08)

    side = (state.moves - int(state.over)) % 2
    if state.over or state.moves < ROWS * COLUMNS:
        picture.text(f"{AGENT_NAMES[side]} {'wins' if state.over else 'to move'}", 3 - 6.25j, 0.55, FACES[1 + side])
    else:
        picture.text("a draw", 3 - 6.25j, 0.55)
    picture.notes = {"moves": state.moves}
    return picture


def draw_action(state, level, action, picture):
    """A person takes an action by clicking what this draws."""
    picture.add("box", action - 2.5j, (1, ROWS + 1))

"""Falling blocks. Turn each piece and drop it into a well of 10 by 10. A full row is cleared, and the rest sinks.

evolarium train NAME.py --watch    evolves a player while you watch
evolarium play NAME.py             lets you try: aim with the arrows or a click, and drop with space or another click

The game ends when a piece fits nowhere below the rim. The brain is told how the well would look after one move, and
rates that. It never sees the next piece. The senses are those of Dellacherie, and of Thiery and Scherrer (2009).
"""

import numpy as np

from evolarium import Scene, below

WIDTH = 10
DRAWINGS = ("####", "##/##", ".#./###", ".##/##.", "##./.##", "#../###", "..#/###")

# Each column of the well is one whole number, whose lowest bit is the bottom cell. So is each column of a piece.
SHAPES, FEET = np.zeros((2, len(DRAWINGS), 4, 4), int)  # by (piece, turn, column): the bits, and the lowest of them
WIDTHS, HEIGHTS = np.zeros((2, len(DRAWINGS), 4), int)  # by (piece, turn); 0 for a turn that changes nothing
for piece, drawing in enumerate(DRAWINGS):
    upright = np.array([[cell == "#" for cell in row] for row in drawing.split("/")])[::-1]
    for turn in range(4):
        cells = np.rot90(upright, turn)
        if turn and np.array_equal(cells, upright):
            break
        height, width = HEIGHTS[piece, turn], WIDTHS[piece, turn] = cells.shape
        SHAPES[piece, turn, :width] = 2 ** np.arange(height) @ cells
        FEET[piece, turn, :width] = cells.argmax(axis=0)

ACTIONS = tuple(f"turn {turn}, column {column + 1}" for turn in range(4) for column in range(WIDTH))
SENSES = ("height", "cleared", "row edges", "column edges", "holes", "rows with holes", "buried", "wells", "deep wells")
STATE = {
    "columns": (int, WIDTH),
    "after": (int, WIDTH),  # room to try a move in
    "paint": (np.int8, (WIDTH, 24)),  # for the picture: 1 + the piece that each cell came from
    "piece": int,
    "lines": int,
}
SETTINGS = {"rows": 10}  # up to 20
METRICS = ("lines",)
MAX_STEPS = 200_000
PACE = 8
CONFIG = {
    "brain.hidden": [],
    "brain.biases": False,
    "search.name": "cma",
    "search.population": 40,
    "scoring.episodes": 20,
    "curriculum.stages": [{"rows": 7}],  # games in a shallow well are far shorter, and teach the same
    "curriculum.pass_mark": "never",
    "scoring.validate_every": 25,
    "scoring.validation_episodes": 100,
    "scoring.test_episodes": 200,
    "stop.steps": 25_000_000,
}


def reset(state, level, rng):
    state.piece = below(rng, len(DRAWINGS))


def landing(state, turn, left):
    """The row in which the bottom of the piece comes to rest."""
    row = 0
    for column in range(WIDTHS[state.piece, turn]):
        row = max(row, int(state.columns[left + column]).bit_length() - FEET[state.piece, turn, column])
    return row


def fits(state, level, action):
    turn, left = divmod(action, WIDTH)
    inside = 0 < WIDTHS[state.piece, turn] <= WIDTH - left
    return inside and landing(state, turn, left) + HEIGHTS[state.piece, turn] <= level.rows


def legal(state, level, agent, allowed):
    for action in range(len(ACTIONS)):
        allowed[action] = fits(state, level, action)


def drop(state, turn, left, row):
    """Put the well as it would be into `state.after`. Returns the rows that were cleared, as bits."""
    for column in range(WIDTH):
        state.after[column] = state.columns[column]
    for column in range(WIDTHS[state.piece, turn]):
        state.after[left + column] |= SHAPES[state.piece, turn, column] << row
    full = -1
    for column in range(WIDTH):
        full &= state.after[column]
    left_to_clear = full
    while left_to_clear:
        beneath = (1 << left_to_clear.bit_length() - 1) - 1
        for column in range(WIDTH):
            state.after[column] = state.after[column] & beneath | state.after[column] >> 1 & ~beneath
        left_to_clear &= beneath
    return full


def sense_action(state, level, agent, action, senses):
    turn, left = divmod(action, WIDTH)
    row = landing(state, turn, left)
    full = drop(state, turn, left, row)
    wall = (1 << level.rows) - 1
    row_edges = column_edges = holes = holed_rows = buried = wells = deep_wells = 0
    west = wall
    for column in range(WIDTH):
        cells = state.after[column]
        east = state.after[column + 1] if column < WIDTH - 1 else wall
        gaps = ~cells & (1 << cells.bit_length()) - 1
        well = ~cells & west & east
        row_edges += (cells ^ west).bit_count()
        column_edges += (cells ^ (cells << 1 | 1)).bit_count()
        holes += gaps.bit_count()
        holed_rows |= gaps
        buried += (cells & cells + 1).bit_count()  # the cells above the lowest hole
        wells += well.bit_count()
        deep_wells += (well & well >> 1).bit_count()
        west = cells
    senses[0] = (row + HEIGHTS[state.piece, turn] / 2) / 4
    senses[1] = full.bit_count() / 4
    senses[2] = (row_edges + (west ^ wall).bit_count()) / 8
    senses[3] = column_edges / 4
    senses[4] = holes / 4
    senses[5] = holed_rows.bit_count()
    senses[6] = buried / 8
    senses[7] = wells / 8
    senses[8] = deep_wells / 4


def step(state, level, actions, rng):
    turn, left = divmod(actions[0], WIDTH)
    row = landing(state, turn, left)
    full = drop(state, turn, left, row)
    repaint(state, level, turn, left, row, full)
    for column in range(WIDTH):
        state.columns[column] = state.after[column]
    state.lines += full.bit_count()
    state.piece = below(rng, len(DRAWINGS))
    return not any(fits(state, level, action) for action in range(len(ACTIONS)))


def repaint(state, level, turn, left, row, full):
    for column in range(WIDTHS[state.piece, turn]):
        for up in range(4):
            if SHAPES[state.piece, turn, column] >> up & 1:
                state.paint[left + column, row + up] = 1 + state.piece
    for cleared in range(row + 3, row - 1, -1):
        if full >> cleared & 1:
            for column in range(WIDTH):
                for up in range(cleared, level.rows):
                    state.paint[column, up] = state.paint[column, up + 1]


def score(state, level, agent, result):
    result.fitness = result.lines = state.lines


COLOURS = np.array(
    [
        (26, 30, 48),
        (60, 210, 230),
        (250, 210, 60),
        (180, 100, 235),
        (95, 210, 100),
        (240, 85, 90),
        (75, 120, 245),
        (250, 150, 55),
    ]
)


def scene(state, level):
    picture = Scene(WIDTH + 7.5, level.rows + 2, centre=7.2 - 0.5j * (level.rows - 1), ground="#101422")
    picture.add("box", 4.5 - 0.5j * (level.rows - 1), (WIDTH + 0.5, level.rows + 0.5, 0.01), "#3a4368")
    picture.add("box", 4.5 - 0.5j * (level.rows - 1), (WIDTH + 0.1, level.rows + 0.1, 0.01), "#101422", z=0.01)
    columns, rows = np.indices((WIDTH, level.rows))
    draw_cells(picture, columns - 1j * rows, state.paint[:, : level.rows])

    top = 12.8 - 1j * (level.rows - 1)
    columns, rows = np.nonzero(SHAPES[state.piece, 0, :, None] >> np.arange(4) & 1)
    picture.text("to place", top, 0.6, "#8f9bc8")
    draw_cells(picture, top + 2.3j + columns - columns.max() / 2 - 1j * rows, np.full(4, 1 + state.piece))
    picture.text("lines", top + 4.5j, 0.6, "#8f9bc8")
    picture.text(f"{state.lines:,}", top + 5.7j, 1.3)
    picture.notes = {"lines": state.lines}
    return picture


def draw_action(state, level, action, picture):
    """Where the piece would land. A person chooses among these."""
    turn, left = divmod(action, WIDTH)
    columns, rows = np.nonzero(SHAPES[state.piece, turn, :, None] >> np.arange(4) & 1)
    places = left + columns - 1j * (landing(state, turn, left) + rows)
    picture.add("box", places, 1, "white")
    picture.add("box", places, 0.84, COLOURS[1 + state.piece] * 0.6)


def draw_cells(picture, places, paint):
    picture.add("box", places, (0.94, 0.94, 0.01), COLOURS[paint] * 0.8, z=0.02)
    picture.add("box", places[paint > 0] - 0.03 - 0.03j, (0.72, 0.72, 0.01), COLOURS[paint[paint > 0]], z=0.04)

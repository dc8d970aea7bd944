"""A person plays, in a real browser."""

import numpy as np
from playwright.sync_api import expect

from browser import IN_A_BROWSER, eventually, has, scoreboard, serving, stage, visiting
from games import Nim, Tank, write

pytestmark = IN_A_BROWSER


def test_keys_steer_the_snake_and_escape_leaves(browser):
    def heads_column(page):
        columns = np.nonzero(stage(page, left=180).min(axis=2) > 200)[1]
        return np.median(columns) if len(columns) > 20 else np.nan

    with serving("play", "snake", "--seed=1") as (process, url), visiting(browser, url) as page:
        for key, cells_east in (("ArrowLeft", 4), ("ArrowRight", -5)):  # both of this seed's first games head south
            expect(page.get_by_text("Any of these starts the game")).to_be_visible()
            eventually(page, lambda: abs(heads_column(page) - 361) < 20)
            page.keyboard.press(key)
            expect(page.get_by_text("Crashed. Your score: apples")).to_be_visible()
            eventually(page, lambda: has(stage(page), (255, 205, 0)))  # the same word, across the board
            eventually(page, lambda cells=cells_east: abs(heads_column(page) - 361 - 61.5 * cells) < 30)
            page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.get_by_text("You have left")).to_be_visible()
        page.close()
        assert process.wait(60) == 0


def test_a_held_key_walks_the_fighter_and_lets_go_when_its_release_is_lost(browser):
    def me(page):
        rows, columns = np.nonzero(abs(stage(page) - (255, 205, 0)).max(axis=2) < 30)
        return complex(np.median(columns), np.median(rows)) if len(rows) > 100 else None

    roomy = [
        "--set=world.fighters=2",
        "--set=world.ticks=20000",
        "--set=world.blade_reach=0",
        "--set=world.blade_radius=0.001",
        "--set=world.forward=0.02",
    ]
    with serving("play", "arena", "--seed=1", *roomy) as (_, url), visiting(browser, url) as page:
        eventually(page, lambda: me(page))
        start = me(page)
        page.keyboard.down("ArrowUp")
        eventually(page, lambda: abs(me(page) - start) > 20)
        page.evaluate("dispatchEvent(new Event('blur'))")  # another window takes the keyboard, and the release

        def at_rest():
            before = me(page)
            page.wait_for_timeout(1000)
            return abs(me(page) - before) < 2

        eventually(page, at_rest)
        assert abs(me(page) - start) < 200


def test_a_contest_is_played_by_turns_and_on_each_side(browser):
    def move(key, sticks):
        eventually(page, lambda: scoreboard(page) == {"sticks": sticks})
        expect(page.get_by_text("Your turn")).to_be_visible()
        page.keyboard.press(key)

    def sticks_length():
        return (abs(stage(page) - (255, 205, 0)).max(axis=2) < 30).any(axis=1).sum()

    with serving("play", write(Nim), "--against=careful") as (_, url), visiting(browser, url) as page:
        expect(page.get_by_text("You are the first side")).to_be_visible()
        move("?", "6")
        move("Shift+?", "2")
        expect(page.get_by_text('"three" is not legal now')).to_be_visible()
        eventually(page, sticks_length)
        length = sticks_length()
        page.keyboard.press("s", delay=400)  # which viser would take for its camera
        page.keyboard.press("w")
        expect(page.get_by_text("You won, with points 1 to 0")).to_be_visible()
        page.keyboard.press("Enter")
        expect(page.get_by_text("You are the second side")).to_be_visible()
        move("1", "5")
        eventually(page, lambda: abs(sticks_length() - length) < 6)
        move("Shift+W", "3")
        expect(page.get_by_text("You lost, with points 0 to 1")).to_be_visible()


def test_several_choices_are_played_in_real_time(browser):
    with serving("play", write(Tank), "--set=world.max_steps=99999") as (_, url), visiting(browser, url) as page:
        expect(page.locator(".keys")).to_contain_text("gear: high")
        page.keyboard.down("a")
        page.keyboard.down("Space")
        eventually(page, lambda: float(scoreboard(page)["x"]) < -3 and int(scoreboard(page)["shots"]) > 3)

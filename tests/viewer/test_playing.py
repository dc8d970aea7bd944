"""A person plays, in a real browser."""

import numpy as np
from playwright.sync_api import expect

import evolarium as evo
from browser import IN_A_BROWSER, PHONE, click_the_world, eventually, has, playing, scoreboard, stage, visiting
from games import Nim, Relay, Tank, write
from helpers import cli_here

pytestmark = IN_A_BROWSER

YELLOW = 255, 205, 0


def headline(page):
    return page.locator(".headline")


def test_keys_steer_the_snake_and_escape_leaves_a_page_that_says_so(browser):
    def heads_column(page):
        """In cells east of the middle."""
        columns = np.nonzero(stage(page, left=180).min(axis=2) > 200)[1]
        return (np.median(columns) - 333) / 58 if len(columns) > 20 else np.nan

    with playing(browser, "snake") as page:
        for key, cells_east in (("ArrowLeft", 4), ("ArrowRight", -5)):  # both of this seed's first games head south
            expect(headline(page)).to_contain_text("keys starts it")
            eventually(page, lambda: abs(heads_column(page) - 0.5) < 0.3)
            page.keyboard.press(key)
            expect(page.get_by_text("Crashed. Your score: apples")).to_be_visible()
            expect(headline(page)).to_have_text("Crashed.")
            eventually(page, lambda cells=cells_east: abs(heads_column(page) - 0.5 - cells) < 0.5)
            assert not has(stage(page), YELLOW)  # no banner covers the last move
            page.keyboard.press("Enter")
        expect(page.locator("[aria-label^=Commands]")).to_have_count(0)
        page.keyboard.press("Escape")
        expect(page.get_by_text("You have left")).to_be_visible()
    expect(headline(page)).to_contain_text("This viewer has ended. If you have started another, open the address")


def test_the_command_ends_with_escape(monkeypatch):
    monkeypatch.setattr("evolarium.viewer.playing.PlayPage._frame", lambda page, seconds: page._press("escape"))
    result = cli_here("play", "arena", "--set=world.fighters=2", "--no-browser", "--port=0")
    assert (result.returncode, "The viewer is at" in result.stderr) == (0, True)


def test_a_held_key_walks_the_fighter_and_lets_go_when_its_release_is_lost(browser):
    def me(page):
        def yellow_pixels():
            pixels = np.argwhere(abs(stage(page) - YELLOW).max(axis=2) < 30)
            return pixels.tolist() if len(pixels) > 100 else None

        row, column = np.median(eventually(page, yellow_pixels), axis=0)
        return complex(column, row)

    roomy = {"fighters": 2, "ticks": 20000, "blade_reach": 0, "blade_radius": 0.001, "forward": 0.02}
    with playing(browser, "arena", "random", {f"world.{key}": value for key, value in roomy.items()}) as page:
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
        page.keyboard.up("ArrowUp")


def test_a_contest_is_played_by_turns_and_on_each_side(browser):
    def move(key, sticks):
        eventually(page, lambda: scoreboard(page) == {"sticks": sticks})
        expect(headline(page)).to_contain_text("Your turn")
        page.keyboard.press(key)

    def sticks_length():
        return (abs(stage(page) - YELLOW).max(axis=2) < 30).any(axis=1).sum()

    with playing(browser, write(Nim), "careful") as page:
        expect(headline(page)).to_contain_text("You are the first side")
        move("?", "6")
        move("Shift+?", "2")
        expect(page.get_by_text('"three" is not legal now')).to_be_visible()
        length = eventually(page, sticks_length)
        page.keyboard.press("s", delay=400)  # which viser would take for its camera
        page.keyboard.press("w")
        ending = "You won. The rules ended the game after 3 steps. In points, your side scored 1 and the other 0."
        expect(page.get_by_text(ending)).to_be_visible()
        page.keyboard.press("Enter")
        expect(headline(page)).to_contain_text("You are the second side")
        move("1", "5")
        eventually(page, lambda: abs(sticks_length() - length) < 6)
        move("Shift+W", "3")
        expect(headline(page)).to_contain_text("You lost")


def test_four_is_played_by_clicks_and_a_second_tap_is_dropped(browser):
    def is_red(column):
        x = round(513 + 85 * (column - 3))
        return has(stage(page, x - 10, 625, 20, 20), (232, 62, 72))

    def settles_at(moves):
        eventually(page, lambda: scoreboard(page) == {"moves": moves})
        page.wait_for_timeout(1000)
        assert scoreboard(page) == {"moves": moves}

    with playing(browser, evo.new("four", like="four")) as page:
        expect(headline(page)).to_have_text("You are red. Your turn: click the board.")
        click_the_world(page, -3 / 8.2, -0.2)
        settles_at("2")
        assert (is_red(0), is_red(6)) == (True, False)
        page.evaluate("for (const code of 'ab') dispatchEvent(new KeyboardEvent('keydown', { key: '1', code }))")
        settles_at("4")


def test_a_game_with_no_keys_waits_for_a_click_after_the_others_move(browser):
    clicks = "del KEYS\ndef draw_action(state, level, action, picture):\n    picture.add('box', (action - 1, 0), 1)"
    with playing(browser, write(Nim, clicks), "careful") as page:
        expect(headline(page)).to_contain_text("Your turn")
        click_the_world(page, 0, 0)
        eventually(page, lambda: scoreboard(page) == {"sticks": "3"})
        page.wait_for_timeout(500)
        click_the_world(page, 1 / 8, 0)
        expect(page.get_by_text("You won. The rules ended the game after 3 steps.")).to_be_visible()


def test_blocks_is_aimed_with_arrows_or_taps_on_a_phone(browser):
    def filled_columns():
        """Of the bottom row, counting the piece that is aimed."""
        return np.flatnonzero(stage(page, 0, 0, 390, 437)[337, 41:250:21].max(axis=1) > 90).tolist()

    def tap(label):
        before = filled_columns()
        page.get_by_role("button", name=label).click()
        return eventually(page, lambda: (now := filled_columns()) != before and now)

    world = evo.new("blocks", like="blocks")
    world.write_text(world.read_text("utf-8").replace("below(rng, len(DRAWINGS))", "0"), "utf-8")  # only long pieces
    with playing(browser, world, window=PHONE) as page:
        expect(page.locator(".keys button")).to_have_count(7)
        eventually(page, lambda: filled_columns() == [3, 4, 5, 6])
        assert tap("Left") == [2, 3, 4, 5]
        assert tap("Up, or turn") == [3]
        page.mouse.click(232, 200)  # high above the last column
        eventually(page, lambda: filled_columns() == [9])
        page.mouse.click(232, 337)  # on the piece itself
        eventually(page, lambda: filled_columns() == [3, 4, 5, 6, 9])
        assert tap("Right") == [4, 5, 6, 7, 9]
        page.keyboard.press("Space")
        eventually(page, lambda: has(stage(page, 118, 308, 36, 16), (36, 126, 138)))  # the next lies on top of it


def test_several_choices_are_held_by_keys_and_by_buttons_while_an_onlooker_comes_and_goes(browser):
    def starts():
        page.keyboard.press("1")
        return "Go!" in headline(page).inner_text()

    def goes_on():
        before = scoreboard(page)
        eventually(page, lambda: float(scoreboard(page)["x"]) < float(before["x"]) - 3)
        eventually(page, lambda: int(scoreboard(page)["shots"]) > int(before["shots"]) + 3)

    with playing(browser, write(Tank), settings={"world.max_steps": 99999}, window=PHONE) as page:
        expect(page.locator(".keys").first).to_contain_text("gear: high")
        eventually(page, starts)  # by when the page has stopped reconnecting, and its buttons stay put
        page.get_by_role("button", name="steer -1").hover()
        page.mouse.down()
        page.keyboard.down("Space")
        goes_on()
        with visiting(browser, page.url, window=PHONE) as onlooker:
            eventually(onlooker, lambda: scoreboard(onlooker))
            onlooker.wait_for_function("framed")
        page.wait_for_timeout(1000)
        goes_on()
        page.mouse.up()
        page.keyboard.up("Space")


def test_the_page_says_which_agent_is_mine_that_i_am_out_and_why_the_game_ended(browser):
    world = write(Relay, 'KEYS, PACE = {"r": "run"}, 2')
    with playing(browser, world, settings={"world.turns": False}) as page:
        expect(headline(page)).to_contain_text("You are agent 0, of agents 0 to 2.")
        page.keyboard.press("r")
        expect(headline(page)).to_contain_text("You are out, and the others play on.")
        expect(page.get_by_text("Time ran out, at the limit of 6 steps. Your score: fitness 1.")).to_be_visible()

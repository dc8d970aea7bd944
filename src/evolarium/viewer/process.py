"""A viewer beside a run that is being trained. It has a process of its own, so it never holds up the run's."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.engine.parallel.lifeline import take_standard_input

UNATTENDED_SECONDS = 60
"""How long a run that has ended waits for its first visitor, where there is no terminal to press Ctrl-C in."""


@contextmanager
def viewer_process(world: str | None, host: str, port: int | None, browser: bool) -> Iterator[Callable[[Path], None]]:
    """Yields a function that shows a run folder; `world` is as for `load`. At the end it waits for a visit."""
    patience = None if sys.stderr.isatty() else UNATTENDED_SECONDS
    command = [sys.executable, "-m", __name__, json.dumps([world, host, port, browser, patience])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdin and process.stdout
        orders = process.stdin
        replies = process.stdout

        def await_reply() -> None:
            if refusal := json.loads(replies.readline() or '"The viewer could not start."'):
                raise InputError(refusal)

        def show(path: Path) -> None:
            print(json.dumps(str(path)), file=orders, flush=True)
            await_reply()

        try:
            await_reply()
            yield show
            orders.close()
            with suppress(KeyboardInterrupt):
                process.wait()
        finally:
            process.kill()


def _reply(refusal: str | None) -> None:
    """Answer the training process, with the text of an error or else None."""
    print(json.dumps(refusal), file=sys.__stdout__, flush=True)


def _serve(world: str | None, host: str, port: int | None, browser: bool, patience: float | None) -> None:
    from evolarium.viewer.server import Server
    from evolarium.viewer.state import State
    from evolarium.viewer.watching import WatchPage

    orders = take_standard_input()
    with Server(host, port) as server:
        _reply(None)
        if not (order := orders.readline()):
            return
        state = State()
        path = Path(json.loads(order))
        state.open(path, world)
        page = WatchPage(server, state)
        page.announce(browser)
        _reply(None)

        def await_the_end() -> None:
            orders.read()
            state.story_due = path
            if server.get_clients() or not page.visited.is_set():
                print(f"Its story plays at {server.url} until you close the tab, or press Ctrl-C.", file=sys.stderr)
            page.visited.wait(patience)

        training = threading.Thread(target=await_the_end, daemon=True)
        training.start()
        page.run(wanted=training.is_alive)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    sys.stdout = sys.stderr  # so that nothing that the user's world prints is taken for a reply
    try:
        _serve(*json.loads(sys.argv[1]))
    except InputError as error:
        _reply(str(error))

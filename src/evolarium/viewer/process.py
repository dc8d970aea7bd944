"""A viewer beside a run that is being trained. It has a process of its own, so it never holds up the run's."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evolarium.core.errors import InputError
from evolarium.engine.parallel.lifeline import take_standard_input

_BROWSER_SECONDS = 5  # for a browser to open


@contextmanager
def viewer_process(world: str | None, host: str, port: int | None, browser: bool) -> Iterator[Callable[[Path], None]]:
    """Yields a function that shows a run folder; `world` is as for `load`. At the end it waits for any visitor."""
    command = [sys.executable, "-m", __name__, json.dumps([world, host, port, browser])]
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


def _serve(world: str | None, host: str, port: int | None, browser: bool) -> None:
    from evolarium.viewer.browser import has_display
    from evolarium.viewer.server import Server
    from evolarium.viewer.state import State
    from evolarium.viewer.watching import WatchPage

    orders = take_standard_input()
    with Server(host, port) as server:
        _reply(None)
        if not (order := orders.readline()):
            return
        state = State()
        state.open(Path(json.loads(order)), world)
        page = WatchPage(server, state)
        page.announce(browser)
        _reply(None)

        def await_the_end() -> None:
            orders.read()
            if browser and has_display() and not server.get_clients():
                time.sleep(_BROWSER_SECONDS)  # a short run can end before the browser has opened
            if server.get_clients():
                print("The viewer stays open until you close its tab, or press Ctrl-C.", file=sys.stderr)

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

"""The viewer's server, without a browser."""

import http.client
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import evolarium as evo
from evolarium.brains.base import Diagram
from evolarium.render.replay import Backdrop, Replayer
from evolarium.viewer import address, markup
from evolarium.viewer.server import Server
from evolarium.viewer.stage import Stage
from helpers import SMALL_OPTIONS, cli, wait_for


@pytest.fixture
def server():
    with Server(port=0) as server:
        yield server


def socket_to(server, origin, **options):
    return connect(
        server.url.replace("http", "ws"),
        origin=origin,
        subprotocols=[f"viser-v{viser.__version__}"],
        proxy=None,
        **options,
    )


def test_only_our_own_page_can_connect(server):
    assert server.url.startswith("http://127.0.0.1:")
    with socket_to(server, server.url) as ours:
        assert ours.recv(timeout=30)
    for origin in ("https://example.org", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"), socket_to(server, origin):
            pass


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("rebound.example.org", 403)])
def test_a_foreign_name_for_this_machine_is_refused(server, host, status):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    connection.request("GET", "/", headers={"Host": host})
    response = connection.getresponse()
    assert (response.status, response.getheader("X-Frame-Options") == "DENY") == (status, status == 200)
    response.read(), connection.close()


def test_there_is_no_share_link(server, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("a tunnel was opened"))
    assert server.request_share_url() is None


def test_a_stalled_tab_does_not_make_messages_pile_up(server, finished):
    run, stage = evo.load(finished), Stage(server)
    replayer, waiting = Replayer(run.config), server._websock_server._broadcast_buffer.message_from_id
    with socket_to(server, server.url, max_queue=1, close_timeout=0.1):
        for episode in range(1000):
            stage.show(replayer.replay(run.champion.genome[None], episode).scene(Backdrop()))
        wait_for(lambda: len(waiting) < 100)


def test_a_busy_port_is_refused_before_there_is_a_run(finished):
    with socket.create_server((address.LOOPBACK, 0)) as taken:
        for command in (["watch", finished], ["train", "snake", "--watch"]):
            result = cli(*command, "--no-browser", f"--port={taken.getsockname()[1]}")
            assert (result.returncode, "Choose another --port" in result.stderr) == (2, True)
    assert list(finished.parent.iterdir()) == [finished]


def test_a_damaged_run_or_an_unplayable_world_is_refused(finished):
    (finished / "run.sqlite").write_bytes(b"not a run" * 99)
    for command, cause in (
        (["watch", finished], "run.sqlite is damaged"),
        (["play", "maze"], "Choose from: snake, arena"),
    ):
        result = cli(*command, "--no-browser", "--port=0")
        assert (result.returncode, cause in result.stderr) == (2, True)


def test_with_no_visitor_a_watched_run_ends_by_itself_and_says_how_to_watch_again():
    result = cli("train", "snake", *SMALL_OPTIONS, "--generations=3", "--watch", "--port=0", "--no-browser")
    assert result.returncode == 0
    assert "To watch it again: " in result.stdout


def test_names_stay_text():
    name = '<img src=x onerror="1">'
    diagram = Diagram([name], [name], [np.ones(1), np.ones(1)], {(0, 1): np.ones((1, 1))})
    for page in (markup.text(name), markup.scoreboard({name: name}), markup.brain(diagram)):
        assert "<img" not in page
        assert "&lt;img" in page

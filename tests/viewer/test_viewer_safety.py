"""The viewer's server, without a browser."""

import http.client
import os
import socket
import sys
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import viser
import websockets.asyncio.server
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import evolarium as evo
from evolarium.brains.base import Diagram
from evolarium.render.replay import Backdrop, Replayer
from evolarium.viewer import address, markup
from evolarium.viewer.page import Page
from evolarium.viewer.server import Server
from evolarium.viewer.stage import Stage
from helpers import SMALL_OPTIONS, cli_here, wait_for


@pytest.fixture
def server():
    with Server(port=0) as server:
        yield server


def get(url, **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        connection.request("GET", url.partition(parts.netloc)[2] or "/", headers=headers)
        response = connection.getresponse()
        response.read()
    return response


def origin_of(url):
    return f"http://{urlsplit(url).netloc}"


def socket_to(url, origin, **options):
    return connect(
        url.replace("http", "ws"),
        origin=origin,
        subprotocols=[f"viser-v{viser.__version__}"],
        proxy=None,
        **options,
    )


def test_only_our_own_page_can_connect(server):
    assert server.url.startswith("http://127.0.0.1:")
    with socket_to(server.url, server.url) as ours:
        assert ours.recv(timeout=30)
    for origin in ("https://example.org", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"), socket_to(server.url, origin):
            pass


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("rebound.example.org", 403)])
def test_a_foreign_name_for_this_machine_is_refused(server, host, status):
    response = get(server.url, Host=host)
    assert (response.status, response.getheader("X-Frame-Options") == "DENY") == (status, status == 200)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_the_page_and_its_socket_need_the_secret(host):
    with Server(host, 0) as server, Server(host, 0) as other:
        origin, secret = origin_of(server.url), urlsplit(server.url).path
        assert origin.startswith("http://127.0.0.1:")
        for path in ("", "/index.html", secret[:-1], f"{secret}0", f"/?{secret}", urlsplit(other.url).path):
            assert get(origin + path).status == 403
            for sender in (origin, None):
                with pytest.raises(InvalidStatus, match="403"), socket_to(origin + path, sender):
                    pass
        assert len(secret) > 32
        assert get(server.url).status == get(f"{server.url}/").status == 200
        with socket_to(server.url, origin) as ours:
            assert ours.recv(timeout=30)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_the_browsers_command_line_has_no_secret_and_lets_in_only_this_user_once(host, monkeypatch):
    opened = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", opened.append)
    with Server(host, 0) as server:
        Page(server).announce(browser=True)
        wait_for(lambda: opened)
        secret = urlsplit(server.url).path
        assert secret[1:] not in opened[0]
        if sys.platform == "linux":
            with monkeypatch.context() as as_another_user:
                as_another_user.setattr("os.geteuid", lambda: os.getuid() + 1)
                as_another_user.setattr("evolarium.viewer.browser._ROOT", os.getuid() + 1)
                assert get(opened[0]).status == 403
        assert get(opened[0], Host="rebound.example.org").status == 403
        assert get(opened[0]).getheader("Location") == secret
        assert get(opened[0]).status == 403


def test_a_viser_that_passes_the_guard_by_is_refused(monkeypatch):
    def listening():
        return {each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"}

    imported_early = SimpleNamespace(server=SimpleNamespace(serve=websockets.asyncio.server.serve))
    changed = SimpleNamespace(**vars(websockets) | {"asyncio": imported_early})
    monkeypatch.setattr("viser.infra._infra.websockets", changed)
    before = listening()
    with pytest.raises(evo.InputError, match="cannot be guarded with viser"), Server(port=0):
        pass
    wait_for(lambda: listening() <= before)


def test_there_is_no_share_link(server, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("a tunnel was opened"))
    assert server.request_share_url() is None


def test_a_stalled_tab_does_not_make_messages_pile_up(server, finished):
    run, stage = evo.load(finished), Stage(server)
    replayer, waiting = Replayer(run.config), server._websock_server._broadcast_buffer.message_from_id
    with socket_to(server.url, server.url, max_queue=1, close_timeout=0.1):
        for episode in range(1000):
            stage.show(replayer.replay(run.champion.genome[None], episode).scene(Backdrop()))
        wait_for(lambda: len(waiting) < 100)


def test_a_busy_port_is_refused_before_there_is_a_run(finished):
    with socket.create_server((address.LOOPBACK, 0)) as taken:
        for command in (["watch", finished], ["train", "snake", "--watch"]):
            result = cli_here(*command, "--no-browser", f"--port={taken.getsockname()[1]}")
            assert (result.returncode, "Choose another --port" in result.stderr) == (2, True)
    assert list(finished.parent.iterdir()) == [finished]


def test_a_damaged_run_or_an_unplayable_world_is_refused(finished):
    (finished / "run.sqlite").write_bytes(b"not a run" * 99)
    for command, cause in (
        (["watch", finished], "run.sqlite is damaged"),
        (["play", "maze"], "Choose from: snake, arena"),
    ):
        result = cli_here(*command, "--no-browser", "--port=0")
        assert (result.returncode, cause in result.stderr) == (2, True)


def test_with_no_visitor_a_watched_run_ends_by_itself_and_says_how_to_watch_again(monkeypatch):
    monkeypatch.setattr("evolarium.viewer.process.UNATTENDED_SECONDS", 0)
    result = cli_here("train", "snake", *SMALL_OPTIONS, "--generations=3", "--watch", "--port=0", "--no-browser")
    assert result.returncode == 0
    assert "To watch it again: " in result.stdout


def test_names_stay_text():
    name = '<img src=x onerror="1">'
    diagram = Diagram([name], [name], [np.ones(1), np.ones(1)], {(0, 1): np.ones((1, 1))})
    for page in (markup.text(name), markup.scoreboard({name: name}), markup.brain(diagram)):
        assert "<img" not in page
        assert "&lt;img" in page

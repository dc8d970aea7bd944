"""The Dask back end, with a real scheduler and workers on loopback."""

import asyncio
import gc
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import distributed
import psutil
import pytest
from dask import config

import evolarium as evo
from docs.snippets import blocks
from evolarium.engine.backend import Backend
from helpers import EVOLARIUM, ROOT, SMALL, cli_here, game, outcome, python, wait_for

pytestmark = pytest.mark.hardware

QUICK = SMALL | {"scoring.test_episodes": 9, "scoring.validation_episodes": 9}


class Cluster(ExitStack):
    """Its processes have a folder of their own, and so none of the client's files."""

    def __init__(self, folder, *common):
        super().__init__()
        self.folder, self.common = folder, common
        options = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        self.scheduler = self.start("dask_scheduler", *options, "--scheduler-file=where.json")
        file = folder / "where.json"
        wait_for(lambda: file.exists() and file.read_text("utf-8").rstrip().endswith("}"))
        self.address = json.loads(file.read_text("utf-8"))["address"]

    def start(self, program, *options, **environment):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *options, *self.common]
        process = subprocess.Popen(command, cwd=self.folder, env=os.environ | environment, stderr=subprocess.DEVNULL)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def worker(self, threads=1, **environment):
        options = ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        return self.start("dask_worker", self.address, f"--nthreads={threads}", *options, **environment)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.worker(), cluster.worker(threads=2)
        yield {"backend": "dask", "scheduler": cluster.address}


@pytest.fixture
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("world", "preset"),
    [
        ("snake", "default"),
        ("maze", "default"),
        ("maze", "classic"),
        ("forage", "classic"),
        ("arena", "default"),
        ("gym:CartPole-v1", None),
        ("catch.py", None),
    ],
)
def test_a_run_moves_to_the_cluster_and_back_unchanged(dask, world, preset):
    evo.new("catch")
    code = world if world.endswith(".py") else None
    whole, part = (evo.train(world, preset=preset, settings=QUICK, generations=n, workers=1) for n in (6, 1))
    evo.resume(part.path, world=code, generations=4, **dask)
    assert outcome(evo.resume(part.path, world=code, generations=6, workers=1)) == outcome(whole)


def test_a_contest_and_its_data_travel_to_workers_that_lack_the_file(dask):
    there, here = (evo.train(game("sticks.py"), settings=QUICK, generations=5, **where) for where in (dask, {}))
    assert outcome(there) == outcome(here)
    evo.sweep("sticks.py", settings=QUICK, generations=5, seeds=1, out="sweep", **dask)
    assert outcome(evo.load("sweep/preset/seed-0")) == outcome(here)


@pytest.mark.parametrize("name", ["rain.py", "catapult.py"], ids=["objects", "a design"])
def test_so_does_a_world_with(dask, name):
    there, here = (evo.train(game(name), settings=QUICK, generations=2, **where) for where in (dask, {"workers": 1}))
    assert outcome(there) == outcome(here)


def test_functions_and_their_errors_travel(dask):
    options = {"search": evo.GA(population=7), "generations": 3}
    here = os.getpid()
    there = evo.maximize(lambda x: x.sum() * (os.getpid() != here), evo.Bits(20), **options, **dask)
    assert there.history.tolist() == evo.maximize(sum, evo.Bits(20), **options).history.tolist()
    with pytest.raises(evo.FitnessError, match="IndexError"):
        evo.maximize(lambda x: x[99], evo.Bits(20), **dask)


def test_a_call_that_hangs_or_crashes_there_only_fails(dask):
    def unruly(x):
        return time.sleep(600) if x[0] == 1 else os._exit(1) if x[0] == 2 else float(x @ x)

    result = evo.minimize(unruly, evo.Reals(2, -5, 5), initial=[[1, 0], [2, 0]], evaluations=9, timeout=1, **dask)
    assert result.trials["status"].tolist() == ["timed out", "crashed", *["ok"] * 7]


def test_a_sweeps_runs_come_home_and_resume_there(dask):
    options = {"preset": "classic", "settings": QUICK, "vary": {"world.width": [6, 7]}, "seeds": 2}
    evo.sweep("snake", generations=2, out="there", workers=1, **options)
    evo.resume_sweep("there", generations=4, **dask)
    evo.sweep("snake", generations=4, out="here", workers=1, **options)
    there, here = (
        [outcome(evo.load(path)) for path in sorted(Path(name).glob("*/seed-*"))] for name in ("there", "here")
    )
    assert there == here != []


def test_a_worker_killed_in_mid_generation_or_joining_late_changes_nothing(cluster):
    doomed, flag = cluster.worker(), str(Path("killed").absolute())
    victim, calls = doomed.pid, []

    def fitness(bits):
        calls.append(1)
        if os.getppid() == victim and len(calls) == 50:
            Path(flag).touch()
            psutil.Process(victim).kill()
        return bits.sum()

    def hire(step):
        if step.generation == 1:
            cluster.worker()

    options = {"search": evo.GA(population=20), "generations": 9}
    result = evo.maximize(fitness, evo.Bits(50), backend="dask", scheduler=cluster.address, callback=hire, **options)
    assert Path(flag).exists()
    assert result.history.tolist() == evo.maximize(sum, evo.Bits(50), **options).history.tolist()


def test_a_lost_scheduler_ends_with_a_message_and_a_run_that_resumes(cluster):
    cluster.worker()
    command = [
        *EVOLARIUM,
        "train",
        "snake",
        "--preset=classic",
        "--out=run",
        "--backend=dask",
        f"--scheduler={cluster.address}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        wait_for(lambda: Path("run/history.csv").exists() and evo.load("run").generations > 1)
        cluster.scheduler.kill()
        said = process.communicate(timeout=100)[1]
    assert (process.returncode, "is lost" in said, "Traceback" in said) == (2, True, False), said
    generations = evo.load("run").generations + 2
    assert outcome(evo.resume("run", generations=generations)) == outcome(
        evo.train("snake", preset="classic", generations=generations)
    )


def test_dask_prints_no_traceback_of_its_own_in_the_middle_of_a_run(dask):
    program = f"""
import logging, evolarium as evo
def lose(step):
    logging.getLogger("distributed.batched").info("Batched Comm Closed", exc_info=OSError())
    logging.getLogger("distributed.client").error("Lost", exc_info=OSError())
evo.maximize(sum, evo.Bits(5), generations=1, callback=lose, **{dask!r})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""


def test_a_worker_with_other_code_is_refused(cluster):
    copy = shutil.copytree(Path(evo.__file__).parent, Path("other", "evolarium").absolute())
    (copy / "newer.py").write_text("NEWER = True", "utf-8")
    cluster.worker(PYTHONPATH=str(copy.parent))
    with pytest.raises(evo.InputError, match="Install the same on both"):
        evo.maximize(sum, evo.Bits(5), backend="dask", scheduler=cluster.address)


def test_a_cluster_with_no_workers_is_given_up(cluster, monkeypatch):
    monkeypatch.setattr("evolarium.engine.parallel.dask._EMPTY_SECONDS", 0.2)
    with pytest.raises(evo.InputError, match="has no workers"):
        evo.maximize(sum, evo.Bits(5), backend="dask", scheduler=cluster.address)


def test_an_unreachable_scheduler_and_a_missing_extra_are_named(monkeypatch):
    monkeypatch.setattr("evolarium.engine.parallel.dask._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = cli_here("train", "snake", "--backend=dask", f"--scheduler=127.0.0.1:{closed.getsockname()[1]}")
    assert (result.returncode, "No Dask scheduler answers" in result.stderr, Path("runs").exists()) == (2, True, False)
    assert "Add --backend dask" in cli_here("train", "snake", "--scheduler=127.0.0.1:1").stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(evo.InputError, match=r"\[dask\]"):
        evo.train("snake", backend="dask")


def test_a_local_cluster_listens_on_loopback_only_and_leaves_nothing_behind():
    us = psutil.Process()
    before = set(us.children())
    with Backend(backend="dask", workers=2) as backend:
        assert backend.pool.size == 2
        workers = set(us.children()) - before
        ears = [
            each.laddr.ip for process in (us, *workers) for each in process.net_connections() if each.status == "LISTEN"
        ]
    assert set(ears) == {"127.0.0.1"}
    assert len(workers) == 2 and not any(worker.is_running() for worker in workers)


@pytest.fixture(scope="module")
def local():
    """The workers of a local cluster, and every port that it listens on."""

    def ports(*processes):
        return {each.laddr.port for one in processes for each in one.net_connections() if each.status == "LISTEN"}

    us = psutil.Process()
    children, before = set(us.children()), ports(us)
    with Backend(backend="dask", workers=1) as backend:
        assert backend.pool.size == 1
        (worker,) = set(us.children()) - children
        yield worker, ports(us, worker) - before


async def identity(address, security):
    async with distributed.rpc(address, timeout=1, connection_args=security.get_connection_args("client")) as peer:
        return await asyncio.wait_for(peer.identity(), 1)


def test_a_local_cluster_answers_nobody_without_its_keys(local):
    async def answers():
        strangers = {"tcp": distributed.Security(), "tls": distributed.Security.temporary()}
        asked = (identity(f"{kind}://127.0.0.1:{port}", keys) for port in local[1] for kind, keys in strangers.items())
        return await asyncio.gather(*asked, return_exceptions=True)

    assert len(local[1]) >= 2
    assert [answer for answer in asyncio.run(answers()) if not isinstance(answer, Exception)] == []


@pytest.mark.parametrize("path", ["/health", "/json/identity.json", "/info/main/logs.html"])
def test_a_local_cluster_serves_no_pages(local, path):
    for port in local[1]:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=1)) as connection, suppress(OSError):
            connection.request("GET", path)
            assert connection.getresponse().status == 404


def test_a_local_clusters_keys_and_imports_are_out_of_other_users_reach(local):
    command = local[0].cmdline()
    assert "PRIVATE KEY" not in str([command, local[0].environ()])
    (keys,) = (Path(word.partition("=")[2]) for word in command if word.startswith("--tls-key="))
    assert keys.parent.stat().st_mode & 0o077 == 0
    assert f"--local-directory={keys.parent}" in command
    assert all(Path(each).is_relative_to(keys.parent) for each in sys.path if "dask-scratch-space" in each)


def test_on_windows_local_workers_get_a_process_group_that_ctrl_c_does_not_reach(monkeypatch):
    def start(process, command, *, creationflags=0, **_):
        raise InterruptedError(creationflags)

    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(subprocess.Popen, "__init__", start)
    with pytest.raises(InterruptedError, match="512"):
        evo.maximize(sum, evo.Bits(5), backend="dask", workers=1)


def test_a_named_scheduler_is_reached_with_dasks_tls_settings(tmp_path):
    def settings(name):
        security, file = distributed.Security.temporary(), tmp_path / name
        file.write_text(security.tls_client_cert + security.tls_client_key, "ascii")
        return {f"distributed.comm.tls.{key}": str(file) for key in ("ca-file", "client.cert", "client.key")}

    def solve(address):
        return evo.maximize(sum, evo.Bits(4), backend="dask", scheduler=address, generations=2).fitness

    right, wrong = settings("right.pem"), settings("wrong.pem")
    with Cluster(tmp_path, *(f"--tls-{part}=right.pem" for part in ("ca-file", "cert", "key"))) as cluster:
        cluster.worker()
        with config.set(right):
            assert solve(cluster.address) == 4
        plain, required = cluster.address.replace("tls:", "tcp:"), {"distributed.comm.require-encryption": True}
        for address, mistake in [(cluster.address, {}), (cluster.address, wrong), (plain, right | required)]:
            with config.set(mistake), pytest.raises(evo.InputError, match=r"distributed\.comm\.tls"):
                solve(address)
            assert not [
                each for each in gc.get_objects() if type(each) is distributed.Client and each.status == "connecting"
            ]


@pytest.mark.skipif(os.name == "nt" or not shutil.which("openssl"), reason="needs bash and OpenSSL")
def test_the_manuals_cluster_admits_only_those_with_its_key(tmp_path):
    """The recipe as it stands, but on loopback, on a free port and with one worker."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    keys, recipe, _ = blocks("bash", ROOT / "docs" / "cluster.md")
    recipe = recipe.replace("--host 10.0.0.1", f"--host 127.0.0.1 --port {port} --dashboard-address 127.0.0.1:0")
    recipe = recipe.replace("10.0.0.1:8786", f"127.0.0.1:{port}").replace('"$(nproc)"', "1 --host 127.0.0.1 --no-nanny")
    export, *servers, train = recipe.splitlines()
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(script):
        return subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, encoding="utf-8")

    assert run(keys).returncode == 0
    with ExitStack() as stack:
        for server in servers:
            command = ["bash", "-c", f"{export}\nexec {server}"]
            process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE))
            stack.callback(process.kill)
            assert any(b"Scheduler at" in line or b"Registered to" in line for line in process.stderr)
        assert (result := run(f"{export}\n{train}")).returncode == 0, result.stderr
        stranger = distributed.Security.temporary()
        stranger.tls_ca_file = str(tmp_path / "cluster" / "cert.pem")
        for protocol, security in (("tcp", distributed.Security()), ("tls", stranger)):
            with pytest.raises(OSError):
                asyncio.run(identity(f"{protocol}://127.0.0.1:{port}", security))


def test_a_script_needs_no_main_guard():
    Path("script.py").write_text(
        "from evolarium import *\nprint(maximize(sum, Bits(4), backend='dask', workers=1, generations=2).fitness)",
        "utf-8",
    )
    result = python("script.py")
    assert (result.stdout, result.stderr) == ("4.0\n", "")

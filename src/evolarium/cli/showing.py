"""The commands that show a run or a world, or make a file of it."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import evolarium as evo
from evolarium.cli.options import (
    Browser,
    Changes,
    Force,
    Generation,
    Host,
    Member,
    OwnWorld,
    Port,
    RunPath,
    parse_changes,
)
from evolarium.viewer.address import LOOPBACK

app = typer.Typer()


@app.command("watch")
def watch_(
    path: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A run folder; with none, start one there.")
    ] = None,
    code: OwnWorld = None,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Watch a run in the browser, finished or still evolving."""
    with suppress(KeyboardInterrupt):
        evo.watch(path, world=code, host=host, port=port, browser=browser)


@app.command()
def play(
    world: Annotated[str, typer.Argument(metavar="snake|arena|FILE.py")],
    against: Annotated[
        str | None, typer.Option(metavar="random|NAME|RUN", help="A name in OPPONENTS, or a run's champion.")
    ] = None,
    changes: Changes = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides the games; new ones unless given.")] = None,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Play in the browser, by the same rules as in training."""
    with suppress(KeyboardInterrupt):
        evo.play(
            world, against=against, settings=parse_changes(changes), seed=seed, host=host, port=port, browser=browser
        )


@app.command()
def plot(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN...", help="One run folder, or several to compare.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    code: OwnWorld = None,
    force: Force = False,
) -> None:
    """Draw the curves of fitness and score, and any design, archive or front."""
    evo.plot([evo.load(path, world=code) for path in paths], out, force=force)
    print(f"Wrote {out}")


@app.command()
def export(
    path: RunPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    to: Annotated[
        str | None,
        typer.Option(metavar="onnx|c|csharp|js|json|gif|html", help="As the file's name ends, unless given."),
    ] = None,
    generation: Generation = None,
    member: Member = None,
    show: Annotated[
        str,
        typer.Option(metavar="best|story|generation|ghosts|grid", help="One genome, several in turn, or many at once."),
    ] = "best",
    beside: Annotated[
        str | None, typer.Option(metavar="N|RUN", help="A generation or a run to replay next to it.")
    ] = None,
    episode: Annotated[int, typer.Option(metavar="N", help="Which unseen episode to replay, from 0.")] = 0,
    code: OwnWorld = None,
    force: Force = False,
) -> None:
    """Write the champion's brain and design, or a replay of it, as a file that needs no Evolarium."""
    other: Any = beside
    if beside and beside.isdecimal():
        other = int(beside)
    elif beside:
        other = evo.load(beside)
        if other.config.world.why_unloaded:
            other = evo.load(beside, world=code)
    who: dict[str, Any] = {"generation": generation, "member": member, "show": show.lower(), "beside": other}
    evo.export(evo.load(path, world=code), out, to=to, episode=episode, force=force, **who)
    print(f"Wrote {out}")

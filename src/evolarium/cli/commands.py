"""The commands and their arguments."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Annotated

import typer

import evolarium as evo
from evolarium.cli import output
from evolarium.cli.options import (
    Browser,
    Changes,
    Force,
    Generation,
    Generations,
    Host,
    Json,
    Port,
    Preset,
    RunPath,
    Seconds,
    Seed,
    Steps,
    Watch,
    Workers,
    parse_changes,
)
from evolarium.outputs import check_output
from evolarium.viewer.address import LOOPBACK

app = typer.Typer(
    help="Evolve agents in simulated worlds at compiled speed. Try: evolarium train snake",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command("list")
def list_(
    name: Annotated[str | None, typer.Argument(help="Show only this world, brain, search or table.")] = None,
    as_json: Json = False,
) -> None:
    """Show worlds, presets, brains, searches and settings."""
    from evolarium.cli import catalogue

    catalogue.show(name, as_json)


@app.command()
def train(
    world: Annotated[str, typer.Argument(metavar="WORLD|CONFIG.toml", help="A world's name, or a config file.")],
    preset: Preset = None,
    changes: Changes = None,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder; runs/WORLD-N unless given.")] = None,
    generations: Generations = None,
    steps: Steps = None,
    seconds: Seconds = None,
    workers: Workers = None,
    watch: Watch = False,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
    as_json: Json = False,
) -> None:
    """Evolve a player, and score it on unseen episodes. Any limit given replaces all of the preset's."""
    with output.saying_how_to_go_on(), _viewer(watch, host, port, browser) as show:
        run = evo.train(
            world,
            preset=preset,
            settings=parse_changes(changes),
            seed=seed,
            out=out,
            generations=generations,
            steps=steps,
            seconds=seconds,
            workers=workers,
            progress=True,
            on_start=show,
        )
        output.show_run(run, as_json, watched=watch)


@app.command()
def resume(
    path: RunPath,
    generations: Generations = None,
    steps: Steps = None,
    seconds: Seconds = None,
    workers: Workers = None,
    watch: Watch = False,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
    as_json: Json = False,
) -> None:
    """Go on with a run exactly where it stopped. Limits are totals for the run."""
    with output.saying_how_to_go_on(), _viewer(watch, host, port, browser) as show:
        run = evo.resume(
            path, generations=generations, steps=steps, seconds=seconds, workers=workers, progress=True, on_start=show
        )
        output.show_run(run, as_json, watched=watch)


@app.command("eval")
def evaluate(
    path: RunPath,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="As in the closing report unless given.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Picks the episodes; the run's unless given.")] = None,
    generation: Generation = None,
    against: Annotated[
        str | None, typer.Option(metavar="random|chaser|RUN", help="The other team, in the arena.")
    ] = None,
    changes: Changes = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Score a run's champion on unseen episodes."""
    run = evo.load(path, workers=workers)
    evaluation = run.evaluate(
        episodes=episodes, seed=seed, generation=generation, against=against, settings=parse_changes(changes)
    )
    output.show_evaluation(run, evaluation, as_json, generation, against)


@app.command()
def solve(
    file: Annotated[str, typer.Argument(metavar="MAZEFILE", help="Text, CSV, micromouse, Moving AI or a picture.")],
    start: Annotated[str | None, typer.Option(metavar="ROW,COL", help="From 0 at the top left.")] = None,
    goal: Annotated[str | None, typer.Option(metavar="ROW,COL", help="In place of the maze's own goals.")] = None,
    wall: Annotated[str | None, typer.Option(metavar="CHAR", help="The only character that is a wall.")] = None,
    preset: Preset = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the route, as in route.png.")] = None,
    force: Force = False,
    changes: Changes = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Evolve a route through a maze. The exit status is 1 if none is found."""
    if picture:
        from evolarium.solving import PICTURE_FORMATS

        check_output(picture, tuple(PICTURE_FORMATS), force)
    settings = parse_changes(changes)
    solution = evo.solve(
        file, start=start, goal=goal, wall=wall, preset=preset, settings=settings, seed=seed, progress=True
    )
    output.show_solution(solution, as_json)
    if picture:
        solution.save_picture(picture, force=force)
    if solution.shortest is None:
        raise evo.NoSolutionError("No route leads from the start to a goal.")
    if not solution.solved:
        raise evo.NoSolutionError("Evolution did not reach the goal. Try another --seed, or the default preset.")


@app.command("watch")
def watch_(
    path: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A run folder; with none, start one there.")
    ] = None,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Watch a run in the browser, finished or still evolving."""
    with suppress(KeyboardInterrupt):
        evo.watch(path, host=host, port=port, browser=browser)


@app.command()
def play(
    world: Annotated[str, typer.Argument(metavar="snake|arena")],
    against: Annotated[Path | None, typer.Option(metavar="RUN", help="Fight copies of this run's champion.")] = None,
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
    force: Force = False,
) -> None:
    """Draw the best, median and mean of fitness and score."""
    evo.plot(paths, out, force=force)
    print(f"Wrote {out}")


@app.command()
def export(
    path: RunPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    to: Annotated[str | None, typer.Option(metavar="gif|html", help="As the file's name ends, unless given.")] = None,
    generation: Generation = None,
    episode: Annotated[int, typer.Option(metavar="N", help="Which unseen episode, from 0.")] = 0,
    force: Force = False,
) -> None:
    """Write a replay of the champion that needs no Evolarium."""
    evo.export(path, out, to=to, generation=generation, episode=episode, force=force)
    print(f"Wrote {out}")


def _viewer(
    wanted: bool, host: str, port: int | None, browser: bool
) -> AbstractContextManager[Callable[[Path], None] | None]:
    from evolarium.viewer.companion import companion

    return companion(host, port, browser) if wanted else nullcontext()

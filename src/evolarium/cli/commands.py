"""The commands and their arguments."""

from pathlib import Path
from typing import Annotated

import typer

import evolarium as evo
from evolarium.cli import output
from evolarium.cli.options import (
    Changes,
    Generations,
    Json,
    Preset,
    RunPath,
    Seconds,
    Seed,
    Steps,
    Workers,
    check_picture_path,
    parse_changes,
)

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
    as_json: Json = False,
) -> None:
    """Evolve a player, and score it on unseen episodes. Any limit given replaces all of the preset's."""
    with output.saying_how_to_go_on():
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
        )
    output.show_run(run, as_json)


@app.command()
def resume(
    path: RunPath,
    generations: Generations = None,
    steps: Steps = None,
    seconds: Seconds = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Go on with a run exactly where it stopped. Limits are totals for the run."""
    with output.saying_how_to_go_on():
        run = evo.resume(path, generations=generations, steps=steps, seconds=seconds, workers=workers, progress=True)
    output.show_run(run, as_json)


@app.command("eval")
def evaluate(
    path: RunPath,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="As in the closing report unless given.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Picks the episodes; the run's unless given.")] = None,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Play this generation's best, from 1.")] = None,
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
    force: Annotated[bool, typer.Option("--force", help="Replace the picture if it exists.")] = False,
    changes: Changes = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Evolve a route through a maze. The exit status is 1 if none is found."""
    if picture:
        check_picture_path(picture, force)
    settings = parse_changes(changes)
    solution = evo.solve(
        file, start=start, goal=goal, wall=wall, preset=preset, settings=settings, seed=seed, progress=True
    )
    output.show_solution(solution, as_json)
    if picture:
        solution.save_picture(picture)
    if solution.shortest is None:
        raise evo.NoSolutionError("No route leads from the start to a goal.")
    if not solution.solved:
        raise evo.NoSolutionError("Evolution did not reach the goal. Try another --seed, or the default preset.")

"""The commands that evolve something, or score it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

import typer

import evolarium as evo
from evolarium.cli import output
from evolarium.cli.options import (
    BackendName,
    Browser,
    Changes,
    Force,
    Generation,
    Generations,
    Host,
    Json,
    Member,
    OwnWorld,
    Port,
    Preset,
    RunPath,
    Scheduler,
    Seconds,
    Seed,
    Steps,
    Watch,
    Workers,
    WorldName,
    parse_changes,
    parse_variations,
)
from evolarium.cli.preloading import preload
from evolarium.core.outputs import check_output
from evolarium.core.signatures import spelled_out
from evolarium.viewer.address import LOOPBACK

app = typer.Typer()


class _RunOptions(TypedDict):
    generations: Generations
    steps: Steps
    seconds: Seconds
    workers: Workers
    backend: BackendName
    scheduler: Scheduler


_takes_run_options = spelled_out(backend="cpu")


@app.command()
@_takes_run_options
def train(
    world: WorldName,
    preset: Preset = None,
    changes: Changes = None,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder; runs/WORLD-N unless given.")] = None,
    code: OwnWorld = None,
    watch: Watch = False,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
    as_json: Json = False,
    **options: Unpack[_RunOptions],
) -> None:
    """Evolve a player, and score it on unseen episodes. Any limit given replaces all of the preset's."""
    preload()
    own = _world_option(world, code)
    with output.saying_how_to_go_on(own), _viewer(watch, own, host, port, browser) as show:
        with output.prints_kept_out(as_json):
            run = evo.train(
                world,
                preset=preset,
                settings=parse_changes(changes),
                seed=seed,
                out=out,
                **options,
                code=code,
                progress=True,
                on_start=show,
            )
        output.show_run(run, own, as_json, watched=watch)


@app.command()
@_takes_run_options
def resume(
    path: RunPath,
    code: OwnWorld = None,
    watch: Watch = False,
    host: Host = LOOPBACK,
    port: Port = None,
    browser: Browser = True,
    as_json: Json = False,
    **options: Unpack[_RunOptions],
) -> None:
    """Go on with a run, or a sweep, exactly where it stopped. Limits are totals for a run."""
    from evolarium.runs.store.folder import SWEEP_FILE

    preload()
    with output.saying_how_to_go_on(code):
        if (path / SWEEP_FILE).exists():
            with output.prints_kept_out(as_json):
                result = evo.resume_sweep(path, world=code, progress=True, **options)
            output.show_sweep(result, as_json)
            return
        with _viewer(watch, code, host, port, browser) as show:
            with output.prints_kept_out(as_json):
                run = evo.resume(path, world=code, progress=True, on_start=show, **options)
            output.show_run(run, code, as_json, watched=watch)


@app.command("eval")
def evaluate(
    path: RunPath,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="As in the closing report unless given.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Picks the episodes; the run's unless given.")] = None,
    generation: Generation = None,
    member: Member = None,
    against: Annotated[
        str | None, typer.Option(metavar="random|self|chaser|RUN", help="Who the other agents are.")
    ] = None,
    changes: Changes = None,
    workers: Workers = None,
    backend: BackendName = "cpu",
    code: OwnWorld = None,
    as_json: Json = False,
) -> None:
    """Score a run's champion on unseen episodes."""
    preload()
    with output.prints_kept_out(as_json):
        run = evo.load(path, world=code, workers=workers, backend=backend)
        evaluation = run.evaluate(
            episodes=episodes,
            seed=seed,
            generation=generation,
            member=member,
            against=against,
            settings=parse_changes(changes),
        )
    output.show_evaluation(run, evaluation, as_json, generation, member)


@app.command()
@_takes_run_options
def sweep(
    world: WorldName,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Values to try; again for a grid.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each, counting up from --seed.")] = 5,
    preset: Preset = None,
    changes: Changes = None,
    seed: Seed = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder, or this sweep's to go on.")] = None,
    code: OwnWorld = None,
    as_json: Json = False,
    **options: Unpack[_RunOptions],
) -> None:
    """Compare settings over several seeds, in a table and a plot with intervals."""
    preload()
    with output.saying_how_to_go_on(_world_option(world, code)), output.prints_kept_out(as_json):
        result = evo.sweep(
            world,
            vary=parse_variations(vary),
            seeds=seeds,
            preset=preset,
            settings=parse_changes(changes),
            seed=seed,
            out=out,
            **options,
            code=code,
            progress=True,
        )
    output.show_sweep(result, as_json)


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
    preload()
    if picture:
        from evolarium.api.solve import PICTURE_FORMATS

        check_output(picture, tuple(PICTURE_FORMATS), force)
    settings = parse_changes(changes)
    solution = evo.solve(
        file, start=start, goal=goal, wall=wall, preset=preset, settings=settings, seed=seed, progress=True
    )
    output.show_solution(solution, as_json)
    if picture:
        solution.save_picture(picture, force=force)
    if solution.shortest is None:
        from evolarium.worlds.maze import NO_ROUTE

        raise evo.NoSolutionError(NO_ROUTE)
    if not solution.solved:
        raise evo.NoSolutionError("Evolution did not reach the goal. Try another --seed, or the default preset.")


def _world_option(world: str, code: str | None) -> str | None:
    """What `--world` must be given to open the run again."""
    from evolarium.worlds.lookup import needs_naming

    return world if needs_naming(world) else code


def _viewer(
    wanted: bool, world: str | None, host: str, port: int | None, browser: bool
) -> AbstractContextManager[Callable[[Path], None] | None]:
    from evolarium.viewer.process import viewer_process

    return viewer_process(world, host, port, browser) if wanted else nullcontext()

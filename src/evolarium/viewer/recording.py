"""A replay as one HTML file that needs no server and no network, with the run's name, score and curves beside it."""

from collections.abc import Sequence
from contextlib import closing

from evolarium.render.film import CROWDED_FRAMES_A_SECOND, MOST_CROWDED_FRAMES, Film
from evolarium.render.subjects import Subject, is_crowded
from evolarium.runs.store.folder import Glance
from evolarium.viewer import charts, markup
from evolarium.viewer.server import Server, dressed
from evolarium.viewer.stage import Stage

_FRAMES_A_SECOND = 30
_MOST_FRAMES = 1800
_LAST_FRAME_SECONDS = 1.5
_ASPECT = 1.3  # of a laptop's window, without the panel


def replay_html(subjects: Sequence[Subject], episode: int = 0) -> bytes:
    crowded = is_crowded(subjects)
    rate = CROWDED_FRAMES_A_SECOND if crowded else _FRAMES_A_SECOND
    film = Film(subjects, episode, rate, MOST_CROWDED_FRAMES if crowded else _MOST_FRAMES)
    scenes = iter(film)
    first = next(scenes)
    with Server(port=0) as server:  # viser records only through a server
        stage = Stage(server, aspect=_ASPECT * len(subjects))
        stage.show(first)
        server.tell("headline", first.caption)
        recording = server.get_scene_serializer()
        for scene in scenes:
            recording.insert_sleep(1 / rate)
            stage.show(scene)
            server.tell("headline", scene.caption)
        recording.insert_sleep(_LAST_FRAME_SECONDS)
        page = recording.as_html(dark_mode=True)
    has_episodes = markup.has_episodes(subjects[0].run.config)
    if subjects[0].show == "story":
        aside = markup.playing(["the story of the run"], episode if has_episodes else None)
    else:
        with closing(film.begin()) as group:
            aside = markup.playing(group.titles, episode if has_episodes else None)
            aside += "" if crowded else markup.designs(group)
    for run in {subject.run.path: subject.run for subject in subjects}.values():
        report = run.report if run.has_a_champion else None
        glance = Glance(
            run.config, run.snapshot.progress, run.generations, report, run.snapshot.state.champions.records
        )
        aside += markup.status(run.path.resolve().name, glance, "Finished" if run.finished else "Stopped")
        aside += charts.curves(run.config, run.sampled_history(charts.POINTS), glance.records)
        subject = next(subject for subject in subjects if subject.run is run)
        aside += charts.pictures(run, subject.generation, subject.member)
        aside += charts.design_history(run)
    return dressed(page.encode(), f"<aside>{aside}</aside>")

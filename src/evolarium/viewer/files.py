"""The files that are made from a run, for `export` and for the page's downloads."""

from collections.abc import Sequence

from evolarium.core.errors import InputError
from evolarium.exports.files import player_file
from evolarium.render.subjects import Subject

SUFFIXES = {
    "gif": (".gif",),
    "html": (".html", ".htm"),
    "onnx": (".onnx",),
    "c": (".h",),
    "csharp": (".cs",),
    "javascript": (".mjs", ".js"),
    "json": (".json",),
}


def file_content(subjects: Sequence[Subject], to: str, stem: str, episode: int) -> bytes:
    if to == "gif":
        from evolarium.render.gif import replay_gif

        return replay_gif(subjects, episode)
    if to == "html":
        from evolarium.viewer.recording import replay_html

        return replay_html(subjects, episode)
    run, generation, member, show = subjects[0]
    if run.config.brain is None:
        raise InputError(f"{run.path} is of a fitness function, so it has no brain to export to {to}.")
    if show != "best" or len(subjects) > 1:
        raise InputError(f"An export to {to} holds one brain. show and beside are for gif and html.")
    return player_file(run.pick(generation, member), to, stem)

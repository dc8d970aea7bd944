"""How a run shows itself in a notebook."""

import base64
import html

from evolarium.render import curves, gif
from evolarium.render.subjects import Subject
from evolarium.runs.run import StoredRun


def as_html(run: StoredRun) -> str:
    title = f"<p><code>{html.escape(repr(run))}</code></p>"
    if not run.generations:
        return title
    pictures = {"png": curves.as_bytes([run], "png"), "gif": gif.replay_gif([Subject(run)], side=320)}
    return title + "".join(
        f'<img height="340" style="height:340px" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
        for kind, content in pictures.items()
    )

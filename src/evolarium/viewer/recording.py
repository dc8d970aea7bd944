"""A replay as one HTML file that needs no server and no network."""

from evolarium.render.replay import film
from evolarium.runs.player import Individual
from evolarium.runs.run import StoredRun
from evolarium.viewer.server import RENDERER_SCRIPT, Server
from evolarium.viewer.stage import Stage

_FRAMES_A_SECOND, _MOST_FRAMES = 30, 1800
_LAST_FRAME_SECONDS = 1.5


def replay_html(run: StoredRun, individual: Individual, episode: int = 0) -> bytes:
    scenes = film(run, individual, episode, _FRAMES_A_SECOND, _MOST_FRAMES)
    first = next(scenes)
    with Server(port=0) as server:  # viser records only through a server
        stage = Stage(server)
        stage.show(first)
        corner = first.centre - complex(first.width, first.height) / 2
        board = server.scene.add_label(
            "/scoreboard", first.caption, position=(corner.real, -corner.imag, 0), anchor="bottom-left"
        )
        recording = server.get_scene_serializer()
        for scene in scenes:
            stage.show(scene)
            board.text = scene.caption
            recording.insert_sleep(1 / _FRAMES_A_SECOND)
        recording.insert_sleep(_LAST_FRAME_SECONDS)
        return f"{recording.as_html(dark_mode=True)}<script>{RENDERER_SCRIPT}</script>".encode()

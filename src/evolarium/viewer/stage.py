"""Draws scenes in viser: one batch of meshes for each kind of shape, and a picture for the ground."""

from typing import Any

import numpy as np
import viser

from evolarium.core.scene import Kind, Scene
from evolarium.core.types import Array
from evolarium.render.geometry import KINDS, Camera, mesh, quaternions

_GROUND_PIXELS = 1024  # a small picture is enlarged to about this, or the browser would blur it
_GAMMA = 2.2  # viser takes a batch's colours as linear light
_USUAL_ASPECT = 1.0


class Stage:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._batches: dict[Kind, viser.BatchedMeshHandle] = {}
        self._ground: Array | None = None
        self._scene: Scene | None = None
        self._framed: dict[int, float] = {}
        server.scene.configure_default_lights(enabled=False)
        server.scene.configure_environment_map(None)
        self._sky = server.scene.add_light_ambient("/sky")
        self._sun = server.scene.add_light_directional("/sun")

    def show(self, scene: Scene) -> None:
        before, self._scene = self._scene, scene
        with self._server.atomic():
            if before is None or _extent(before) != _extent(scene):
                self._set_up(scene)
            if scene.ground is not None and not np.array_equal(scene.ground, self._ground):  # type: ignore[arg-type]
                self._lay_ground(scene, scene.ground)
            for kind in KINDS:
                self._place(kind, scene)

    def frame_newcomers(self) -> None:
        """Fit the scene to each window that is new or has changed shape. Otherwise the camera is the visitor's."""
        clients = self._server.get_clients()
        for number, client in clients.items():
            if self._scene and abs(self._framed.get(number, 0) - client.camera.aspect) > 0.02:
                _aim(client.camera, self._scene, client.camera.aspect)
        self._framed = {number: client.camera.aspect for number, client in clients.items() if self._scene}

    def _set_up(self, scene: Scene) -> None:
        self._ground, self._framed = None, {}
        self._server.scene.remove_by_name("/ground")
        self._sky.intensity, self._sun.intensity = (2.9, 0.6) if scene.flat else (1.9, 2.2)
        self._sun.position = (-0.35 * scene.width, -0.5 * scene.width, 0.79 * scene.width)
        _aim(self._server.initial_camera, scene, _USUAL_ASPECT)

    def _lay_ground(self, scene: Scene, ground: Array) -> None:
        self._ground, scale = ground, max(1, _GROUND_PIXELS // max(ground.shape[:2]))
        pixels, centre = ground.repeat(scale, 0).repeat(scale, 1), (scene.centre.real, -scene.centre.imag, 0)
        self._server.scene.add_image(
            "/ground", pixels, scene.width, scene.height, format="png", position=centre, wxyz=(0, 1, 0, 0)
        )

    def _place(self, kind: Kind, scene: Scene) -> None:
        centres, sizes, turns, colours = scene.shapes(kind)
        batch = self._batches.get(kind)
        room = len(batch.batched_positions) if batch else 0
        if not room >= len(centres) >= (room - 64) // 8:
            batch, room = None, 2 * len(centres) + 16

        def padded(values: Array, dtype: type) -> Array:
            """The spare shapes have no size. With their number fixed, the browser need not build the batch anew."""
            full: Array = np.zeros((room, values.shape[1]), dtype)
            full[: len(values)] = values
            return full

        arrays: dict[str, Any] = {
            "batched_positions": padded(centres, np.float32),
            "batched_wxyzs": quaternions(padded(turns, np.float32)),
            "batched_scales": padded(sizes, np.float32),
            "batched_colors": padded(255 * (colours / 255) ** _GAMMA + 0.5, np.uint8),
        }
        if batch:
            for name, values in arrays.items():
                setattr(batch, name, values)
            return
        vertices, quads = mesh(kind, sides=16)
        triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])
        self._batches[kind] = self._server.scene.add_batched_meshes_simple(
            f"/{kind}", vertices, triangles, lod="off", flat_shading=kind != "ball", cast_shadow=False, **arrays
        )


def _extent(scene: Scene) -> tuple[object, ...]:
    return scene.width, scene.height, scene.centre, scene.flat


def _aim(camera: Any, scene: Scene, aspect: float) -> None:
    position, target, camera.fov = Camera.framing(scene, aspect)
    distance = float(np.linalg.norm(position - target))
    camera.near, camera.far, camera.position, camera.look_at = distance / 20, distance * 20, position, target

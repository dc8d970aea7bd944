"""Draws scenes in viser: one batch for each mesh, of which only what has changed is sent again."""

import itertools
from typing import Any

import numpy as np
import viser

from evolarium.core.pictures import Picture
from evolarium.core.scene import SHAPE, Scene
from evolarium.core.types import Array
from evolarium.render.boards import fitted
from evolarium.render.geometry import Camera, mesh, quaternions
from evolarium.render.layout import Model, lay_out
from evolarium.viewer.server import Server
from evolarium.viewer.sprites import Images, as_gltf

_SIDE = 10.0  # the longer side of every scene on the stage
_ASPECTS = 0.2, 5.0  # the narrowest and the widest view, as its width over its height
_NOTICEABLE = 0.02  # a change in that
_SQUASH = 1e-6  # in a flat scene, so that no shape reaches through one that lies on it
_THINNEST = 1e-4  # of a shape's longest side; with no thickness, it would have no normals to be lit by
_MOST_IN_DETAIL = 2500  # shapes; more get coarser meshes
_FLAT_MESHES = {"fine": (32, 4), "coarse": (10, 2)}  # the sides and rings of a round shape
_SOLID_MESHES = {"fine": (16, 8), "coarse": (10, 4)}
_MOST_IDLE = 128  # batches that are kept with nothing in them, for when their letter or picture comes back
_LINEAR = np.interp(  # the inverse of sRGB's transfer function, since viser takes a batch's colours as linear light
    range(256), 255 * np.maximum(1.055 * np.linspace(0, 1, 256) ** (1 / 2.4) - 0.055, 0), range(256)
).round()


class Stage:
    """Every scene is brought to one size and centre, so that a camera stays put while a scene's own centre moves."""

    def __init__(self, server: Server, aspect: float = 1.0) -> None:
        self.aspect = aspect
        """The width of the latest window over its height."""
        self._given = Scene(1, 1)
        """The latest scene, before it was fitted to the stage."""
        self._server = server
        self._names = (f"/{number}" for number in itertools.count())
        self._batches: dict[Model, Any] = {}
        self._shown: dict[Model, bytes] = {}
        self._images = Images(server.scene)
        self._pictures: list[Picture] = []
        self._scene: Scene | None = None
        self._coarse = False
        self._aspects: dict[int, float] = {}
        """That of each client's window."""
        server.scene.configure_default_lights(enabled=False)
        server.scene.configure_environment_map(None)
        self._sky = server.scene.add_light_ambient("/sky")
        self._sun = server.scene.add_light_directional("/sun")

    def show(self, scene: Scene) -> None:
        self._given = scene
        scene = fitted(scene, _SIDE)
        before = self._scene
        self._scene = scene
        models = lay_out(scene)
        most = _MOST_IN_DETAIL // 2 if self._coarse else _MOST_IN_DETAIL  # so that it does not switch to and fro
        coarse = sum(map(len, models.values())) > most
        with self._server.atomic():
            if before and (before.flat, self._coarse) != (scene.flat, coarse):
                self._remove([*self._batches])
            self._coarse = coarse
            if before is None or _extent(before) != _extent(scene):
                self._set_up(scene)
            images = {picture: models.pop(picture)[0] for picture in self._as_images(models, scene)}
            self._images.show(images, max(scene.width, scene.height))
            idle = [model for model in self._batches if model not in models]
            self._remove(idle[:-_MOST_IDLE])
            for model, shapes in (dict.fromkeys(idle[-_MOST_IDLE:], np.zeros(0, SHAPE)) | models).items():
                if self._shown.get(model) != (content := shapes.tobytes()):
                    self._shown[model] = content
                    self._place(model, shapes, scene.flat)

    def place_of(self, click: viser.SceneClickEvent) -> complex | None:
        """Where the click's ray meets the ground, in the scene's own terms."""
        x, y, z = click.ray_origin
        east, north, up = click.ray_direction
        scene = self._given
        if up >= 0:
            return None
        return scene.centre + complex(x - east * z / up, north * z / up - y) * max(scene.width, scene.height) / _SIDE

    def notice_windows(self) -> None:
        """Take the `aspect` from any window that is new or has changed shape."""
        aspects = {number: client.camera.aspect for number, client in self._server.get_clients().items()}
        for number, aspect in aspects.items():
            if abs(self._aspects.get(number, 0) - aspect) > _NOTICEABLE:
                self.aspect = float(np.clip(aspect, *_ASPECTS))
                if self._scene:
                    self._aim(self._scene)
        self._aspects = aspects

    def _set_up(self, scene: Scene) -> None:
        self._sky.intensity = np.pi if scene.flat else 1.5  # ambient light of pi shows each colour as it is
        self._sun.intensity = 0 if scene.flat else 2.0
        self._sun.position = (-0.35 * scene.width, -0.5 * scene.width, 0.79 * scene.width)
        self._aim(scene)

    def _aim(self, scene: Scene) -> None:
        """The page itself widens this view to fit its window, so nothing depends on when a message arrives."""
        aspect = float(np.clip(scene.width / scene.height, *_ASPECTS)) if scene.flat else self.aspect
        position, target, field_of_view = Camera.framing(scene, aspect)
        view = {"position": position.tolist(), "target": target.tolist(), "fieldOfView": field_of_view}
        self._server.tell("view", view | {"aspect": aspect, "flat": bool(scene.flat)})

    def _as_images(self, models: dict[Model, Array], scene: Scene) -> list[Picture]:
        """The ground, and any lone picture that replaces another, since a new batch is blank while it loads.

        Other pictures are better in batches: the page moves an image one frame before it moves those.
        """
        before = self._pictures
        self._pictures = [model for model in models if isinstance(model, Picture)]
        ground = [] if scene.ground is None else self._pictures[:1]
        replaced = any(old not in models for old in before)
        return [
            picture
            for picture in self._pictures
            if len(models[picture]) == 1
            and picture not in self._batches
            and (replaced or picture in ground or picture in self._images)
        ]

    def _remove(self, models: list[Model]) -> None:
        for model in models:
            self._batches.pop(model).remove()
            del self._shown[model]

    def _place(self, model: Model, shapes: Array, flat: bool) -> None:
        batch = self._batches.get(model)
        room = len(batch.batched_positions) if batch else 0
        if not room >= len(shapes) >= (room - 64) // 8:  # it is full, or mostly empty
            room = 2 * len(shapes) + 16

        def padded(values: Array, dtype: type = np.float32) -> Array:
            """The spare shapes have no size. With their number fixed, the browser need not build the batch anew."""
            full: Array = np.zeros((room, values.shape[1]), dtype)
            full[: len(values)] = values
            return full

        # The page draws transparent batches in the order of their own heights.
        position = (0, 0, shapes["centre"][:, 2].mean() if isinstance(model, Picture) and len(shapes) else 0)
        scale = (1, 1, _SQUASH if flat else 1)
        sizes = shapes["size"]
        properties: dict[str, Any] = {
            "position": position,
            "scale": scale,
            "batched_positions": padded((shapes["centre"] - position) / scale),
            "batched_wxyzs": quaternions(padded(shapes["turn"])),
            "batched_scales": padded(np.maximum(sizes, _THINNEST * sizes.max(axis=1, keepdims=True))),
        }
        if not isinstance(model, Picture):
            properties["batched_colors"] = padded(_LINEAR[shapes["colour"]], np.uint8)
        if batch and len(batch.batched_positions) == room:
            for name, value in properties.items():
                setattr(batch, name, value)
        else:
            name = batch.name if batch else next(self._names)
            self._batches[model] = self._add(name, model, flat, **properties, lod="off", cast_shadow=False)

    def _add(self, name: str, model: Model, flat: bool, **options: Any) -> Any:
        if isinstance(model, Picture):
            return self._server.scene.add_batched_glb(name, as_gltf(model), **options)
        vertices, quads = mesh(model, *(_FLAT_MESHES if flat else _SOLID_MESHES)["coarse" if self._coarse else "fine"])
        triangles = np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])
        return self._server.scene.add_batched_meshes_simple(
            name, vertices, triangles, flat_shading=model != "ball", **options
        )


def _extent(scene: Scene) -> tuple[object, ...]:
    return round(scene.width, 2), round(scene.height, 2), scene.flat

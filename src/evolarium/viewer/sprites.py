"""Pictures in viser: as images, which can be swapped with no flicker, or as a model to draw many times at once."""

import base64
import io
import json

import numpy as np
import viser
from PIL import Image

from evolarium.core.pictures import Picture
from evolarium.core.types import Record

_SCENE_PIXELS = 1024  # a small picture is enlarged to its share of about this, or the browser would blur it
# The codes of the glTF 2.0 specification.
_FLOAT = 5126
_TRIANGLE_STRIP = 5
_NEAREST = 9728
_CLAMP_TO_EDGE = 33071


class Images:
    """Pictures that appear once each. A new one takes over the image of one that has gone."""

    def __init__(self, scene: viser.SceneApi) -> None:
        self._scene = scene
        self._images: dict[Picture, viser.ImageHandle] = {}

    def __contains__(self, picture: Picture) -> bool:
        return picture in self._images

    def show(self, sprites: dict[Picture, Record], span: float) -> None:
        gone = [picture for picture in self._images if picture not in sprites]
        for picture, shape in sprites.items():
            width, height, _ = shape["size"].tolist()
            half_turn = shape["turn"][0] / 2
            if picture not in self._images:
                scale = max(1, int(_SCENE_PIXELS * min(1, max(width, height) / span)) // max(picture.shape[:2]))
                name = self._images.pop(gone.pop()).name if gone else f"/image{len(self._images)}"
                pixels = picture.pixels.repeat(scale, 0).repeat(scale, 1)
                self._images[picture] = self._scene.add_image(name, pixels, width, height, format="png")
            image = self._images[picture]
            image.render_width = width
            image.render_height = height
            image.visible = True
            image.position = shape["centre"]
            image.wxyz = (0, np.cos(half_turn), np.sin(half_turn), 0)
        for picture in gone:
            self._images[picture].visible = False


def as_gltf(picture: Picture) -> bytes:
    """A square, one unit across, that shows the picture whatever the light."""
    png = io.BytesIO()
    Image.fromarray(picture.pixels).save(png, "PNG")
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], "<f4")
    content = np.column_stack([corners * (1, -1) + (-0.5, 0.5), np.zeros(4), corners]).astype("<f4").tobytes()
    numbers = {"bufferView": 0, "componentType": _FLOAT, "count": 4}
    model = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_materials_unlit"],
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": _TRIANGLE_STRIP, "material": 0}]}
        ],
        "materials": [
            {
                "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}},
                "alphaMode": "BLEND",
                "extensions": {"KHR_materials_unlit": {}},
            }
        ],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"magFilter": _NEAREST, "wrapS": _CLAMP_TO_EDGE, "wrapT": _CLAMP_TO_EDGE}],
        "images": [{"uri": _data_url("image/png", png.getvalue())}],
        "accessors": [
            numbers | {"type": "VEC3", "min": [-0.5, -0.5, 0], "max": [0.5, 0.5, 0]},
            numbers | {"type": "VEC2", "byteOffset": 12},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(content), "byteStride": 20}],
        "buffers": [{"uri": _data_url("application/octet-stream", content), "byteLength": len(content)}],
    }
    return json.dumps(model).encode()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"

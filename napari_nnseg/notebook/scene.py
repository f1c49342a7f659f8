"""What a browser builds a view from: all that holds for as long as one image is on show."""

from ..data.classes import MAX_CLASSES, default_class
from ..study.document import Document
from ..study.object_tools import TOOLS
from ..study.pictures import describe_channels
from .messages import Message
from .tiles import Tiles


def describe_scene(document: Document, name: str, tiles: Tiles) -> Message:
    image, shapes = tiles.image, document.marks(name).shapes
    return {
        "image": name,
        "title": f"{image.axes} {' × '.join(map(str, image.shape))} {image.name}".strip(),
        "size": image.plane_shape()[::-1],
        "planeAxes": [[axis, image.sizes[axis]] for axis in image.plane_axes],
        "channels": describe_channels(image),
        "channelNames": image.channel_names,
        "rgb": image.rgb,
        "trueColour": image.rgb and image.dtype.name == "uint8",
        "spans": tiles.spans,
        "quickOverview": tiles.quick_overview(),
        "firstBox": shapes[0].geometry.bounds if shapes else None,
        "palette": [default_class(id + 1).colour for id in range(MAX_CLASSES)],
        "objectTools": TOOLS,
    }

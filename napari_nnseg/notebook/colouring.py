"""A part of a result as a picture, with the key to its colours."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image

from ..core.blocks import Array
from ..core.outputs import OutputKind
from ..data.classes import LabelClass, default_class, hex_colour
from ..data.windows import Tile
from ..pipeline.live.canvas import Canvas
from ..pipeline.live.objects import ObjectCanvas
from ..study.pictures import Channel, class_picture, result_picture
from .messages import Message

if TYPE_CHECKING:
    import pandas as pd


def coloured(
    canvas: Canvas,
    tile: Tile,
    stride: int,
    channels: Sequence[Channel],
    only: int,
    listed: Sequence[LabelClass],
) -> tuple[PIL.Image.Image, Message]:
    """The picture of every ``stride``-th pixel of a tile, and its key.

    Parameters
    ----------
    canvas, tile, stride
    channels : sequence of Channel
        For an output that is a picture.
    only : int
        The one class to show; 0 for all.
    listed : sequence of LabelClass
        The document's. Corrections may be in classes that the model lacks.

    Returns
    -------
    picture : PIL.Image.Image
    key : dict
        ``classes`` that can be shown alone; a ``ramp`` from 0 to 1, or named ``swatches``.
    """
    kind, model = canvas.layout.kind, canvas.prediction.model
    classes = model.classes
    if kind is OutputKind.LABELS:
        ids = canvas.read(tile, stride)[0]
        known = {each.id: each for each in (*listed, *canvas.result.classes)}
        picture = class_picture(ids * (ids == only) if only in known else ids, [*known.values()])
        return picture, {"classes": canvas.result.classes}
    if kind is OutputKind.PER_CLASS:
        if depths := [at for at, each in enumerate(classes) if each.id == only]:
            picture = result_picture(OutputKind.MAP, canvas.read(tile, stride, depths), (), ())
            return picture, {"classes": classes, "ramp": _ramp()}
        key: Message = {"classes": classes, "swatches": classes}
    else:
        key = {"ramp": _ramp()} if kind is OutputKind.MAP else {}
    values = canvas.read(tile, stride)
    if isinstance(canvas, ObjectCanvas) and canvas.measured and "kind" in canvas.measured.table:
        assert model.objects and model.objects.kinds
        return _by_kind(values[0], canvas.measured.table.kind, model.objects.kinds.names)
    return result_picture(kind, values, classes, channels), key


def _by_kind(
    numbers: Array, kinds: "pd.Series", names: Sequence[str]
) -> tuple[PIL.Image.Image, Message]:
    import pandas as pd

    known = [default_class(id, name) for id, name in enumerate(names, start=1)]
    unmeasured = LabelClass(len(known) + 1, "not measured", "#808080")
    positions = pd.Index(names).get_indexer(kinds)
    ids = np.append(0, np.where(positions < 0, unmeasured.id, positions + 1)).astype("u2")[numbers]
    # A gap keeps touching objects of one kind apart.
    ids[1:][(numbers[1:] != numbers[:-1]) & (numbers[:-1] != 0)] = 0
    ids[:, 1:][(numbers[:, 1:] != numbers[:, :-1]) & (numbers[:, :-1] != 0)] = 0
    return class_picture(ids, [*known, unmeasured]), {"swatches": known}


@cache
def _ramp() -> list[str]:
    picture = result_picture(OutputKind.MAP, np.linspace(0, 1, 16).reshape(1, 1, -1), (), ())
    return [hex_colour(each) for each in np.array(picture.convert("RGB"))[0].tolist()]

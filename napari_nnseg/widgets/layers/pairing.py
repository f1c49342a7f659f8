"""Which image a file of marks belongs to, going by their names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from napari import layers

from ...io.file_names import folded
from ...io.images.folders import listing
from .source import split_channels


def image_named_like(
    marks: str | Path, viewer_layers: Sequence[layers.Layer]
) -> layers.Image | Path | None:
    """The one image whose file's name begins with the most of the same words.

    So a.geojson, a.tif.geojson and "a marks.geojson" go with a.tif, and 01_marks with 01_image.

    Returns
    -------
    napari.layers.Image, Path or None
        Its layer; or its file, if that lies beside the marks and is not open.
    """
    marks, files = Path(marks), dict[layers.Image | Path, Path]()
    for layer in viewer_layers:
        opened = isinstance(layer, layers.Image) and layer.source.path
        if opened and split_channels(viewer_layers, layer)[0] is layer:
            files[layer] = Path(layer.source.path)
    with suppress(ValueError):
        files |= {file: file for file in listing(marks.parent)[0]}
    scores = {
        image: (*likeness, not isinstance(image, Path), file.parent == marks.parent)
        for image, file in files.items()
        if (likeness := _likeness(marks.name, file.name))
    }
    top = max(scores.values(), default=None)
    best = [image for image, score in scores.items() if score == top]
    return best[0] if len(best) == 1 else None


def owner_of(
    layer: layers.Layer, viewer_layers: Sequence[layers.Layer]
) -> layers.Image | Path | None:
    """As `image_named_like`, for the file that a layer was opened from."""
    return image_named_like(layer.source.path, viewer_layers) if layer.source.path else None


def _likeness(marks: str, image: str) -> tuple[int, bool] | None:
    """How many words the names begin with alike, and whether those are all of the image's."""
    words, own = (re.findall(r"[^\W_]+", folded(name)) for name in (marks, image))
    shared = len(list(takewhile(bool, map(str.__eq__, words, own[:-1]))))
    # Names that go on with other numbers, as section_1 and section_2, are of other images.
    following = (each[shared : shared + 1] for each in (words, own[:-1]))
    if not shared or all(each and re.search(r"\d", each[0]) for each in following):
        return None
    return shared, shared == len(own) - 1

"""A button that leads from one uncertain place to the next, where a new mark helps most."""

from functools import partial

import numpy as np

from ...core.method import Progress
from ...data.annotations import Annotations
from ...data.marks import Marks
from ...data.windows import Plane, Tile, area
from ...pipeline.prediction.prediction import LABELS, UNCERTAINTY, Prediction
from ..image_layers import ImageLayers
from ..workspace import Workspace
from .layout import button
from .status import Status

#: The mean uncertainty, the plane, x and y.
Place = tuple[float, Plane, float, float]

# A place is a cell this wide, since every boundary is uncertain for a pixel or two.
_CELL = 24
# Of a larger image, a sample of tiles is searched.
_MOST_PIXELS = 16_000_000
_PLACES, _VIEW_CELLS = 20, 8


def uncertain_places(
    prediction: Prediction, annotations: Annotations | None, progress: Progress
) -> list[Place]:
    """The most uncertain first, well apart, and none on a mark."""
    result, image = prediction.result(UNCERTAINTY), prediction.image
    tiles = result.tiles()
    count = max(_MOST_PIXELS // area(tiles[0].window), 1)
    tiles = [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))[:count]]
    marks = Marks(annotations or Annotations(), image, prediction.plane_shape)
    down, across = np.divide(image.plane_shape(), prediction.plane_shape).tolist()
    cells = [
        (score, tile.plane, x * across, y * down)
        for tile, values in result.stream(tiles, progress)
        for score, x, y in _best_cells(tile, values[0], marks.ids(tile) != 0)
    ]
    places: list[Place] = []
    for cell in sorted(cells, reverse=True):
        near = (p for p in places if p[1] == cell[1])
        if all(np.hypot(p[2] - cell[2], p[3] - cell[3]) > 3 * _CELL * across for p in near):
            places.append(cell)
        if len(places) == _PLACES:
            break
    return places


def _best_cells(tile: Tile, values: np.ndarray, marked: np.ndarray) -> list[list[float]]:
    starts = [np.arange(0, size, _CELL) for size in values.shape]
    sums, taken = (
        np.add.reduceat(np.add.reduceat(each, starts[0], 0, np.float32), starts[1], 1)
        for each in (values, marked)
    )
    rows, columns = (
        span.start + (at + np.minimum(at + _CELL, size)) / 2
        for span, at, size in zip(tile.window, starts, values.shape, strict=True)
    )
    scores = sums * (taken == 0) / min(_CELL**2, values.size)
    found = np.column_stack([each.ravel() for each in (scores, *np.meshgrid(columns, rows))])
    return found[found[:, 0] > 0][np.argsort(-found[found[:, 0] > 0, 0])[: 10 * _PLACES]].tolist()


class UncertainPlaces:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, self.status = workspace, status
        self.button = button(
            "Go to the most uncertain place",
            "A new mark helps most there. Press again for the next such place.",
            status.guarded(self.go),
        )
        self._prediction: Prediction | None = None
        self._places: list[Place] = []

    def go(self) -> None:
        current = self.workspace.required()
        if (prediction := current.overlay(LABELS).prediction) is None:
            raise ValueError("There are no labels yet. Mark two classes, or press Run.")
        if prediction is self._prediction and self._places:
            return self._visit(current, prediction, self._places)
        search = partial(uncertain_places, prediction, current.annotations())
        self.status.start("Searching", search, partial(self._visit, current, prediction))

    def _visit(self, current: ImageLayers, prediction: Prediction, places: list[Place]) -> None:
        if current is not self.workspace.current:
            return
        if not places:
            return self.status.say("The model is sure of every place that has no mark.")
        self._prediction, ((score, plane, x, y), *self._places) = prediction, places
        viewer, frame = current.viewer, current.source.frame()
        frame.go_to(viewer, dict(zip(prediction.image.plane_axes, plane, strict=True)), x, y)
        side = _VIEW_CELLS * _CELL * prediction.reader.grid.downsample * frame.pixel_side()
        viewer.scene.camera.zoom = min(viewer.canvas.size) / side
        self.status.say(f"The middle of the view has an uncertainty of {score:.0%}. Mark it.")

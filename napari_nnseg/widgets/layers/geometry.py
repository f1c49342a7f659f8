"""Between napari's layers, each with a transform of its own, and the pixels of one image."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import shapely
from napari import Viewer
from napari.layers import Layer, Shapes
from numpy.typing import NDArray

from ...data.annotations import Shape
from ...data.axes import CHANNEL_AXES
from ...data.coordinates import covering, from_centres, to_centres
from ...data.image import Image
from ...data.raster import footprint
from ...data.windows import Tile, whole
from ...io.images.arrays import LazyArray

Matrix = NDArray[np.float64]


def to_world(layer: Layer, units: Sequence[Any] | None = None) -> Matrix:
    """A layer's whole transform as a homogeneous matrix, in ``units`` if there are any."""
    # napari converts one point at a time. A long step keeps a large shift from costing digits.
    step, ndim = 2.0**14, layer.ndim
    origin = np.array(layer.data_to_world(np.zeros(ndim)))
    ends = np.array([layer.data_to_world(axis) for axis in step * np.eye(ndim)])
    matrix = np.eye(ndim + 1)
    matrix[:-1] = np.column_stack([(ends - origin).T / step, origin])
    for row, own, wanted in zip(
        matrix[-2::-1], layer.units[::-1], (units or ())[::-1], strict=False
    ):
        if own != wanted and own.is_compatible_with(wanted):
            row *= (1 * own).to(wanted).magnitude
    return matrix


def spacing_of(layer: Layer, dims: str) -> tuple[dict[str, float], bool]:
    """`Image.spacing` and `Image.calibrated`."""
    steps = np.linalg.norm(to_world(layer)[:-1, :-1], axis=0).tolist()
    found = {
        a: (step, u) for a, step, u in zip(dims, steps, layer.units, strict=True) if a in "ZYX"
    }
    lengths = {
        axis: float((step * unit).to("micrometer").magnitude)
        for axis, (step, unit) in found.items()
        if unit.is_compatible_with("micrometer")
    }
    if {"Y", "X"} <= lengths.keys():
        return lengths, True
    return {axis: step for axis, (step, _) in found.items()}, False


def placement(
    layer: Layer, dims: str, shown: str, coarser: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """The attributes that lay a layer with axes ``shown`` exactly on ``layer``.

    ``shown`` ends with some of ``dims``, and may begin with axes of its own. Along the axes in
    ``coarser``, its pixels are that many times as wide.
    """
    shared = min(len(dims), len(shown))
    own = len(shown) - shared
    scale = np.concatenate([np.ones(own), layer.scale[-shared:]])
    translate = np.concatenate([np.zeros(own), layer.translate[-shared:]])
    total, plain = np.eye(len(shown) + 1), np.diag([*scale, 1])
    total[own:, own:] = to_world(layer)[-shared - 1 :, -shared - 1 :]
    plain[:-1, -1] = translate
    affine = total @ np.linalg.inv(plain)
    factors = np.array([(coarser or {}).get(axis, 1) for axis in shown])
    names = ["class" if axis == "K" else axis for axis in shown[:own]]
    return {
        "scale": scale * factors,
        "translate": translate + scale * (factors - 1) / 2,
        "affine": np.eye(len(affine)) if np.allclose(affine, np.eye(len(affine))) else affine,
        "units": ("pixel",) * own + layer.units[-shared:],
        "axis_labels": (*names, *layer.axis_labels[-shared:]),
    }


@dataclass(frozen=True, eq=False)
class Frame:
    """Where an image lies in a viewer at one moment."""

    #: The letter of each of the layer's dimensions. An RGB layer's colours are not among them.
    dims: str
    matrix: Matrix
    #: The world's, where the layers' units agree.
    units: Sequence[Any] | None = None
    #: The sliders' position in the world.
    point: Sequence[float] = ()

    @classmethod
    def of(cls, viewer: Viewer, layer: Layer, dims: str) -> Self:
        units = viewer.dims.units
        return cls(dims, to_world(layer, units), units, viewer.dims.point)

    @property
    def plane_axes(self) -> str:
        return "".join(axis for axis in self.dims if axis not in CHANNEL_AXES + "YX")

    def from_layer(self, layer: Layer) -> Matrix:
        """From a layer's coordinates to the image's. The sliders stand in for axes it lacks."""
        rows = to_world(layer, self.units)[-len(self.dims) - 1 :]
        if lacking := len(self.dims) + 1 - len(rows):
            filler = np.zeros((lacking, rows.shape[1]))
            filler[:, -1] = self.point[-len(self.dims) :][:lacking]
            rows = np.vstack([filler, rows])
        return np.linalg.solve(self.matrix, rows).astype(np.float64)

    def spanned_by(self, layer: Layer) -> str:
        """The axes along which napari shows a layer on every plane, for it has no such axis."""
        return "".join(a for a in self.dims[: -layer.ndim] if a in self.plane_axes)

    def plane_and_points(self, pixels: Matrix) -> tuple[dict[str, int], Matrix]:
        """From rows of the image's coordinates."""
        columns = dict(zip(self.dims, pixels.T, strict=False))
        plane = {axis: round(float(columns[axis][0])) for axis in self.plane_axes}
        return plane, from_centres(np.column_stack([columns["Y"], columns["X"]])).round(7)

    def view(self, viewer: Viewer, image: Image) -> Tile:
        """What is on screen."""
        camera, displayed = viewer.scene.camera, list(viewer.dims.displayed)
        corners = np.tile([*self.point, 1.0], (4, 1))
        if flat := len(displayed) == 2:
            signs = np.array(list(itertools.product((-0.5, 0.5), repeat=2)))
            corners[:, displayed] = camera.center[-2:] + signs * viewer.canvas.size / camera.zoom
        pixels = np.linalg.solve(self.matrix, corners[:, -len(self.matrix) :].T).T
        plane, points = self.plane_and_points(pixels)
        window = covering([*points.min(axis=0), *points.max(axis=0)], image.plane_shape())
        return Tile(
            tuple(int(np.clip(plane[a], 0, image.sizes[a] - 1)) for a in image.plane_axes),
            window if flat else whole(image.plane_shape()),
        )

    def go_to(self, viewer: Viewer, plane: Mapping[str, int], x: float, y: float) -> None:
        """Move the sliders and the camera to a point of the image."""
        ndim = len(self.dims)
        now = np.linalg.solve(self.matrix, [*self.point[-ndim:], 1])
        wanted = {**plane, **dict(zip("YX", to_centres([[x, y]])[0], strict=True))}
        pixel = [wanted.get(axis, at) for axis, at in zip(self.dims, now, strict=False)]
        world = np.array([*self.point[:-ndim], *(self.matrix @ [*pixel, 1])[:-1]])
        viewer.dims.point = tuple(world)
        viewer.scene.camera.center = tuple(world[list(viewer.dims.displayed)])

    def pixel_side(self, matrix: Matrix | None = None) -> float:
        """How much a matrix, by default the image's own, stretches lengths in the plane."""
        rows = (self.matrix if matrix is None else matrix)[[self.dims.index(a) for a in "YX"], :-1]
        return float(np.linalg.det(rows @ rows.T) ** 0.25)


def shapes_of(
    layer: Shapes, frame: Frame, ids: Sequence[int], regions: bool = False
) -> tuple[Shape, ...]:
    """A layer's shapes on the image's pixels, the lowest first."""
    matrix = frame.from_layer(layer)
    stretch, across = frame.pixel_side(matrix), [frame.dims.index(a) for a in frame.plane_axes]
    everywhere = frame.spanned_by(layer) if regions else ""
    names = layer.features.get("name", [""] * len(ids))
    shapes = []
    for number, (vertices, kind, width, id, name) in enumerate(
        zip(layer.data, layer.shape_type, layer.edge_width, ids, names, strict=True), start=1
    ):
        pixels = vertices @ matrix[:-1, :-1].T + matrix[:-1, -1]
        if across and (depth := np.ptp(pixels[:, across], axis=0)).max() > 0.5:
            raise ValueError(
                f"Shape {number} of {layer.name!r} runs along {frame.plane_axes[depth.argmax()]}: "
                "it was drawn with the axes rolled. Redraw it on a YX plane, or correct the axes."
            )
        plane, points = frame.plane_and_points(pixels)
        rest = {
            "plane": {axis: at for axis, at in plane.items() if axis not in everywhere},
            "name": name if isinstance(name, str) else "",
        }
        shapes.append(_shape(kind, points, id, width * stretch, rest))
    return tuple(shapes[at] for at in np.argsort(layer.z_index, kind="stable"))


def _shape(kind: str, points: Matrix, id: int, width: float, rest: dict[str, Any]) -> Shape:
    if kind == "ellipse":
        return Shape.ellipse(points, id, **rest)
    if kind in ("line", "path") or len(points) < 3:
        return Shape(shapely.LineString(points), id, width=round(width, 7), **rest)
    outline = shapely.Polygon(points)
    if kind == "polygon" and not outline.is_valid:
        outline = _even_odd(points) or outline
    return Shape(outline, id, kind="rectangle" if kind == "rectangle" else "", **rest)


def _even_odd(points: Matrix) -> shapely.Geometry | None:
    """What napari fills: an outline reaches a hole by a bridge that it crosses twice."""
    path: dict[tuple[float, ...], None] = {}
    areas = []
    for point in map(tuple, [*points.tolist(), points[0].tolist()]):
        loop = [point]
        while point in path:
            loop.append(path.popitem()[0])
        path[point] = None
        if len(loop) > 3:
            parts = shapely.get_parts(shapely.make_valid(shapely.Polygon(loop)))
            areas += [part for part in parts if part.area]
    return reduce(shapely.symmetric_difference, areas) if areas else None


def vertices_of(shape: Shape, dims: str) -> list[tuple[Matrix, str]]:
    """A shape as napari's vertices and shape types, for a layer on the image's own pixels."""
    found = []
    for part in shapely.get_parts(shapely.get_parts(shape.geometry)):
        if part.geom_type == "Point":
            part = footprint(Shape(part, width=shape.width))
        points, kind = _outline(part, shape.kind)
        columns = dict(zip("YX", to_centres(points).T, strict=True))
        filled = [columns.get(a, np.full(len(points), shape.plane.get(a, 0))) for a in dims]
        found.append((np.column_stack(filled), kind))
    return found


def _outline(part: shapely.Geometry, kind: str) -> tuple[Matrix, str]:
    if part.geom_type != "Polygon":
        return shapely.get_coordinates(part), "path"
    outer, *holes = (shapely.get_coordinates(ring) for ring in shapely.get_rings(part))
    if holes:
        return np.vstack([outer, *(np.vstack([hole, outer[:1]]) for hole in holes)]), "polygon"
    points = outer[:-1]
    if kind == "ellipse" and len(points) % 4 == 0:
        centre = points.mean(axis=0)
        first, second = points[[0, len(points) // 4]] - centre
        box = centre + np.array([-first - second, first - second, first + second, second - first])
        drawn = Shape.ellipse(box).geometry
        # Another program's ellipse has other vertices, and stays a polygon to mark the same pixels.
        if shapely.hausdorff_distance(drawn, part) < 0.01 and len(drawn.exterior.coords) == len(
            outer
        ):
            return box, "ellipse"
    return points, "rectangle" if kind == "rectangle" and len(points) == 4 else "polygon"


class PaintOnImage:
    """A Labels layer as an array shaped like an image's labels: what is seen at each pixel."""

    def __init__(
        self,
        layer: Layer,
        frame: Frame,
        image: Image,
        regions: bool = False,
        data: LazyArray | None = None,
    ) -> None:
        """``data`` stands in for the layer's own."""
        self.shape, self.dtype = image.label_shape(), np.dtype(layer.dtype)
        self._data = data or (layer.data[0] if layer.multiscale else layer.data)
        self._axes, self._sizes = image.label_axes, image.sizes
        self._dims = frame.dims[-layer.ndim :]
        matrix = frame.from_layer(layer)
        self._only = {
            axis: round(matrix[frame.dims.index(axis), -1])
            for axis in ("" if regions else frame.spanned_by(layer))
        }
        # Where the layer has more axes than the image, the sliders pick the plane.
        more = layer.ndim - len(self._dims)
        here = layer.world_to_data(frame.point)[:more]
        self._leading = tuple(np.clip(np.rint(here), 0, np.subtract(self._data.shape, 1)[:more]))
        self._inverse = np.linalg.inv(matrix[-len(self._dims) - 1 :, more:])

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        # Strokes count whichever channel's slice they were painted on.
        channels = [axis for axis in self._dims if axis in CHANNEL_AXES]
        spans = [np.arange(self._sizes[axis]) for axis in channels]
        spans += [np.arange(*s.indices(n)) for s, n in zip(index, self.shape, strict=True)]
        grid = dict(zip([*channels, *self._axes], np.ix_(*spans), strict=True))
        values = np.broadcast_to(self._under(grid), [len(span) for span in spans])
        for axis, at in self._only.items():
            values = values * (grid[axis] == at)
        return values.max(axis=tuple(range(len(channels))))

    def _under(self, grid: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        positions, box, inside = [], [], np.True_
        sizes = self._data.shape[len(self._leading) :]
        for row, size in zip(self._inverse, sizes, strict=False):
            terms = (w * grid[a] for w, a in zip(row, self._dims, strict=False) if abs(w) > 1e-12)
            at = np.floor(sum(terms) + row[-1] + 0.5 + 1e-9).astype(np.intp)
            inside = inside & (at >= 0) & (at < size)
            at = at.clip(0, size - 1)
            box.append(slice(at.min(), at.max() + 1))
            positions.append(at - at.min())
        values = np.asarray(self._data[(*map(int, self._leading), *box)])
        return values[tuple(positions)] * inside if values.any() else np.zeros((), self.dtype)

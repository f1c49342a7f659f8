"""What a user marked: shapes or painted pixels, with classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from .arrays import Sliceable
from .classes import LabelClass, check_class_count, check_classes, default_class
from .image import Image, ImageLike

#: Far past any slide, and small enough for areas to stay exact in floats.
MAX_COORDINATE = 1e9
#: Among corrections, shapes of these kinds fix whole objects.
SPLIT, MERGE, DELETE, ADD = OBJECT_FIXES = "split", "merge", "delete", "add"
#: Among corrections, such a shape says that the object under it is of the kind that it names.
EXAMPLE = "example"


@dataclass(frozen=True)
class Shape:
    """An area, line or point, in (x, y) pixels with whole numbers at pixel corners."""

    geometry: shapely.Geometry
    #: 0 for no class.
    class_id: int = 0
    #: Such as {"Z": 3}. Along other axes a mark is on the first plane, and a region on them all.
    plane: Mapping[str, int] = field(default_factory=dict)
    #: The thickness of a line or point in pixels.
    width: float = 1.0
    #: "rectangle" or "ellipse" where an editor should keep it one. Only the geometry marks pixels.
    #: Or one of `OBJECT_FIXES`, or `EXAMPLE`.
    kind: str = ""
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.geometry, shapely.Geometry):
            raise ValueError("A shape needs a shapely geometry, such as shapely.Polygon(points).")
        if not isinstance(self.class_id, Real) or self.class_id % 1:
            raise ValueError(
                f"A shape's class is a whole number; got {self.class_id!r}. A LabelClass gives "
                "that number a name."
            )
        if not all(isinstance(at, Real) and at % 1 == 0 for at in self.plane.values()):
            raise ValueError(f"Planes are counted in whole numbers; got {dict(self.plane)}.")
        object.__setattr__(self, "class_id", int(self.class_id))
        object.__setattr__(self, "plane", {key.upper(): int(at) for key, at in self.plane.items()})
        numbers = np.append(shapely.get_coordinates(self.geometry), self.width)
        if self.geometry.is_empty or not (np.abs(numbers) < MAX_COORDINATE).all():
            raise ValueError(
                f"A shape needs coordinates and a width, all within {MAX_COORDINATE:g} pixels. "
                "Delete it or draw it again."
            )

    def on(self, sizes: Mapping[str, int]) -> Self:
        """The shape on an image with these numbers of planes, by axis.

        Programs give the position in a plain stack as Z, or as T, whatever the stack holds. So if
        the image has just one of the two, a position along the other is a position along that.
        """
        for lacking, other in ("ZT", "TZ"):
            moves = self.plane.get(lacking) and not self.plane.get(other)
            if moves and sizes.get(lacking, 1) == 1 < sizes.get(other, 1):
                plane = {axis: at for axis, at in self.plane.items() if axis != lacking}
                return replace(self, plane=plane | {other: self.plane[lacking]})
        return self

    @classmethod
    def rectangle(
        cls, x: float, y: float, width: float, height: float, class_id: int = 0, **rest: Any
    ) -> Self:
        """An upright rectangle.

        Parameters
        ----------
        x, y : float
            Its top left corner, in pixels.
        width, height : float
        class_id : int
        **rest
            Other fields, such as ``plane`` and ``name``.

        Returns
        -------
        Shape
        """
        return cls(shapely.box(x, y, x + width, y + height), class_id, kind="rectangle", **rest)

    @classmethod
    def ellipse(cls, corners: ArrayLike, class_id: int = 0, **rest: Any) -> Self:
        """An ellipse, which may be turned.

        Parameters
        ----------
        corners : (4, 2) array_like
            The (x, y) corners of its box, in order around it.
        class_id : int
        **rest
            Other fields, such as ``plane`` and ``name``.

        Returns
        -------
        Shape
        """
        box = np.asarray(corners, float)
        angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, np.newaxis]
        outline = (np.cos(angles) * (box[1] - box[0]) + np.sin(angles) * (box[3] - box[0])) / 2
        return cls(shapely.Polygon(box.mean(axis=0) + outline), class_id, kind="ellipse", **rest)


@dataclass(frozen=True, eq=False)
class Annotations:
    """The marks on one image. A later shape lies on top, and all lie on top of the paint."""

    shapes: tuple[Shape, ...] = ()
    #: May include classes with no marks. An id that is marked but not listed gets a default.
    classes: tuple[LabelClass, ...] = ()
    #: Class ids shaped like the image without its channels; 0 is unmarked.
    painted: Sliceable | None = None

    def __post_init__(self) -> None:
        shapes, listed = tuple(self.shapes), [LabelClass(*each) for each in self.classes]
        unlisted = {shape.class_id for shape in shapes} - {0, *(each.id for each in listed)}
        classes = (*listed, *map(default_class, sorted(unlisted)))
        check_class_count(len(classes))
        check_classes(classes)
        object.__setattr__(self, "shapes", shapes)
        object.__setattr__(self, "classes", classes)
        if self.painted is not None:
            object.__setattr__(self, "painted", _as_paint(self.painted))


#: What users may pass as marks or regions. See `as_annotations`.
AnnotationsLike = Annotations | Shape | Sequence[Shape] | ImageLike | LabelClass | int


def _as_paint(marks: Any) -> Sliceable:
    """One array: of a pyramid the finest level, and with masked pixels unmarked."""
    if isinstance(marks, Image):
        marks = marks.levels
    if isinstance(marks, Sequence) and len(marks) and len(getattr(marks[0], "shape", ())) > 1:
        marks = marks[0]
    if np.ma.isMaskedArray(marks):
        return marks.filled(0)
    return marks if hasattr(marks, "shape") and hasattr(marks, "dtype") else np.asarray(marks)


def as_annotations(marks: AnnotationsLike, label_shape: tuple[int, ...]) -> Annotations:
    """Whatever a user may pass as marks or regions, as `Annotations`.

    Parameters
    ----------
    marks : Annotations, shapes, array, LabelClass or int
        An array holds class ids. One class, or its id, marks the whole image.
    label_shape : tuple of int
        The image's shape without its channels.

    Returns
    -------
    Annotations
    """
    if isinstance(marks, Annotations):
        return marks
    if isinstance(marks, str | PathLike):
        raise ValueError(f"Open {marks} with read_annotations() first.")
    if isinstance(marks, int | np.integer | LabelClass):
        label = marks if isinstance(marks, LabelClass) else default_class(int(marks))
        return Annotations((), (label,), np.broadcast_to(label.id, label_shape))
    if isinstance(marks, shapely.Geometry):
        marks = Shape(marks)
    if isinstance(marks, Shape):
        marks = [marks]
    if isinstance(marks, list | tuple) and all(isinstance(each, Shape) for each in marks):
        return Annotations(tuple(marks))
    return Annotations(painted=_as_paint(marks))

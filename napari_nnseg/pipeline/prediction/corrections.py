"""What a user painted over a result. A shape with no class erases: its pixels get the label 0."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.blocks import Array
from ...data.annotations import ADD, EXAMPLE, OBJECT_FIXES, Annotations
from ...data.image import Image
from ...data.marks import Marks
from ...data.windows import Tile
from ..tiling.result import Result


def corrected(result: Result, corrections: Annotations | None) -> Result:
    """Lay corrections over labels. Nothing is computed yet.

    Parameters
    ----------
    result : Result
        Labels.
    corrections : Annotations or None
        On the image's finest level, with the ids of the result's classes. Shapes whose kind is
        one of `OBJECT_FIXES` apply to its objects, and of those only "add" paints.

    Returns
    -------
    Result
        With any class that only the corrections have.
    """
    if corrections is None or (not corrections.shapes and corrections.painted is None):
        return result
    result, corrections = with_fixes(result, corrections), painting(corrections)
    layout = result.layout
    used = {shape.class_id for shape in corrections.shapes}
    added = (c for c in corrections.classes if c.id in used or corrections.painted is not None)
    classes = tuple(sorted(({c.id: c for c in added} | {c.id: c for c in result.classes}).values()))
    dtype = np.result_type(layout.dtype, np.min_scalar_type(max([0, *(c.id for c in classes)])))
    sizes: Mapping[str, int] = layout.sizes | dict(zip("YX", result.full_shape, strict=True))
    frame = Image((np.broadcast_to(False, tuple(sizes.values())),), layout.axes)
    compute = partial(
        _compute, result.compute, Marks(corrections, frame, layout.plane_shape), dtype
    )
    return replace(result, layout=layout._replace(dtype=dtype), compute=compute, classes=classes)


def with_fixes(result: Result, corrections: Annotations) -> Result:
    """With the corrections that apply to whole objects, and without those that paint."""
    if not (objects := result.objects):
        return result
    ids = objects.recipe.ids
    fixes = (
        replace(each, class_id=each.class_id if each.class_id in ids else ids[0])
        for each in corrections.shapes
        if each.kind in OBJECT_FIXES
    )
    return replace(result, objects=replace(objects, fixes=(*objects.fixes, *fixes)))


def painting(corrections: Annotations) -> Annotations:
    """Without the shapes that only fix objects, or say of what kind one is."""
    shapes = (
        each
        for each in corrections.shapes
        if each.kind not in (*OBJECT_FIXES, EXAMPLE) or (each.kind == ADD and each.class_id)
    )
    return replace(corrections, shapes=tuple(shapes))


def laid_over(labels: Array, corrections: Marks, tile: Tile) -> Array:
    """A tile's (1, rows, columns) labels with the corrections, in an array of the same type."""
    ids = corrections.ids(tile)
    return np.where(ids != 0, ids.clip(0).astype(labels.dtype), labels)


def _compute(
    compute: Callable[[Tile], Array], corrections: Marks, dtype: np.dtype, tile: Tile
) -> Array:
    return laid_over(compute(tile).astype(dtype, copy=False), corrections, tile)

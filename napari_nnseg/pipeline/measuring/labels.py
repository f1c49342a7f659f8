"""Labels as users hold them, as a `Result` to measure or write."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np

from ...data.axes import checked_axes
from ...data.classes import LabelClass
from ...data.image import Image, ImageLike, as_image
from ..prediction.prediction import Prediction
from ..tiling.result import Result

#: A class's name or id, or several.
ClassChoice = str | int | Iterable[str | int]
#: An array of ids, ``model.on(image)``, or what `read_labels` gives.
LabelsLike = ImageLike | Prediction | Result


class LabelFacts(TypedDict, total=False):
    """What an array of labels does not say of itself. See `as_result`."""

    classes: Sequence[LabelClass] | None
    axes: str | None
    pixel_size: float | None
    spacing: Mapping[str, float] | None


def as_result(
    labels: LabelsLike,
    image: ImageLike | None = None,
    classes: Sequence[LabelClass] | None = None,
    axes: str | None = None,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
) -> tuple[Result, Image | None]:
    """The labels, and the image that they lie on if it is known.

    ``labels`` is an array, ``model.on(image)`` or a `Result`. ``axes``, ``pixel_size`` and
    ``spacing`` are the image's, as for `train`; with no image, they are the labels' own.

    Returns
    -------
    result : Result
    image : Image or None
    """
    if isinstance(labels, Prediction):
        image, labels = labels.image if image is None else image, labels.result()
    if image is not None:
        image = as_image(image, axes, pixel_size, spacing)
    if not isinstance(labels, Result):
        shape = () if isinstance(labels, Image) else getattr(labels, "shape", ())
        if image is None and axes is None and len(shape) > 2:
            raise ValueError(
                f'Name the axes of these {shape} labels: set the option axes to "ZYX", say.'
            )
        unmasked = labels.filled(0) if isinstance(labels, np.ma.MaskedArray) else labels
        own = as_image(unmasked, image.label_axes if image else axes)
        if own.dtype.kind == "f" or own.n_channels > 1:
            raise ValueError(
                f"Labels are whole numbers with no channels; these are {own.dtype}, {own.axes}."
            )
        labels = Result.of_labels(own, ())
    if classes is not None:
        labels = replace(labels, classes=tuple(classes))
    if named := (image.label_axes if image else axes):
        labels = _renamed(labels, named.upper(), strict=image is None)
    if image is not None:
        _check_fit(labels, image)
        labels = replace(labels, full_shape=image.plane_shape())
        if image.spacing and not (labels.spacing and labels.calibrated):
            labels = _spaced(labels, image)
    if pixel_size is not None or spacing:
        labels = _spaced(labels, as_image(blank_image(labels), None, pixel_size, spacing))
    return labels, image


def blank_image(result: Result) -> Image:
    """Stands in for the full-size image that the labels lie on, and takes no memory."""
    sizes = result.layout.sizes | dict(zip("YX", result.full_shape, strict=True))
    return Image((np.broadcast_to(False, tuple(sizes.values())),), result.layout.axes)


def _renamed(result: Result, axes: str, strict: bool) -> Result:
    """A file's planes may be called Z when they are times. Rows and columns stay as they are."""
    layout = result.layout
    alike = [[axis if axis in "CSYX" else "" for axis in each] for each in (axes, layout.axes)]
    if strict and alike[0] != alike[1]:
        raise ValueError(f"These labels are {layout.axes}; they cannot be read as {axes}.")
    if alike[0] != alike[1] or (set(axes) == set(layout.axes) and not strict):
        return result
    return replace(result, layout=layout._replace(axes=checked_axes(axes, layout.shape)))


def _check_fit(result: Result, image: Image) -> None:
    layout = result.layout
    frames = [image.plane_shape(level) for level in range(len(image.levels))]
    ours, its = (
        {axis: each.sizes[axis] for axis in each.plane_axes if each.sizes[axis] > 1}
        for each in (layout, image)
    )
    if ours != its or not (layout.plane_shape in frames or result.full_shape == frames[0]):
        raise ValueError(
            f"The labels are {layout.shape} ({layout.axes}), and the image without its channels "
            f"is {image.label_shape()} ({image.label_axes}). Give the image that was labelled."
        )


def _spaced(result: Result, image: Image) -> Result:
    """With the image's pixel size. The labels may be on a coarser level of it."""
    steps = dict(zip("YX", np.divide(result.full_shape, result.layout.plane_shape), strict=True))
    spacing = {axis: float(size * steps.get(axis, 1)) for axis, size in image.spacing.items()}
    kept = result.spacing if result.calibrated == image.calibrated else {}
    return replace(result, spacing={**kept, **spacing}, calibrated=image.calibrated)


def ignored_ids(classes: Sequence[LabelClass], ignore: ClassChoice = ()) -> set[int]:
    """Those of the classes that are marked as ignored, and of those that ``ignore`` names."""
    ids = {each.id for each in classes if each.ignored}
    several = isinstance(ignore, Iterable) and not isinstance(ignore, str | LabelClass)
    for choice in ignore if several else [ignore]:  # type: ignore[union-attr]
        wanted = choice.name if isinstance(choice, LabelClass) else str(choice)
        found = [each.id for each in classes if wanted in (each.name, each.name.rstrip("*"))]
        found = found or [each.id for each in classes if wanted == str(each.id)]
        if not classes and wanted.isdecimal():
            found = [int(wanted)]
        if not found:
            names = ", ".join(f"{each.name!r} ({each.id})" for each in classes[:20])
            known = f"The classes are {names}" if classes else "These labels have ids, not names"
            raise ValueError(f"There is no class {wanted!r} to ignore. {known}.")
        ids.update(found)
    return ids


def class_names(classes: Sequence[LabelClass], ids: Iterable[int]) -> list[str]:
    """The name of each id; one that has no class is named by its number."""
    names = {each.id: each.name for each in classes}
    return [names.get(id) or str(id) for id in ids]


def physical_sizes(result: Result) -> dict[str, float]:
    """A pixel's area and volume by column heading, as far as they are known."""
    spacing = result.spacing if result.calibrated else {}
    if not {"Y", "X"} <= spacing.keys():
        return {}
    area = spacing["Y"] * spacing["X"]
    if "Z" in spacing and result.layout.sizes.get("Z", 1) > 1:
        return {"area_um2": area, "volume_um3": area * spacing["Z"]}
    return {"area_um2": area}


def measurable(
    labels: LabelsLike, image: ImageLike | None, **facts: Unpack[LabelFacts]
) -> tuple[Result, Image | None]:
    """As `as_result`, but refuses probabilities, maps and pictures."""
    result, image = as_result(labels, image, **facts)
    if not result.layout.kind.discrete:
        raise ValueError("Only labels can be measured. Ask the model for its labels.")
    return result, image

"""`train` and `segment`: from whatever a script passes to a model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from ..core.method import Progress
from ..core.progress import part_of
from ..core.registry import DEFAULT_METHOD, method_named
from ..data.annotations import AnnotationsLike, Shape, as_annotations
from ..data.classes import LabelClass
from ..data.image import ImageLike, as_image
from .model.model import Model
from .prediction.prediction import LABELS
from .training.job import prepare
from .training.settings import TrainingSettings


def train(
    image: ImageLike | Sequence[ImageLike],
    annotations: AnnotationsLike | Sequence[AnnotationsLike | None] | None = None,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    seed: int = 0,
    *,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    downsample: float = 1.0,
    match: bool = False,
    channels: Sequence[int | str] | int | str | None = None,
    objects: Sequence[int | str] | int | str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """Learn to label pixels from a few marks.

    Parameters
    ----------
    image : array, Image, or a list of them
        NumPy, dask, zarr or xarray. Only the surroundings of the marks are read. A list is several
        images, unless ``annotations`` is for one image: then it is a pyramid, finest first.
    annotations : array, Annotations, or a list with one per image
        An array of class ids is shaped like the image without its channels; 0 is unmarked. A class
        id or `LabelClass` marks a whole image. Optional for ``kohonen``, ``svd`` and ``edges``.
    method : str
        ``adaptive``, ``pretrained``, ``cells``, ``bpn``, ``cpn``, ``bpn-cpn``, ``kohonen``,
        ``svd``, ``edges`` or ``trace``.
    axes : str
        Such as "CYX" or "TZYX". Not needed for grey or RGB pictures, or if the image declares them.
    seed : int
        The same seed gives the same model.
    pixel_size, spacing : float, dict
        Micrometres per pixel, alone or per axis as in ``{"Z": 2, "Y": 0.5, "X": 0.5}``.
    downsample : float
        Work on pixels this many times as wide as the image's finest.
    match : bool
        Match brightness and stain between images, now and whenever the model predicts.
    channels : str, int, or a list of them
        Learn from these channels only, by name or by position from 0. By default, from all.
    objects : str, int, or a list of them
        The classes, by name or id, whose pixels are objects to separate and count.
    progress : callable
        Called with the share that is done, from 0 to 1.
    **options
        The method's own; and for objects ``diameter``, ``splitting``, ``around`` and ``ring``.

    Returns
    -------
    Model
    """
    arrays, marks = _paired(image, annotations)
    images = [as_image(each, axes, pixel_size, spacing) for each in arrays]
    if len(images) > 1:
        images = [replace(each, name=each.name or f"image {n}") for n, each in enumerate(images, 1)]
    given = [
        None if each is None else as_annotations(each, source.label_shape())
        for each, source in zip(marks, images, strict=True)
    ]
    settings: dict[str, Any] = {
        "downsample": downsample,
        "match": match,
        "seed": seed,
        "channels": channels,
    }
    later = {
        name: options.pop(name) for name in TrainingSettings().adjustments() if name in options
    }
    if later and objects is None and not method_named(method).outlined:
        raise ValueError(f"The option {min(later)} needs the option objects. Name their class.")
    settings |= {"objects": objects, **later}
    job = prepare(images, given, method, options, TrainingSettings.from_values(settings))
    for note in job.notes:
        warnings.warn(note, stacklevel=2)
    return job.learn(progress)


def segment(
    image: ImageLike,
    annotations: AnnotationsLike | None = None,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    seed: int = 0,
    *,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    output: str = LABELS,
    within: AnnotationsLike | None = None,
    lazy: bool | None = None,
    tile_size: int | None = None,
    progress: Progress | None = None,
    **training: Any,
) -> Any:
    """`train` on one image, and label it.

    Parameters
    ----------
    image, annotations, method, axes, seed, pixel_size, spacing, progress, **training
        As for `train`.
    output, within, lazy, tile_size
        As for `Model.predict`.

    Returns
    -------
    ndarray or dask array
        Class ids, shaped like the image without its channels; or another ``output``.
    """
    source = as_image(image, axes, pixel_size, spacing)
    learning, labelling = part_of(progress, 0, 0.5), part_of(progress, 0.5, 1)
    model = train(source, annotations, method, seed=seed, progress=learning, **training)
    return model.predict(
        source, output=output, within=within, lazy=lazy, tile_size=tile_size, progress=labelling
    )


def _paired(image: Any, annotations: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """A list of images, and a list with the annotations of each."""
    image, annotations = _unnested(image), _unnested(annotations)
    listed = isinstance(image, list | tuple)
    if listed and not image:
        raise ValueError("The list of images is empty. Give at least one.")
    if isinstance(annotations, np.ndarray) and annotations.ndim == 1:
        annotations = annotations.tolist()  # A class id for each image.
    if annotations is None and listed:
        return image, [None] * len(image)
    if (
        not isinstance(annotations, list | tuple)
        or isinstance(annotations, LabelClass)
        or all(isinstance(each, Shape) for each in annotations)
    ):
        return [image], [annotations]
    images = image if listed else [image]
    if len(images) != len(annotations):
        counted = "is one image" if len(images) == 1 else f"are {len(images)} images"
        raise ValueError(f"There {counted} and {len(annotations)} annotations. Give one for each.")
    return images, annotations


def _unnested(data: Any) -> Any:
    """Rows of numbers are one array, though they come as a list."""
    first, depth = data, 0
    while isinstance(first, list | tuple) and not isinstance(first, LabelClass) and first:
        first, depth = first[0], depth + 1
    return np.asarray(data) if depth > 1 and isinstance(first, Number) else data

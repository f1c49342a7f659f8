"""From images and annotations to a model."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.blocks import TrainingSet
from ..core.method import Method, Progress
from ..core.options import Options
from ..core.registry import DEFAULT_METHOD, method_named
from .annotations import Annotations, Shape, as_annotations
from .classes import LabelClass, check_class_count, default_class, merged_classes
from .image import Image, as_image
from .intake import Intake
from .intensity import Scale
from .marks import NO_CLASS, Marks
from .model import Model
from .resolution import Grid
from .sampling import (
    Cutting,
    cell_side,
    marked_sites,
    pixel_budget,
    training_scale,
    unmarked_sites,
)
from .tiles import in_parallel, one_blas_thread

# In pixels across. A blur under half a plane adds nothing, so thick sections get none.
_DEPTH_SIGMAS = (1.0, 2.5)
_MATCH_QUANTILES = (0.01, 0.99)


class NeedsMarks(ValueError):
    """Nothing is wrong yet: there is just more to draw."""


@dataclass(frozen=True)
class Lesson:
    """The crops of some images, ready for a method to learn from."""

    method: str
    options: Options
    seed: int
    data: TrainingSet
    intake: Intake
    classes: tuple[LabelClass, ...]
    #: The id of each class in ``data``.
    ids: tuple[int, ...]
    #: What the user should know, such as shapes that were left out.
    notes: tuple[str, ...]

    def fit(self, data: TrainingSet, progress: Progress | None = None) -> Method:
        rng = np.random.default_rng(self.seed)
        with one_blas_thread():
            return method_named(self.method).fit(
                data, self.options, rng, progress or (lambda _: None)
            )

    def learn(self, progress: Progress | None = None) -> Model:
        fitted = self.fit(self.data, progress)
        classes, ids = self.classes, self.ids
        if names := fitted.own_classes():
            classes = tuple(default_class(id, name) for id, name in enumerate(names, start=1))
            ids = tuple(each.id for each in classes)
        return Model(self.method, vars(self.options).copy(), fitted, self.intake, classes, ids)


def prepare(
    images: Sequence[Image],
    annotations: Sequence[Annotations | None],
    method: str = DEFAULT_METHOD,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    downsample: float = 1.0,
    match: bool = False,
) -> Lesson:
    """Check the input, and read what the method needs of it."""
    kind = method_named(method)
    settings = kind.options.from_values(options or {})
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more; got {seed!r}.")
    intake = _intake(images[0], kind, downsample, match)
    readers = [intake.reader(image) for image in images]
    given = [each or Annotations() for each in annotations]
    marks = [Marks(a, r.grid.image, r.grid.shape) for a, r in zip(given, readers, strict=True)]
    n_channels = intake.n_channels * (1 + len(intake.depth_sigmas))
    side, budget = cell_side(n_channels), pixel_budget(kind.training_pixels, n_channels)
    cells = [each.cells(side) for each in marks]
    found = [set().union(*each.values()) for each in cells]
    classes, id_maps = merged_classes([_classes(*pair) for pair in zip(given, found, strict=True)])
    check_class_count(len(classes))
    notes = [note for each in marks for note in _outside_note(each)]

    context = kind.training_context(settings)
    if any(found):
        rng = np.random.default_rng(seed)
        sites, complete = marked_sites(marks, cells, side, context, budget, rng)
        if not complete:
            notes.append("The marks cover so much that a sample of them was used.")
    elif notes or kind.supervised:
        raise NeedsMarks(" ".join([*notes, "Draw a rectangle on the image for each class."]))
    else:
        sites = unmarked_sites(readers, budget)

    marked = sorted(
        {m[id] for m, ids in zip(id_maps, found, strict=True) for id in ids - {NO_CLASS}}
    )
    # To an unsupervised method, marks of one class only say where to learn.
    named = kind.supervised or len(marked) > 1
    numbers = [
        {id: marked.index(m[id]) + 1 if named else 1 for id in ids - {NO_CLASS}}
        | {NO_CLASS: int(not named)}
        for m, ids in zip(id_maps, found, strict=True)
    ]
    if named and any(NO_CLASS in ids for ids in found):
        notes.append("Shapes with no class were left out.")

    def cut(site: Any) -> Cutting:
        return Cutting.of(site, readers[site.image], context, numbers[site.image])

    cuttings = [each for each in in_parallel(cut, sites) if each.marks.any()]
    present = _present(cuttings, len(marked)) if named else []
    ids = tuple(marked[number - 1] for number in present)
    if kind.supervised and len(ids) < 2:
        raise NeedsMarks(" ".join([*notes, _too_few_classes(classes, ids)]))
    if not cuttings:
        raise ValueError("There are no finite values to learn from. Mark a part that has data.")
    renumbered = None
    if named and len(ids) < len(marked):
        renumbered = np.zeros(len(marked) + 1, np.uint8)
        renumbered[present] = np.arange(1, len(ids) + 1)

    if match:
        scales = [intake.scale_for(reader.grid) for reader in readers]
    else:
        scales = [training_scale(cuttings, shared=intake.rgb)] * len(readers)
    crops = tuple(each.crop(scales[each.site.image], renumbered) for each in cuttings)
    copies = 1 + len(intake.depth_sigmas)
    offset, spread = np.tile(scales[0].offset, copies), np.tile(scales[0].spread, copies)
    data = TrainingSet(crops, len(ids), offset, spread, intake.rgb, copies)
    intake = replace(intake, scale=scales[0])
    return Lesson(method, settings, int(seed), data, intake, classes, ids, tuple(notes))


def _intake(image: Image, kind: type[Method], downsample: float, match: bool) -> Intake:
    """All but the intensity scale, which needs the crops."""
    if not isinstance(downsample, Real) or not 1 <= downsample <= 1024:
        raise ValueError(f"downsample must be a number from 1 to 1024; got {downsample!r}.")
    downsample = Grid.at(image, downsample).downsample
    sigmas: tuple[float, ...] = ()
    if kind.uses_depth and image.sizes.get("Z", 1) > 1:
        across = math.sqrt(image.spacing.get("Y", 1) * image.spacing.get("X", 1))
        per_plane = image.spacing.get("Z", across) / (across * downsample)
        sigmas = tuple(min(s / per_plane, 2 * s) for s in _DEPTH_SIGMAS if s / per_plane >= 0.5)
    return Intake(
        n_channels=image.n_channels,
        rgb=image.rgb,
        dtype=image.dtype.name,
        scale=Scale(np.zeros(0), np.ones(0)),
        match_quantiles=_MATCH_QUANTILES if match else (),
        downsample=downsample,
        pixel_size=image.pixel_size and image.pixel_size * downsample,
        depth_sigmas=sigmas,
        plane_spacing=image.spacing.get("Z") if image.calibrated and sigmas else None,
    )


def _classes(annotations: Annotations, found: set[int]) -> tuple[LabelClass, ...]:
    unlisted = found - {NO_CLASS, *(each.id for each in annotations.classes)}
    check_class_count(len(unlisted))
    return (*annotations.classes, *map(default_class, sorted(unlisted)))


def _present(cuttings: Sequence[Cutting], count: int) -> list[int]:
    """The marks that are left once shapes have covered one another and missing data is out."""
    seen = np.zeros(count + 1, bool)
    for cutting in cuttings:
        seen[cutting.marks[cutting.marks != 0]] = True
    return np.flatnonzero(seen).tolist()


def _outside_note(marks: Marks) -> list[str]:
    if not (outside := marks.outside()):
        return []
    listed = ", ".join(str(position + 1) for position in outside[:10])
    more = ", …" if len(outside) > 10 else ""
    return [f"Left out for lying outside {marks.image.name or 'the image'}: shape {listed}{more}."]


def _too_few_classes(classes: Sequence[LabelClass], ids: Sequence[int]) -> str:
    names = [each.name for each in classes if each.id in ids]
    if not names:
        return "No marks have a class and finite values. Mark at least two classes."
    return f"Only class {names[0]!r} is marked. Mark a second class, such as the background."


def _paired(image: Any, annotations: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """A list of images, and a list with the annotations of each."""
    listed = isinstance(image, list | tuple)
    if annotations is None and listed and image:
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


def train(
    image: Any,
    annotations: Any = None,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    seed: int = 0,
    *,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    downsample: float = 1.0,
    match: bool = False,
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
        ``adaptive``, ``bpn``, ``cpn``, ``bpn-cpn``, ``kohonen``, ``svd``, ``edges`` or ``trace``.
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
    progress : callable
        Called with the share that is done, from 0 to 1.
    **options
        The method's own.
    """
    arrays, marks = _paired(image, annotations)
    images = [as_image(each, axes, pixel_size, spacing) for each in arrays]
    given = [
        None if each is None else as_annotations(each, source.label_shape())
        for each, source in zip(marks, images, strict=True)
    ]
    lesson = prepare(images, given, method, options, seed, downsample, match)
    for note in lesson.notes:
        warnings.warn(note, stacklevel=2)
    return lesson.learn(progress)


def segment(
    image: Any,
    annotations: Any = None,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    seed: int = 0,
    *,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    within: Any = None,
    **training: Any,
) -> Any:
    """`train` on one image and label it; see `Model.predict` for ``within`` and the result."""
    source = as_image(image, axes, pixel_size, spacing)
    return train(source, annotations, method, seed=seed, **training).predict(source, within=within)

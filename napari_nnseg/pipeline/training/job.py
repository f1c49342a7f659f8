"""From images and annotations to the crops that a method learns from, and on to a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.blocks import Backbone, Context, Crop, TrainingSet
from ...core.method import Method, Progress
from ...core.objects.kinds import Kinds
from ...core.options import Options, Value
from ...core.registry import DEFAULT_METHOD, method_named
from ...data.annotations import Annotations
from ...data.classes import LabelClass, default_class
from ...data.image import Image
from ...data.marks import NO_CLASS, Marks
from ..familiarity import Familiarity
from ..feature_cache import FeatureCache
from ..model.model import Model
from ..objects.settings import ObjectSettings, class_ids
from ..preprocessing.reader import Reader
from ..preprocessing.recipe import Preprocessing
from ..tiling.blas import limit_new_libraries, one_blas_thread
from ..tiling.tiles import in_parallel
from .class_numbers import ClassNumbers
from .crops import (
    RawCrop,
    Site,
    cell_side,
    marked_sites,
    pixel_budget,
    unmarked_sites,
)
from .likeness import alike_classes
from .objects import Place, places_of, with_objects
from .order import by_content, by_first_cell
from .scales import clipped_marks, scaled
from .seen import fit_familiarity
from .settings import TrainingSettings
from .specimen import without_padding


class NeedsMarks(ValueError):
    """Nothing is wrong yet: there is just more to draw."""


@dataclass(frozen=True)
class TrainingJob:
    """The crops of some images, ready for a method to learn from.

    Attributes
    ----------
    ids : tuple of int
        The id of each class in ``data``.
    notes : tuple of str
        What the user should know, such as shapes that were left out.
    object_places : dict
        For each class of objects, by id, where to look for their size.
    """

    method: str
    options: Options
    seed: int
    data: TrainingSet
    preprocessing: Preprocessing
    classes: tuple[LabelClass, ...]
    ids: tuple[int, ...]
    notes: tuple[str, ...]
    familiarity: Familiarity | None
    object_places: dict[int, tuple[Place, ...]]
    object_settings: ObjectSettings
    kinds: Kinds | None

    def fit(
        self, data: TrainingSet, progress: Progress | None = None, like: Method | None = None
    ) -> Method:
        """Learn from ``data``: afresh, or with the features of a method fitted ``like`` this."""

        def step(share: float) -> None:
            limit_new_libraries()  # A method may load SciPy as it goes.
            if progress:
                progress(share)

        rng = np.random.default_rng(self.seed)
        with one_blas_thread():
            fit = like.refit if like else method_named(self.method).fit
            return fit(data, self.options, rng, step)

    def learn(self, progress: Progress | None = None) -> Model:
        """Fit the method.

        Parameters
        ----------
        progress : callable, optional
            Called with the share that is done. It cancels by raising.

        Returns
        -------
        Model
        """
        return self.model_of(self.fit(self.data, progress), progress)

    def using(self, backbone: Backbone) -> "TrainingJob":
        """A copy whose pretrained features come from this backbone."""
        crops = tuple(replace(crop, backbone=backbone) for crop in self.data.crops)
        return replace(self, data=replace(self.data, crops=crops))

    def model_of(self, fitted: Method, progress: Progress | None = None) -> Model:
        """With all else that a model holds."""
        classes, ids = self.classes, self.ids
        if names := fitted.own_classes():
            classes = tuple(default_class(id, name) for id, name in enumerate(names, start=1))
            ids = tuple(each.id for each in classes)
        options = vars(self.options).copy()
        model = Model(
            self.method, options, fitted, self.preprocessing, classes, ids, self.familiarity
        )
        if not self.object_places:
            return model
        model = with_objects(model, self.data, self.object_places, progress or (lambda _: None))
        return model.adjusted(**self.object_settings.adjustments()).sorting(self.kinds)


def prepare(
    images: Sequence[Image],
    annotations: Sequence[Annotations | None],
    method: str = DEFAULT_METHOD,
    options: Mapping[str, Value] | None = None,
    settings: TrainingSettings | None = None,
    cache: FeatureCache | None = None,
    kinds: Kinds | None = None,
) -> TrainingJob:
    """Check the input, and read what the method needs of it.

    Parameters
    ----------
    images : sequence of Image
    annotations : sequence of Annotations or None
        One for each image.
    method : str
    options : mapping, optional
        The method's own.
    settings : TrainingSettings, optional
    cache : FeatureCache, optional
        Keeps the crops' features.
    kinds : Kinds, optional
        For the model's objects, if it has any.

    Returns
    -------
    TrainingJob

    Raises
    ------
    NeedsMarks
        If too little is marked so far.
    """
    kind = method_named(method)
    own_options, settings = kind.options.from_values(options or {}), settings or TrainingSettings()
    preprocessing = Preprocessing.for_training(
        images, kind.uses_depth, settings.downsample, settings.match, settings.channels
    )
    readers = [preprocessing.reader(image) for image in images]
    given = [each or Annotations() for each in annotations]
    marks = [Marks(a, r.grid.image, r.grid.shape) for a, r in zip(given, readers, strict=True)]
    context = kind.training_context(own_options)

    sites, found, notes = _sites(kind, preprocessing, readers, marks, context, settings.seed)
    class_numbers = ClassNumbers.of(given, found, kind.supervised)
    if class_numbers.named and any(NO_CLASS in ids for ids in found):
        notes.append("Shapes with no class were left out.")

    def cut(site: Site) -> RawCrop:
        crop = RawCrop.of(site, readers[site.image], context, class_numbers.numbers[site.image])
        return crop.with_shapes(marks[site.image]) if kind.outlined else crop

    raw_crops = [each for each in in_parallel(cut, sites) if each.marks.any()]
    raw_crops, padding = without_padding(raw_crops, bool(class_numbers.ids), context.alignment)
    raw_crops, ids = _without_absent(raw_crops, class_numbers.ids)
    if gone := class_numbers.names(sorted(set(class_numbers.ids) - set(ids))):
        notes.append(
            f"Left out because other marks cover its own, or they lie on no data: class "
            f"{_listed(list(map(repr, gone)))}."
        )
    if kind.supervised and len(ids) < 2:
        raise NeedsMarks(" ".join([*notes, _too_few_classes(class_numbers, ids)]))
    if not raw_crops:
        raise ValueError("There are no finite values to learn from. Mark a part that has data.")

    object_ids = _object_ids(kind, settings, class_numbers, ids)
    if kind.outlined and not object_ids:
        object_ids = _outlined_ids(given, class_numbers, ids)
    numbers = tuple(ids.index(id) + 1 for id in object_ids)
    groups = by_content(raw_crops)
    raw_crops = [each for group in groups for each in group]
    preprocessing = replace(preprocessing, padding=padding)
    preprocessing, scales = scaled(preprocessing, groups, kind.steady_scale)
    crops = tuple(
        each.crop(scales[number], number, cache)
        for number, group in enumerate(groups)
        for each in group
    )
    if ids:
        names = [repr(name) for name in class_numbers.names(ids)]
        notes += _doubts(crops, raw_crops, names, settings.match)
    notes += preprocessing.assumptions(images)
    copies = 1 + len(preprocessing.depth_sigmas)
    offset, spread = np.tile(scales[0].offset, copies), np.tile(scales[0].spread, copies)
    data = TrainingSet(crops, len(ids), offset, spread, preprocessing.rgb, numbers, copies=copies)
    familiar = None
    if kind.supervised:
        familiar = fit_familiarity(groups, scales, preprocessing, context)
    classes = class_numbers.classes
    return TrainingJob(
        method,
        own_options,
        settings.seed,
        data,
        preprocessing,
        classes,
        ids,
        tuple(notes),
        familiar,
        {ids[number - 1]: places_of(raw_crops, number) for number in numbers},
        settings,
        kinds,
    )


def _object_ids(
    kind: type[Method], settings: ObjectSettings, class_numbers: ClassNumbers, ids: tuple[int, ...]
) -> tuple[int, ...]:
    if not settings.objects:
        return ()
    if not kind.supervised:
        raise ValueError("Objects need a method that learns classes from marks, such as adaptive.")
    chosen = class_ids(class_numbers.classes, settings.objects, "objects")
    if unmarked := class_numbers.names([id for id in chosen if id not in ids]):
        raise NeedsMarks(f"Class {unmarked[0]!r} is to give objects, and has no marks. Mark some.")
    if kind.outlined and len(chosen) == len(ids):
        raise NeedsMarks("Mark some background too, in a class that is not one of objects.")
    return chosen


def _outlined_ids(
    given: Sequence[Annotations], class_numbers: ClassNumbers, ids: tuple[int, ...]
) -> tuple[int, ...]:
    """Where the user has not said: the class with the most outlines, and of equals the last."""
    counts = Counter(
        numbers.get(shape.class_id)
        for each, numbers in zip(given, class_numbers.numbers, strict=True)
        for shape in each.shapes
        if shape.kind != "rectangle" and shape.geometry.area
    )
    return (max(ids, key=lambda id: (counts[class_numbers.ids.index(id) + 1], id)),)


def _sites(
    kind: type[Method],
    preprocessing: Preprocessing,
    readers: Sequence[Reader],
    marks: Sequence[Marks],
    context: Context,
    seed: int,
) -> tuple[list[Site], list[set[int]], list[str]]:
    """Where to learn, the ids that are marked on each image, and notes on what is left out."""
    n_channels = preprocessing.block_channels
    side, budget = cell_side(n_channels), pixel_budget(kind.training_pixels, n_channels)
    cells = [each.cells(side) for each in marks]
    found = [set[int]().union(*each.values()) for each in cells]
    notes = [note for each in marks for note in _outside_note(each)]
    if not any(found):
        if notes or kind.supervised:
            raise NeedsMarks(" ".join([*notes, "Draw a rectangle on the image for each class."]))
        return unmarked_sites(readers, budget), found, notes
    if bare := [m.image.name or "an image" for m, ids in zip(marks, found, strict=True) if not ids]:
        notes.append(f"Left out for having no marks: {_listed(bare)}.")
    sampled = partial(marked_sites, marks, cells, side, context, budget)
    sites, complete = sampled(range(len(marks)), np.random.default_rng(seed))
    if not complete and len(marks) > 1:
        sites, complete = sampled(by_first_cell(readers, cells), np.random.default_rng(seed))
    if not complete:
        notes.append("The marks cover so much that a sample of them was used.")
    return sites, found, notes


def _without_absent(
    raw_crops: list[RawCrop], ids: tuple[int, ...]
) -> tuple[list[RawCrop], tuple[int, ...]]:
    """Drop the classes that other shapes have covered, or that lie on missing data."""
    if not ids:
        return raw_crops, ids
    seen = np.zeros(len(ids) + 1, bool)
    for raw_crop in raw_crops:
        seen[raw_crop.marks[raw_crop.marks != 0]] = True
    if not seen[1:].all():
        renumbered = np.cumsum(seen, dtype=np.uint8)
        raw_crops = [replace(each, marks=renumbered[each.marks]) for each in raw_crops]
    return raw_crops, tuple(id for id, kept in zip(ids, seen[1:], strict=True) if kept)


def _doubts(
    crops: Sequence[Crop], raw_crops: Sequence[RawCrop], names: Sequence[str], match: bool
) -> list[str]:
    """Notes on classes that cannot be learned as they are marked."""
    notes = []
    if pairs := alike_classes(crops, [each.samples for each in raw_crops]):
        listed = _listed([f"{names[first - 1]} and {names[second - 1]}" for first, second in pairs])
        notes.append(f"These classes' marks look alike: {listed}. Mark places where they differ.")
    if match and (clipped := clipped_marks(crops)):
        notes.append(
            f"Too few pixels are as bright as {_listed([names[each - 1] for each in clipped])} for "
            "the option match, which cuts off their values. Train without it."
        )
    return notes


def _outside_note(marks: Marks) -> list[str]:
    if not (outside := marks.outside()):
        return []
    listed = _listed([str(position + 1) for position in outside])
    return [f"Left out for lying outside {marks.image.name or 'the image'}: shape {listed}."]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (", …" if len(names) > 10 else "")


def _too_few_classes(class_numbers: ClassNumbers, ids: Sequence[int]) -> str:
    if ids:
        name = class_numbers.names(ids)[0]
        return f"Only class {name!r} is marked. Mark a second class, such as the background."
    if class_numbers.ids:
        return "No marks lie on finite values. Mark at least two classes where there is data."
    return "No marks have a class. Mark at least two classes."

"""Writing a model's outputs, and labels that a user holds as an array."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import Annotations, AnnotationsLike
from ...data.image import Image, ImageLike
from ...pipeline.measuring.areas import class_areas
from ...pipeline.measuring.labels import ClassChoice, LabelFacts, LabelsLike, as_result
from ...pipeline.measuring.objects import measure_objects
from ...pipeline.objects.splitting import MAX_SPLIT_PIXELS
from ...pipeline.prediction.corrections import corrected
from ...pipeline.prediction.prediction import LABELS, Prediction
from ...pipeline.tiling.result import Result
from ...pipeline.tiling.stored import stored
from .exports import picture_sizes, result_suffix, write_result

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Tables:
    """The tables of one image. One that was not asked for is None."""

    areas: "pd.DataFrame | None" = None
    objects: "pd.DataFrame | None" = None
    #: What the user should know.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Measuring:
    """Which tables to make. The other fields are as for `measure_objects`."""

    areas: bool = False
    objects: bool = False
    regions: AnnotationsLike | None = None
    ignore: ClassChoice = ()
    min_size: int = 0
    split: bool = False

    def of(self, labels: Result, image: Image | None, progress: Progress | None = None) -> Tables:
        """Measure labels. ``image`` gives the objects their intensities."""
        tables, middle = Tables(), self.areas / (1 + self.objects * self.areas)
        if self.areas:
            counting = part_of(progress, 0, middle)
            tables.areas = class_areas(labels, self.regions, counting, ignore=self.ignore)
        if self.objects:
            settings = self.min_size, self.split, part_of(progress, middle, 1)
            tables.objects = measure_objects(
                labels, image, *settings, regions=self.regions, ignore=self.ignore
            )
            tables.notes += _unsplit_note(tables.objects)
        return tables


def write_labels(
    labels: LabelsLike,
    path: str | PathLike[str],
    overwrite: bool = False,
    progress: Progress | None = None,
    *,
    image: ImageLike | None = None,
    **source: Unpack[LabelFacts],
) -> None:
    """Write labels with their classes' names and colours, and their pixel size.

    Parameters
    ----------
    labels : array, or ``model.on(image)``
        The latter is computed as it is written, so a slide never has to fit in memory.
    path : path
        Ends in .tif, .ome.tif, .ome.zarr, .png, or .geojson for outlines.
    classes, image, axes, pixel_size, spacing
        For an array: ``model.classes`` gives the names, and the image its axes and pixel size.
    """
    write_result(as_result(labels, image, **source)[0], path, overwrite, progress)


def write_outputs(
    prediction: Prediction,
    files: Mapping[str, Path],
    measuring: Measuring,
    overwrite: bool = False,
    progress: Progress | None = None,
    executor: Executor | None = None,
    corrections: Annotations | None = None,
) -> Tables:
    """Write a model's outputs for one image, and measure its labels, which are computed once.

    Parameters
    ----------
    files : dict
        The path for each output, by its name.
    measuring : Measuring
        Which tables to make.
    executor : Executor
        Computes the tiles; by default, this machine's threads do.
    corrections : Annotations
        They lie over the labels, in their file and in the tables.

    Returns
    -------
    Tables
        With the notes on the files too.
    """
    tables, files = Tables(), dict(files)
    if measuring.areas or measuring.objects or (corrections and LABELS in files):
        # Labelling takes most of the time, and each other output about as long again.
        first = 1 / (1 + len(files.keys() - {LABELS}))
        labels = stored(prediction.result(), part_of(progress, 0, 0.7 * first), executor)
        labels = corrected(labels, corrections)
        tables = measuring.of(labels, prediction.image, part_of(progress, 0.7 * first, 0.9 * first))
        if path := files.pop(LABELS, None):
            write_result(labels, path, overwrite, part_of(progress, 0.9 * first, first))
        progress = part_of(progress, first, 1)
    for at, (output, path) in enumerate(files.items()):
        step = part_of(progress, at / len(files), (at + 1) / len(files))
        tables.notes += _write_output(prediction, output, path, overwrite, step, executor)
    return tables


def _write_output(
    prediction: Prediction,
    output: str,
    path: Path,
    overwrite: bool,
    progress: Progress | None,
    executor: Executor | None,
) -> list[str]:
    """Returns notes for the user."""
    kind = prediction.layout(output).kind
    if kind not in (OutputKind.OBJECTS, OutputKind.PICTURE):
        write_result(prediction.result(output), path, overwrite, progress, executor)
        return []
    computing = part_of(progress, 0, 0.8)
    result = prediction.result(output, computing, executor)
    if kind is OutputKind.PICTURE:  # It is read again, for its size.
        result = stored(result, computing, executor)
    write_result(result, path, overwrite, part_of(progress, 0.8, 1))
    if kind is OutputKind.OBJECTS:
        return []
    suffix = result_suffix(path)
    after, before = picture_sizes(result, prediction.image, suffix)
    change = f"{before / after:.1f} times smaller" if after < before else "no smaller"
    return [
        f"{path.name} takes {after:,} bytes, and the original {before:,} as {suffix}: {change}."
    ]


def _unsplit_note(objects: "pd.DataFrame") -> list[str]:
    if "unsplit" not in objects or not (count := objects.unsplit.sum()):
        return []
    return [
        f"{count} object(s) span more than {MAX_SPLIT_PIXELS:,} pixels and were not split. If "
        "they are background, ignore their class."
    ]

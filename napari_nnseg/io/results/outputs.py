"""Writing a model's outputs, and labels that a user holds as an array."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import Annotations, AnnotationsLike
from ...data.image import Image, ImageLike
from ...pipeline.measuring.areas import area_table
from ...pipeline.measuring.labels import ClassChoice, LabelFacts, LabelsLike, as_result, measurable
from ...pipeline.measuring.objects import Measured, measured
from ...pipeline.objects.splitting import MAX_SPLIT_PIXELS
from ...pipeline.prediction.corrections import corrected
from ...pipeline.prediction.prediction import LABELS, OBJECTS, Prediction
from ...pipeline.tiling.result import Result
from ...pipeline.tiling.stored import stored
from .exports import check_target, picture_sizes, result_suffix, write_result, writing

if TYPE_CHECKING:
    import pandas as pd

#: Outputs that are all files of a model's objects, with the suffix that each has in a batch.
OBJECT_FILES = {OBJECTS: "", "detections": ".geojson", "rois": ".zip"}


@dataclass
class Tables:
    """The tables of one image. One that was not asked for is None."""

    areas: "pd.DataFrame | None" = None
    objects: "pd.DataFrame | None" = None
    #: What the user should know.
    notes: list[str] = field(default_factory=list)
    #: The objects behind the tables, if any were needed.
    measured: Measured | None = None


@dataclass(frozen=True)
class Measuring:
    """Which tables to make. The other fields are as for `measure_objects`."""

    areas: bool = False
    objects: bool = False
    regions: AnnotationsLike | None = None
    ignore: ClassChoice = ()
    min_size: int = 0
    split: bool = False
    details: bool | None = None

    def of(
        self,
        labels: Result,
        image: Image | None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Tables:
        """Measure labels. ``image`` gives the objects their intensities."""
        tables, middle, table = Tables(), 0.0, None
        if self.objects or (self.areas and labels.objects):
            middle, details = 0.8 if self.areas else 1, self.details if self.objects else False
            settings = self.min_size, self.split, self.regions, self.ignore, details
            finding = part_of(progress, 0, middle)
            tables.measured = measured(
                labels, image if self.objects else None, *settings, finding, executor
            )
            table = tables.measured.table
        if self.areas:
            counting = part_of(progress, middle, 1)
            tables.areas = area_table(labels, self.regions, self.ignore, table, counting, executor)
        if self.objects:
            tables.objects = table
            tables.notes += _unsplit_note(table)
        return tables


def write_objects(
    labels: LabelsLike | Measured,
    path: str | PathLike[str],
    overwrite: bool = False,
    progress: Progress | None = None,
    *,
    image: ImageLike | None = None,
    min_size: int = 0,
    split: bool = False,
    ignore: ClassChoice = (),
    **source: Unpack[LabelFacts],
) -> None:
    """Write objects with the numbers that `measure_objects` gives them.

    Parameters
    ----------
    labels : array, or ``model.on(image)``
    path : path
        Ends in .tif, .ome.tif or .ome.zarr for a numbered mask; .geojson for QuPath's detections,
        with their kinds and measurements; or .zip for ImageJ's ROIs.
    image, min_size, split, ignore, classes, axes, pixel_size, spacing
        As for `measure_objects`.
    """
    check_target(path, overwrite)
    if not isinstance(labels, Measured):
        found = measurable(labels, image, **source)
        labels = measured(*found, min_size, split, None, ignore, True, part_of(progress, 0, 0.7))
        progress = part_of(progress, 0.7, 1)
    _write_measured(labels, path, overwrite, progress, None)


def _write_measured(
    found: Measured,
    path: str | PathLike[str],
    overwrite: bool,
    progress: Progress | None,
    executor: Executor | None,
) -> None:
    if result_suffix(path) != ".geojson":
        write_result(found.objects.ids, path, overwrite, progress, executor)
        return
    from .object_files import write_detections

    with writing(path, overwrite) as draft:
        write_detections(found, draft, progress)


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
    labels: Result | None = None,
) -> Tables:
    """Write a model's outputs for one image, and measure its labels, which are computed once.

    Parameters
    ----------
    files : dict
        The path for each output, by its name.
    measuring : Measuring
        Which tables to make.
    executor : Executor
        Computes, compresses and measures the tiles; by default, this machine's threads do.
    corrections : Annotations
        They lie over the labels, in their file and in the tables.
    labels : Result
        Take the place of the model's, as labels that were edited by hand do.

    Returns
    -------
    Tables
        With the notes on the files too.
    """
    tables, files = Tables(), dict(files)
    of_objects = [files.pop(name) for name in OBJECT_FILES if name in files]
    if measuring.areas or measuring.objects or of_objects or (corrections and LABELS in files):
        # Labelling takes most of the time, and each other output about as long again.
        first = 1 / (1 + len(files.keys() - {LABELS}))
        # Labels that are given may lie in a file that only this machine sees.
        maker = None if labels else executor
        labels = corrected(labels or prediction.result(), corrections)
        labels = stored(labels, part_of(progress, 0, 0.5 * first), maker)
        wanted = replace(measuring, objects=measuring.objects or bool(of_objects))
        finding = part_of(progress, 0.5 * first, 0.9 * first)
        tables = wanted.of(labels, prediction.image, finding, executor)
        tables.objects = tables.objects if measuring.objects else None
        for each in of_objects:
            assert tables.measured
            step = part_of(progress, 0.9 * first, 0.9 * first)
            _write_measured(tables.measured, each, overwrite, step, executor)
        if path := files.pop(LABELS, None):
            write_result(labels, path, overwrite, part_of(progress, 0.9 * first, first), executor)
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
    write_result(result, path, overwrite, part_of(progress, 0.8, 1), executor)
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

"""Writing a model's outputs, and labels that a user holds as an array."""

from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...pipeline.measuring.labels import as_result
from ...pipeline.objects.splitting import MAX_SPLIT_PIXELS
from ...pipeline.prediction.prediction import Prediction
from ...pipeline.tiling.stored import stored
from .exports import RESULT_SUFFIXES, picture_sizes, write_result

if TYPE_CHECKING:
    import pandas as pd


def write_labels(
    labels: Any,
    path: str | PathLike[str],
    overwrite: bool = False,
    progress: Progress | None = None,
    **source: Any,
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
    write_result(as_result(labels, **source)[0], path, overwrite, progress)


def write_output(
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
    suffix = next(each for each in RESULT_SUFFIXES if path.name.lower().endswith(each))
    after, before = picture_sizes(result, prediction.image, suffix)
    change = f"{before / after:.1f} times smaller" if after < before else "no smaller"
    return [
        f"{path.name} takes {after:,} bytes, and the original {before:,} as {suffix}: {change}."
    ]


def unsplit_note(objects: "pd.DataFrame") -> list[str]:
    if "unsplit" not in objects or not (count := objects.unsplit.sum()):
        return []
    return [
        f"{count} object(s) span more than {MAX_SPLIT_PIXELS:,} pixels and were not split. If "
        "they are background, ignore their class."
    ]

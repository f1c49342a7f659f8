"""Label files or folders with a model, and write a table of areas, summary.csv.

Run it again to carry on after a stop, or to add files: what is finished is skipped.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from . import flags
from .method_flags import add_adjustable_flags
from .terminal import complain, progress_bar, say


def add_arguments(parser: ArgumentParser, _words: Sequence[str]) -> None:
    add = parser.add_argument
    add("model", type=flags.path, metavar="MODEL")
    flags.add_images(parser, "+")
    flags.add_output(parser, "FOLDER", "for the labels and tables; made if need be")
    add("--format", metavar="SUFFIX", help="tif (default), ome.tif, ome.zarr, png or geojson")
    add(
        "--result",
        action="append",
        default=[],
        metavar="NAME",
        help="also write probabilities, uncertainty, objects, detections, rois, or one of the "
        "method's; may repeat",
    )
    add(
        "--within",
        type=flags.path,
        metavar="FILE",
        help="label only these regions or this mask; or a folder with a file named like each image",
    )
    flags.add_subfolders(parser)
    flags.add_scheduler(parser)
    flags.add_reading(parser)
    flags.add_measuring(parser, folders=True).add_argument(
        "--objects", action="store_true", help="write a table of objects for each image"
    )
    add_adjustable_flags(parser)


def run(arguments: Namespace) -> int:
    from ..study.batch.running import predict_files

    model = flags.open_model(arguments)
    same = "subfolders file_pattern axes series pixel_size "
    same += "within regions ignore objects min_size split details overwrite"
    with flags.connected(arguments), progress_bar("Labelling") as progress:
        batch = predict_files(
            model,
            arguments.images,
            arguments.output,
            model_name=arguments.model.name,
            spacing=flags.spacing(arguments),
            outputs=arguments.result,
            suffix=arguments.format,
            progress=progress,
            on_failure=_complain_of,
            **{name: getattr(arguments, name) for name in same.split()},
        )
    for note in batch.notes:
        say(note)
    say(
        f"{len(batch.done)} labelled, {len(batch.skipped)} finished earlier, "
        f"{len(batch.failed)} failed. See {arguments.output / batch.summary_path.name}"
    )
    return int(bool(batch.failed))


def _complain_of(file: Path, reason: str) -> None:
    complain(reason if str(file) in reason else f"{file}: {reason}")

"""Tabulate the area of each class in a label file, and its objects."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from . import flags, tabulating
from .terminal import progress_bar, show_table


def add_arguments(parser: ArgumentParser, _words: Sequence[str]) -> None:
    parser.add_argument("labels", type=flags.path, metavar="LABELS")
    parser.add_argument(
        "image",
        type=flags.path,
        metavar="IMAGE",
        nargs="?",
        help="the image that was labelled, for the objects' intensities",
    )
    flags.add_output(parser, "CSV", "for the areas; by default they are printed", required=False)
    flags.add_reading(parser)
    tabulating.add_objects(flags.add_measuring(parser))


def run(arguments: Namespace) -> None:
    from ..io.results.label_files import read_labels
    from ..pipeline.measuring.labels import as_result

    inputs = arguments.labels, arguments.image, arguments.regions
    flags.check_outputs((arguments.output, arguments.objects), inputs, arguments.overwrite)
    tabulating.check_tables(arguments, arguments.output)
    labels, image = as_result(
        read_labels(arguments.labels),
        arguments.image and flags.open_image(arguments, arguments.image),
        axes=arguments.axes,
        pixel_size=arguments.pixel_size,
        spacing=flags.spacing(arguments),
    )
    areas = bool(arguments.output or not arguments.objects)
    with progress_bar("Measuring") as progress:
        tables = tabulating.measuring(arguments, areas).of(labels, image, progress)
    tabulating.write_tables(arguments, tables, arguments.output)
    if tables.areas is not None and not arguments.output:
        show_table(tables.areas)

"""Give each whole tile the class that covers most of it, in a table."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from . import flags
from .method_flags import add_adjustable_flags
from .terminal import complain, progress_bar, say, show_table


def add_arguments(parser: ArgumentParser, _words: Sequence[str]) -> None:
    parser.add_argument("model", type=flags.path, metavar="MODEL")
    parser.add_argument(
        "tiles",
        type=flags.path,
        metavar="TILE",
        nargs="+",
        action=flags.Wildcards,
        help="files, folders of them, or a folder with a subfolder for each true class",
    )
    flags.add_output(parser, "CSV", "by default the table is printed", required=False)
    flags.add_reading(parser)
    add_adjustable_flags(parser)


def run(arguments: Namespace) -> int:
    from ..io.file_names import composed
    from ..io.images.tile_folders import classify_files, tile_files
    from ..io.results.tables import check_table_path, write_table

    flags.check_outputs([arguments.output], [arguments.model], arguments.overwrite)
    if arguments.output:
        check_table_path(arguments.output, arguments.overwrite)
    model, files = flags.open_model(arguments), tile_files(arguments.tiles, arguments.file_pattern)
    with progress_bar("Classifying") as progress:
        table = classify_files(model, files, partial(flags.open_image, arguments), progress)
    for error in table.error.dropna():
        complain(error)
    classified = table[table.error.isna()]
    if arguments.output:
        write_table(table.assign(model=arguments.model.name), arguments.output, arguments.overwrite)
        say(f"Wrote {arguments.output}")
    elif len(classified):
        show_table(classified[["file", "class", "share"]])
    truth = [composed(Path(folder).name) for folder in classified.folder]
    if truth and set(truth) <= {composed(each.name).rstrip("*") for each in model.classes}:
        right = (classified["class"].map(composed).str.rstrip("*") == truth).sum()
        say(f"{right} of {len(truth)} tiles ({right / len(truth):.1%}) have their folder's class.")
    return int(len(classified) < len(table))

"""Writing the tables of one image, for `segment` and `measure`."""

from argparse import Namespace, _ArgumentGroup
from pathlib import Path
from typing import TYPE_CHECKING

from .flags import open_annotations, path
from .terminal import say

if TYPE_CHECKING:
    from ..io.results.outputs import Measuring, Tables


def add_objects(group: _ArgumentGroup) -> None:
    group.add_argument("--objects", type=path, metavar="CSV", help="write a row for each object")


def check_tables(arguments: Namespace, areas: Path | None) -> None:
    from ..io.results.tables import check_table_path

    if arguments.min_size < 0:
        raise ValueError(f"--min-size must be 0 or more; got {arguments.min_size}.")
    if (arguments.min_size or arguments.split) and not arguments.objects:
        raise ValueError("--min-size and --split apply to the table of objects. Add --objects CSV.")
    if arguments.details and not arguments.objects:
        raise ValueError("--details applies to the table of objects. Add --objects CSV.")
    for table in filter(None, (areas, arguments.objects)):
        check_table_path(table, arguments.overwrite)


def measuring(arguments: Namespace, areas: bool) -> "Measuring":
    from ..io.results.outputs import Measuring

    regions, objects = open_annotations(arguments.regions), bool(arguments.objects)
    settings = arguments.ignore, arguments.min_size, arguments.split, arguments.details or None
    return Measuring(areas, objects, regions, *settings)


def write_tables(arguments: Namespace, tables: "Tables", areas: Path | None) -> None:
    from ..io.results.tables import write_table

    if areas:
        write_table(tables.areas, areas, arguments.overwrite)
        say(f"Wrote {areas}")
    if tables.objects is not None:
        write_table(tables.objects, arguments.objects, arguments.overwrite)
        say(f"Wrote {arguments.objects}: {len(tables.objects):,} objects.")
    for note in tables.notes:
        say(note)

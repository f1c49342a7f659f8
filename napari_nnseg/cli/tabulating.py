"""Writing the tables of one image, for `segment` and `measure`."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .flags import path
from .terminal import progress_bar, say

if TYPE_CHECKING:
    from ..data.image import Image
    from ..pipeline.tiling.result import Result


def add_objects(group: Any) -> None:
    group.add_argument("--objects", type=path, metavar="CSV", help="write a row for each object")


def check_tables(arguments: Namespace, areas: Path | None) -> None:
    from ..io.results.tables import check_table_path
    from ..pipeline.measuring.objects import check_min_size

    check_min_size(arguments.min_size)
    if (arguments.min_size or arguments.split) and not arguments.objects:
        raise ValueError("--min-size and --split apply to the table of objects. Add --objects CSV.")
    for table in filter(None, (areas, arguments.objects)):
        check_table_path(table, arguments.overwrite)


def write_areas(arguments: Namespace, labels: "Result", regions: Any, to: Path | None) -> Any:
    from ..io.results.tables import write_table
    from ..pipeline.measuring.areas import class_areas

    with progress_bar("Areas") as progress:
        table = class_areas(labels, regions, progress, ignore=arguments.ignore)
    if to:
        write_table(table, to, arguments.overwrite)
        say(f"Wrote {to}")
    return table


def write_objects(
    arguments: Namespace, labels: "Result", regions: Any, image: "Image | None"
) -> None:
    from ..io.results.outputs import unsplit_note
    from ..io.results.tables import write_table
    from ..pipeline.measuring.objects import measure_objects

    with progress_bar("Objects") as progress:
        settings = arguments.min_size, arguments.split, progress
        table = measure_objects(labels, image, *settings, regions=regions, ignore=arguments.ignore)
    write_table(table, arguments.objects, arguments.overwrite)
    say(" ".join([f"Wrote {arguments.objects}: {len(table):,} objects.", *unsplit_note(table)]))

"""A study's two tables: the areas, and the order in which to review its images."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.method import Progress
from ..core.progress import part_of
from ..pipeline.errors import is_expected, message_for
from ..pipeline.tiling.tiles import thread_count
from .batch.cluster import active_cluster
from .columns import Columns
from .results import Results, Row

if TYPE_CHECKING:
    import pandas as pd

_FIRST = ("region", "region_name")
_SIZES = ("class", "class_id", "pixels", "area_um2", "volume_um3", "share", "share_of_all")
_LAST = ("approved", "unfamiliar", "assumed_pixel_size_um", "error")
# Zeros before a number, as in animal 007, make it a name.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def labelled(results: Results, progress: Progress | None) -> Iterator[tuple[str, Progress, str]]:
    """Label each image that is out of date. Gives its name, a progress for more, and its error.

    An active ``distributed.Client`` does the work. A model that cannot be trained is an error of
    the whole study.
    """
    study = results.study
    if not (names := study.images):
        raise ValueError("The study has no images. Add some.")
    model = None
    if len(study.approved()) < len(names):
        results.checking = part_of(progress, 0, 0)
        model = results.model
    with active_cluster(model) as cluster:
        # Small images hardly keep several threads busy, so each thread takes whole ones too.
        if cluster or sum(not results.is_labelled(each) for each in names) >= 2 * thread_count():
            results.label_small_ones(names, cluster, part_of(progress, 0, 0.5))
            progress = part_of(progress, 0.5, 1)
        for at, name in enumerate(names):
            step, problem = part_of(progress, at / len(names), (at + 1) / len(names)), ""
            try:
                results.label(name, part_of(step, 0, 0.7), cluster)
                if not study.approval(name):
                    study.check(name)
            except Exception as error:
                if not is_expected(error):
                    raise
                problem = message_for(error)
            yield name, part_of(step, 0.7, 1), problem


def area_table(results: Results, progress: Progress | None, export: bool = False) -> "pd.DataFrame":
    """See `Study.table`. With ``export``, each image's labels are written too."""
    import pandas as pd

    study, rows = results.study, []
    for name, step, problem in labelled(results, progress):
        about: Row = {"image": name, "approved": bool(study.approval(name))}
        try:
            if not problem:
                doubt = results.doubt(name)
                about |= {"unfamiliar": doubt.unfamiliar}
                if doubt.assumed_pixel_size:
                    about |= {"assumed_pixel_size_um": doubt.assumed_pixel_size}
                areas = results.areas(name, progress=part_of(step, 0, 0.5))
                if export:
                    results.export(name, part_of(step, 0.5, 1))
                rows += [row | about for row in areas]
        except ValueError as error:
            problem = message_for(error)
        if problem:
            rows.append(about | {"error": problem})
    table = pd.DataFrame(rows)
    table["unfamiliar"] = table.get("unfamiliar", pd.Series(index=table.index)).astype(float)
    counts = [each for each in table if each.startswith("count")]
    planes = [each for each in table if each not in ("image", *_FIRST, *_SIZES, *counts, *_LAST)]
    for heading in ("region", "class_id", "pixels", *planes):  # Gaps must not make them fractions.
        if heading in table and table[heading].isna().any():
            table[heading] = table[heading].astype("Int64")
    order = [
        each for each in ("image", *_FIRST, *planes, *_SIZES, *counts, *_LAST) if each in table
    ]
    return _with_columns(table[order], study.columns)


def review_row(results: Results, name: str, progress: Progress | None = None) -> Row:
    """One row of `Study.review`, but for its rank, with ``shares`` by the classes' names."""
    study, pixels = results.study, dict[str, int]()
    for row in results.areas(name, in_regions=False, progress=progress):
        if not row["class"].endswith("*"):
            pixels[row["class"]] = pixels.get(row["class"], 0) + row["pixels"]
    doubt = results.doubt(name)
    return {
        "image": name,
        "unfamiliar": doubt.unfamiliar,
        "uncertainty": doubt.uncertainty,
        "corrected": bool(study.corrections(name).shapes),
        "shares": {label: count / max(sum(pixels.values()), 1) for label, count in pixels.items()},
    }


def priority(row: Row) -> float:
    """How much an image needs a look. Both parts run from 0 to 1, and count the same."""
    return (row.get("unfamiliar") or 0) + (row.get("uncertainty") or 0)


def review_table(results: Results, progress: Progress | None) -> "pd.DataFrame":
    """See `Study.review`."""
    import pandas as pd

    study, rows = results.study, []
    marked = set(study.marked())
    for name, step, problem in labelled(results, progress):
        row = {"image": name, "error": problem} if problem else review_row(results, name, step)
        rows.append(row | {"marked": name in marked, "approved": bool(study.approval(name))})
    rows.sort(key=lambda row: (row["approved"], "error" in row, -priority(row)))
    headings = ["image", "approved", "marked", "corrected", "unfamiliar", "uncertainty", "shares"]
    table = pd.DataFrame(rows, columns=[*headings, "error"])
    return table.astype({"unfamiliar": float, "uncertainty": float})


def _with_columns(table: "pd.DataFrame", columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    for at, (heading, texts) in enumerate(columns.items(), start=1):
        values = table["image"].map(texts)
        if texts and all(map(_NUMBER.fullmatch, texts.values())):
            values = pd.to_numeric(values)
        table.insert(at, heading, values)
    return table

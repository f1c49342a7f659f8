"""A study as one HTML page that needs no other file."""

import base64
import io
from collections import Counter
from datetime import date
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import PIL.Image

from .._version import __version__
from ..core.method import Progress
from ..core.progress import part_of
from ..core.registry import method_named
from ..pipeline.atomic import replacing
from ..pipeline.model.model import Model, load
from ..pipeline.training.validation import HeldOut
from .results import Results, Row
from .saved import SavedDocument
from .tables import area_table, review_table
from .thumbnails import SIDE, overlay_file, plain_file
from .wording import UNFAMILIAR, held_out_text

if TYPE_CHECKING:
    import pandas as pd

# With more images than this, the pictures are halved, so that the page can still be mailed.
_LARGE_PICTURES = 60


def write_report(
    results: Results,
    scores: HeldOut | None,
    path: str | PathLike[str],
    overwrite: bool,
    group: str | None,
    progress: Progress | None,
) -> None:
    """See `Study.report`."""
    import jinja2

    study = results.study
    check_report_path(path, overwrite)
    group = _grouping(study, group)
    table = area_table(results, part_of(progress, 0, 0.7))
    review = review_table(results, part_of(progress, 0.7, 0.75)).set_index("image")
    images = []
    for at, name in enumerate(study.images):
        step = part_of(part_of(progress, 0.75, 1), at / len(review), (at + 1) / len(review))
        images.append(_image(results, name, review.loc[name].dropna().to_dict(), group, step))
    colours = {label["name"]: label["colour"] for each in images for label in each["shares"]}
    page = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    text = page.render(
        title=study.title,
        date=date.today().isoformat(),
        version=__version__,
        images=images,
        colours=colours,
        grouping=group,
        groups=_groups(images, colours),
        headings=list(table),
        rows=_cells(table),
        models=_models(results),
        scores=held_out_text(scores, study.classes) if scores else "",
        marked=study.marked(),
        ignored=[each.name.removesuffix("*") for each in study.classes if each.ignored],
    )
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def check_report_path(path: str | PathLike[str], overwrite: bool) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page: end the name {path} in .html.")
    if not overwrite and Path(path).expanduser().exists():
        raise ValueError(f"{path} exists. Choose another name, or use the option overwrite.")


def _grouping(study: SavedDocument, group: str | None) -> str | None:
    columns = study.columns
    if group is not None and group not in columns:
        known = ", ".join(columns) or "none"
        raise ValueError(f"The study has no column {group!r} to group by. Its own are: {known}.")
    named = (heading for heading in columns if heading.casefold() == "group")
    repeating = (
        heading for heading, texts in columns.items() if len({*texts.values()}) < len(texts)
    )
    return group or next(named, None) or next(repeating, None)


def _image(results: Results, name: str, row: Row, group: str | None, progress: Progress) -> Row:
    study = results.study
    problem = study.entry(name).problem(study.path)
    classes = () if "error" in row else results.labels(name).classes
    flags = {
        "approved" if row["approved"] else "not approved": True,
        "marked": row["marked"],
        "corrected": row.get("corrected"),
        "unfamiliar": row.get("unfamiliar", 0) >= UNFAMILIAR,
        f"file {problem}": problem,
    }
    pictures = []
    if not (problem or "error" in row):
        files = plain_file(results, name), overlay_file(results, name, progress)
        side = SIDE if len(study.images) <= _LARGE_PICTURES else SIDE // 2
        pictures = [_embedded(file, side) for file in files]
    return row | {
        "name": name,
        "flags": [flag for flag, raised in flags.items() if raised],
        "pictures": pictures,
        "group": study.columns[group].get(name, "") if group else "",
        "shares": [
            each._asdict() | {"share": row["shares"][each.name]}
            for each in classes
            if each.name in row["shares"]
        ],
    }


def _embedded(file: Path, side: int) -> str:
    content = io.BytesIO()
    with PIL.Image.open(file) as picture:
        picture.thumbnail((side, side))
        picture.save(content, "JPEG", quality=80)
    return base64.b64encode(content.getvalue()).decode()


def _groups(images: list[Row], colours: dict[str, str]) -> list[Row]:
    """Each group's images, and for each class their shares and the mean of those."""
    members: dict[str, list[Row]] = {}
    for each in images:
        if each["shares"]:
            members.setdefault(each["group"], []).append(each)
    groups = []
    for name, own in members.items():
        shares = [{label["name"]: label["share"] for label in each["shares"]} for each in own]
        points = {label: [each.get(label, 0) for each in shares] for label in colours}
        means = {label: fmean(values) for label, values in points.items()}
        groups.append({"name": name, "images": own, "points": points, "means": means})
    return groups


def _cells(table: "pd.DataFrame") -> list[list[str]]:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    known = table.astype(object).where(table.notna(), "")
    return [list(map(text, row)) for row in known.itertuples(index=False)]


def _models(results: Results) -> list[Row]:
    """Each model behind the table, with how many images it labelled."""
    study = results.study
    approvals = [each for each in map(study.approval, study.images) if each]
    counts = Counter(each.model for each in approvals)
    models: dict[str, Model] = {each: load(study.folder.model_file(each)) for each in counts}
    made = {each.model: (each.version, each.settings) for each in approvals}
    if open_images := len(study.images) - len(approvals):
        study.folder.keep_model(results.model)  # The report names its file.
        models[results.model.digest] = results.model
        counts[results.model.digest] += open_images
        settings = {} if study.setup.model else vars(study.setup.settings)
        made[results.model.digest] = __version__, settings
    return [
        {
            "id": digest[:12],
            "file": study.folder.model_file(digest).relative_to(study.path).as_posix(),
            "count": counts[digest],
            "images": [
                n for n in study.images if getattr(study.approval(n), "model", None) == digest
            ],
            "version": made[digest][0],
            "summary": method_named(model.method).summary,
            "facts": model.summary(),
            "settings": made[digest][1],
        }
        for digest, model in models.items()
    ]

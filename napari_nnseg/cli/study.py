"""Keep images, marks and results together in a study, and get one table and a report from it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.registry import method_named
from ..pipeline.training.settings import TrainingSettings
from . import flags
from .method_flags import add_flag, add_method_flags, given_options
from .terminal import complain, progress_bar, say, show_table

if TYPE_CHECKING:
    from ..study.study import Study

ACTIONS = {
    "add": "make a study, or add images, marks, regions or columns to one",
    "set": "choose the method, its options and the training settings",
    "run": "write the labels and the table, computing only what is out of date",
    "review": "list the images, the most doubtful first, and say which to mark next",
    "approve": "freeze these images' labels",
    "reopen": "let these images follow the model again",
    "remove": "take these images out; their files and marks are kept",
    "relink": "take a moved or changed file for an image",
    "report": "write one HTML page with pictures, a chart, the table and methods",
}


def add_arguments(parser: ArgumentParser, words: Sequence[str]) -> None:
    """Subparsers would not let flags stand among the files, so the action is looked at here."""
    add, action = parser.add_argument, words[0] if words else ""
    listed = "; ".join(f"{name}: {summary}" for name, summary in ACTIONS.items())
    add("action", choices=ACTIONS, metavar="ACTION", help=ACTIONS.get(action, listed))
    add("study", type=flags.path, metavar="STUDY", help="the study's folder")
    if action == "add":
        flags.add_images(parser, "*")
        named = "a folder with a file named like each image that has"
        add("--marks", type=flags.path, metavar="FOLDER", help=f"{named} marks")
        add("--regions", type=flags.path, metavar="FOLDER", help=f"{named} regions to measure in")
        add("--columns", type=flags.path, metavar="CSV", help="your own, such as group or animal")
        add("--overwrite", action="store_true", help="replace the marks that an image has")
        flags.add_subfolders(parser)
        flags.add_reading(parser)
    elif action == "set":
        flags.add_ignore(parser)
        group = parser.add_argument_group("training")
        for spec in TrainingSettings.specs():
            add_flag(group, spec)
        add_method_flags(parser, words, _method_of(words))
    elif action in ("approve", "reopen", "remove"):
        add(
            "images",
            metavar="IMAGE",
            nargs="+",
            action=flags.Wildcards,
            help="names, as in the table",
        )
    elif action == "relink":
        add("image", metavar="IMAGE", help="its name, as in the table")
        add("file", type=flags.path, metavar="FILE", nargs="?", help="by default, the old place")
    elif action == "report":
        flags.add_output(parser, "HTML", "the page to write")
        add("--group", metavar="COLUMN", help="which of your own columns groups the chart")
    if action in ("run", "review", "report"):
        flags.add_scheduler(parser)


def _method_of(words: Sequence[str]) -> str | None:
    """The study's own method, whose options need no --method."""
    from ..study.folder import is_study
    from ..study.study import Study

    folders = (flags.path(word) for word in words[1:] if word and not word.startswith("-"))
    return next((Study(each).setup.method for each in folders if is_study(each)), None)


def run(arguments: Namespace) -> int:
    from ..study.folder import is_study
    from ..study.study import Study

    action = arguments.action
    if not (is_study(arguments.study) or (action == "add" and arguments.images)):
        raise ValueError(
            f"{arguments.study} is no study. Make one with: nnseg study add STUDY IMAGE..."
        )
    study = Study(arguments.study)
    if action in ("approve", "reopen", "remove"):
        for name in [study.name_of(each) for each in arguments.images]:
            getattr(study, action)(name)
    elif action == "relink":
        study.relink(arguments.image, arguments.file)
    elif action in ("add", "set"):
        (_add if action == "add" else _set)(study, arguments)
    else:
        with flags.connected(arguments):
            return {"run": _run, "review": _review, "report": _report}[action](study, arguments)
    counts = f"{len(study.marked())} marked, {len(study.approved())} approved"
    say(f"{arguments.study}: {len(study.images)} images, {counts}.")
    return 0


def _add(study: "Study", arguments: Namespace) -> None:
    same = "axes", "series", "pixel_size", "file_pattern", "subfolders"
    reading = {name: getattr(arguments, name) for name in same}
    names = None
    if arguments.images:
        with progress_bar("Adding") as progress:
            spacing = flags.spacing(arguments)
            names = study.add(arguments.images, spacing=spacing, progress=progress, **reading)
    if arguments.marks:
        files = study.files_in(arguments.marks, names)
        marked = study.add_marks(arguments.marks, names, arguments.overwrite)
        if kept := len(files) - len(marked):
            say(f"{kept} image(s) keep the marks that they had. --overwrite replaces them.")
    if arguments.regions:
        for name, file in study.files_in(arguments.regions, names).items():
            study.set_regions(name, flags.open_annotations(file))
    for note in study.add_columns(arguments.columns) if arguments.columns else ():
        say(note)
    for name, problem in study.problems().items():
        complain(f"{name}: its file is {problem}.")


def _set(study: "Study", arguments: Namespace) -> None:
    from ..pipeline.measuring.labels import ignored_ids

    specs = (*TrainingSettings.specs(), *method_named(arguments.method).options.specs())
    ignored = ignored_ids(study.classes, arguments.ignore)
    study.configure(arguments.method, **given_options(arguments, specs))
    for each in study.classes:
        if each.id in ignored and not each.ignored:
            study.put_class(each._replace(name=f"{each.name}*"))
    values = ", ".join(f"{name}={value}" for name, value in study.setup.values().items())
    say(f"{study.setup.method}: {values}")


def _run(study: "Study", arguments: Namespace) -> int:
    from ..study.study import TABLE

    with progress_bar("Labelling") as progress:
        table = study.run(progress)
    errors = table.error.dropna() if "error" in table else []
    for error in errors:
        complain(error)
    done = len(study.images) - len(errors)
    say(f"{done} up to date, {len(errors)} failed. See {arguments.study / TABLE}")
    return int(len(errors) > 0)


def _review(study: "Study", _arguments: Namespace) -> int:
    from ..study.wording import held_out_text, offer_text

    with progress_bar("Labelling") as progress:
        table = study.review(progress)
    show_table(table.drop(columns=["shares", "error"]))
    for error in table.error.dropna():
        complain(error)
    if study.marked() and (text := held_out_text(scores := study.held_out(), study.classes)):
        say(text)
        if offer := offer_text(scores, study.setup.method):
            say(f"{offer} For both scores, review after: nnseg study set STUDY --method pretrained")
    if name := study.suggest():
        say(f"Mark {name} next.")
    return int(table.error.notna().any())


def _report(study: "Study", arguments: Namespace) -> int:
    flags.check_outputs([arguments.output], [], arguments.overwrite)
    with progress_bar("Reporting") as progress:
        study.report(arguments.output, arguments.overwrite, arguments.group, progress)
    say(f"Wrote {arguments.output}")
    return 0

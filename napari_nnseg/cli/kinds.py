"""Have a model or a study sort its objects into kinds, by a threshold or by examples."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from . import flags
from .terminal import say

if TYPE_CHECKING:
    from ..data.image import Image
    from ..pipeline.model.model import Model


def add_arguments(parser: ArgumentParser, _words: Sequence[str]) -> None:
    about = "a model that was trained with --count, or a study's folder"
    parser.add_argument("model", type=flags.path, metavar="MODEL", help=about)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--threshold",
        nargs=2,
        metavar=("COLUMN", "VALUE"),
        help="by a column of the table of objects, as in: --threshold mean_GFP 140",
    )
    add(
        "--examples",
        nargs=2,
        type=flags.path,
        metavar=("IMAGE", "ANNOTATIONS"),
        help="from points on a few objects of each kind, whose classes name the kinds",
    )
    add("--none", action="store_true", help="take the rule away")
    parser.add_argument(
        "--names",
        nargs=2,
        default=[],
        metavar=("BELOW", "ABOVE"),
        help="of the threshold's kinds (default: negative positive)",
    )
    flags.add_output(parser, "MODEL", "for the new model; a study needs none", required=False)
    flags.add_reading(parser)


def run(arguments: Namespace) -> None:
    if arguments.names and not arguments.threshold:
        raise ValueError("--names applies to --threshold. Examples are named by their classes.")
    (_sort_study if arguments.model.is_dir() else _sort_model)(arguments)


def _sort_model(arguments: Namespace) -> None:
    from ..pipeline.model.model import load

    if not arguments.output:
        raise ValueError("Name the new model's file with -o, such as -o sorted.nnseg.")
    inputs = arguments.model, *(arguments.examples or ())
    flags.check_outputs([arguments.output], inputs, arguments.overwrite)
    model = _sorting(load(arguments.model), arguments, partial(flags.open_image, arguments))
    model.save(arguments.output)
    say(f"Wrote {arguments.output}. Objects: {model.summary()['objects']}.")


def _sort_study(arguments: Namespace) -> None:
    from ..study.folder import is_study
    from ..study.study import Study

    if not is_study(arguments.model):
        raise ValueError(f"{arguments.model} is no study. Give a study's folder, or a model.")
    if arguments.output:
        raise ValueError("A study keeps its kinds itself. Leave out -o.")
    study = Study(arguments.model)
    model = _sorting(study.model(), arguments, lambda file: study.image(study.name_of(file)))
    assert model.objects
    study.use_kinds(model.objects.kinds)
    say(f"{arguments.model}: {model.summary()['objects']}.")


def _sorting(
    model: "Model", arguments: Namespace, open_image: Callable[[Path], "Image"]
) -> "Model":
    from ..io.annotations.files import read_annotations

    if not model.objects:
        raise ValueError(
            f"{arguments.model} counts no objects. Name their class with --count, in nnseg train "
            "or nnseg study set."
        )
    if arguments.examples:
        image, points = arguments.examples
        return model.with_kinds(open_image(image), read_annotations(points))
    if not arguments.threshold:
        return model.sorting(None)
    column, word = arguments.threshold
    try:
        value = float(word)
    except ValueError:
        raise ValueError(f"--threshold takes a column, then a number; got {word!r}.") from None
    return model.with_threshold(column, value, *arguments.names)

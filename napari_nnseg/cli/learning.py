"""The flags and the work of training, for `segment` and `train`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.registry import method_named
from ..pipeline.training.settings import TrainingSettings
from .flags import positive
from .method_flags import add_flag, add_method_flags, given_options
from .terminal import progress_bar, say, show_table

if TYPE_CHECKING:
    from ..data.annotations import Annotations
    from ..data.image import Image
    from ..pipeline.model.model import Model


def add_learning(parser: ArgumentParser, words: Sequence[str]) -> None:
    """Call this last, once the command's own flags are known."""
    group = parser.add_argument_group("training")
    for spec in TrainingSettings.specs():
        add_flag(group, spec)
    add = group.add_argument
    add("--resolution", type=positive, metavar="UM", help="work at this many micrometres per pixel")
    add("--validate", action="store_true", help="print accuracy on marks that are held out")
    add("--report", action="store_true", help="print the method's table, if it has one")
    add_method_flags(parser, words)


def learn(
    arguments: Namespace, images: Sequence["Image"], marks: Sequence["Annotations | None"]
) -> "Model":
    from ..pipeline.measuring.labels import ignored_ids
    from ..pipeline.training.job import prepare
    from ..pipeline.training.validation import held_out
    from ..study.setup import Setup
    from ..study.wording import held_out_text

    method, common = arguments.method, TrainingSettings.specs()
    options = given_options(arguments, (*common, *method_named(method).options.specs()))
    if arguments.resolution:
        if "downsample" in options:
            raise ValueError("Give --downsample or --resolution, not both.")
        options["downsample"] = _downsample(arguments, images)
    setup = Setup().changed(method, **options)
    with progress_bar("Training") as progress:
        job = prepare(images, marks, method, setup.options_of(), setup.settings)
        for note in job.notes:
            say(note)
        model = job.learn(progress)
    ignored = ignored_ids(model.classes, arguments.ignore)
    classes = tuple(
        each._replace(name=f"{each.name}*") if each.id in ignored and not each.ignored else each
        for each in model.classes
    )
    model, report = replace(model, classes=classes), model.report()
    say(f"Trained {method}. Classes: {model.summary()['classes']}.")
    for note in report.notes:
        say(note)
    if arguments.validate:
        say(
            held_out_text(held_out(job, model), classes)
            or "Held-out accuracy needs two marks of a class."
        )
    if arguments.report and report.table:
        import pandas as pd

        show_table(pd.DataFrame(report.table))
    elif arguments.report:
        say(f"{method} has no table to report.")
    return model


def _downsample(arguments: Namespace, images: Sequence["Image"]) -> float:
    from ..pipeline.preprocessing.recipe import reference_image

    image = reference_image(images)
    if not image.pixel_size:
        raise ValueError(f"{image.name} has no pixel size, so --resolution needs --pixel-size.")
    # Scanners' pixel sizes are a little off the round numbers that people call them by.
    if arguments.resolution < 0.95 * image.pixel_size:
        raise ValueError(
            f"--resolution {arguments.resolution:g} is finer than the {image.pixel_size:.4g} µm "
            f"pixels of {image.name}. Give that or more."
        )
    return max(arguments.resolution / image.pixel_size, 1.0)

"""Learn from images and their annotations, or from folders of tiles, and save a model."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.registry import method_named
from . import flags
from .learning import add_learning, learn
from .terminal import progress_bar, say

if TYPE_CHECKING:
    from ..io.images.finding import ImageFiles


def add_arguments(parser: ArgumentParser, words: Sequence[str]) -> None:
    parser.add_argument(
        "inputs",
        type=flags.path,
        nargs="+",
        action=flags.Wildcards,
        metavar="IMAGE ANNOTATIONS",
        help="pairs of files; or a folder of images and a folder of annotations named like them; "
        "or one folder with a subfolder of tiles for each class",
    )
    flags.add_output(parser, "MODEL", "the model's file, such as tissue.nnseg")
    parser.add_argument(
        "--no-annotations", action="store_true", help="every input is an image or a folder of them"
    )
    flags.add_subfolders(parser)
    flags.add_ignore(parser)
    flags.add_reading(parser)
    add_learning(parser, words)


def run(arguments: Namespace) -> None:
    from ..data.annotations import as_annotations

    flags.check_outputs([arguments.output], arguments.inputs, arguments.overwrite)
    pairs, images, marks = _pairs(arguments), [], []
    flags.check_outputs(
        [arguments.output], [p for pair in pairs for p in pair if isinstance(p, Path)], True
    )
    if not pairs:
        raise ValueError("There are no images to learn from, other than earlier results.")
    with progress_bar("Reading") as progress:
        for file, given in pairs:
            images.append(flags.open_image(arguments, file))
            given = flags.open_annotations(given) if isinstance(given, Path) else given
            marks.append(given and as_annotations(given, images[-1].label_shape()))
            progress(len(images) / len(pairs))
    learn(arguments, images, marks).save(arguments.output)
    say(f"Wrote {arguments.output}")


def _pairs(arguments: Namespace) -> list[tuple[Path, Any]]:
    """Each image's file, with its annotations' file, or its class, or None."""
    from ..io.images.folders import is_folder
    from ..io.images.tile_folders import has_only_folders, tiles_by_class
    from ..study.batch.names import annotations_for, input_images

    def found_in(paths: Sequence[Path]) -> "list[ImageFiles]":
        folders = (
            [] if arguments.no_annotations else [each for each in inputs[1::2] if is_folder(each)]
        )
        images, notes = input_images(paths, arguments.subfolders, arguments.file_pattern, folders)
        for note in notes:
            say(note)
        return images

    inputs, supervised = arguments.inputs, method_named(arguments.method).supervised
    if (
        len(inputs) == 1
        and not (arguments.no_annotations or arguments.subfolders)
        and has_only_folders(inputs[0])
    ):
        tiles = tiles_by_class(inputs[0], arguments.file_pattern)
        say(f"Learning from {len(tiles)} tiles, with each subfolder of {inputs[0]} as a class.")
        return list(tiles)
    if not supervised and (arguments.no_annotations or len(inputs) == 1):
        return [(image.path, None) for image in found_in(inputs)]
    if not supervised:
        _refuse_if_ambiguous(inputs)
    if len(inputs) % 2 or arguments.no_annotations:
        raise ValueError(
            f"{arguments.method} needs annotations after each image (IMAGE ANNOTATIONS ...), or "
            "one folder with a subfolder of tiles for each class."
        )
    pairs: list[tuple[Path, Any]] = []
    for images, marks in zip(inputs[::2], inputs[1::2], strict=True):
        files = found_in([images])
        if is_folder(marks):
            pairs += [(file.path, annotations_for(file, marks)) for file in files]
        elif len(files) == 1:
            pairs.append((files[0].path, marks))
        else:
            raise ValueError(
                f"{images} has {len(files)} images. Follow it with a folder of annotations."
            )
    return pairs


def _refuse_if_ambiguous(inputs: Sequence[Path]) -> None:
    """Where annotations are optional, a second picture could be either marks or an image."""
    import numpy as np

    from ..io.images.formats import is_image

    def are_marks(file: Path) -> bool:
        try:
            marks = flags.open_annotations(file)
        except ValueError:
            return False
        assert marks is not None and marks.painted is not None
        return len(np.unique(marks.painted[(slice(4096),) * len(marks.painted.shape)])) <= 32

    pictures = (each for each in inputs[1::2] if is_image(each))
    if len(inputs) % 2 or not all(are_marks(each) for each in pictures if each.exists()):
        raise ValueError(
            "These do not look like pairs of an image and its annotations. If they are all "
            "images, pass --no-annotations."
        )

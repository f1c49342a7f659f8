"""The flags that several commands share, and the files that they name."""

import glob
import math
import os
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    _ActionsContainer,
    _ArgumentGroup,
)
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .method_flags import given_options
from .terminal import complain, flag_of

if TYPE_CHECKING:
    from ..data.annotations import Annotations
    from ..data.image import Image
    from ..pipeline.model.model import Model


def path(word: str) -> Path:
    if not word:
        raise ArgumentTypeError("the path is empty")
    return Path(word).expanduser()


class Wildcards(Action):
    """Expands * and ?, which cmd and PowerShell leave to the program."""

    def __call__(self, _parser: object, namespace: Namespace, values: Any, *_: object) -> None:
        found = [type(word)(each) for word in values for each in _expanded(str(word))]
        setattr(namespace, self.dest, found)


def _expanded(word: str) -> list[str]:
    # The question mark in Windows' prefix for long paths is none.
    if os.path.lexists(word) or set(word.removeprefix("\\\\?\\")).isdisjoint("*?"):
        return [word]
    # Brackets are common in microscopes' names, and stand for themselves.
    if not (found := glob.glob(word.replace("[", "[[]"))):  # noqa: PTH207 (skips hidden files)
        raise ValueError(f"No file matches {word}. Check the path.")
    return sorted(found)


def positive(word: str) -> float:
    try:
        if 0 < float(word) < math.inf:
            return float(word)
    except ValueError:
        pass
    raise ArgumentTypeError(f"needs a number above 0; got {word!r}")


def add_images(parser: ArgumentParser, nargs: str) -> None:
    about = "files, or folders of them"
    parser.add_argument(
        "images", type=path, metavar="IMAGE", nargs=nargs, action=Wildcards, help=about
    )


def add_output(parser: ArgumentParser, what: str, help: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=path, metavar=what, required=required, help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading images (by default, as the files declare)"
    ).add_argument
    add("--axes", help="such as CYX or TZYX; C is channels and S is RGB")
    add("--series", type=int, metavar="N", help="which image of a file with several, from 0")
    add(
        "--file-pattern",
        metavar="TEXT",
        help='join files that differ only here, as in "_w{channel}" or "_s{field}_w{channel}"',
    )
    add("--pixel-size", type=positive, metavar="UM", help="micrometres per pixel")
    add("--z-step", type=positive, metavar="UM", help="micrometres between planes")


def add_measuring(parser: ArgumentParser, folders: bool = False) -> _ArgumentGroup:
    """Returns the group, for the flags that say which tables to write."""
    group = parser.add_argument_group("measuring")
    each = ", or a folder with a file named like each image" if folders else ""
    group.add_argument(
        "--regions", type=path, metavar="FILE", help=f"give areas for each shape in this file{each}"
    )
    add_ignore(group)
    group.add_argument(
        "--min-size", type=int, default=0, metavar="PIXELS", help="leave out smaller objects"
    )
    group.add_argument("--split", action="store_true", help="cut touching objects apart")
    group.add_argument(
        "--details", action="store_true", help="measure objects' shape and summed intensity too"
    )
    return group


def add_ignore(group: _ActionsContainer) -> None:
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CLASS",
        help="a name or id to leave out of shares and objects, such as bare glass; may repeat",
    )


def add_subfolders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--subfolders", action="store_true", help="also take the images below folders"
    )


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask cluster")


def spacing(arguments: Namespace) -> dict[str, float] | None:
    return {"Z": arguments.z_step} if arguments.z_step else None


def open_image(arguments: Namespace, file: Path) -> "Image":
    from ..data.image import as_image
    from ..io.images.opening import read_image

    image = read_image(file, arguments.axes, arguments.series, arguments.file_pattern)
    return as_image(image, None, arguments.pixel_size, spacing(arguments))


def open_annotations(file: Path | None) -> "Annotations | None":
    from ..io.annotations.files import read_annotations

    return read_annotations(file) if file else None


def open_model(arguments: Namespace) -> "Model":
    from ..pipeline.model.model import load
    from ..pipeline.objects.settings import ObjectSettings

    model = load(arguments.model)
    options = given_options(arguments, model.fitted.options.specs())
    own = {spec.name for spec in model.fitted.options.specs() if spec.adjustable}
    own |= ObjectSettings().adjustments().keys()
    if foreign := ", ".join(map(flag_of, sorted(options.keys() - own))):
        raise ValueError(f"{foreign} cannot change a {model.method} model. Leave it out.")
    return model.adjusted(**options) if options else model


@contextmanager
def connected(arguments: Namespace) -> Iterator[None]:
    if not arguments.scheduler:
        yield
        return
    from ..study.batch.cluster import connect

    with connect(arguments.scheduler) as client:
        if not client.nthreads():
            complain(f"Waiting for a worker to join {arguments.scheduler}.")
            client.wait_for_workers(1)
        yield


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Before the work, so that none is wasted. An input is never replaced, even if asked."""
    from ..io.file_names import folded
    from ..pipeline.atomic import check_writable

    taken = {folded(str(each.resolve())): "an input" for each in inputs if each}
    for output in filter(None, outputs):
        if role := taken.get(place := folded(str(output.resolve()))):
            raise ValueError(f"{output} is also {role}. Choose another name.")
        taken[place] = "another output"
        if not output.parent.is_dir():
            raise ValueError(f"There is no folder {output.parent}. Create it, or choose another.")
        check_writable(output.parent)
        if output.is_dir() and output.suffix.lower() != ".zarr":
            raise ValueError(f"{output} is a folder. Give the name of a file.")
        if output.exists() and not overwrite:
            raise ValueError(f"{output} exists already. Choose another name, or pass --overwrite.")

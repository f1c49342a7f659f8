"""Making a study of a document that has no folder."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np
import platformdirs
import tifffile

from ..data.image import Image
from ..io.file_names import folded, portable
from ..io.images.digests import digest_of
from ..io.images.folders import is_folder
from ..io.images.opening import read_image
from ..pipeline.atomic import check_writable, replacing
from .document import Document
from .folder import INSIDE, is_study
from .recovery import fingerprint
from .study import Study

#: An image that is in no file is saved into the study, if it takes no more than this.
MAX_SAVED_BYTES = 2**31
_NAME_BYTES = 100


def home_for(images: Path | None, fresh: bool = True) -> Path:
    """Where a study of this file or folder goes if nobody says.

    Among the images, so that it moves with them; or else in the user's documents. Unless it is to
    be ``fresh``, that may be a study which exists.
    """
    beside = images and (images if is_folder(images) else images.parent).absolute()
    if beside and _is_writable(beside):
        start = beside / INSIDE
    else:
        documents = Path(os.environ.get("NNSEG_DATA") or platformdirs.user_documents_dir())
        name = f"{beside.name} {digest_of(beside)[:6]}" if beside else "study"
        start = documents / "nnseg studies" / name
    numbered = (start.with_name(start.name + f" {n}" * (n > 1)) for n in count(1))
    return next(each for each in numbered if not each.exists() or (is_study(each) and not fresh))


def _is_writable(folder: Path) -> bool:
    with suppress(ValueError):
        check_writable(folder)
        return True
    return False


def as_study(
    document: Document, folder: str | PathLike[str], files: Mapping[str, Path] | None = None
) -> tuple[Study, dict[str, str]]:
    """Make a new study with a document's images, classes, marks, corrections and setup.

    Parameters
    ----------
    document : Document
    folder : path
    files : dict
        By name, the file of each image that does not know its own. An image that no file holds as
        it is, such as an array that was computed, is saved in the study's ``images``.

    Returns
    -------
    study : Study
    names : dict
        From each image's name in the document to its name in the study.
    """
    if is_study(Path(folder).expanduser()):
        raise ValueError(f"{folder} is a study already. Choose a new folder.")
    images = {name: document.image(name) for name in document.images}
    sources = {name: _source(each, (files or {}).get(name)) for name, each in images.items()}
    for name, image in images.items():
        if not sources[name] and np.prod(image.shape) * image.dtype.itemsize > MAX_SAVED_BYTES:
            raise ValueError(f"{name} is in no file, and is too large to copy. Save and open it.")
    study, names = Study(folder), {}
    for label in document.classes:
        study.put_class(label)
    for at, (name, image) in enumerate(images.items()):
        file, axes = sources[name] or (_saved(image, name, at, study), image.axes)
        spacing = image.spacing if image.calibrated else None
        (names[name],) = study.add(file, axes=axes, series=image.series, spacing=spacing)
        study.mark(names[name], document.marks(name))
        study.correct(names[name], document.corrections(name))
    setup = document.setup
    study.configure(setup.method, **setup.values())
    study.use_kinds(replace(setup, model=None).current_kinds())
    study.use_model(setup.model, setup.model_name)
    study.forget_history()
    return study, names


def _source(image: Image, file: Path | None) -> tuple[Path, str | None] | None:
    """The file that holds the image as it is, and the axes to read it with."""
    if (file := file or image.path) is None:
        return None
    for axes in (None, image.axes):
        with suppress(ValueError):
            stored = read_image(file, axes, image.series)
            alike = (stored.n_channels, stored.label_axes) == (image.n_channels, image.label_axes)
            if alike and fingerprint(stored) == fingerprint(image):
                return file, axes
    return None


def _saved(image: Image, name: str, number: int, study: Study) -> Path:
    plain = portable(name, _NAME_BYTES) or "image"
    file = study.path / "images" / f"{plain}.tif"
    while folded(file.name) in {folded(each.name) for each in file.parent.glob("*")}:
        file = file.with_stem(f"{file.stem} {number}")
    metadata: dict[str, object] = {"axes": image.axes}
    with study.folder.writing():
        file.parent.mkdir(exist_ok=True)
        with replacing(file) as draft:
            values = np.asarray(image.levels[0][(slice(None),) * len(image.axes)])
            photometric = "rgb" if image.axes.endswith("S") else "minisblack"
            tifffile.imwrite(draft, values, photometric=photometric, metadata=metadata)
    return file

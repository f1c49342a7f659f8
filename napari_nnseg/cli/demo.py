"""Segment a sample image and open it in napari. With no screen, write an overlay picture."""

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from . import flags
from .terminal import say

_SAMPLES = ("histology", "textures")
_OPEN_A_WINDOW = (
    "from qtpy import QtGui, QtWidgets; app = QtWidgets.QApplication([]);"
    "assert app.platformName() not in ('offscreen', 'minimal') and QtGui.QOpenGLContext().create()"
)


def add_arguments(parser: ArgumentParser, _words: Sequence[str]) -> None:
    parser.add_argument("sample", nargs="?", choices=_SAMPLES, default=_SAMPLES[0])
    flags.add_output(parser, "PNG", "write the overlay here, and open no window", required=False)


def run(arguments: Namespace) -> None:
    from ..io import samples

    flags.check_outputs([arguments.output], [], arguments.overwrite)
    if arguments.output and arguments.output.suffix.lower() != ".png":
        raise ValueError(f"The overlay is a PNG: end the name {arguments.output} in .png.")
    image, annotations = getattr(samples, arguments.sample)()
    if not arguments.output:
        if (obstacle := window_obstacle()) is None:
            from ..widgets.demo import show

            say("Opening napari. Move or draw a rectangle, and the labels follow.")
            show(image, annotations)
            return
        say(obstacle)
    from ..pipeline.atomic import replacing
    from ..pipeline.scripting import segment

    target = arguments.output or _free_name()
    with replacing(target) as draft:
        _overlay(image, segment(image, annotations), annotations).save(draft)
    say(f"Wrote the sample's labels, over the image, to {target.resolve()}")


def window_obstacle() -> str | None:
    """Tried in a process of its own, because Qt aborts when it finds no screen."""
    trial = subprocess.run([sys.executable, "-c", _OPEN_A_WINDOW], capture_output=True)
    if trial.returncode == 0:
        return None
    if b"QtBindingsNotFoundError" in trial.stderr:
        return 'napari needs Qt to open a window: pip install "napari[pyqt6]"'
    return "napari cannot open a window here: it needs a screen, with Qt's libraries and OpenGL."


def _free_name() -> Path:
    names = (Path(f"nnseg-demo{f'-{number}' if number > 1 else ''}.png") for number in count(1))
    return next(name for name in names if not (name.exists() or name.is_symlink()))


def _overlay(image: Any, labels: Any, annotations: Any) -> Any:
    """The image with its rectangles, beside the image under its labels."""
    from PIL import Image, ImageDraw

    plain = Image.fromarray(image).convert("RGB")
    tinted, colours = plain.copy(), {each.id: each.colour for each in annotations.classes}
    for id, colour in colours.items():
        tinted.paste(colour, mask=Image.fromarray((labels == id).astype("u1") * 130))
    both = Image.new("RGB", (2 * plain.width, plain.height))
    both.paste(plain)
    both.paste(tinted, (plain.width, 0))
    for shape in annotations.shapes:
        ImageDraw.Draw(both).rectangle(shape.geometry.bounds, None, colours[shape.class_id], 3)
    return both

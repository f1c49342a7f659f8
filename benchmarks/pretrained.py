"""The speed of `pretrained`, or the manual's picture of it: python -m benchmarks.pretrained DATA"""

import argparse
import os
import queue
import time
from functools import partial
from pathlib import Path

import numpy as np

import napari_nnseg as nnseg
from napari_nnseg.core.blocks import Block, TrainingSet
from napari_nnseg.core.features.tokens import DINOV2_SMALL, TokenFeatures
from napari_nnseg.core.methods.pretrained.training import FINE_LEVEL, SIDE
from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.io import samples
from napari_nnseg.pipeline.backbone import disk, encoding, weights
from napari_nnseg.pipeline.live import controller as live

from .cases import SPEED_CASES, Case, best_time, load_case, mirrored
from .peers import yardstick

_EDITS = 7


def live_times(case: Case, method: str) -> tuple[float, float]:
    """Seconds to the first labels of the whole view with nothing cached, and for a later edit."""
    calls, events, image, times = queue.Queue(), [], as_image(case.image), []
    controller = live.LiveController(calls.put, events.append)
    controller.look(Tile((), whole(case.marks.shape)))

    def until(*kinds: type) -> None:
        while not any(isinstance(each, kinds) for each in events):
            calls.get()()
            if failed := [each for each in events if isinstance(each, live.Failed)]:
                raise RuntimeError(failed[0].message)

    encoding.forget()
    for edit in range(1 + _EDITS):
        marks = nnseg.Annotations(painted=np.roll(case.marks, edit, axis=1))
        events.clear()
        start = time.perf_counter()
        controller.update(live.Request(live.Training((image,), (marks,), method), image), delay=0)
        until(live.Drafted, live.Shown)
        times.append(time.perf_counter() - start)
        until(live.Idle)
    return times[0], float(np.median(times[1:]))


def from_nothing(case: Case) -> None:
    encoding.forget()
    nnseg.segment(case.image, case.marks, "pretrained")


def speed(data: Path, size: int) -> None:
    os.environ[disk.SIZE_VARIABLE] = "0"
    weights.content(DINOV2_SMALL)
    print(f"Reading the weights: {best_time(partial(weights.network, DINOV2_SMALL), 1):.2f} s\n")
    print("| | Yardstick | Nothing cached | First overlay | `adaptive`'s | Edit | `adaptive`'s |")
    print("| --- " * 7 + "|")
    for title, name in (SPEED_CASES | {"grey membranes": ("isbi2012", "03")}).items():
        case = mirrored(load_case(data, *name), size)
        slow = best_time(partial(yardstick, case.image, case.marks), 1)
        cold = best_time(partial(from_nothing, case), 1)
        firsts, edits = zip(*(live_times(case, m) for m in ("pretrained", "adaptive")), strict=True)
        times = " | ".join(f"{each:.2f} s" for each in (slow, cold, *firsts, *edits))
        print(f"| {title} | {times} |", flush=True)


def token_colours(image: np.ndarray) -> np.ndarray:
    """The first three principal components of an 8-bit image's tokens, as RGB."""
    pixels = np.atleast_3d(image / np.float32(255)).transpose(2, 0, 1)
    data = TrainingSet((), 0, np.zeros(len(pixels)), np.full(len(pixels), 255.0))
    features = TokenFeatures.of(data, range(len(pixels)), FINE_LEVEL, SIDE)
    block = Block(pixels, whole(pixels.shape), backbone=encoding.CachedBackbone())
    cells = features.cells(block, 0)
    tokens = features.blended(features.tokens(block, cells), cells, 384)
    tokens -= tokens.mean((0, 1))
    colours = tokens @ np.linalg.svd(tokens.reshape(-1, 384), full_matrices=False)[2][:3].T
    return (0.5 + colours / (4 * colours.std((0, 1)))).clip(0, 1)


def picture(output: Path) -> None:
    """Of the package's two samples."""
    from matplotlib.figure import Figure
    from skimage.color import label2rgb

    from .picture import COLOURS, marked

    panels = (figure := Figure((9, 6.3), layout="constrained")).subplots(2, 3)
    for row, sample in zip(panels, (samples.histology, samples.textures), strict=True):
        image, marks = marked(*sample())
        for panel, labels in (row[0], marks), (row[2], nnseg.segment(image, marks, "pretrained")):
            panel.imshow(label2rgb(labels, image, COLOURS, 0.4, bg_color=None, saturation=1))
        row[1].imshow(token_colours(image))
    for panel in panels.flat:
        panel.set_axis_off()
    for panel, title in zip(panels[0], ("Marks", "Pretrained features", "Labels"), strict=True):
        panel.set_title(title)
    figure.savefig(output, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--picture", type=Path, help="write it here, and time nothing")
    given = parser.parse_args()
    picture(given.picture) if given.picture else speed(given.data, given.size)


if __name__ == "__main__":
    main()

"""Objects from rectangles and from outlines: F1 and count error, and speed beside a peer.

    python -m benchmarks.objects DATA [--only rectangles outlines peers speed]

DATA/objects has a folder for each set, with NN_image, NN_objects (numbered truth), NN_marks and
NN_outlines.geojson. Class 2 is the objects'.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

import napari_nnseg as nnseg

from .cases import best_time
from .peers import scikit_image

SETS = "bbbc039", "dsb2018", "monuseg", "isbi2012", "nuclei3d", "deepcell_phase"
#: Left out of each mean: rectangles cannot part bacteria, and the volume has no outlines.
LEFT_OUT = {"rectangles": "deepcell_phase", "outlines": "nuclei3d"}


class Case(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    marks: np.ndarray
    outlines: Path

    @property
    def axes(self) -> str | None:
        return "ZYX" if self.truth.ndim == 3 else None


def cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("*_image.*")):
        stem = path.name.partition("_")[0]
        arrays = (next(folder.glob(f"{stem}_{part}.*")) for part in ("image", "objects", "marks"))
        yield Case(*map(iio.imread, arrays), folder / f"{stem}_outlines.geojson")


def scores(truth: np.ndarray, found: np.ndarray) -> tuple[float, float]:
    """F1 at IoU above 0.5, where a match is always one to one; and the relative count error."""
    true, ours = truth.ravel().astype(int), found.ravel().astype(int)
    true_sizes, our_sizes = np.bincount(true), np.bincount(ours)
    both = (true * len(our_sizes) + ours)[(true > 0) & (ours > 0)]
    pairs, shared = np.unique(both, return_counts=True)
    one, other = np.divmod(pairs, len(our_sizes))
    matched = (shared / (true_sizes[one] + our_sizes[other] - shared) > 0.5).sum()
    n_true, n_ours = np.count_nonzero(true_sizes[1:]), np.count_nonzero(our_sizes[1:])
    return 2 * matched / (n_true + n_ours), abs(n_ours - n_true) / n_true


def trained(case: Case, source: str) -> nnseg.Model:
    if source == "rectangles":
        return nnseg.train(case.image, case.marks, axes=case.axes, objects=2)
    return nnseg.train(case.image, nnseg.read_annotations(case.outlines), "cells", objects=2)


def accuracy(data: Path, source: str) -> None:
    print(f"| From {source} | F1 | Count error | F1 on the set's other images |")
    rows = []
    for name in SETS:
        if name == LEFT_OUT[source]:
            continue
        own, others, all_cases = [], [], list(cases(data / name))
        for case in all_cases:
            model = trained(case, source)
            for other in all_cases:
                try:
                    found = model.predict(other.image, other.axes, output="objects")
                except ValueError:  # Other channels or units: the model refuses, and scores 0.
                    found = np.zeros_like(other.truth)
                (own if other is case else others).append(scores(other.truth, found))
        rows.append((*np.mean(own, axis=0), np.mean(others, axis=0)[0] if others else np.nan))
        print("| {} | {:.3f} | {:.0%} | {:.3f} |".format(name, *rows[-1]), flush=True)
    print("| Mean | {:.3f} | {:.0%} | {:.3f} |".format(*np.nanmean(rows, axis=0)))


def classic_watershed(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """scikit-image's recipe, told the true size of a typical object."""
    sizes = np.bincount(truth.ravel())[1:]
    size = np.median(sizes[sizes > 0])
    radius = (size / np.pi) ** 0.5 if truth.ndim == 2 else (size * 3 / 4 / np.pi) ** (1 / 3)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    peaks = peak_local_max(depth, max(round(0.7 * radius), 1), 0.5, exclude_border=False)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    found = watershed(-depth, seeds, mask=mask)
    return found * (np.bincount(found.ravel()) >= 0.1 * size)[found]


def otsu_peer(case: Case) -> np.ndarray:
    grey = case.image.mean(-1) if case.image.ndim > case.truth.ndim else case.image.astype(float)
    grey = ndimage.gaussian_filter(grey, 1)
    bright = grey[case.marks == 2].mean() > grey[case.marks == 1].mean()
    return classic_watershed((grey > threshold_otsu(grey)) == bright, case.truth)


def forest_peer(case: Case) -> np.ndarray:
    # The peer's features are of planes, so a volume's are laid one below another.
    flat = (
        each.reshape(-1, each.shape[-1]) if case.axes else each for each in (case.image, case.marks)
    )
    return classic_watershed(scikit_image(*flat).reshape(case.truth.shape) == 2, case.truth)


def peers(data: Path) -> None:
    print("| F1 | Otsu + watershed | Forest + watershed |")
    for name in SETS:
        found = [
            [scores(case.truth, peer(case))[0] for peer in (otsu_peer, forest_peer)]
            for case in cases(data / name)
        ]
        print("| {} | {:.3f} | {:.3f} |".format(name, *np.mean(found, axis=0)), flush=True)


def speed(data: Path) -> None:
    """Train and find objects in bbbc039's second image, mirrored out to a square."""
    small = list(cases(data / "bbbc039"))[1]
    for source, side in (("rectangles", 2048), ("outlines", 1024)):
        more = [(0, side - size) for size in small.truth.shape]
        image = np.pad(small.image, more, "symmetric")
        case = small._replace(
            image=image, marks=np.pad(small.marks, more), truth=np.pad(small.truth, more)
        )
        ours = best_time(
            lambda c=case, s=source: trained(c, s).predict(c.image, output="objects"), 3
        )
        peer = best_time(lambda c=case: forest_peer(c), 1)
        print(f"From {source}, {side}²: {ours:.2f} s; the forest {peer:.1f} s; {peer / ours:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parts = ["rectangles", "outlines", "speed", "peers"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.only:
        if part in LEFT_OUT:
            accuracy(arguments.data / "objects", part)
        else:
            {"peers": peers, "speed": speed}[part](arguments.data / "objects")


if __name__ == "__main__":
    main()

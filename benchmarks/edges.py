"""Neural edges beside Sobel and Canny: ``python -m benchmarks.edges [DATA]``.

One network learns from `astronaut`, in grey, and keeps its default threshold. The peers are shown
the answer: each gets the prefilter and threshold that score best on a set, or on each picture.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import color, data, feature, morphology, segmentation, util

import napari_nnseg as nnseg

from .cases import best_time

PHOTOGRAPHS = ("camera", "coins", "chelsea", "coffee", "rocket", "immunohistochemistry")
NOISES = ("salt-and-pepper", "gaussian")
#: In the clean photographs, a step of this share of full scale is an edge.
STEP = 0.15


def grey(image: np.ndarray) -> np.ndarray:
    return (color.rgb2gray(image) if image.ndim == 3 else util.img_as_float(image)).astype("f4")


def noisy(image: np.ndarray, kind: str, seed: int = 0) -> np.ndarray:
    """10% salt-and-pepper, or Gaussian noise with a standard deviation of 0.08."""
    settings = (
        {"mode": "gaussian", "var": 0.08**2}
        if kind == "gaussian"
        else {"mode": "s&p", "amount": 0.1}
    )
    return util.random_noise(image, rng=seed, **settings).astype("f4")


def sobel(image: np.ndarray) -> np.ndarray:
    return np.hypot(ndimage.sobel(image, 0), ndimage.sobel(image, 1)) / 4


def scene(seed: int, size: int = 320) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping ellipses and boxes in five greys 0.2 apart, and the pixels beside an outline."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((size, size))
    levels = np.full((size, size), 2)
    for _ in range(25):
        (top, left), (long, short) = rng.uniform(0, size, 2), rng.uniform(8, 55, 2)
        turned = ((x - left) + 1j * (y - top)) * np.exp(1j * rng.uniform(0, np.pi))
        power = rng.choice([2, 20])
        inside = abs(turned.real / long) ** power + abs(turned.imag / short) ** power < 1
        levels[inside] = rng.integers(5)
    image = ndimage.gaussian_filter(0.1 + 0.2 * levels, 0.5).astype("f4")
    return image, segmentation.find_boundaries(levels, mode="thick")


def photograph(image: np.ndarray, step: float = STEP) -> tuple[np.ndarray, np.ndarray]:
    """The reference is Sobel's own answer on the clean picture, less pieces under 6 pixels."""
    image = grey(image)
    pieces = morphology.label(sobel(image) > step)
    return image, (pieces > 0) & (np.bincount(pieces.ravel()) >= 6)[pieces]


def _near(mask: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(mask, 3)


def f1_curve(strength: np.ndarray, truth: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """With one pixel of tolerance each way, at each threshold."""

    def above(values: np.ndarray) -> np.ndarray:
        return values.size - np.sort(values, axis=None).searchsorted(thresholds, "right")

    precision = above(strength[_near(truth)]) / np.maximum(above(strength), 1)
    recall = above(_near(strength)[truth]) / truth.sum()
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)


def f1(edges: np.ndarray, truth: np.ndarray) -> float:
    return float(f1_curve(edges.astype(np.uint8), truth, np.zeros(1))[0])


def prefiltered(image: np.ndarray) -> Iterator[np.ndarray]:
    yield image
    for size in (3, 5, 7):
        yield ndimage.median_filter(image, size)
    for sigma in (0.5, 0.75, 1, 1.25, 1.5, 2, 3):
        yield ndimage.gaussian_filter(image, sigma)


def sobel_scores(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    thresholds = np.geomspace(0.01, 1, 200)
    return np.ravel([f1_curve(sobel(each), truth, thresholds) for each in prefiltered(image)])


def canny_scores(image: np.ndarray, truth: np.ndarray) -> list[float]:
    return [
        f1(feature.canny(each, sigma, 0.6 * high, high, mode="nearest"), truth)
        for each, sigmas in ((image, (0.7, 1, 1.5)), (ndimage.median_filter(image, 3), (0.3, 1)))
        for sigma in sigmas
        for high in np.geomspace(0.2, 1.0, 7)
    ]


def references(folder: Path | None) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
    bundled = [getattr(data, name)() for name in PHOTOGRAPHS]
    sets = {"scikit-image": [photograph(each) for each in bundled]}
    if folder:
        paths = sorted((folder / "bsds500").glob("*_image.jpg"))
        sets["BSDS500"] = [photograph(iio.imread(path)) for path in paths]
    return sets | {"Scenes": [scene(seed) for seed in range(10, 16)]}


def accuracy(folder: Path | None) -> None:
    models = [
        nnseg.train(grey(data.astronaut()), method="edges", features=form)
        for form in ("smoothed", "median", "raw")
    ]
    print(
        "| Pictures | Noise | Default | Sobel, best per set | Sobel, best per picture "
        "| Canny, best per picture | Learned from the noisy picture | `median` | `raw` |"
    )
    print("| --- " * 9 + "|")
    for name, pictures in references(folder).items():
        for kind in NOISES:
            cases = [(noisy(image, kind, n), truth) for n, (image, truth) in enumerate(pictures)]
            default, *forms = ([f1(m.predict(i), truth) for i, truth in cases] for m in models)
            own = [f1(nnseg.segment(image, method="edges"), truth) for image, truth in cases]
            sobels = np.array([sobel_scores(*case) for case in cases])
            cannys = [max(canny_scores(*case)) for case in cases]
            row = (default, sobels.mean(axis=0).max(), sobels.max(axis=1), cannys, own, *forms)
            print(f"| {name} | {kind} |", " | ".join(f"{np.mean(each):.3f}" for each in row), "|")
    sensitivity(models[0])


def sensitivity(model: nnseg.Model) -> None:
    """The same network against references that draw the line elsewhere."""
    print("\n| Reference step | Noise | Default | At its best threshold | Sobel, best per set |")
    print("| --- " * 5 + "|")
    for step, kind in product((0.1, 0.2), NOISES):
        ours, sobels = [], []
        for seed, name in enumerate(PHOTOGRAPHS):
            clean, truth = photograph(getattr(data, name)(), step)
            image = noisy(clean, kind, seed)
            strength = model.predict(image, output="strength")
            ours.append(f1_curve(strength, truth, np.linspace(0, 1, 101)))
            sobels.append(sobel_scores(image, truth))
        curve = np.mean(ours, axis=0)
        row = (curve[50], curve.max(), np.mean(sobels, axis=0).max())
        print(f"| {step} | {kind} |", " | ".join(f"{each:.3f}" for each in row), "|")


def speed() -> None:
    rgb = np.tile(data.immunohistochemistry(), (2, 2, 1))
    for name, image in {"RGB": rgb, "grey": np.ascontiguousarray(rgb[..., 1])}.items():
        model, plain = nnseg.train(image, method="edges"), grey(image)
        fit = best_time(lambda image=image: nnseg.train(image, method="edges"))
        ours = best_time(lambda model=model, image=image: model.predict(image), 9)
        canny = best_time(lambda plain=plain: feature.canny(plain), 9)
        print(
            f"1024² {name}: train {fit:.3f} s, predict {ours:.3f} s, Canny on grey {canny:.3f} s: "
            f"{canny / ours:.1f}× (target 2×)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder that holds bsds500")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    arguments = parser.parse_args()
    if arguments.only != "speed":
        accuracy(arguments.data)
    if arguments.only != "accuracy":
        speed()


if __name__ == "__main__":
    main()

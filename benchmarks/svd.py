"""Time of ``svd`` beside its equations in plain NumPy, and how much it shrinks photographs.

python -m benchmarks.svd DATA
"""

import argparse

import imageio.v3 as iio
import numpy as np
from skimage import data

import napari_nnseg as nnseg

from .cases import SPEED_CASES, best_time, load_case, mirrored

ALPHA = 13
PAPER_BYTES = 1_654_493, 91_498
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "retina", "immunohistochemistry")


def published_codes(image: np.ndarray, alpha: int, components: int = 3) -> np.ndarray:
    """The paper's equations, on (rows, columns, channels), with our rule for signs."""
    x = image.reshape(-1, image.shape[-1]).T.astype(float)
    u, _, vt = np.linalg.svd(x - x.mean(1, keepdims=True), full_matrices=False)
    signs = np.sign(u[np.abs(u).argmax(0), np.arange(len(vt))])
    h = signs[:components, None] * vt[:components]
    low, high = h.min(), h.max()
    digits = np.floor(alpha * (0.001 + 0.998 * (h - low) / (high - low)))
    return (alpha ** np.arange(len(h))[::-1] @ digits).astype(int).reshape(image.shape[:2])


def speed(image: np.ndarray) -> None:
    def ours() -> np.ndarray:
        return nnseg.train(image, method="svd", alpha=ALPHA).predict(image)

    def numbered() -> np.ndarray:
        return np.unique(published_codes(image, ALPHA), return_inverse=True)[1] + 1

    print(f"1024² RGB, alpha {ALPHA}: {np.mean(ours() == numbered()):.4%} of labels as published")
    own = best_time(ours, 15)
    print(f"svd: {own:.3f} s")
    peers = {"raw codes": lambda: published_codes(image, ALPHA), "labels 1 to K": numbered}
    for name, work in peers.items():
        peer = best_time(work, 15)
        print(f"numpy.linalg.svd, {name}: {peer:.3f} s, {peer / own:.1f}× (target 5×)")


def sizes() -> None:
    print(f"\n{'PNG':22}{'classes':>8}{'bytes':>10}{'simplified':>12}{'times':>7}")
    for name in PHOTOGRAPHS:
        image = getattr(data, name)()
        model = nnseg.train(image, method="svd", alpha=ALPHA)
        pictures = image, model.predict(image, output="simplified")
        before, after = (len(iio.imwrite("<bytes>", each, extension=".png")) for each in pictures)
        print(f"{name:22}{len(model.classes):8}{before:10}{after:12}{before / after:7.1f}")
    before, after = PAPER_BYTES
    print(f"{'the paper':30}{before:10}{after:12}{before / after:7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    case = load_case(parser.parse_args().data, *SPEED_CASES["RGB histology"])
    speed(mirrored(case, 1024).image)
    sizes()


if __name__ == "__main__":
    main()

"""Time per pixel and peak memory of finding and measuring the nuclei of a slide.

python -m benchmarks.object_slide                # 4,000² pixels
python -m benchmarks.object_slide --sides 40000  # a million nuclei

The slide is one generated field over and over, made as it is read.
"""

import argparse
import time

import numpy as np
from scipy import ndimage

import napari_nnseg as nnseg

from .slide import apart, peak_bytes

# Two nuclei that touch, in each square of this side: 1,020,000 in 40,000².
PITCH = 56


class Slide:
    def __init__(self, side: int) -> None:
        y, x = np.indices((8 * PITCH,) * 2) % PITCH
        inside = (np.hypot(y - 26, x - 18) < 10) | (np.hypot(y - 30, x - 35) < 10)
        light = 30 + 120 * ndimage.gaussian_filter(inside * 1.0, 1)
        self.field = np.random.default_rng(0).normal(light, 5).astype(np.uint8)
        self.shape, self.dtype = (side, side), self.field.dtype

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        rows, columns = (
            np.arange(*span.indices(self.shape[0])) % len(self.field) for span in window
        )
        return self.field[rows][:, columns]


def trained(side: int = 4000) -> "nnseg.Model":
    box = nnseg.Shape.rectangle
    marks = [box(0, 0, 200, 14, 1), box(0, 42, 200, 26, 1), box(46, 0, 16, 100, 1)]
    marks += [box(11 + at * PITCH, 19, 14, 14, 2) for at in range(4)]
    return nnseg.train(Slide(side), marks, objects=2)


def measure(side: int) -> tuple[int, float, float, int]:
    model = trained(side)
    nnseg.measure_objects(model.on(Slide(512)))  # Imports are paid once.
    clock, processor = time.perf_counter(), time.process_time()
    count = len(nnseg.measure_objects(model.on(Slide(side))))
    return count, time.perf_counter() - clock, time.process_time() - processor, peak_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[4000], metavar="PIXELS")
    print("| Slide | Nuclei | Seconds | ns a pixel | CPU ns a pixel | Peak MB |")
    for side in parser.parse_args().sides:
        count, clock, processor, peak = apart(measure, side)
        per_pixel = " | ".join(f"{each * 1e9 / side**2:.0f}" for each in (clock, processor))
        print(
            f"| {side:,}² | {count:,} | {clock:.1f} | {per_pixel} | {peak / 1e6:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()

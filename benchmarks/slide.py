"""Time per pixel and peak memory of labelling a slide, from file to file.

python -m benchmarks.slide            # 4,000² pixels
python -m benchmarks.slide --full     # and 40,000², which needs about 1 GB of disk
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import napari_nnseg as nnseg
from napari_nnseg.io import samples
from napari_nnseg.io.results.exports import write_result

PIXEL_SIZE, TILE = 0.5, 256


def write_slide(path: str | Path, side: int) -> None:
    """A pyramid of JPEG tiles: the histology sample, mirrored over and over.

    The sample's rectangles fit its top left corner. Each distinct tile is encoded once.
    """
    import imagecodecs
    import tifffile
    from PIL import Image

    picture, _ = samples.histology()
    pattern = Image.fromarray(np.pad(picture, [(0, 512), (0, 512), (0, 0)], "symmetric"))

    @cache
    def encoded(factor: int, top: int, left: int) -> bytes:
        small = np.asarray(pattern.reduce(min(factor, pattern.width)))
        rows, columns = ((start + np.arange(TILE)) % len(small) for start in (top, left))
        return bytes(imagecodecs.jpeg8_encode(small[np.ix_(rows, columns)], level=85))

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for factor in (2**level for level in range(max((side // 512).bit_length(), 1))):
            size, period = side // factor, max(pattern.width // factor, 1)
            starts = [start % period for start in range(0, size, TILE)]
            tiff.write(
                (encoded(factor, top, left) for top in starts for left in starts),
                shape=(size, size, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="rgb",
                subfiletype=int(factor > 1),
                resolution=(1e4 / (PIXEL_SIZE * factor),) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )


def _timed(job) -> tuple[float, float]:
    """Seconds by the clock, and of all cores' time."""
    clock, processor = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - clock, time.process_time() - processor


def peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure(model_path: Path, slide: Path, output: Path) -> dict[str, float]:
    model = nnseg.load(model_path)
    # Imports are paid once, and would flatter the larger slide.
    corner = nnseg.read_image(slide).levels[0][:512, :512]
    write_result(model.on(corner).result(), output, overwrite=True)

    def labels():
        return model.on(nnseg.read_image(slide)).result()

    clock, processor = _timed(lambda: write_result(labels(), output, overwrite=True))
    figures = {"clock": clock, "processor": processor, "peak": peak_bytes()}

    # Reading and writing alone: the same windows, and one tile's labels over and over.
    prediction = model.on(nnseg.read_image(slide))
    result = prediction.result()
    ready = result.compute(result.tiles()[0])

    def read(tile):
        return prediction.image.read(tile.plane, prediction.block_window(tile.window)).size

    def repeated(tile):
        rows, columns = tile.window
        return ready[:, : rows.stop - rows.start, : columns.stop - columns.start]

    _, figures["reading"] = _timed(lambda: list(replace(result, compute=read).stream()))
    _, figures["writing"] = _timed(
        lambda: write_result(replace(result, compute=repeated), output, overwrite=True)
    )
    return figures


def _train(method: str, path: Path) -> None:
    nnseg.train(*samples.histology(), method=method).save(path)


def apart(job, *arguments):
    """A process starts with its parent's peak memory, so the parent must do nothing itself."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--full", action="store_true", help="add a slide of 40,000²")
    parser.add_argument("--sides", type=int, nargs="+", default=[4000], metavar="PIXELS")
    parser.add_argument("--suffix", default=".ome.tif", help="the format of the labels")
    parser.add_argument("--method", default="adaptive")
    options = parser.parse_args(arguments)
    print("| Slide | Seconds | ns a pixel | CPU ns a pixel | Reading | Writing | Peak MB |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        model, slide = Path(folder, "model.nnseg"), Path(folder, "slide.tif")
        apart(_train, options.method, model)
        for side in options.sides + [40_000] * options.full:
            apart(write_slide, slide, side)
            found = apart(measure, model, slide, Path(folder, f"labels{options.suffix}"))
            times = (found[key] for key in ("clock", "processor", "reading", "writing"))
            per_pixel = " | ".join(f"{seconds * 1e9 / side**2:.1f}" for seconds in times)
            peak = found["peak"] / 1e6
            print(f"| {side:,}² | {found['clock']:.1f} | {per_pixel} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()

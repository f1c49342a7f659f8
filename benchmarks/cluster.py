"""The client's share of all CPU time, when a slide is labelled on a dask.distributed cluster.

python -m benchmarks.cluster                     # slides of 16,000² pixels, two workers
python -m benchmarks.cluster --side 40000 --workers 8 --suffix .ome.zarr

The client, the scheduler and each worker are processes of this machine. The share is of the
client's and the workers' time; the scheduler's is given apart.
"""

import argparse
import logging
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import dask
import numpy as np
import tifffile
from distributed import Client, LocalCluster

import napari_nnseg as nnseg
from napari_nnseg.io import samples

from . import object_slide
from .slide import TILE, write_slide

_WARM_UP_SIDE = 3000


def tissue_model(method: str = "adaptive") -> nnseg.Model:
    return nnseg.train(*samples.histology(), method)


def write_nuclei(path: Path, side: int) -> None:
    slide, starts = object_slide.Slide(side), range(0, side, TILE)
    tiles = (slide[top : top + TILE, left : left + TILE] for top in starts for left in starts)
    tifffile.imwrite(path, tiles, shape=slide.shape, dtype=slide.dtype, tile=(TILE, TILE))


#: What writes the slide, what trains the model, and the options of the batch.
CASES = {
    "labels": (write_slide, tissue_model, {}),
    "cpn": (write_slide, partial(tissue_model, "cpn"), {}),
    "probabilities": (write_slide, tissue_model, {"outputs": "probabilities"}),
    "objects": (write_nuclei, object_slide.trained, {"outputs": "objects", "objects": True}),
    "components": (write_slide, tissue_model, {"objects": True}),
    "split": (write_slide, tissue_model, {"split": True}),
}


def _processor_seconds(client: Client) -> np.ndarray:
    """So far, of the client, the workers and the scheduler."""
    workers = sum(client.run(time.process_time).values())
    return np.array([time.process_time(), workers, client.run_on_scheduler(time.process_time)])


def measure(address: str, case: str, side: int, suffix: str) -> tuple[float, ...]:
    """Seconds by the clock, and then as `_processor_seconds`."""
    write, train, options = CASES[case]
    model = train()
    with tempfile.TemporaryDirectory() as folder, Client(address) as client:
        # Imports are paid once, by the first slide.
        for name, size in (("first", _WARM_UP_SIDE), ("second", side)):
            write(slide := Path(folder, f"{name}.tif"), size)
            before, clock = _processor_seconds(client), time.perf_counter()
            batch = nnseg.predict_files(model, slide, Path(folder, name), suffix=suffix, **options)
            if batch.failed:
                raise RuntimeError(batch.failed)
        return time.perf_counter() - clock, *(_processor_seconds(client) - before)


def rows(options: argparse.Namespace) -> Iterator[str]:
    # dask's profiler, and its trimming of memory on Linux, would add to the workers' time and so
    # flatter the client's share.
    environment = dict(dask.config.get("distributed.nanny.pre-spawn-environ"))
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    dask.config.set({"distributed.nanny.pre-spawn-environ": environment})
    dask.config.set({"distributed.worker.profile.enabled": False})
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    # The scheduler lives in this process, so the client gets another.
    with cluster, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for case in options.cases:
            settings = cluster.scheduler_address, case, options.side, options.suffix
            _, client, workers, _ = seconds = process.submit(measure, *settings).result()
            cells = " | ".join(f"{each:.2f}" for each in seconds)
            yield f"| {case} | {cells} | {client / (client + workers):.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--side", type=int, default=16_000, metavar="PIXELS")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--suffix", default=".ome.tif", help="the format of the results")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["labels", "objects"])
    options = parser.parse_args()
    print(
        "| With its tables | Seconds | Client CPU | Workers CPU | Scheduler CPU | Client's share |"
    )
    print("| --- " * 6 + "|")
    for row in rows(options):
        print(row, flush=True)


if __name__ == "__main__":
    main()

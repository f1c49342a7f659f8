"""Train plus predict beside the scikit-image yardstick: python -m benchmarks.speed DATA"""

import argparse
import math
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import napari_nnseg as nnseg
from napari_nnseg.core.nn.network import Backpropagation, Network
from napari_nnseg.pipeline.tiling.tiles import thread_count

from .cases import SPEED_CASES, Case, best_time, load_case, mirrored
from .peers import yardstick

METHODS = ("adaptive", "bpn", "cpn", "bpn-cpn")


def product_rate(side: int = 2048) -> float:
    """Floating-point operations a second in a large float32 matrix product, on all cores."""
    matrix = np.ones((side, side), np.float32)
    return 2 * side**3 / best_time(lambda: matrix @ matrix, 5)


def network_operations(case: Case, method: str) -> int:
    """The multiplications and additions of a run's networks. Filters are not counted."""
    counts, layers, step = [], Network.layers, Backpropagation.step

    def count(network: Network, inputs: np.ndarray) -> int:
        patterns = math.prod(inputs.shape) // inputs.shape[-2]
        return 2 * patterns * sum(weights.size for weights in network.weights)

    def forward(network, inputs):
        counts.append(count(network, inputs))
        return layers(network, inputs)

    def backward(training, inputs, *rest, **named):
        counts.append(count(training.network, inputs))
        return step(training, inputs, *rest, **named)

    with patch.object(Network, "layers", forward), patch.object(Backpropagation, "step", backward):
        nnseg.segment(case.image, case.marks, method)
    return sum(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--sizes", nargs="+", type=int, default=(2048, 1024))
    parser.add_argument("--repeats", type=int, default=3, help="the shortest run counts")
    given = parser.parse_args()
    rate = product_rate()
    print(f"{thread_count()} threads; matrix products reach {rate / 1e9:.0f} GFLOP/s.\n")
    print("| Case | Method | Train | Train + predict | Times faster | Share of that rate |")
    print("| --- " * 6 + "|")
    for size in given.sizes:
        for title, name in SPEED_CASES.items():
            case, start = mirrored(load_case(given.data, *name), size), f"| {title}, {size}² |"
            slow = best_time(partial(yardstick, case.image, case.marks), given.repeats)
            print(f"{start} yardstick | | {slow * 1e3:.0f} ms | | |", flush=True)
            for method in given.methods:
                # This first run also takes the imports out of the times.
                operations = network_operations(case, method)
                train, both = (
                    best_time(partial(work, case.image, case.marks, method), given.repeats)
                    for work in (nnseg.train, nnseg.segment)
                )
                share = f"{operations / both / rate:.0%}" if operations else ""
                times = f"{train * 1e3:.0f} ms | {both * 1e3:.0f} ms | {slow / both:.1f}"
                print(f"{start} {method} | {times} | {share} |", flush=True)


if __name__ == "__main__":
    main()

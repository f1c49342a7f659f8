"""The settings of the edges method."""

from dataclasses import dataclass

from ...options import AUTO, Options, option
from .features import FORMS


@dataclass(frozen=True)
class EdgeOptions(Options):
    """The settings of ``edges``."""

    threshold: float = option(
        0.5,
        "The edge strength above which a pixel is an edge.",
        low=0.0,
        high=1.0,
        step=0.01,
        basic=True,
        adjustable=True,
    )
    contrast: int | str = option(
        AUTO,
        "The faintest step to learn as an edge, in percent of the image's range of brightness.",
        low=1,
        high=100,
        auto=True,
        basic=True,
    )
    gap: int = option(
        2,
        "Gaps in an edge up to this many pixels wide are closed before regions are found.",
        low=0,
        high=8,
        step=2,
        adjustable=True,
    )
    features: str = option(
        "smoothed",
        "The network's inputs: the paper's three on the raw or the median-filtered image, or with "
        "specks removed and smoothed gradients added.",
        choices=tuple(FORMS),
    )
    noise: str = option(
        "both",
        "The noise added to the copies that the network learns from.",
        choices=("both", "salt-and-pepper", "gaussian", "none"),
    )
    first_layer: int = option(6, "Units in the first hidden layer.", low=1, high=64)
    second_layer: int = option(8, "Units in the second hidden layer; 0 for none.", low=0, high=64)
    output_units: int = option(2, "2 for edge and background, or 1 for edge alone.", low=1, high=2)
    rate: float = option(0.3, "The learning rate.", low=0.001, high=1.0, step=0.05)
    momentum: float = option(
        0.4, "The share of each change that carries into the next.", low=0.0, high=0.95, step=0.05
    )
    iterations: int = option(1000, "Steps of backpropagation.", low=1, high=100_000)

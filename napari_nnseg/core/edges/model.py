"""The method: its options, how it fits, and its outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..method import Extra, Method, Progress, Report
from ..network import Backpropagation, Momentum, Network
from ..options import Options, option
from . import filters


@dataclass(frozen=True)
class EdgeOptions(Options):
    threshold: float = option(
        0.5,
        "The edge strength from which a pixel is an edge.",
        low=0.0,
        high=1.0,
        step=0.01,
        basic=True,
        adjustable=True,
    )


def _features(pixels: Floats) -> Floats:
    width, flat = pixels.shape[-1], np.pad(pixels.ravel(), 2 * pixels.shape[-1] + 2)
    median = filters.median(flat, width)
    deviation = np.abs(filters.trimmed(filters.trimmed(flat, width) - median, width))
    planes = np.stack([deviation, filters.sobel(median, width), filters.kirsch(median, width)])
    return 10 * planes.reshape(3, *pixels.shape).max(1)[:, 2:-2, 2:-2].reshape(3, -1) - 1


@dataclass(frozen=True)
class Edges(Method):
    title: ClassVar[str] = "Neural edges"
    summary: ClassVar[str] = "Finds edges in spite of noise. Needs no rectangles."
    options: ClassVar[type[Options]] = EdgeOptions
    supervised: ClassVar[bool] = False
    training_pixels: ClassVar[int] = 4_000_000
    extras: ClassVar[Mapping[str, Extra]] = {
        "strength": Extra("map", "How sure the network is of an edge."),
        "regions": Extra("regions", "The regions that the edges enclose."),
    }

    network: Network
    threshold: float
    errors: Floats

    @classmethod
    def training_context(cls, options: EdgeOptions) -> Context:
        return Context(2)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: EdgeOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        inputs = np.hstack([_features(crop.padded(2)) for crop in data.crops])
        start = Network.random((3, 6, 8, 2), 1, "logistic", "logistic", rng)
        learner, errors = Backpropagation(start, Momentum(3.0, 0.4)), np.zeros(1000, np.float32)
        for step in range(len(errors)):
            batch = inputs[:, rng.integers(inputs.shape[1], size=256)]
            targets = np.stack([batch[2] > 0, batch[2] <= 0]).astype(np.float32)
            errors[step] = np.mean((learner.step(batch, targets) - targets) ** 2)
            progress(step / len(errors))
        return cls(learner.network, options.threshold, errors)

    @property
    def context(self) -> Context:
        return Context(2)

    def probabilities(self, block: Block) -> Floats:
        return self.network.outputs(_features(block.padded(2)))[0, :1].reshape(1, *block.shape)

    def labels(self, block: Block) -> Integers:
        return (self.probabilities(block)[0] > self.threshold).view(np.uint8)

    def extra(self, name: str, block: Block) -> NDArray[Any]:
        return self.probabilities(block)[0] if name == "strength" else self.labels(block) == 0

    def own_classes(self) -> tuple[str, ...]:
        return ("edge",)

    def report(self) -> Report:
        return Report(errors=self.errors)

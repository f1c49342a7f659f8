"""SVD codes: a pixel's class is the number that its quantised principal components spell."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .blocks import Block, Context, Floats, Integers, TrainingSet
from .method import Extra, Method, Progress
from .naming import named_by_majority, vote_counts
from .options import Options, option
from .scores import one_hot


@dataclass(frozen=True)
class SvdOptions(Options):
    alpha: int = option(5, "Steps along each component.", low=2, high=64, basic=True)
    components: int = option(3, "The most components to use.", low=1, high=3, basic=True)


@dataclass(frozen=True)
class SvdCodes(Method):
    title = "SVD codes"
    summary = "Finds classes of like colour by itself. Rectangles are optional."
    options = SvdOptions
    supervised = False
    training_pixels = 50_000_000
    extras: ClassVar = {"simplified": Extra("picture", "Each class in its mean colour.")}

    alpha: int
    weights: Floats
    biases: Floats
    table: Integers
    colours: Floats
    named: bool

    @classmethod
    def training_context(cls, options: SvdOptions) -> Context:
        return Context()

    @classmethod
    def fit(
        cls, data: TrainingSet, options: SvdOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        x = np.concatenate([c.pixels[:, *c.inner][:, c.marks != 0] for c in data.crops], axis=1)
        variances, u = np.linalg.eigh(np.atleast_2d(np.cov(x * data.spread[:, None], bias=True)))
        kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][: options.components]
        u = u[:, kept] * np.sign(u[np.abs(u).argmax(0)[kept], kept])
        weights = (u / np.sqrt(variances[kept])).T * data.spread
        biases = -weights @ x.mean(1, keepdims=True, dtype=float)
        h, alpha = weights @ x + biases, options.alpha
        gain = alpha * 0.998 / (np.ptp(h) if h.size else 1)
        biases = gain * (biases - h.min(initial=0)) + 0.001 * alpha
        weights, biases = (gain * weights).astype("f4"), biases.astype("f4")
        powers = alpha ** np.arange(len(kept))[::-1]
        codes, index = np.unique(powers @ (weights @ x + biases).astype(int), return_inverse=True)
        grid = np.arange(alpha ** len(kept))[:, None] // powers % alpha
        table, best = np.zeros(len(grid), np.uint32), np.full(len(grid), np.inf)
        for number, code in enumerate(codes):
            distance = ((grid - grid[code]) ** 2).sum(1)
            table[distance < best], best = number + 1, np.minimum(best, distance)
        if data.n_classes:
            classes = np.concatenate([c.marks[c.marks != 0] for c in data.crops]) - 1
            votes = vote_counts(index, classes, (len(codes), data.n_classes))
            table, index = named_by_majority(votes, grid[codes])[table - 1], classes
        colours = np.array([np.bincount(index, plane) for plane in x]) / np.bincount(index)
        return cls(alpha, weights, biases, table, colours.astype("f4"), data.n_classes > 0)

    @property
    def context(self) -> Context:
        return Context()

    def own_classes(self) -> tuple[str, ...]:
        return () if self.named else tuple(map(str, range(1, self.colours.shape[1] + 1)))

    def labels(self, block: Block) -> Integers:
        x = block.padded(0).reshape(len(block.pixels), -1)
        digits = np.clip(self.weights @ x + self.biases, 0, self.alpha - 1).astype(int)
        return self.table[self.alpha ** np.arange(len(digits))[::-1] @ digits].reshape(block.shape)

    def probabilities(self, block: Block) -> Floats:
        return one_hot(self.labels(block), self.colours.shape[1])

    def extra(self, name: str, block: Block) -> Floats:
        return self.colours[:, self.labels(block) - 1]

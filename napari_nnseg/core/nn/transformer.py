"""The forward pass of DINOv2's vision transformer (Oquab et al. 2023, arXiv:2304.07193)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..blocks import Floats

_HEAD_WIDTH = 64
_EPSILON = 1e-6
# The parameter of Keys' cubic kernel that the positions were interpolated with in training.
_KEYS = -0.75


class Linear(NamedTuple):
    """Weights of shape (inputs, outputs), and a bias for each output."""

    weights: Floats
    biases: Floats

    def __call__(self, tokens: Floats) -> Floats:
        outputs = tokens @ self.weights
        outputs += self.biases
        return outputs

    def after(self, gain: Floats, shift: Floats) -> "Linear":
        """The layer that does the same to inputs that have not yet had this gain and shift."""
        return Linear(np.ascontiguousarray(gain[:, np.newaxis] * self.weights), self(shift))

    def times(self, gain: Floats | float) -> "Linear":
        """With its outputs scaled."""
        return Linear(np.ascontiguousarray(self.weights * gain), self.biases * gain)


class Layer(NamedTuple):
    """Self-attention and then a perceptron, each added to the tokens. Every gain is folded in."""

    queries_keys_values: Linear
    merge: Linear
    widen: Linear
    narrow: Linear

    def __call__(self, tokens: Floats) -> Floats:
        parts = self.queries_keys_values(_normalised(tokens))
        queries, keys, values = parts.reshape(len(tokens), 3, -1, _HEAD_WIDTH).transpose(1, 2, 0, 3)
        attention = keys @ queries.mT  # With keys down the rows, the sums below run along memory.
        attention -= attention.max(1, keepdims=True)
        # Subnormal numbers are very slow, so no share is quite zero.
        np.exp(np.maximum(attention, np.float32(-40), out=attention), out=attention)
        heads = attention.mT @ values
        heads /= attention.sum(1)[..., np.newaxis]
        tokens = tokens + self.merge(heads.swapaxes(0, 1).reshape(tokens.shape))
        tokens += self.narrow(_twice_gelu(self.widen(_normalised(tokens))))
        return tokens


@dataclass(frozen=True)
class VisionTransformer:
    """Gives a vector of features for each square patch of a picture.

    Attributes
    ----------
    embedding : Linear
        From a patch's values, by channel, row and column.
    class_token : ndarray of shape (1, width)
        With its position added.
    positions : ndarray of shape (width, rows, columns)
    gain, shift : ndarray of shape (width,)
        Of the last normalisation.
    """

    embedding: Linear
    class_token: Floats
    positions: Floats
    layers: tuple[Layer, ...]
    gain: Floats
    shift: Floats

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats]) -> Self:
        """From weights under the names that they have in a ``Dinov2Model`` checkpoint."""

        def pair(name: str) -> tuple[Floats, Floats]:
            return tensors[f"{name}.weight"], tensors[f"{name}.bias"]

        def linear(name: str) -> Linear:
            weights, biases = pair(name)
            return Linear(weights.reshape(len(weights), -1).T, biases)

        def layer(name: str) -> Layer:
            query, key, value = (
                linear(f"{name}.attention.attention.{each}") for each in ("query", "key", "value")
            )
            parts = zip(query.times(_HEAD_WIDTH**-0.5), key, value, strict=True)
            first, second = (tensors[f"{name}.layer_scale{at}.lambda1"] for at in (1, 2))
            narrow = linear(f"{name}.mlp.fc2")
            return Layer(
                Linear(*map(np.hstack, parts)).after(*pair(f"{name}.norm1")),
                linear(f"{name}.attention.output.dense").times(first),
                linear(f"{name}.mlp.fc1").after(*pair(f"{name}.norm2")),
                Linear(narrow.weights * np.float32(0.5), narrow.biases).times(second),
            )

        positions = tensors["embeddings.position_embeddings"][0]
        side, depth = math.isqrt(len(positions)), sum(n.endswith("norm1.bias") for n in tensors)
        return cls(
            linear("embeddings.patch_embeddings.projection"),
            tensors["embeddings.cls_token"][0] + positions[0],
            np.ascontiguousarray(positions[1:].T).reshape(-1, side, side),
            tuple(layer(f"encoder.layer.{at}") for at in range(depth)),
            *pair("layernorm"),
        )

    @property
    def patch(self) -> int:
        """The side of a patch, in pixels."""
        return math.isqrt(len(self.embedding.weights) // 3)

    def __call__(self, picture: Floats) -> Floats:
        """The last layer's features.

        Parameters
        ----------
        picture : ndarray of shape (3, rows × patch, columns × patch)
            Red, green and blue, with a mean near 0 and a spread near 1.

        Returns
        -------
        ndarray of shape (rows, columns, width)
        """
        rows, columns = (size // self.patch for size in picture.shape[1:])
        patches = picture.reshape(3, rows, self.patch, columns, self.patch).transpose(1, 3, 0, 2, 4)
        side = self.positions.shape[1]
        positions = _bicubic(side, rows) @ self.positions @ _bicubic(side, columns).T
        tokens = self.embedding(patches.reshape(rows * columns, -1))
        tokens = np.vstack([self.class_token, tokens + positions.reshape(len(positions), -1).T])
        for layer in self.layers:
            tokens = layer(tokens)
        return (_normalised(tokens[1:]) * self.gain + self.shift).reshape(rows, columns, -1)


def _normalised(tokens: Floats) -> Floats:
    centred = tokens - tokens.mean(1, keepdims=True)
    centred *= (np.vecdot(centred, centred)[:, np.newaxis] / tokens.shape[1] + _EPSILON) ** -0.5
    return centred


def _twice_gelu(values: Floats) -> Floats:
    """By Hendrycks and Gimpel's tanh form, since the error function would take longer than BLAS."""
    result = np.square(values)
    result *= 0.044715 * math.sqrt(2 / math.pi)
    result += math.sqrt(2 / math.pi)
    result *= values
    np.tanh(result, out=result)
    result += 1
    result *= values
    return result


def _bicubic(old: int, new: int) -> Floats:
    """The (new, old) matrix that resamples an axis, clamped at its ends."""
    centres = (np.arange(new)[:, np.newaxis] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    gap = np.abs(taps - centres)
    near, far = ((_KEYS + 2) * gap - _KEYS - 3) * gap**2 + 1, _KEYS * (gap - 1) * (gap - 2) ** 2
    matrix = np.zeros((new, old), np.float32)
    places = np.arange(new)[:, np.newaxis], taps.clip(0, old - 1)
    np.add.at(matrix, places, np.where(gap <= 1, near, far))
    return matrix

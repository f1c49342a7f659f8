"""The codes that occur in an image, and finding a pixel's among them.

A code is r digits in base α. While αʳ is small, the number they spell indexes a table. Past that,
the digits are compared as text, which orders them alike and cannot overflow.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Array, Floats, Integers
from ..naming import nearest

#: A code's label fits 16 bits.
MAX_CODES = 65_535
_TABLE_SIZE = 2**21


@dataclass(frozen=True)
class Codebook:
    """The codes that occurred in training.

    Attributes
    ----------
    digits : ndarray of shape (codes, r)
        In rising order.
    """

    alpha: int
    digits: NDArray[np.uint8]

    @classmethod
    def tallied(
        cls, alpha: int, shape: tuple[int, int], parts: Iterable[tuple[Floats, Floats]]
    ) -> tuple[Self, NDArray[np.float64]]:
        """The codes, and for each the count of its pixels and then the sum of each channel.

        ``parts`` are pairs of (r, pixels) digits and (channels, pixels); ``shape`` is r, channels.
        """
        length, n_channels = shape
        tabled = alpha**length * n_channels <= 3 * _TABLE_SIZE and alpha**length <= _TABLE_SIZE
        seen: dict[bytes, int] = {}
        # Adding at scattered places costs no more for complex numbers, which carry two sums each.
        sums = np.zeros((n_channels // 2 + 1, alpha**length if tabled else MAX_CODES), complex)
        for digits, values in parts:
            if tabled:
                slots = _numbers(digits, alpha)
            else:
                words, slots = np.unique(_words(digits.T), return_inverse=True)
                slots = np.take([seen.setdefault(w, len(seen)) for w in words.tolist()], slots)
                _check_count(len(seen))
            pair = np.empty(len(slots), complex)
            for at, totals in enumerate(sums):
                pair.real = values[2 * at - 1] if at else 1
                pair.imag = values[2 * at] if 2 * at < n_channels else 0
                np.add.at(totals, slots, pair)
        if tabled:
            used = np.flatnonzero(sums[0].real != 0)
            _check_count(len(used))
            found = _spelled(used, alpha, length)
        else:
            used = np.array([seen[word] for word in sorted(seen)])
            found = np.frombuffer(b"".join(sorted(seen)), np.uint8).reshape(-1, length)
        return cls(alpha, found), sums.T.take(used, 0).view(float)[:, : n_channels + 1]

    def labels(self, digits: Floats) -> Integers:
        """Each pixel's code, from 1. One that is not in the book gets the nearest that is."""
        if self.alpha ** len(digits) > _TABLE_SIZE:
            words, members = np.unique(_words(digits.T), return_inverse=True)
            known = _words(self.digits)
            found = np.searchsorted(known, words).clip(max=len(known) - 1)
            new = known[found] != words
            found[new] = nearest(words[new].view(np.uint8).reshape(-1, len(digits)), self.digits)
            return (found + 1)[members]
        numbers, table = _numbers(digits, self.alpha), self._table
        labels = table.take(numbers)
        if not labels.min():
            new = np.unique(numbers[labels == 0])
            # Threads may race here, but they would write the same values.
            table[new] = nearest(_spelled(new, self.alpha, len(digits)), self.digits) + 1
            labels = table.take(numbers)
        return labels

    @cached_property
    def _table(self) -> Integers:
        """By number, the label; 0 until a code that is not in the book is first met."""
        table = np.zeros(self.alpha ** self.digits.shape[1], np.min_scalar_type(len(self.digits)))
        table[_numbers(self.digits.T, self.alpha)] = np.arange(1, len(self.digits) + 1)
        return table

    def __reduce__(self) -> tuple[type, tuple[int, Integers]]:
        """A cluster's worker builds its own table, since what it is sent may be read-only."""
        return type(self), (self.alpha, self.digits)


def _numbers(digits: Array, alpha: int) -> Integers:
    powers = (alpha ** np.arange(len(digits))[::-1]).astype(np.float32)
    return (powers @ digits if len(digits) > 1 else digits[0]).astype(np.intp)


def _spelled(numbers: Integers, alpha: int, length: int) -> NDArray[np.uint8]:
    return (numbers[:, None] // alpha ** np.arange(length)[::-1] % alpha).astype(np.uint8)


def _words(digits: Array) -> NDArray[np.void]:
    return np.ascontiguousarray(digits, np.uint8).view(f"V{digits.shape[1]}").ravel()


def _check_count(count: int) -> None:
    if count > MAX_CODES:
        raise ValueError(
            f"The image has more than {MAX_CODES} different codes, the limit on classes. Lower "
            "alpha, or use fewer components."
        )

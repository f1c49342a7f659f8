"""Backpropagation: one logistic network on the window around each pixel."""

from .model import Bpn

__all__ = ["Bpn"]

"""Edges from a four-layer network on features of the 3×3 neighbourhood (Wei, 2018)."""

from .model import Edges

__all__ = ["Edges"]

"""Cells from a few outlines: a network learns the depth within a cell, from windows."""

from .model import Cells

__all__ = ["Cells"]

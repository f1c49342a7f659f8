"""Tiles classified by triple features of their trace transform (Fedotov and Mokshanina, 2010)."""

from .model import Trace

__all__ = ["Trace"]

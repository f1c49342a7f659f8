"""SVD codes: a pixel's class is the number that its quantised principal components spell."""

from .model import SvdCodes

__all__ = ["SvdCodes"]

"""`adaptive`'s sharp features, joined to those of a pretrained vision transformer."""

from .model import Pretrained

__all__ = ["Pretrained"]

"""The default method: small networks on multi-scale features, at a scale that it chooses."""

from .model import Adaptive

__all__ = ["Adaptive"]

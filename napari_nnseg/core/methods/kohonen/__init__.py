"""A self-organising map of the windows around pixels. A pixel's class is its winning neuron."""

from .model import Kohonen, KohonenOptions

__all__ = ["Kohonen", "KohonenOptions"]

"""File > Open Sample."""

from ..io import samples
from .layers.new_marks import LayerData, shapes_layer


def histology() -> list[LayerData]:
    return _layers("histology", samples.histology())


def textures() -> list[LayerData]:
    return _layers("textures", samples.textures())


def _layers(name: str, sample: samples.Sample) -> list[LayerData]:
    image, annotations = sample
    data, keywords, kind = shapes_layer(annotations, "YX")
    return [(image, {"name": name}, "image"), (data, keywords | {"name": f"{name} training"}, kind)]

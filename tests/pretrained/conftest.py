import numpy as np
import pytest

from napari_nnseg.core.features.tokens import WindowEncoder
from napari_nnseg.pipeline.backbone import encoding


@pytest.fixture
def encoded(monkeypatch):
    """The shape of each picture that goes through the network, starting with nothing kept."""
    shapes, encode = [], WindowEncoder.encoded

    def counting(self, network, picture):
        shapes.append(np.shape(picture))
        return encode(self, network, picture)

    encoding.forget()
    monkeypatch.setattr(WindowEncoder, "encoded", counting)
    return shapes

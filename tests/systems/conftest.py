"""What Windows and macOS do differently, acted out so that it is tested on every system."""

import pytest

import napari_nnseg as nnseg
from tests.scenes import discs
from tests.study.sections import make_study


@pytest.fixture
def study(tmp_path):
    """Three images in the folder ``images``, of which a.tif is marked."""
    return make_study(tmp_path)


@pytest.fixture(scope="session")
def model():
    return nnseg.train(*discs()[:2], method="cpn")

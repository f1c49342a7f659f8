import pytest

from tests.study.sections import make_study


@pytest.fixture
def study(tmp_path):
    """Three images, of which a.tif is marked."""
    return make_study(tmp_path)


@pytest.fixture
def labelled(monkeypatch):
    """The names of the images that have been labelled since this was last cleared."""
    from napari_nnseg.study import results

    names, label = [], results.label

    def noted(model, image, *rest):
        names.append(image.name)
        return label(model, image, *rest)

    monkeypatch.setattr(results, "label", noted)
    return names

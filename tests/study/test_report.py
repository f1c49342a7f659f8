from html.parser import HTMLParser

import pytest

import napari_nnseg as nnseg
from tests.study.sections import CLASSES, CORRECTION, SWAPPED

MARKUP = '<script>alert("{{ 1 }}")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_the_report_stands_alone_and_names_stay_text(study, tmp_path):
    study.put_class(CLASSES[1]._replace(name=MARKUP))
    (tmp_path / "own.csv").write_text("image,<i>group\na,<b>\nb,<b>\nc,ko\n")
    study.add_columns(tmp_path / "own.csv")
    study.correct("b.tif", CORRECTION)
    study.approve("b.tif")
    study.mark("a.tif", SWAPPED.shapes)
    study.report(path := tmp_path / "report.html")
    page = Page(path)
    assert not page.all("script") and not page.all("link")
    assert all(text in page.text for text in (MARKUP, "<i>group: <b>", "corrected", "seed = 0"))
    assert [each["src"][:23] for each in page.all("img")] == ["data:image/jpeg;base64,"] * 6
    assert (len(page.all("tr")), len(page.all("circle"))) == (1 + len(study.table()), 6)
    assert f"{study.table().share[1]:.1%}" in page.text
    for model in (study.model(), study.model("b.tif")):
        assert model.digest[:12] in page.text
        assert (
            nnseg.load(study.path / "models" / f"{model.digest[:12]}.nnseg").digest == model.digest
        )
    with pytest.raises(ValueError, match="option overwrite"):
        study.report(path)
    with pytest.raises(ValueError, match="no column 'sex'"):
        study.report(path, overwrite=True, group="sex")


def test_a_missing_image_is_flagged(study, tmp_path):
    study.approve("b.tif")
    for name in ("b.tif", "c.tif"):
        study.file(name).unlink()
    study.report(path := tmp_path / "report.html")
    assert Page(path).text.count("file missing") == 2


def test_approved_images_are_reported_with_no_marks_left(study, tmp_path):
    for name in study.images:
        study.approve(name)
    study.mark("a.tif", CORRECTION)
    study.report(path := tmp_path / "report.html")
    assert "3 images, 3 approved" in Page(path).text

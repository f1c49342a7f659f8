"""A study outlasts crashes, full disks, moves and other windows."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.study.parts import MARKS as MARKS_KIND
from napari_nnseg.study.parts import Part
from tests.study.sections import CLASSES, CORRECTION, IMAGES, MARKS, SWAPPED, write_images

FIXTURE = Path(__file__).parents[1] / "fixtures" / "study-v1"


def contents(study):
    return {file: file.read_bytes() for file in study.path.rglob("*") if file.is_file()}


def test_everything_is_on_disk_when_an_edit_returns(study):
    paint = np.eye(96, 112, dtype=np.uint8)
    study.mark("b.tif", paint)
    study.correct("c.tif", CORRECTION)
    study.configure("bpn", window=5, match=True)
    study.put_class(LabelClass(2, "é, <b>", "#010203"))
    again = nnseg.Study(study.path)
    assert (again.images, again.classes, again.setup) == (list(IMAGES), study.classes, study.setup)
    assert again.marks("a.tif").shapes == MARKS.shapes
    assert again.corrections("c.tif").shapes == (CORRECTION,)
    np.testing.assert_array_equal(again.marks("b.tif").painted, paint)
    assert nnseg.read_annotations(study.path / "marks" / "a.tif.geojson").classes == study.classes


WRITER = """
import sys, napari_nnseg as nnseg
study = nnseg.Study(sys.argv[1])
for count in range(len(study.marks("b.tif").shapes) + 1, 10**6):
    study.mark("b.tif", [nnseg.Shape.rectangle(at, 0, 1, 1, 1) for at in range(count)])
    print(count, flush=True)
"""


def test_a_process_that_is_killed_loses_no_finished_edit(study):
    for edits in (3, 20):
        command = [sys.executable, "-c", WRITER, study.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            done = [int(writer.stdout.readline()) for _ in range(edits)]
            writer.kill()
            last = int(([done[-1], *writer.stdout.read().split()])[-1])
        assert len(nnseg.Study(study.path).marks("b.tif").shapes) in (last, last + 1)
    study.mark("b.tif", None)  # The lock died with the process.
    assert study.marked() == ["a.tif"]


@pytest.mark.parametrize("room", [0, 1])
def test_a_full_disk_changes_nothing(study, monkeypatch, room):
    before, steps, left = contents(study), len(study.past), iter(range(room))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(ValueError, match="No space left"):
            study.remove_class(2)
    assert (contents(study), study.classes, len(study.past)) == (before, CLASSES, steps)
    study.remove_class(2)
    assert len(nnseg.Study(study.path).marks("a.tif").shapes) == 2


def test_it_moves_with_its_images(study, tmp_path_factory, labelled):
    table, moved = study.table(), tmp_path_factory.mktemp("elsewhere") / "é"
    shutil.copytree(study.path.parent, moved, copy_function=shutil.copy)
    shutil.rmtree(study.path.parent)
    labelled.clear()
    pd.testing.assert_frame_equal(nnseg.Study(moved / "study", moved / "images").table(), table)
    assert labelled == []


def test_a_missing_image_is_named_and_found_again_by_its_content(study, tmp_path):
    study.approve("c.tif")
    table = study.table()
    (tmp_path / "images").rename(tmp_path / "archive")
    (tmp_path / "archive" / "a.tif").rename(tmp_path / "archive" / "first.tif")
    assert study.problems() == dict.fromkeys(IMAGES, "missing")
    with pytest.raises(ValueError, match=r"b\.tif is missing"):
        study.labels("b.tif")
    with pytest.warns(UserWarning, match=r"a\.tif is missing"):
        assert study.table().dropna(subset="pixels").image.tolist() == ["c.tif"] * 2
    assert study.marks("a.tif").shapes == MARKS.shapes
    study.add(tmp_path / "archive")
    pd.testing.assert_frame_equal(study.table(), table)


def test_a_changed_image_is_refused_until_it_is_relinked(study):
    before = study.table().query("image == 'b.tif'").share.tolist()
    tifffile.imwrite(study.file("b.tif"), 240 - IMAGES["b.tif"])
    with pytest.warns(UserWarning, match=r"b\.tif has changed"):
        study.table()
    study.relink("b.tif")
    assert study.table().query("image == 'b.tif'").share.iloc[0] < 0.5 < before[0]


def test_two_windows_keep_each_others_work(study):
    other, heard = nnseg.Study(study.path), []
    seen_there = other.marks("a.tif")
    other.changed.connect(heard.append)
    ours, theirs = Shape.rectangle(0, 0, 3, 3, 1), Shape.rectangle(9, 9, 3, 3, 2)
    study.mark("a.tif", [*MARKS.shapes[1:], ours])
    study.put_class(LabelClass(1, "glass", "#ffffff"))
    study.mark("c.tif", MARKS.shapes)
    other.draw(Part(MARKS_KIND, "a.tif"), Annotations((*seen_there.shapes, theirs), CLASSES))
    assert (other.add_class(), study.add_class()) == (3, 4)
    assert Part(MARKS_KIND, "c.tif") in heard[0]
    other.refresh()
    for each in (study, other):
        assert each.marks("a.tif").shapes == (*MARKS.shapes[1:], ours, theirs)
        assert [label.name for label in each.classes] == ["glass", "disc", "class 3", "class 4"]
    other.undo()
    other.undo()
    assert other.marks("a.tif").shapes == (*MARKS.shapes[1:], ours)
    assert [label.id for label in other.classes] == [1, 2, 4]


def test_a_snapshot_keeps_the_model_of_its_moment(study):
    then, expected = study.snapshot(), study.labels("b.tif")
    study.mark("a.tif", SWAPPED)
    study.mark("c.tif", SWAPPED)
    np.testing.assert_array_equal(then.labels("b.tif"), expected)


def test_images_are_named_with_as_much_folder_as_tells_them_apart(tmp_path):
    days = [write_images(tmp_path / day) for day in ("day1", "day2", "day3")]
    (days[0] / "c.tif").unlink()
    study = nnseg.Study(tmp_path / "study", days[:2])
    assert study.images == ["day1/a.tif", "day1/b.tif", "day2/a.tif", "day2/b.tif", "c.tif"]
    assert study.add([days[2] / "c.tif", days[1] / "c.tif"]) == ["day3/c.tif", "c.tif"]
    assert study.name_of(days[0] / "a.tif") == "day1/a.tif"
    for name, message in (("a.tif", "any of day1/a.tif, day2/a.tif"), ("z.tif", "no image z")):
        with pytest.raises(ValueError, match=message):
            study.mark(name, MARKS)


def test_channels_in_separate_files_are_one_image(tmp_path):
    for channel, image in enumerate(IMAGES.values(), start=1):
        tifffile.imwrite(tmp_path / f"well_w{channel}.tif", image)
    study = nnseg.Study(tmp_path / "study", tmp_path, file_pattern="_w{channel}")
    (name,) = study.images
    assert nnseg.Study(study.path).image(name).n_channels == 3
    (tmp_path / "well_w3.tif").unlink()
    assert study.problems() == {name: "missing"}


def test_a_removed_image_teaches_nothing_and_comes_back_with_its_marks(study):
    file = study.file("a.tif")
    study.remove("a.tif")
    assert (study.images, study.marked()) == (["b.tif", "c.tif"], [])
    study.add(file)
    assert study.marked() == ["a.tif"]


def test_what_is_no_study_is_refused_and_left_alone(study, tmp_path):
    with pytest.raises(ValueError, match="holds other files"):
        nnseg.Study(tmp_path / "images")
    assert sorted(os.listdir(tmp_path / "images")) == list(IMAGES)  # noqa: PTH208
    (study.path / "marks" / "a.tif.geojson").write_text("{")
    with pytest.raises(ValueError, match=r"a\.tif\.geojson"):
        nnseg.Study(study.path).table()
    listed = json.loads((study.path / "images.json").read_text())
    listed["b.tif"]["stem"] = "../outside"
    (study.path / "images.json").write_text(json.dumps(listed))
    with pytest.raises(ValueError, match="damaged"):
        nnseg.Study(study.path).mark("b.tif", MARKS)
    (study.path / "study.json").write_text('{"format": "napari-nnseg study", "version": 2}')
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        nnseg.Study(study.path)


def test_a_version_1_study_opens_whole(tmp_path):
    study = nnseg.Study(shutil.copytree(FIXTURE, tmp_path / "copy") / "study")
    assert (study.images, study.classes, study.problems()) == (list(IMAGES), CLASSES, {})
    assert (study.marked(), study.approved()) == (["a.tif"], ["b.tif"])
    assert (study.setup.method, study.setup.values()["seed"]) == ("cpn", 3)
    assert study.marks("a.tif").shapes == MARKS.shapes
    assert study.corrections("b.tif").shapes == (CORRECTION,)
    frozen = study.model("b.tif").predict(study.image("b.tif"))
    frozen[88:, :10] = 2
    np.testing.assert_array_equal(study.labels("b.tif"), frozen)
    saved = pd.read_csv(FIXTURE / "study" / "table.csv").query("approved")
    rows = study.table().query("approved")
    for heading in ("image", "group", "region_name", "class", "pixels", "area_um2"):
        assert rows[heading].tolist() == saved[heading].tolist()

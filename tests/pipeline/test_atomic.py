import shutil

import pytest

from napari_nnseg.pipeline.atomic import replacing


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("first", "second"):
        with replacing(tmp_path / "labels.zarr") as draft:
            (draft / name).mkdir(parents=True)
    assert [each.name for each in tmp_path.rglob("*")] == ["labels.zarr", "second"]


def test_ctrl_c_while_clearing_up_is_neither_lost_nor_leaves_anything(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        monkeypatch.undo()
        try:
            raise KeyboardInterrupt
        finally:
            raise OSError("Bad file descriptor")

    monkeypatch.setattr(shutil, "rmtree", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "table.csv") as draft:
        draft.write_text("whole")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["whole"]

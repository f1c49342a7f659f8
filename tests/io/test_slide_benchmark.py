import numpy as np

import napari_nnseg as nnseg
from benchmarks.slide import PIXEL_SIZE, main, measure, write_slide
from napari_nnseg.io import samples


def test_what_is_timed_is_the_labelling_of_a_whole_slide(tmp_path, monkeypatch):
    picture, marks = samples.histology()
    write_slide(tmp_path / "slide.tif", 1100)
    slide = nnseg.read_image(tmp_path / "slide.tif")
    assert [level.shape for level in slide.levels] == [(1100, 1100, 3), (550, 550, 3)]
    assert slide.pixel_size == PIXEL_SIZE
    assert np.abs(slide.levels[0][:512, :512] - picture.astype(int)).mean() < 4

    model, written = nnseg.train(picture, marks), []
    model.save(tmp_path / "model.nnseg")

    def write_and_read(result, path, overwrite):
        nnseg.write_result(result, path, overwrite)
        written.append(nnseg.read_labels(path).array())

    monkeypatch.setattr("benchmarks.slide.write_result", write_and_read)
    measure(tmp_path / "model.nnseg", tmp_path / "slide.tif", tmp_path / "labels.ome.tif")
    _warm_up, timed, _writing_alone = written
    np.testing.assert_array_equal(timed, model.predict(slide))


def test_the_figures_are_per_pixel_and_under_their_headings(capsys, monkeypatch):
    figures = {"clock": 2, "processor": 3, "reading": 0.5, "writing": 0.25, "peak": 4e8}
    monkeypatch.setattr("benchmarks.slide.apart", lambda job, *arguments: figures)
    main(["--sides", "10000"])
    headings, _, row = (
        line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()
    )
    assert dict(zip(headings, row, strict=True)) == {
        "Slide": "10,000²",
        "Seconds": "2.0",
        "ns a pixel": "20.0",
        "CPU ns a pixel": "30.0",
        "Reading": "5.0",
        "Writing": "2.5",
        "Peak MB": "400",
    }


def test_it_runs_in_processes_of_its_own(capsys):
    main(["--sides", "600"])
    side, _, *figures = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    _, processor, reading, writing, _ = map(float, figures)
    assert side == "600²" and 0 < reading < processor and writing > 0

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import napari_nnseg as nnseg
from napari_nnseg.cli import demo, main
from napari_nnseg.cli.dispatch import COMMANDS
from napari_nnseg.cli.method_flags import flag_of
from napari_nnseg.core.registry import method_named
from tests.scenes import EVERY_METHOD, discs

IMAGE, MARKS, TRUTH = discs(channels=3)


@pytest.fixture
def nnseg_says(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with an image and its marks, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(IMAGE).save("image.png")
    Image.fromarray(MARKS).save("marks.png")
    classes = nnseg.LabelClass(1, "glass", "#ffffff"), nnseg.LabelClass(2, "=cellé", "#ff0000")
    boxes = (2, 2, 12, 7, 1), (50, 40, 12, 16, 1), (20, 16, 16, 16, 2), (70, 66, 14, 12, 2)
    shapes = [nnseg.Shape.rectangle(*box) for box in boxes]
    nnseg.write_annotations("marks.geojson", nnseg.Annotations(shapes, classes))

    def run(line, code=0):
        found = main(line.split())
        out, err = capsys.readouterr()
        assert found == code, err
        return err if code else out

    return run


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_every_method_gives_pythons_labels(nnseg_says, method):
    specs = method_named(method).options.specs()
    assert all(flag_of(s.name) in nnseg_says(f"segment -m {method} --help") for s in specs)
    defaults = " ".join(
        flag_of(s.name if s.default else f"no-{s.name}")
        if s.kind == "bool"
        else f"{flag_of(s.name)}={s.default}"
        for s in specs
    )
    nnseg_says(f"segment image.png --method {method} marks.geojson -o a.tif --seed 3 {defaults}")
    expected = nnseg.segment(IMAGE, nnseg.read_annotations("marks.geojson"), method, seed=3)
    np.testing.assert_array_equal(tifffile.imread("a.tif"), expected)
    nnseg_says(f"train image.png marks.geojson -m {method} --seed 3 -o m.nnseg --report")
    nnseg_says("predict m.nnseg image.png -o out")
    np.testing.assert_array_equal(tifffile.imread("out/image_labels.tif"), expected)


def test_segment_and_measure_write_the_same_tables(nnseg_says):
    said = nnseg_says(
        "segment image.png marks.geojson -m cpn -o a.ome.tif --pixel-size 0.5 --ignore glass "
        "--areas a.csv --objects o.csv --min-size 20 --validate"
    )
    assert "Held-out accuracy" in said and "4 objects" in said
    nnseg_says("measure a.ome.tif image.png -o a2.csv --objects o2.csv --min-size 20")
    assert Path("o.csv").read_bytes() == Path("o2.csv").read_bytes()
    areas = pd.read_csv("a.csv")
    # Only the model knows what is unfamiliar to it.
    pd.testing.assert_frame_equal(areas.drop(columns="unfamiliar"), pd.read_csv("a2.csv"))
    assert areas["class"].tolist() == ["glass*", "'=cellé"] and areas.share[1] == 1
    assert areas.area_um2.sum() == MARKS.size / 4
    assert "region" in nnseg_says("measure a.ome.tif --regions marks.geojson")


@pytest.mark.parametrize(("flag", "count"), [("--axes ZYX", 4), ("--axes TYX", 8)])
def test_another_programs_labels_are_measured(nnseg_says, flag, count):
    tifffile.imwrite("theirs.tif", np.stack([TRUTH - 1] * 2).astype("f4"))
    assert f"{count} objects" in nnseg_says(f"measure theirs.tif --objects o.csv {flag}")


def test_training_flags_reach_the_model(nnseg_says):
    nnseg_says(
        "train image.png marks.png -m cpn --window 3 --pixel-size 0.5 --resolution 1 --match -o m"
    )
    model = nnseg.load("m")
    assert model.options["window"] == 3 and model.preprocessing.matching
    assert (model.preprocessing.downsample, model.preprocessing.pixel_size) == (2, 1)


def test_notes_are_printed(nnseg_says):
    marks = nnseg.read_annotations("marks.geojson")
    shapes = (*marks.shapes, nnseg.Shape.rectangle(900, 900, 5, 5, 1))
    nnseg.write_annotations("marks.geojson", nnseg.Annotations(shapes, marks.classes))
    said = nnseg_says("train image.png marks.geojson -m bpn -o m.nnseg")
    assert "outside image.png" in said and nnseg.load("m.nnseg").report().notes[0] in said


def test_methods_that_need_no_annotations_and_their_outputs(nnseg_says):
    said = nnseg_says("segment image.png -m svd --alpha 3 --result simplified -o simple.png")
    assert f"{Path('simple.png').stat().st_size:,} bytes" in said and "times smaller" in said
    Image.fromarray(IMAGE[::-1]).save("second.png")
    assert "--no-annotations" in nnseg_says("train image.png second.png -m edges -o m", 1)
    nnseg_says("train image.png second.png -m edges --no-annotations -o m")
    nnseg_says("predict m image.png -o out --threshold 0.9 --result regions")
    model = nnseg.load("m").adjusted(threshold=0.9)
    for output in ("labels", "regions"):
        expected = model.predict(IMAGE, output=output)
        np.testing.assert_array_equal(tifffile.imread(f"out/image_{output}.tif"), expected)
    assert "option overwrite" in nnseg_says("predict m image.png -o out --threshold 0.2", 1)


@pytest.mark.parametrize("method", ["trace", "cpn"])
def test_folders_of_tiles_are_learned_and_classified(nnseg_says, method):
    rng = np.random.default_rng(0)
    for name, ground in (("dark", 60), ("striped", 150 + 60 * np.sin(np.arange(32)))):
        Path("tiles", name).mkdir(parents=True)
        for number in range(6):
            tile = (ground + rng.normal(0, 8, (32, 32))).astype(np.uint8)
            Image.fromarray(tile).save(f"tiles/{name}/{number}.png")
    nnseg_says(f"train tiles -m {method} -o m.nnseg")
    assert "12 of 12" in nnseg_says("classify m.nnseg tiles -o t.csv")
    assert pd.read_csv("t.csv")["class"].tolist() == ["dark"] * 6 + ["striped"] * 6
    assert "image.png" in nnseg_says("classify m.nnseg tiles/dark image.png", 1)


def test_folders_of_images_and_annotations_pair_up_by_name(nnseg_says):
    for folder, file in (("images", "image.png"), ("drawn", "marks.geojson")):
        Path(folder).mkdir()
        Path(file).rename(Path(folder, file).with_stem("a"))
    assert "glass" in nnseg_says("train images drawn -m cpn -o m.nnseg")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("segment image.png marks.png", 2, "--output"),
        ("segmnt", 2, "segment"),
        ("segment image.png -o a.tif", 1, "annotations"),
        ("segment gone.png marks.png -o a.tif", 1, "gone.png"),
        ("segment marks.geojson image.png -o a.tif", 1, "marks.geojson"),
        ("segment image.png marks.png -o a.tif --alpha 3", 2, "--method svd"),
        ("segment image.png marks.png -o a.tif -m cpn --window 4", 1, "steps of 2"),
        ("segment image.png marks.png -o a.tif --result nope", 1, "probabilities"),
        ("segment image.png marks.png -o a.tif --axes YX", 1, "YXS"),
        ("segment image.png marks.png -o a.tif --pixel-size nan", 2, "above 0"),
        ("segment image.png marks.png -o a.tif --resolution 2", 1, "--pixel-size"),
        ("segment image.png marks.png -o a.tif --split", 1, "--objects"),
        ("segment image.png marks.png -o a.tif -m cpn --ignore nope", 1, "no class 'nope'"),
        ("segment image.png marks.png -o image.png --overwrite", 1, "an input"),
        # These name an image that is not there: the output is looked at first.
        ("segment gone.png marks.png -o image.png", 1, "--overwrite"),
        ("segment gone.png marks.png -o no/a.tif", 1, "no folder"),
        ("segment gone.png marks.png -o a.xyz", 1, ".tif"),
        ("segment gone.png marks.png -o a.tif --areas a.xlsx", 1, ".csv"),
        ("train gone.png marks.png -o .", 1, "folder"),
        ("train image.png -o m", 1, "annotations"),
        ("predict image.png image.png -o out", 1, "not an nnseg model"),
        ("measure image.png", 1, "colour picture"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(nnseg_says, line, code, message):
    before = {each: each.read_bytes() for each in Path().iterdir()}
    said = nnseg_says(line, code)
    assert message in said and said.count("\n") == 1
    assert {each: each.read_bytes() for each in Path().iterdir()} == before


def test_the_demo_writes_a_new_picture_when_there_is_no_screen(nnseg_says, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    Path("nnseg-demo.png").write_text("mine")
    assert str(Path("nnseg-demo-2.png").resolve()) in nnseg_says("demo")
    assert Path("nnseg-demo.png").read_text() == "mine"
    assert Image.open("nnseg-demo-2.png").size == (1024, 512)


def test_the_demo_opens_napari_when_it_can(nnseg_says, monkeypatch):
    shown = []
    monkeypatch.setattr(demo, "window_obstacle", lambda: None)
    stand_in = type(sys)("demo")
    stand_in.show = lambda image, annotations: shown.append(len(annotations.classes))
    monkeypatch.setitem(sys.modules, "napari_nnseg.widgets.demo", stand_in)
    nnseg_says("demo textures")
    assert shown == [3]


def modules_after(words):
    code = f"import sys; from napari_nnseg.cli import main; main({words}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_libraries_and_work_needs_no_qt(nnseg_says):
    assert "numpy" not in modules_after(["--help"])
    loaded = modules_after(["segment", "image.png", "marks.png", "-o", "a.tif"])
    assert Path("a.tif").exists() and loaded.isdisjoint({"napari", "qtpy", "dask", "pandas"})
    for command in COMMANDS:
        assert f"nnseg {command}" in nnseg_says(f"{command} --help")


def test_the_model_is_saved_though_nobody_reads_the_notes(nnseg_says):
    words = "-m napari_nnseg train image.png marks.png -m cpn -o m.nnseg"
    with subprocess.Popen([sys.executable, *words.split()], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and nnseg.load("m.nnseg").method == "cpn"


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_batch_carries_on(nnseg_says, stop):
    nnseg_says("train image.png marks.png -m cpn -o m.nnseg")
    Path("in").mkdir()
    for number in range(100):
        tifffile.imwrite(f"in/{number}.tif", IMAGE)
    with subprocess.Popen(
        [sys.executable, "-m", "napari_nnseg", "predict", "m.nnseg", "in", "-o", "out"],
        stderr=subprocess.PIPE,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(Path("out").glob("*.tif"))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130 and not list(Path("out").rglob("*.part"))
    assert " 0 finished earlier" not in nnseg_says("predict m.nnseg in -o out")
    assert pd.read_csv("out/summary.csv").pixels.sum() == 100 * MARKS.size

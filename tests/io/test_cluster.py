import os
import pickle
import signal
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from distributed import Client, LocalCluster, get_task_stream

import napari_nnseg as nnseg
from napari_nnseg.cli import main
from napari_nnseg.data.image import as_image
from napari_nnseg.io.results import tables
from napari_nnseg.io.results.outputs import Measuring, write_outputs
from napari_nnseg.pipeline.tiling.result import Result
from napari_nnseg.pipeline.tiling.stored import stored
from napari_nnseg.study.batch.cluster import active_cluster
from tests import nuclei
from tests.scenes import discs, needs_weights, weave

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="module")
def model():
    return nnseg.train(*discs()[:2], method="cpn")


@pytest.fixture(scope="module")
def studies(model, tmp_path_factory):
    """By name, a folder of images and the results of this process alone."""
    root, found = tmp_path_factory.mktemp("studies"), {}
    for name, count, shape in (("slide", 1, (3000, 3000)), ("small", 24, (300, 300))):
        (root / name).mkdir()
        for seed in range(count):
            image = discs(shape, noise=60, seed=seed)[0]
            pyramid = {"subifds": 1} if count == 1 else {}
            with tifffile.TiffWriter(root / name / f"{seed}.tif") as file:
                file.write(image, tile=(256, 256), **pyramid)
                if pyramid:  # So that it stays in its file, for the workers to open.
                    file.write(image[::2, ::2], tile=(256, 256), subfiletype=1)
        found[name] = root / name, nnseg.predict_files(model, root / name, root / f"{name}-local")
    return found


def assert_same(folder, local):
    pd.testing.assert_frame_equal(
        *(
            pd.read_csv(each).drop(columns="model")
            for each in (folder / "summary.csv", local.summary_path)
        )
    )
    for name in set(local.summary.labels):
        expected = tifffile.imread(local.summary_path.parent / name)
        np.testing.assert_array_equal(tifffile.imread(folder / name), expected)
    assert not list(folder.rglob("*.part"))


@pytest.mark.parametrize("name", ["slide", "small"])
def test_both_workers_share_the_work_and_get_the_model_once(model, studies, client, tmp_path, name):
    images, local = studies[name]
    # Sends are counted here, since the task stream may begin with tasks of the test before.
    with (
        get_task_stream(client) as stream,
        patch.object(client, "submit", wraps=client.submit) as submit,
    ):
        assert not nnseg.predict_files(model, images, tmp_path).failed
    assert_same(tmp_path, local)
    workers = Counter(task["worker"] for task in stream.data if "nnseg" in task["key"])
    assert len(workers) == 2 and workers.total() >= 16
    sent = [call.args[1] for call in submit.call_args_list if call.args[0] is pickle.loads]
    assert sum(b"Model" in each for each in sent) == 1


@pytest.mark.parametrize("name", ["slide", "small"])
def test_a_worker_may_die_mid_run(model, studies, client, tmp_path, name):
    images, local = studies[name]
    alive = list(client.run(os.getpid).values())

    def kill_one(share):
        if share > 0.1 and len(alive) == 2:
            os.kill(alive.pop(), KILL)

    before = set(alive)
    assert not nnseg.predict_files(model, images, tmp_path, progress=kill_one).failed
    assert_same(tmp_path, local)
    client.wait_for_workers(2)
    assert len(before & set(client.run(os.getpid).values())) == 1


def test_small_tiles_travel_in_bundles_and_come_back_in_order(model, client):
    image = discs((640, 640))[0]
    result = model.on(image, tile_size=32).result()
    with active_cluster() as cluster, patch.object(cluster, "submit", wraps=cluster.submit) as spy:
        found = stored(result, executor=cluster)
    assert spy.call_count == 8
    np.testing.assert_array_equal(found.array(), model.predict(image))


def refuse(*_, **__):
    raise AssertionError("This is the workers' job.")


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".ome.zarr"])
def test_workers_compress_and_measure_and_the_results_are_the_same(
    client, tmp_path, monkeypatch, suffix
):
    tifffile.imwrite(image := tmp_path / "a.tif", np.tile(nuclei.field(), (7, 6)))
    model, regions = nuclei.nucleus_model(ring=3), [nnseg.Shape.rectangle(90, 50, 1000, 800)]
    settings = {"objects": True, "outputs": ["objects", "probabilities"], "suffix": suffix}
    settings["regions"] = regions
    with patch("napari_nnseg.study.batch.running.active_cluster", lambda _: nullcontext()):
        assert not nnseg.predict_files(model, image, tmp_path / "local", **settings).failed
    # Workers are processes of their own, so they keep all of these.
    monkeypatch.setattr(tables, "_CELLS", 5000)
    for name in (
        "imagecodecs.deflate_encode",
        "imagecodecs.zstd_encode",
        "numcodecs.Blosc.encode",
        "napari_nnseg.pipeline.tiling.stored.Packed.unpacked",
        "napari_nnseg.pipeline.measuring.drawn_regions.DrawnRegions.shapes_in",
    ):
        monkeypatch.setattr(name, refuse)
    assert not nnseg.predict_files(model, image, tmp_path / "shared", **settings).failed
    monkeypatch.undo()
    for name in ("summary.csv", "a_objects.csv"):
        assert len({(tmp_path / each / name).read_bytes() for each in ("local", "shared")}) == 1
    for name in ("labels", "objects", "probabilities"):
        local, shared = (
            nnseg.read_image(tmp_path / each / f"a_{name}{suffix}").levels
            for each in ("local", "shared")
        )
        for one, other in zip(local, shared, strict=True):
            np.testing.assert_array_equal(one, other)


class Unseen:
    """A mask whose file only this machine has."""

    def __init__(self, values):
        self.values, self.shape, self.dtype = values, values.shape, values.dtype

    def __getitem__(self, index):
        return self.values[index]

    def __reduce__(self):
        return os.stat, ("no such file",)


def test_what_workers_cannot_open_is_read_here(model, client):
    image, _, truth = discs((300, 300))
    measuring = Measuring(True, True, nnseg.Annotations(painted=Unseen(truth)))
    labels = Result.of_labels(as_image(Unseen(model.predict(image))), model.classes)
    with active_cluster() as cluster:
        found = write_outputs(model.on(image), {}, measuring, executor=cluster, labels=labels)
    expected = replace(measuring, regions=truth).of(labels, as_image(image))
    pd.testing.assert_frame_equal(found.areas, expected.areas)
    pd.testing.assert_frame_equal(found.objects, expected.objects)


def test_dask_input_is_labelled_on_the_cluster_though_a_worker_dies(model, client):
    image = discs((1500, 1500), noise=60)[0]
    lazy = model.predict(da.from_array(image, (300, 450)), tile_size=128).persist()
    while not any(future.done() for future in client.futures_of(lazy)):
        time.sleep(0.005)
    os.kill(next(iter(client.run(os.getpid).values())), KILL)
    np.testing.assert_array_equal(lazy.compute(), model.predict(image))


def test_regions_are_numbered_on_the_cluster(client):
    image = discs((300, 300))[0]
    model = nnseg.train(image, method="edges")
    lazy = model.predict(da.from_array(image, 100), output="regions", tile_size=128)
    np.testing.assert_array_equal(lazy.compute(), model.predict(image, output="regions"))


def test_the_command_line_takes_a_scheduler(model, studies, cluster, tmp_path):
    images, local = studies["small"]
    model.save(saved := tmp_path / "m.nnseg")
    (bad := tmp_path / "bad.png").write_text("no picture")
    words = ["predict", saved, images, "-o", tmp_path, "--scheduler", cluster.scheduler_address]
    with Client(cluster, set_as_default=False) as watcher, get_task_stream(watcher) as stream:
        assert main([*words[:3], bad, *words[3:]]) == 1
    assert len(stream.data) > 24
    assert main(words) == 0
    assert_same(tmp_path, local)


@pytest.mark.parametrize("name", ["slide", "small"])
def test_cancelling_leaves_nothing_on_the_cluster(model, studies, client, tmp_path, name, caplog):
    def cancel(share):
        if share > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nnseg.predict_files(model, studies[name][0], tmp_path, progress=cancel)
    for _ in range(1000):
        if not any(client.processing().values()):
            break
        time.sleep(0.02)
    assert not any(client.processing().values()) and not list(tmp_path.rglob("*.part"))
    assert not [each for each in caplog.records if each.levelname == "ERROR"]


@needs_weights
def test_workers_with_no_weights_of_their_own_are_sent_them(client, tmp_path):
    image, marks, _ = weave()
    model = nnseg.train(image, marks, "pretrained")
    client.run(lambda: os.environ.update(NNSEG_WEIGHTS=str(tmp_path)))
    tifffile.imwrite(tmp_path / "a.tif", image)
    nnseg.predict_files(model, [tmp_path / "a.tif"], tmp_path / "out")
    (labels,) = (tmp_path / "out").glob("a*.tif")
    assert model.fitted.probe and np.array_equal(tifffile.imread(labels), model.predict(image))
    other = weave(seed=1)[0]
    assert np.array_equal(model.predict(other, lazy=True).compute(), model.predict(other))

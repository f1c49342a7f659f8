import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_nnseg as nnseg
from napari_nnseg.pipeline.model import file as model_file
from tests.scenes import EVERY_METHOD, discs

IMAGE, MARKS, _ = discs(channels=3)


@cache
def trained(method):
    return nnseg.train(IMAGE, MARKS, method)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("modèles") / "a model.nnseg"


def rewrite(path, change):
    """Pass the recipe through ``change``, and keep the archive sound."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    recipe = json.loads(members["model.json"])
    change(recipe)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(recipe)}).items():
            archive.writestr(name, content)


@settings(max_examples=16)
@given(st.sampled_from(EVERY_METHOD), st.integers(0, 99), st.booleans(), st.sampled_from([1, 1.5]))
def test_saved_equals_loaded(path, method, seed, match, downsample):
    model = nnseg.train(IMAGE, MARKS, method, seed=seed, match=match, downsample=downsample)
    model.save(path)
    loaded = nnseg.load(path)
    assert (loaded.classes, loaded.options) == (model.classes, model.options)
    assert np.array_equal(loaded.predict_proba(IMAGE), model.predict_proba(IMAGE))


def test_the_file_holds_json_and_arrays_and_repeats(path):
    trained("adaptive").save(path)
    first = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert {name.rsplit(".", 1)[1] for name in archive.namelist()} == {"json", "npy"}
        assert json.loads(archive.read("model.json"))["version"] == 1
    nnseg.train(IMAGE, MARKS).save(path)
    assert path.read_bytes() == first


def test_a_newer_version_asks_for_an_upgrade(path):
    trained("cpn").save(path)
    rewrite(path, lambda recipe: recipe.update(version=2))
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        nnseg.load(path)


def test_a_pickle_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "model.nnseg"
    path.write_bytes(pickle.dumps(Touch()))
    with pytest.raises(ValueError, match="not an nnseg model"):
        nnseg.load(path)
    trained("cpn").save(path)
    with zipfile.ZipFile(path, "a") as archive, archive.open("more.npy", "w") as member:
        np.save(member, np.array([Touch()]))
    with pytest.raises(ValueError, match="holds object"):
        nnseg.load(path)
    assert not (tmp_path / "ran").exists()


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(ValueError, match="No such file"):
        nnseg.load(tmp_path / "absent.nnseg")
    with pytest.raises(ValueError, match="Cannot write in"):
        trained("cpn").save(tmp_path / "absent" / "model.nnseg")
    with pytest.raises(ValueError, match="is a folder"):
        trained("cpn").save(tmp_path)


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.nnseg"
    trained("cpn").save(path)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        trained("adaptive").save(path)
    assert nnseg.load(path).method == "cpn"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_a_file_that_unpacks_past_the_limit_is_refused_under_a_memory_cap(path):
    trained("cpn").save(path)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("large.npy", "w") as member,
    ):
        for _ in range(model_file.MAX_BYTES // 2**24 + 1):
            member.write(bytes(2**24))
    script = """
import resource, sys, psutil
from napari_nnseg import load
cap = psutil.Process().memory_info().vms + 2**26
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
load(sys.argv[1])
"""
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "past the limits" in run.stderr.splitlines()[-1]


def test_deep_nesting_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", "[" * 1_000_000)
    with pytest.raises(ValueError, match="damaged"):
        nnseg.load(path)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damaged_bytes_give_an_error_or_the_same_model(path, position, truncate):
    trained("bpn").save(path)
    content = bytearray(path.read_bytes())
    at = int(position * len(content))
    content[at] ^= 0x55
    path.write_bytes(content[:at] if truncate else content)
    try:
        loaded = nnseg.load(path)
    except ValueError as error:
        assert path.name in str(error)
    else:
        assert np.array_equal(loaded.predict(IMAGE), trained("bpn").predict(IMAGE))


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("method", EVERY_METHOD)
@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([None, -1, 0, 3, 10**9, 1e300, "x", [], {}, True]))
def test_an_edited_recipe_gives_an_error_or_a_model_that_works(path, method, position, value):
    def edit(recipe):
        found = list(places(recipe))
        node, key = found[position % len(found)]
        node[key] = value

    trained(method).save(path)
    rewrite(path, edit)
    try:
        loaded = nnseg.load(path)
    except ValueError as error:
        assert path.name in str(error)
    else:
        assert loaded.predict(IMAGE).shape == MARKS.shape

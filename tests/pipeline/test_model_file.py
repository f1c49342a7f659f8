import hashlib
import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_nnseg as nnseg
from napari_nnseg.core.registry import method_named
from napari_nnseg.pipeline.model import file as model_file
from napari_nnseg.pipeline.recipe import Recipe
from napari_nnseg.pipeline.serialising import flattened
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


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_new_models_arrays_lie_in_memory_as_a_loaded_ones_do(method):
    # On some processors a matrix product rounds by the layout of its operands.
    flattened(trained(method).fitted, arrays := {})
    assert arrays
    assert [name for name, array in arrays.items() if not array.flags.c_contiguous] == []


def test_the_file_holds_json_and_arrays_and_repeats(path):
    trained("adaptive").save(path)
    first = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert {name.rsplit(".", 1)[1] for name in archive.namelist()} == {"json", "npy"}
        assert json.loads(archive.read("model.json"))["version"] == 2
    nnseg.train(IMAGE, MARKS).save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda recipe: recipe.update(version=3), "version 3"),
        (lambda recipe: recipe.update(method="forest"), "the method 'forest'"),
        (lambda recipe: recipe["fitted"].update(gamma=2), "the key 'gamma'"),
    ],
)
def test_what_only_a_later_release_knows_is_named(path, change, message):
    trained("cpn").save(path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=f"{message}.*Upgrade"):
        nnseg.load(path)


def test_a_field_with_a_default_may_be_absent(path):
    trained("bpn-cpn").save(path)
    rewrite(path, lambda recipe: recipe["fitted"].pop("notes"))
    assert nnseg.load(path).fitted.notes == ()


@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("adaptive", lambda r: r["fitted"]["pixel_stage"]["diffusion"].update(flow=0.01)),
        ("trace", lambda r: r["fitted"]["triples"]["scans"][0].update(reach=0.5)),
        ("cpn", lambda r: r["preprocessing"]["scale"].update(reach=0.01)),
    ],
)
def test_prediction_follows_the_constants_in_the_file(path, method, change):
    trained(method).save(path)
    rewrite(path, change)
    ours, theirs = (each.predict_proba(IMAGE // 2) for each in (trained(method), nnseg.load(path)))
    assert not np.array_equal(ours, theirs)


def saved_keys(hint):
    """The fields of every dataclass and named tuple that a hint can hold."""
    if names := getattr(hint, "__match_args__", ()):
        for name in names:
            yield name
            yield from saved_keys(get_type_hints(hint)[name])
    for each in get_args(hint):
        yield from saved_keys(each)


@pytest.mark.parametrize("part", [Recipe, *map(method_named, EVERY_METHOD)])
def test_every_key_of_the_file_is_documented(part):
    page = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text("utf-8")
    assert [key for key in saved_keys(part) if f"`{key}`" not in page] == []


def test_the_digest_is_that_of_the_file(path):
    trained("edges").save(path)
    loaded = nnseg.load(path)
    assert trained("edges").digest == loaded.digest == hashlib.sha256(path.read_bytes()).hexdigest()
    assert loaded.adjusted(threshold=0.2).digest != loaded.digest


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
    with pytest.raises(ValueError, match="Check the path"):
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

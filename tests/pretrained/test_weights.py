"""Finding and checking weights, with a stand-in for the hub; and the cache on disk."""

import hashlib
import os
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from napari_nnseg.pipeline.backbone import weights
from napari_nnseg.pipeline.backbone.disk import DiskCache, users_cache

CONTENT = b"0123456789"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The downloads that were asked for."""
    asked, source = [], weights.Source("Tiny", "some/tiny", "abc", len(CONTENT), "MIT")

    def download(repository, name, revision, token, tqdm_class):
        asked.append((repository, revision, token))
        if tqdm_class:
            with tqdm_class(total=10) as bar:
                bar.update(4)
                bar.update(6)
        (tmp_path / "downloaded").write_bytes(CONTENT)
        return str(tmp_path / "downloaded")

    monkeypatch.setitem(weights.SOURCES, DIGEST, source)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.delenv("NNSEG_WEIGHTS", raising=False)
    return asked


def test_a_download_is_announced_and_pinned(hub, capsys):
    assert not weights.at_hand(DIGEST) and not hub
    assert weights.content(DIGEST) == CONTENT and hub == [("some/tiny", "abc", False)]
    assert (
        "Downloading Tiny (0 MB) from huggingface.co, once. Licence: MIT."
        in capsys.readouterr().err
    )


def test_a_watcher_follows_the_download_in_place_of_the_terminal(hub, capsys):
    shares = []
    weights.content(DIGEST, lambda _, share: shares.append(share))
    assert shares == [0, 0.4, 1] and not capsys.readouterr().err


def test_with_no_network_the_error_says_how_to_bring_the_file(hub, monkeypatch):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(ValueError, match="some/tiny/resolve/abc/model") as error:
        weights.content(DIGEST)
    folder = Path(str(error.value).partition("put it in ")[2].partition(" as model")[0])
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(CONTENT)
    assert weights.content(DIGEST) == CONTENT


def test_a_named_folder_is_checked_and_the_hub_is_never_asked(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("NNSEG_WEIGHTS", str(tmp_path))
    with pytest.raises(ValueError, match="has no model"):
        weights.content(DIGEST)
    for wrong in CONTENT[::-1], CONTENT[:5]:
        (tmp_path / "model.safetensors").write_bytes(wrong)
        with pytest.raises(ValueError, match=f"damaged.*{DIGEST}"):
            weights.content(DIGEST)
    (tmp_path / "model.safetensors").write_bytes(CONTENT)
    assert weights.content(DIGEST) == CONTENT and not hub


def test_unknown_weights_are_refused(hub):
    with pytest.raises(ValueError, match="Upgrade"):
        weights.network("0" * 64)


def test_the_disk_cache_keeps_within_its_size_and_keeps_what_is_used(tmp_path):
    (tmp_path / "thesis.npy").write_bytes(b"mine")
    cache, values = DiskCache(tmp_path, 100_000), np.arange(2000, dtype=np.float16)
    for number in range(100):
        cache.put(str(number), values)
        os.utime(next(tmp_path.glob(f"{number}.*")), (number, number))
        assert np.array_equal(cache.get("0"), values)
        assert sum(each.stat().st_size for each in tmp_path.iterdir()) <= 100_000
    assert cache.get("50") is None and cache.get("90") is not None
    assert (tmp_path / "thesis.npy").exists()


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "below", 1e6)
    cache.put("a", np.ones(3))
    assert cache.get("a") is None


@pytest.mark.parametrize("size", ["lots", "-1", "nan"])
def test_a_bad_size_is_named(size, monkeypatch):
    monkeypatch.setenv("NNSEG_FEATURE_CACHE_GB", size)
    with pytest.raises(ValueError, match=f"NNSEG_FEATURE_CACHE_GB.*{size}"):
        users_cache()

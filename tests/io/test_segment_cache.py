from napari_nnseg.io.images.segment_cache import SegmentCache


def test_the_least_recently_used_goes_and_the_newest_stays_however_large():
    cache, decoded = SegmentCache(20), []
    for key in "abacabZZa":
        size = 99 if key == "Z" else 10
        assert cache.get(key, size, lambda key=key: decoded.append(key) or key) == key
    assert "".join(decoded) == "abcbZa"

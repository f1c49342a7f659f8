from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401 (loads BLAS)
from threadpoolctl import threadpool_info

from napari_nnseg.pipeline.tiles import one_blas_thread


def counts():
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


def limited():
    with one_blas_thread():
        return counts()


def test_each_thread_in_turn_can_limit_blas_and_restore_it():
    before = counts()
    with ThreadPoolExecutor(1) as other:
        inside = [limited(), other.submit(limited).result(), limited()]
    assert inside == [[1] * len(before)] * 3
    assert counts() == before

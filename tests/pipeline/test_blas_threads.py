import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401 (loads BLAS)
from threadpoolctl import threadpool_info

from napari_nnseg.pipeline.tiling.blas import one_blas_thread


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


def test_a_blas_that_loads_during_training_is_limited_and_restored():
    script = """
import napari_nnseg as nnseg
from napari_nnseg.io.samples import textures
from threadpoolctl import threadpool_info

def counts():
    return [each["num_threads"] for each in threadpool_info()]

def load_scipy(share):
    seen.append(counts())
    import scipy.linalg

seen, before = [], counts()
nnseg.train(*textures(), "cpn", progress=load_scipy)
assert seen[-1] == [1] * len(counts()), seen
assert set(counts()) == set(before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)

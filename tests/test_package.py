import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.metadata import version

import grimp
import npe2

import napari_nnseg as nnseg
from napari_nnseg.core.registry import METHODS


def test_the_main_job_loads_no_napari_qt_or_dask():
    script = """
import sys
import napari_nnseg as nnseg
from napari_nnseg.io.samples import textures
assert nnseg.segment(*textures()).max() == 3
print(*{name.split(".")[0] for name in sys.modules})
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"napari", "qtpy", "magicgui", "dask"} & set(run.stdout.split())


def test_every_public_name_exists():
    assert all(callable(getattr(nnseg, name)) for name in nnseg.__all__)
    assert nnseg.__version__ == version("napari-nnseg")


def test_napari_finds_a_dock_for_every_method():
    manifest = npe2.PluginManifest.from_distribution("napari-nnseg")
    docks = [each.display_name for each in manifest.contributions.widgets]
    methods = [f"Segment: {name}" for name in METHODS]
    assert docks == [*methods, "Study", "Compare methods", "Objects", "Measure", "Batch"]


def test_no_circle_of_imports_between_files():
    """Imports inside functions and under TYPE_CHECKING count. A circle raises CycleError."""
    graph = grimp.build_graph("napari_nnseg", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("napari_nnseg.core.blocks") < order.index("napari_nnseg")

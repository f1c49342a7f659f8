"""What all tests share: seeded properties, and Qt only where it can run."""

import os
import subprocess
import sys
from functools import cache
from uuid import uuid4

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# Pretrained features stay in memory, and out of the user's cache folder.
os.environ["NNSEG_FEATURE_CACHE_GB"] = "0"

IN_CI = os.environ.get("CI", "").lower() == "true"


@cache
def _runs(code):
    """In a process of its own, because Qt aborts when it finds no screen."""
    return (
        IN_CI or subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
    )


pytest_plugins = ["pytestqt.plugin"] if _runs("import qtpy.QtWidgets, qtpy.QtTest") else []


@pytest.fixture(autouse=True)
def user_data(tmp_path_factory, monkeypatch):
    """Unsaved work goes to a folder of the test's own, and not to the user's."""
    folder = tmp_path_factory.getbasetemp() / "user data" / uuid4().hex
    monkeypatch.setenv("NNSEG_DATA", str(folder))
    return folder


@pytest.fixture
def link():
    """Makes a symbolic link, which Windows allows only in developer mode."""

    def link(path, target):
        try:
            path.symlink_to(target, target.is_dir())
        except OSError:
            if IN_CI:
                raise
            pytest.skip("needs the right to make symbolic links")

    return link


class _NoWindow(pytest.Module):
    def collect(self):
        pytest.skip("needs Qt, OpenGL and a screen or Xvfb", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    window = (
        "from qtpy import QtGui, QtWidgets; app = QtWidgets.QApplication([]);"
        "assert app.platformName() != 'offscreen' and QtGui.QOpenGLContext().create()"
    )
    if module_path.parent.name == "widgets" and not _runs(window):
        return _NoWindow.from_parent(parent, path=module_path)
    return None

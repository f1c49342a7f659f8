"""Where the package keeps what belongs to a user, and to no study."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """``NNSEG_DATA`` in the environment takes the place of the user's data folder."""
    return Path(os.environ.get("NNSEG_DATA") or platformdirs.user_data_dir("napari-nnseg", False))

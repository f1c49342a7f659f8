"""Everything that stops to ask the user."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from napari.utils import history
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QColorDialog, QFileDialog, QMenu, QMessageBox, QWidget

from ...io.file_names import portable

#: The suffixes of each kind of file, by what it is called.
Kinds = Mapping[str, tuple[str, ...]]
# Leaves room for a suffix within the 255 bytes of most file systems.
_STEM_BYTES = 240


def confirm(parent: QWidget, question: str) -> bool:
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    box = QMessageBox(QMessageBox.Icon.Question, "nnseg", question, yes | no, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(no)
    box.exec()
    return box.standardButton(box.clickedButton()) == yes


def colour(parent: QWidget, current: str) -> str | None:
    chosen = QColorDialog.getColor(QColor(current), parent)
    return chosen.name() if chosen.isValid() else None


def menu(button: QWidget, entries: Sequence[str]) -> int | None:
    """The position of the entry that is picked from a menu under a button."""
    popup = QMenu(button)
    actions = [popup.addAction(entry.replace("&", "&&")) for entry in entries]
    picked = popup.exec(button.mapToGlobal(button.rect().bottomLeft()))
    popup.deleteLater()
    return actions.index(picked) if picked in actions else None


def _filters(kinds: Kinds) -> dict[str, tuple[str, ...]]:
    return {f"{name} (*{' *'.join(suffixes)})": suffixes for name, suffixes in kinds.items()}


def files_to_open(parent: QWidget, title: str, kinds: Kinds, several: bool = False) -> list[Path]:
    arguments = (
        parent,
        title,
        history.get_open_history()[0],
        ";;".join([*_filters(kinds), "All (*)"]),
    )
    if several:
        names = QFileDialog.getOpenFileNames(*arguments)[0]
    else:
        names = [QFileDialog.getOpenFileName(*arguments)[0]]
    if any(names):
        history.update_open_history(names[0])
    return [Path(name) for name in names if name]


def folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, history.get_open_history()[0])
    return Path(name) if name else None


def file_to_save(
    parent: QWidget, title: str, kinds: Kinds, stem: str, beside: Path | None = None
) -> Path | None:
    """A path with one of the suffixes. If it exists, the user has agreed to replace it."""
    filters = _filters(kinds)
    # With its suffix, or the dialog would take what follows a dot in the stem for one.
    name = portable(stem, _STEM_BYTES) + next(iter(kinds.values()))[0]
    start = Path(beside or history.get_save_history()[0], name)
    name, kind = QFileDialog.getSaveFileName(parent, title, str(start), ";;".join(filters))
    if not name:
        return None
    history.update_save_history(name)
    if name.lower().endswith(sum(filters.values(), ())):
        return Path(name)
    # The dialog asked about replacing the name without its suffix.
    path = Path(name + filters.get(kind, next(iter(filters.values())))[0])
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None

"""The dialogs that the other tests answer for the user."""

from qtpy.QtCore import Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox, QWidget

from napari_nnseg.widgets.panels import dialogs


def test_a_question_is_plain_text_and_no_by_default(qtbot):
    qtbot.addWidget(parent := QWidget())
    formats = []

    def reply(agree):
        box = QApplication.activeModalWidget()
        formats.append(box.textFormat())
        (box.button(QMessageBox.StandardButton.Yes) if agree else box.defaultButton()).click()

    for agree in (True, False):
        QTimer.singleShot(0, lambda agree=agree: reply(agree))
        assert dialogs.confirm(parent, "Remove <b>?") == agree
    assert formats == [Qt.TextFormat.PlainText] * 2


def test_a_menu_gives_the_position_that_is_picked(qtbot):
    qtbot.addWidget(parent := QWidget())

    def pick():
        menu = QApplication.activePopupWidget()
        menu.setActiveAction(menu.actions()[1])
        QTest.keyClick(menu, Qt.Key.Key_Return)

    QTimer.singleShot(0, pick)
    assert dialogs.menu(parent, ["H&E", "H&E"]) == 1


def test_the_name_that_is_offered_is_legal_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda _, __, start, ___: (start, ""))
    path = dialogs.file_to_save(None, "Save", {"TIFF": (".tif",)}, "a :: GFP/RFP?", tmp_path)
    assert path == tmp_path / "a __ GFP_RFP_.tif"


def test_a_suffix_is_added_and_then_nothing_is_replaced_unasked(monkeypatch, answer, tmp_path):
    typed = str(tmp_path / "slide 1.5"), "PNG (*.png)"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: typed)
    kinds = {"TIFF": (".tif",), "PNG": (".png",)}
    path = dialogs.file_to_save(None, "Save", kinds, "labels")
    assert path == tmp_path / "slide 1.5.png"
    path.touch()
    answer("confirm", False)
    assert dialogs.file_to_save(None, "Save", kinds, "labels") is None

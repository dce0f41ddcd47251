"""Choose a view and its colours, see the picture, and save or copy it."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QWidget

from llmexplorer.gui.shell.actions.pictures import PictureActions
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import STRETCH, Segments, button, column, named, row
from llmexplorer.gui.widgets.zoom import px

_THEMES = {"light": theme.LIGHT, "dark": theme.DARK}


class _Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        named(self, "picture_preview", "Preview of the picture")
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatio()
        fitted = self.image.scaled(
            (self.size() - QSize(2, 2)) * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        box = QRect(self.rect().topLeft(), fitted.size() / ratio)
        box.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.fillRect(box.adjusted(-1, -1, 1, 1), QColor(theme.current().outline))
            painter.drawImage(box, fitted)


class PictureDialog(QDialog):
    def __init__(self, parent: QWidget, pictures: PictureActions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._pictures, self._panels = pictures, pictures.views()
        self._view = Segments("picture_view", "View", {title: title for title in self._panels})
        self._view.chosen.connect(self._refresh)
        colours = Segments("picture_theme", "Colours", {name: name.title() for name in _THEMES})
        colours.show_value("dark" if pictures.colours is theme.DARK else "light")
        colours.chosen.connect(self._choose_colours)
        self._preview = _Preview()
        save = named(button("&Save…", self._save, "primary"), "picture_save", "Save as SVG or PNG")
        save.setDefault(True)
        copy = named(button("&Copy", self._copy), "picture_copy", "Copy to the clipboard")
        buttons = row(STRETCH, button("Close", self.reject), copy, save)
        choices = row(self._view, STRETCH, colours)
        layout = column(choices, self._preview, buttons, margin=14, spacing=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(QSize(px(720), px(500)).boundedTo(self.screen().availableSize() * 0.9))
        save.setFocus()
        self._refresh()

    @property
    def _chosen(self) -> tuple[str, QWidget]:
        return self._view.value, self._panels[self._view.value]

    def _choose_colours(self, name: str) -> None:
        self._pictures.chosen_colours = _THEMES[name]
        self._refresh()

    def _refresh(self) -> None:
        self._preview.image = self._pictures.figure(*self._chosen).as_image(self.devicePixelRatio())
        self._preview.update()

    def _save(self) -> None:
        if self._pictures.save(*self._chosen):
            self.accept()

    def _copy(self) -> None:
        self._pictures.copy(*self._chosen)
        self.accept()

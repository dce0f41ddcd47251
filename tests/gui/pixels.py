"""What a widget shows on the screen, as pixels to count. No shape of a letter matters here."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QAbstractScrollArea, QApplication


def channels(colour):
    return np.array(QColor(colour).getRgb()[:3])


class Pixels:
    def __init__(self, rows):
        self.rows = rows  # shape (height, width, 3)

    @classmethod
    def of(cls, widget):
        QApplication.processEvents()
        if isinstance(widget, QAbstractScrollArea):
            widget = widget.viewport()
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
        return cls(rows[:, :, :3].astype(int))

    def __eq__(self, other):
        return np.array_equal(self.rows, other.rows)

    def inside(self, box):
        box = QRectF(box).toRect()
        top, left = max(0, box.top()), max(0, box.left())
        return Pixels(self.rows[top : box.bottom() + 1, left : box.right() + 1])

    def where(self, colour, tolerance=6):
        """Returns a mask of the pixels that have this colour, give or take in each channel."""
        return np.abs(self.rows - channels(colour)).max(axis=2) <= tolerance

    def count(self, colour, tolerance=6):
        return int(self.where(colour, tolerance).sum())

    def share(self, colour, tolerance=6):
        return float(self.where(colour, tolerance).mean())

    def ink(self):
        """Returns the number of pixels that are darker than any ground of the light theme."""
        return int((self.rows.max(axis=2) < 190).sum())

    def commonest(self):
        colours, counts = np.unique(self.rows.reshape(-1, 3), axis=0, return_counts=True)
        return QColor(*colours[counts.argmax()].tolist()).name()

"""A view as an SVG or a PNG, for slides."""

from typing import Protocol

from PySide6.QtCore import QBuffer, QPoint, QRect, QSize
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter

from llmexplorer.gui.widgets import theme

_PNG_SCALE = 3  # sharp on a full-screen slide


class Drawable(Protocol):
    def objectName(self) -> str: ...
    def picture_size(self) -> QSize: ...
    def draw(self, painter: QPainter) -> None: ...


def as_svg(view: Drawable) -> bytes:
    from PySide6.QtSvg import QSvgGenerator

    generator, buffer = QSvgGenerator(), QBuffer()
    generator.setOutputDevice(buffer)
    generator.setSize(view.picture_size())
    generator.setViewBox(QRect(QPoint(), view.picture_size()))
    generator.setTitle(view.objectName().replace("_", " "))
    generator.setDescription("Drawn by llmexplorer")
    _draw(view, generator)
    return bytes(buffer.data().data())


def as_png(view: Drawable) -> bytes:
    image, buffer = QImage(view.picture_size() * _PNG_SCALE, QImage.Format.Format_RGB32), QBuffer()
    image.setDevicePixelRatio(_PNG_SCALE)
    _draw(view, image)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _draw(view: Drawable, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.fillRect(QRect(QPoint(), view.picture_size()), QColor(theme.current().surface))
        view.draw(painter)

"""The content of a panel whose text fields stand among what its picture shows."""

from PySide6.QtCore import QPoint
from PySide6.QtGui import QPainter, QRegion
from PySide6.QtWidgets import QLineEdit, QWidget


class SubjectWithFields(QWidget):
    """Leaves its fields out of a picture. The screen is painted without `render`."""

    def render(  # type: ignore[override]
        self, painter: QPainter, offset: QPoint, region: QRegion, flags: QWidget.RenderFlag
    ) -> None:
        shown = QRegion(self.rect()) if region.isEmpty() else region
        for field in self.findChildren(QLineEdit):
            shown -= field.visibleRegion().translated(field.mapTo(self, QPoint()))
        super().render(painter, offset + shown.boundingRect().topLeft(), shown, flags)

"""What a panel offers to be saved or copied as a picture."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from PySide6.QtCore import QPoint, QSize
from PySide6.QtGui import QPainter, QRegion
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.gui.widgets.theme import Theme


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    colour: Callable[[Theme], str]  # asked later, since a picture may be light or dark
    shape: Literal["box", "bar", "outline"] = "box"


class Picture(NamedTuple):
    subject: QWidget  # what is drawn: the panel's content, without its controls
    settings: str = ""  # for the caption, which names the corpus and the tokenizer by itself
    legend: Sequence[Key] = ()


@runtime_checkable
class Pictured(Protocol):
    """A panel."""

    def picture(self) -> Picture: ...


@runtime_checkable
class Drawable(Protocol):
    """A subject that draws itself, in the colours of `theme.current()`. Others are rendered."""

    def picture_size(self) -> QSize: ...
    def draw(self, painter: QPainter) -> None: ...


class SubjectWithFields(QWidget):
    """Leaves its text fields out of a picture. The screen is painted without `render`."""

    def render(  # type: ignore[override]
        self, painter: QPainter, offset: QPoint, region: QRegion, flags: QWidget.RenderFlag
    ) -> None:
        shown = QRegion(self.rect()) if region.isEmpty() else region
        for field in self.findChildren(QLineEdit):
            shown -= field.visibleRegion().translated(field.mapTo(self, QPoint()))
        super().render(painter, offset + shown.boundingRect().topLeft(), shown, flags)

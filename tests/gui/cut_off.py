"""Find the controls and labels that a user cannot see whole."""

from PySide6.QtCore import QRect
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSlider,
    QTabBar,
    QWidget,
)

_JUDGED = (QAbstractButton, QAbstractSpinBox, QComboBox, QLabel, QLineEdit, QSlider, QTabBar)
_ENDLESS = {("token_view", "down"), ("train_merges", "down"), ("embeddings", "sideways")}


def cut_off(top_level, may_scroll_down=False):
    """Returns a line for each visible control or label under `top_level` that is not whole.

    With `may_scroll_down`, what a vertical scroll bar brings into view counts as whole.
    """
    found = []
    if not top_level.screen().geometry().contains(top_level.geometry()):
        found.append(f"{_name(top_level)} leaves the screen")
    for widget in top_level.findChildren(QWidget):
        if isinstance(widget, _JUDGED) and widget.isVisible() and widget.window() is top_level:
            if _is_clipped(widget, may_scroll_down):
                found.append(f"{_name(widget)} is clipped")
            elif _is_smaller_than_its_text(widget):
                found.append(f"{_name(widget)} is smaller than its text")
    return found


def scrolling_views(top_level):
    """Returns a line for each view that holds more than it shows, but for those without an end."""
    found = []
    for area in top_level.findChildren(QAbstractScrollArea):
        is_in_sight = not area.visibleRegion().isEmpty()
        bars = {"down": area.verticalScrollBar(), "sideways": area.horizontalScrollBar()}
        for way, bar in bars.items():
            if is_in_sight and bar.maximum() and (area.objectName(), way) not in _ENDLESS:
                found.append(f"{_name(area)} scrolls {way}")
    return found


def _is_clipped(widget, may_scroll_down):
    box, inner = widget.rect(), widget
    while not inner.isWindow():
        outer = inner.parentWidget()
        box = QRect(inner.mapToParent(box.topLeft()), box.size())
        if may_scroll_down and isinstance(outer.parentWidget(), QScrollArea):
            box.moveTop(0)
            box.setHeight(min(box.height(), outer.height()))
        if not box.isEmpty() and not outer.rect().contains(box):
            return True
        inner = outer
    return False


def _is_smaller_than_its_text(widget):
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.height() < widget.heightForWidth(widget.width())
    if isinstance(widget, QLabel):
        return bool(widget.text()) and widget.width() < widget.sizeHint().width()
    if isinstance(widget, QAbstractButton | QTabBar):
        return widget.width() < widget.sizeHint().width()
    if isinstance(widget, QLineEdit) and isinstance(widget.parentWidget(), QAbstractSpinBox):
        return widget.width() < widget.fontMetrics().horizontalAdvance(widget.text())
    return False


def _name(widget):
    text = widget.text() if hasattr(widget, "text") else ""
    return f"{type(widget).__name__} {widget.objectName() or text!r}"

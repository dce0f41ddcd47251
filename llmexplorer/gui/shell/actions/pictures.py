"""Save or copy a view with its legend and caption, as an SVG or a PNG for slides."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QGuiApplication,
    QImage,
    QPaintDevice,
    QPainter,
    QPen,
    QRegion,
)
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.picture import Drawable, Key, Picture, Pictured
from llmexplorer.gui.widgets.theme import Theme
from llmexplorer.gui.widgets.zoom import px

_PNG_SCALE = 3  # sharp on a full-screen slide
_MOST_PNG_PIXELS = 16_000_000
_MARGIN, _GAP, _SWATCH, _NARROWEST = 12, 6, 16, 360
_WRAPPED = Qt.TextFlag.TextWordWrap


class Figure:
    """A panel as it is now, laid out above its legend and its caption."""

    def __init__(self, title: str, panel: QWidget, corpus: Corpus, colours: Theme) -> None:
        picture = panel.picture() if isinstance(panel, Pictured) else Picture(panel)
        self.title, self._colours, self._subject = title, colours, picture.subject
        facts = [title, corpus.name, f"tokenizer {corpus.tokenizer.name}", picture.settings]
        self.caption = visible(" · ".join(filter(None, facts)), " ")
        self._font = theme.label_font(px(12))
        metrics, margin = QFontMetrics(self._font), px(_MARGIN)
        self._used = _used_part(picture.subject)
        size = self._used.size()
        width = max(size.width(), px(_NARROWEST))
        self._subject_box = QRect(QPoint(margin + (width - size.width()) // 2, margin), size)
        self._rule_y = margin + size.height() + px(_GAP)
        self._keys: list[tuple[Key, QRect]] = []
        x, y, line = 0, self._rule_y + px(_GAP), metrics.height() + px(4)
        for key in picture.legend:
            key = key._replace(label=visible(key.label, " "))
            needed = px(_SWATCH + _GAP) + metrics.horizontalAdvance(key.label)
            if x and x + needed > width:
                x, y = 0, y + line
            self._keys.append((key, QRect(margin + x, y, needed, line)))
            x += needed + px(_SWATCH)
        room = QRect(margin, y + (line if self._keys else 0) + px(2), width, 0)
        room.setHeight(metrics.boundingRect(room, _WRAPPED, self.caption).height())
        self._caption_box = room
        self.size = QSize(width + 2 * margin, room.bottom() + margin)

    def as_svg(self) -> bytes:
        from PySide6.QtSvg import QSvgGenerator

        generator, buffer = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11), QBuffer()  # it can clip
        generator.setOutputDevice(buffer)
        generator.setSize(self.size)
        generator.setViewBox(QRect(QPoint(), self.size))
        generator.setResolution(self._subject.logicalDpiY())  # for fonts that are sized in points
        generator.setTitle(self.title)
        generator.setDescription("Drawn by llmexplorer")
        self._draw(generator)
        return bytes(buffer.data().data())

    def as_image(self, scale: float = _PNG_SCALE) -> QImage:
        scale = min(scale, (_MOST_PNG_PIXELS / (self.size.width() * self.size.height())) ** 0.5)
        image = QImage(self.size * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        image.fill(QColor(self._colours.surface))
        self._draw(image)
        image.setDevicePixelRatio(1)
        return image

    def as_png(self) -> bytes:
        buffer = QBuffer()
        self.as_image().save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())

    def _draw(self, device: QPaintDevice) -> None:
        colours, caption = self._colours, self._caption_box
        with QPainter(device) as painter:
            painter.fillRect(QRect(QPoint(), self.size), QColor(colours.surface))
            painter.save()
            self._draw_subject(painter)
            painter.restore()
            rule = QRect(caption.left(), self._rule_y, caption.width(), 1)
            painter.fillRect(rule, QColor(colours.border))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self._font)
            for key, box in self._keys:
                self._draw_key(painter, key, box)
            painter.setPen(QColor(colours.muted))
            painter.drawText(caption, _WRAPPED | Qt.TextFlag.TextDontClip, self.caption)

    def _draw_subject(self, painter: QPainter) -> None:
        painter.setClipRect(self._subject_box)
        painter.translate(self._subject_box.topLeft() - self._used.topLeft())
        with _styled(self._subject, self._colours), theme.painting_in(self._colours):
            _paint(self._subject, painter)

    def _draw_key(self, painter: QPainter, key: Key, box: QRect) -> None:
        colour, height = QColor(key.colour(self._colours)), px(3 if key.shape == "bar" else 11)
        swatch = QRectF(box.left(), box.top() + (box.height() - height) / 2, px(_SWATCH), height)
        is_outline = key.shape == "outline"
        painter.setPen(QPen(colour, 1.5) if is_outline else QPen(Qt.PenStyle.NoPen))
        painter.setBrush(Qt.BrushStyle.NoBrush if is_outline else colour)
        painter.drawRoundedRect(swatch, 2, 2)
        painter.setPen(QColor(self._colours.text))
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
        painter.drawText(box.adjusted(px(_SWATCH + _GAP), 0, 0, 0), flags, key.label)


def _paint(subject: QWidget, painter: QPainter) -> None:
    if isinstance(subject, Drawable):
        subject.draw(painter)
    else:
        subject.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)


def _used_part(subject: QWidget) -> QRect:
    """Returns the box around all that the subject draws, so that a short table gives no void."""
    size = subject.picture_size() if isinstance(subject, Drawable) else subject.size()
    image = QImage(size.expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    background = QColor(theme.current().surface)
    image.fill(background)
    with QPainter(image) as painter:
        _paint(subject, painter)
    inked = (
        np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1) != background.rgb()
    )
    rows, columns = np.flatnonzero(inked.any(axis=1)), np.flatnonzero(inked.any(axis=0))
    if not len(rows):
        return image.rect()
    box = QRect(QPoint(int(columns[0]), int(rows[0])), QPoint(int(columns[-1]), int(rows[-1])))
    return box.adjusted(-px(4), -px(4), px(4), px(4)) & image.rect()


@contextmanager
def _styled(subject: QWidget, colours: Theme) -> Iterator[None]:
    """Gives stock widgets other colours. No event is handled meanwhile, so the user sees none."""
    if colours is theme.current() or isinstance(subject, Drawable):
        yield
        return
    own = subject.styleSheet()
    from_the_palette = f"* {{ color: {colours.text}; }}"
    subject.setStyleSheet(f"{from_the_palette}\n{theme.style_sheet(colours)}\n{own}")
    try:
        yield
    finally:
        subject.setStyleSheet(own)


class PictureActions:
    def __init__(self, state: State, bench: Workbench, saving: Saving) -> None:
        self._state, self._bench, self._saving = state, bench, saving
        self.chosen_colours: theme.Theme | None = None  # until the user chooses, the app's

    @property
    def colours(self) -> theme.Theme:
        return self.chosen_colours or theme.current()

    def views(self) -> dict[str, QWidget]:
        """Returns the panels on the screen by title: first the one with the focus, else the tab."""
        bench, tab = self._bench, self._bench.page.tab.title
        panels = [(tab, bench.page.panel(tab)), ("Text", bench.text), ("Word", bench.sampling.word)]
        panels += bench.page.side_panels.items()
        focused = bench.window().focusWidget()
        panels.sort(key=lambda each: not (focused and each[1].isAncestorOf(focused)))
        return dict([each for each in panels if each[1].isVisible()] or panels[:1])

    def figure(self, title: str, panel: QWidget) -> Figure:
        return Figure(title, panel, self._state.corpus, self.colours)

    def save(self, title: str, panel: QWidget) -> bool:
        def content(path: Path) -> bytes:
            figure = self.figure(title, panel)
            return figure.as_svg() if path.suffix.lower() == ".svg" else figure.as_png()

        return self._saving.save_picture(re.sub(r"\W+", "-", title.lower()), content)

    def copy(self, title: str, panel: QWidget) -> None:
        QGuiApplication.clipboard().setImage(self.figure(title, panel).as_image())
        self._state.requests.notice.emit(Notice(f"Copied a picture of {title}.", "note"))

    def copy_front_view(self) -> None:
        self.copy(*next(iter(self.views().items())))

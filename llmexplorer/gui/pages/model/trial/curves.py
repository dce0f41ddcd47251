"""The runs' losses as lines: the mean over the seeds, in a band from the lowest to the highest."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.trial.runs import Point, Run
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting.plot import Scale, short
from llmexplorer.gui.widgets.zoom import content_px, follow_zoom, px

_PURPLE, _PINK = "#9d5bd2", "#d6408b"  # legible on light and on dark
_Align = Qt.AlignmentFlag
_LINES = {"validation loss": Qt.PenStyle.SolidLine, "training loss": Qt.PenStyle.DashLine}
_HINT = (
    "Train a tiny GPT on these batches, and watch its loss fall.\n"
    "Then switch on the leak, or change the stride, and train again: the runs stay side by side."
)


def run_colour(place: int, colours: theme.Theme) -> str:
    inks = colours.accent, colours.target, colours.validation, _PURPLE, _PINK, colours.hit
    return (*inks, colours.muted)[place % (len(inks) + 1)]


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        named(self, "trial_curves", "Training and validation loss of each run")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        follow_zoom(self, lambda: self.setMinimumHeight(px(90)))
        self._runs: Sequence[Run] = ()
        self._along = "steps"
        self._stressed: int | None = None
        self._area = QRectF()
        self._across = self._up = Scale(0, 1)

    def show_runs(self, runs: Sequence[Run], along: str, stressed: int | None) -> None:
        """With a `stressed` run, the others are pale."""
        if (runs, along, stressed) != (self._runs, self._along, self._stressed):
            self._runs, self._along, self._stressed = runs, along, stressed
            self.update()

    def picture_size(self) -> QSize:
        return self.size()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw(painter)

    def draw(self, painter: QPainter) -> None:
        painter.setFont(theme.label_font(content_px(12)))
        if not self._runs:
            painter.setFont(theme.label_font(content_px(13)))
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(self.rect(), _Align.AlignCenter | Qt.TextFlag.TextWordWrap, _HINT)
            return
        self._fit_scales()
        self._draw_axes(painter)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_legend(painter)
        for place, run in enumerate(self._runs):
            painter.setOpacity(1 if self._stressed in (None, place) else 0.25)
            self._draw_run(painter, run, run_colour(place, theme.current()))
        painter.setOpacity(1)

    def _fit_scales(self) -> None:
        """The axis is as long as the runs will be, so that a line grows and the plot stands."""
        self._area = QRectF(self.rect()).adjusted(
            content_px(36), px(26), -content_px(18), -content_px(24)
        )
        firsts = [(run.curves[0][0], run.settings["steps"]) for run in self._runs]
        self._across = Scale(0, max(self._x(at) * steps / at.step for at, steps in firsts))
        points = [point for run in self._runs for curve in run.curves for point in curve]
        losses = [point.validation_loss for point in points]
        losses += [point.train_loss for point in points if point.train_loss is not None]
        lowest = float(np.floor(min(losses)))
        self._up = Scale(lowest, max(lowest + 1, max(losses) * 1.02))

    def _x(self, point: Point) -> float:
        return point.step if self._along == "steps" else point.epoch

    def _at(self, x: float, loss: float) -> QPointF:
        area, across, up = self._area, self._across, self._up
        height = (loss - up.low) / (up.high - up.low) * area.height()
        return QPointF(area.left() + x / across.high * area.width(), area.bottom() - height)

    def _draw_axes(self, painter: QPainter) -> None:
        area, colours = self._area, theme.current()
        for loss in self._up.ticks(max(3, int(area.height() / content_px(28)))):
            y = round(self._at(0, loss).y())
            painter.setPen(theme.translucent(colours.border, 0.7))
            painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
            painter.setPen(QColor(colours.muted))
            box = QRectF(0, y - content_px(10), area.left() - content_px(8), content_px(20))
            painter.drawText(box, _Align.AlignRight | _Align.AlignVCenter, short(loss))
        for x in self._across.ticks(max(2, int(area.width() / content_px(110)))):
            box = QRectF(
                self._at(x, 0).x() - content_px(40),
                area.bottom() + content_px(4),
                content_px(80),
                content_px(18),
            )
            painter.drawText(box, _Align.AlignCenter, short(x))

    def _draw_legend(self, painter: QPainter) -> None:
        painter.setFont(theme.label_font(px(12)))
        left, y = self._area.left(), px(11)
        for text, style in _LINES.items():
            painter.setPen(QPen(QColor(theme.current().muted), px(15) / 10, style))
            painter.drawLine(QPointF(left, y), QPointF(left + px(26), y))
            box = QRectF(left + px(32), 0, px(200), 2 * y)
            painter.drawText(box, _Align.AlignVCenter, text)
            left += px(54) + painter.fontMetrics().horizontalAdvance(text)

    def _draw_run(self, painter: QPainter, run: Run, ink: str) -> None:
        by_step = list(zip(*run.longest_curves, strict=True))
        lowest, highest = (
            self._validation([pick(seeds, key=lambda at: at.validation_loss) for seeds in by_step])
            for pick in (min, max)
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(ink, 0.16))
        painter.drawPolygon(QPolygonF([*lowest, *reversed(highest)]))
        for unfinished in run.curves[len(run.longest_curves) :]:
            painter.setPen(QPen(theme.translucent(ink, 0.5), content_px(10) / 10))
            painter.drawPolyline(self._validation(unfinished))
        mean = run.mean_curve
        training = [
            self._at(self._x(at), at.train_loss) for at in mean if at.train_loss is not None
        ]
        painter.setPen(QPen(QColor(ink), content_px(12) / 10, Qt.PenStyle.DashLine))
        painter.drawPolyline(training)
        validation = self._validation(mean)
        painter.setPen(QPen(QColor(ink), content_px(20) / 10))
        painter.drawPolyline(validation)
        painter.setBrush(QColor(ink))
        painter.drawEllipse(validation[-1], content_px(2), content_px(2))

    def _validation(self, points: Sequence[Point]) -> list[QPointF]:
        return [self._at(self._x(point), point.validation_loss) for point in points]

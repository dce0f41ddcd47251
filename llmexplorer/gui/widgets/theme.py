"""Colours and fonts. Painted views ask `current()`, which follows the application's palette."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from string import Template
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from llmexplorer.core.base.resources import resource
from llmexplorer.gui.widgets.zoom import control_zoom, px

_TEXT_FAMILIES = ("JetBrains Mono", "Cascadia Mono", "Menlo", "Consolas", "DejaVu Sans Mono")


class Theme(NamedTuple):
    window: str
    surface: str
    border: str
    outline: str
    text: str
    muted: str
    faint: str
    accent: str  # also the colour of inputs
    accent_soft: str
    primary: str
    link: str
    target: str
    on_bar: str
    validation: str
    answer: str
    hit: str
    warning: str
    error: str
    unknown: str
    special: str
    on_special: str
    expected: str  # the two ends of the scale of losses
    surprising: str
    tints: tuple[str, ...]


LIGHT = Theme(
    window="#f1f3f6",
    surface="#ffffff",
    border="#dde2ea",
    outline="#c5cedb",
    text="#1c2536",
    muted="#55637a",
    faint="#8793a7",
    accent="#2563eb",
    accent_soft="#e3ecfc",
    primary="#2563eb",
    link="#1d55d0",
    target="#c2570a",
    on_bar="#ffffff",
    validation="#0f766e",
    answer="#2b7f1e",
    hit="#f5b800",
    warning="#fef3dc",
    error="#fde4e2",
    unknown="#b42318",
    special="#334155",
    on_special="#ffffff",
    expected="#f3f5f8",
    surprising="#f5994f",
    tints=("#dee9fb", "#e0f3df", "#fdecd3", "#ece3f8", "#d8f1f1"),
)
DARK = Theme(
    window="#13171f",
    surface="#1c222d",
    border="#2d3645",
    outline="#424e62",
    text="#e6ebf3",
    muted="#a6b2c5",
    faint="#727f94",
    accent="#6ba3ff",
    accent_soft="#263957",
    primary="#2f66dd",
    link="#8db8ff",
    target="#fba04b",
    on_bar="#13171f",
    validation="#4fd1bf",
    answer="#86d672",
    hit="#e0ac18",
    warning="#42371b",
    error="#4f2527",
    unknown="#ff9c92",
    special="#c9d3e2",
    on_special="#13171f",
    expected="#262e3c",
    surprising="#a84d0c",
    tints=("#283b5a", "#27432f", "#4a3a22", "#3d3156", "#1f4346"),
)


_painting_theme: ContextVar[Theme | None] = ContextVar("painting_theme", default=None)


@contextmanager
def painting_in(theme: Theme) -> Iterator[None]:
    """Makes `current()` this theme for a while, whatever the app's is."""
    before = _painting_theme.set(theme)
    try:
        yield
    finally:
        _painting_theme.reset(before)


def current() -> Theme:
    if theme := _painting_theme.get():
        return theme
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply(window: QWidget, mode: str) -> None:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if mode == "dark" or (mode == "system" and system_is_dark) else LIGHT
    QApplication.setPalette(_palette(theme))
    _zoom_application_font()
    window.setStyleSheet(style_sheet(theme))


def style_sheet(theme: Theme) -> str:
    """Returns the sheet in a theme's colours, at the zoom. Lines of one pixel stay that thin."""
    sheet = resource("style.qss").read_text(encoding="utf-8")
    sheet = re.sub(r"\b(?!1px)(\d+)px", lambda length: f"{px(int(length[1]))}px", sheet)
    return Template(sheet).substitute(theme._asdict(), icons=resource("icons").as_posix())


@cache
def _unzoomed_font() -> QFont:
    return QGuiApplication.font()


def _zoom_application_font() -> None:
    font = QFont(_unzoomed_font())
    if font.pixelSize() > 0:
        font.setPixelSize(px(font.pixelSize()))
    else:
        font.setPointSizeF(font.pointSizeF() * control_zoom())
    if font != QGuiApplication.font():
        QApplication.setFont(font)
        QToolTip.setFont(font)


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.surface), QColor(theme.window))
    for colour, roles in [
        (theme.surface, [role.Base, role.ToolTipBase]),
        (theme.text, [role.Text, role.WindowText, role.ButtonText, role.ToolTipText]),
        (theme.muted, [role.PlaceholderText]),
        (theme.primary, [role.Highlight, role.Accent]),
        ("#ffffff", [role.HighlightedText]),
        (theme.link, [role.Link]),
    ]:
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    return palette


def translucent(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def icon(name: str) -> QIcon:
    return QIcon(str(resource(f"icons/{name}.svg")))


@cache
def _text_family() -> str:
    installed = (family for family in _TEXT_FAMILIES if QFontDatabase.hasFamily(family))
    return next(installed, QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family())


def text_font(pixels: float) -> QFont:
    """Returns the fixed-width font for corpus text."""
    font = QFont(_text_family())
    font.setPixelSize(round(pixels))
    font.setFeature(QFont.Tag("calt"), 0)  # its ligatures would redraw "<|" as a triangle
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font


def label_font(pixels: float, bold: bool = False) -> QFont:
    font = QGuiApplication.font()
    font.setPixelSize(round(pixels))
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def choose_application_font() -> None:
    """Keep the desktop's font. Without a desktop Qt falls back on a wide one, so we choose."""
    font = QGuiApplication.font()
    if font.family() in ("Sans Serif", "DejaVu Sans") and QFontDatabase.hasFamily("Inter"):
        font.setFamily("Inter")
        font.setPixelSize(13)
    # Tables and labels quote users' text, where "0x1" must not turn into a product.
    font.setFeature(QFont.Tag("calt"), 0)
    QApplication.setFont(font)

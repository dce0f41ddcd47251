"""Find out whether Qt can start. Where it cannot, it aborts the process instead of raising."""

import ctypes
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError

LIBRARIES = (
    "libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libx11-xcb1 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 "
    "libxcb-xkb1 libxkbcommon-x11-0"
)
NO_DISPLAY = (
    "There is no display to open the window on. The commands work without one: "
    "see llmexplorer --help."
)
FONTS_HINT = (
    "No fonts were found. On Debian or Ubuntu, run: sudo apt-get install fonts-dejavu-core "
    "fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji"
)


def require_working_qt() -> None:
    try:
        import_module("PySide6.QtWidgets")
        if sys.platform == "linux" and _will_use_x11():
            if not os.environ.get("DISPLAY"):
                raise ExplorerError(NO_DISPLAY)
            from PySide6.QtCore import QLibraryInfo

            plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        raise ExplorerError(
            f"The window cannot start: {error}. On Debian or Ubuntu, run: "
            f"sudo apt-get install {LIBRARIES}"
        ) from error


def _will_use_x11() -> bool:
    chosen = os.environ.get("QT_QPA_PLATFORM")
    return chosen.startswith("xcb") if chosen else not os.environ.get("WAYLAND_DISPLAY")


def exit_instead_of_aborting(kind: Any, context: object, message: str) -> None:
    """Prints Qt's messages during the start, and turns a fatal one into a clear exit."""
    print(message, file=sys.stderr)
    if kind.name == "QtFatalMsg":
        print(f"llmexplorer: {NO_DISPLAY}", file=sys.stderr, flush=True)
        os._exit(1)

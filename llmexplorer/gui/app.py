"""Start the application, and keep it alive through whatever goes wrong."""

import builtins
import gc
import signal
import sys
from types import TracebackType
from typing import TYPE_CHECKING

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.opening import OpenRequest
from llmexplorer.gui.preflight import FONTS_HINT, exit_instead_of_aborting, require_working_qt

if TYPE_CHECKING:  # Qt is imported only after the check that it can be
    from llmexplorer.gui.main_window import MainWindow

_MOMENT_MS = 250
_LOCK_SECONDS = 0.0003


def run(
    request: OpenRequest,
    model: str | None = None,
    heads: int | None = None,
    device: str | None = None,
) -> int:
    gc.disable()  # starting makes many objects and no garbage
    plain_import = builtins.__import__
    require_working_qt()
    # PySide's own reads the source of each module, to look for a `__feature__` that we never use.
    builtins.__import__ = plain_import
    from PySide6.QtCore import QLoggingCategory, QTimer, qInstallMessageHandler
    from PySide6.QtGui import QFontDatabase
    from PySide6.QtWidgets import QApplication

    qInstallMessageHandler(exit_instead_of_aborting)
    application = QApplication(["llmexplorer", "-style", "fusion"])
    qInstallMessageHandler(None)
    QLoggingCategory.setFilterRules("qt.text.font.db=false")  # it reports each fallback font
    if not QFontDatabase.families():
        raise ExplorerError(FONTS_HINT)
    from llmexplorer.gui.main_window import MainWindow
    from llmexplorer.gui.shell.welcome import Welcome, is_first_start
    from llmexplorer.gui.widgets import theme

    theme.choose_application_font()
    greets = is_first_start() and not request.paths and not model
    window = MainWindow(with_sample=not request.paths, for_programs=False)
    report_unexpected_errors(window)
    if device:
        window.state.model.device = device
    if request.paths:
        _open_before_showing(window, request)
    elif "tokenizer" in request.overrides:
        window.opener.switch_tokenizer(request.overrides["tokenizer"])
    if not request.paths:
        _wait_a_moment(window)
    if model:
        window.open_model(model, heads, with_its_tokenizer="tokenizer" not in request.overrides)
    if greets:
        window.notices.add_on_top(Welcome(window.state, window.lessons))
    window.show()
    favour_painting()

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: application.exit(130))
    heartbeat = QTimer(interval=300)  # Python handles a signal only when some of its code runs
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    status = application.exec()
    window.shut_down()
    return status


def favour_painting() -> None:
    """Keeps the collector and the jobs' threads from holding up the app, once it has started."""
    gc.freeze()  # so that no later collection looks at what the start made
    gc.enable()
    # Beside a thread, Qt waits this long for the interpreter lock at each call into Python.
    sys.setswitchinterval(_LOCK_SECONDS)


def _open_before_showing(window: "MainWindow", request: OpenRequest) -> None:
    window.files.open(request)
    _wait_a_moment(window)
    window.opener.job.ended.connect(window.show_sample_if_blank)
    window.show_sample_if_blank()


def _wait_a_moment(window: "MainWindow") -> None:
    """Waits for what is being opened, so that the first frame usually shows its tokens."""
    from PySide6.QtCore import QEventLoop, QTimer

    if window.opener.job.running:
        moment = QEventLoop()
        window.state.corpus_replaced.connect(moment.quit)
        window.opener.job.ended.connect(moment.quit)
        QTimer.singleShot(_MOMENT_MS, moment, moment.quit)
        moment.exec()


def report_unexpected_errors(window: "MainWindow") -> None:
    from PySide6.QtCore import QTimer

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        from llmexplorer.gui.shell.dialogs.details_dialog import show_unexpected

        # Later, since we may be in the middle of painting.
        if isinstance(error, ExplorerError):
            QTimer.singleShot(0, window, lambda: window.state.report(error))
        else:
            QTimer.singleShot(0, window, lambda: show_unexpected(window, error, trace))

    sys.excepthook = hook

"""Run the program's entry point, then print what the app shows at rest, as JSON, and quit.

Arguments: how many milliseconds the start may wait for its file, then the program's own.
"""

import json
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMainWindow

from llmexplorer.cli.main import main
from llmexplorer.gui import app
from llmexplorer.gui.state.jobs import Job
from tests.gui.cut_off import cut_off

_QUIET_TICKS = 4


def run_and_report():
    application = QApplication.instance()
    (window,) = (each for each in application.topLevelWidgets() if isinstance(each, QMainWindow))
    quiet_ticks = 0

    def tick():
        nonlocal quiet_ticks
        is_busy = any(job.running for job in window.findChildren(Job))
        quiet_ticks = quiet_ticks + 1 if window.windowHandle().isExposed() and not is_busy else 0
        if quiet_ticks == _QUIET_TICKS:
            shown = {"title": window.windowTitle(), "max_length": window.state.spec.max_length}
            print(json.dumps(shown | {"cut_off": cut_off(window)}))
            application.exit(0)

    timer = QTimer(interval=30)
    timer.timeout.connect(tick)
    timer.start()
    return run_event_loop()


if __name__ == "__main__":
    run_event_loop, QApplication.exec = QApplication.exec, staticmethod(run_and_report)
    assert app._MOMENT_MS
    app._MOMENT_MS = int(sys.argv.pop(1))
    sys.exit(main())

"""Measurements from inside our own process. Each prints one JSON object."""

import gc
import json
import os
import sys
import time
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace


def launch(path):
    """From the start of the process to this file's first painted tokens, and to the rest."""
    from llmexplorer.cli.main import main

    found = {}

    def since_start():
        return time.monotonic() - float(os.environ["BENCH_STARTED"])

    def paint_and_note(paint, view, event):
        paint(view, event)
        if view.flow.corpus.request and not found:
            found["seconds"] = since_start()
            report_once_whole(view.window())

    def report_once_whole(window):
        from PySide6.QtCore import QCoreApplication, QTimer

        from llmexplorer.gui.widgets.cards import STARTING

        def report():
            if window.property(STARTING):
                return report_once_whole(window)
            QCoreApplication.processEvents()
            QCoreApplication.processEvents()  # a new layout repaints one round later
            print(json.dumps(found | {"whole": since_start()}), flush=True)
            os._exit(0)

        QTimer.singleShot(0, report)

    def watch(*_):
        """Hooks in once the view is defined, so that the program starts in its own order."""
        module = sys.modules.get("llmexplorer.gui.text.token_view")
        if hasattr(module, "TokenView"):
            paint = module.TokenView.paintEvent
            module.TokenView.paintEvent = lambda *call: paint_and_note(paint, *call)
            finder.find_spec = lambda *_: None

    sys.meta_path.insert(0, finder := SimpleNamespace(find_spec=watch))
    sys.argv[1:] = [path]
    main()


def stages():
    """Where the time of a launch goes."""
    result, stamps = {}, [float(os.environ["BENCH_STARTED"])]

    def stamp(stage):
        stamps.append(time.monotonic())
        result[stage] = stamps[-1] - stamps[-2]

    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    application = import_module("PySide6.QtWidgets").QApplication([])
    stamp("Python and Qt")
    import_module("numpy")
    stamp("NumPy")
    module = import_module("llmexplorer.gui.main_window")
    stamp("our modules, with the Qt classes and enums that they load")
    module.get_tokenizer().encode("a")
    stamp("GPT-2's table and tiktoken")
    window = module.MainWindow()
    window.show()
    application.processEvents()
    stamp("widgets and first paint")
    return result


def opening(path):
    """`open_corpus`, with the loading of the engines but not the start of the process."""
    from benchmarks.peers import checksum
    from llmexplorer import open_corpus

    start = time.monotonic()
    corpus = open_corpus(path)
    return {"seconds": time.monotonic() - start, "checksum": checksum([corpus.tokens])}


def opening_stages(path):
    """Where the time of a first opening goes. Reading and storing mostly overlap the engine."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from llmexplorer import get_tokenizer, open_corpus

    tokenizer, opened = get_tokenizer(), time.monotonic()
    result = {"Python, imports and GPT-2's table": opened - float(os.environ["BENCH_STARTED"])}
    inside = {}

    def timed(stage, method):
        def call(*arguments):
            start, value = time.monotonic(), method(*arguments)
            inside[stage] = inside.get(stage, 0) + time.monotonic() - start
            return value

        return call

    tokenizer.prepare_for = timed("loading fastokens", tokenizer.prepare_for)
    tokenizer.encode_each = timed("encoding in fastokens", tokenizer.encode_each)
    open_corpus(path, tokenizer)
    return result | inside | {"the rest": time.monotonic() - opened - sum(inside.values())}


class Session:
    def __init__(self):
        from PySide6.QtWidgets import QApplication

        from llmexplorer.gui.app import favour_painting
        from llmexplorer.gui.main_window import MainWindow
        from llmexplorer.gui.widgets import theme

        gc.set_threshold(50_000)  # as the command does
        self.application = QApplication([])
        theme.choose_application_font()
        self.window = MainWindow()
        self.window.resize(1600, 1000)
        self.window.show()
        favour_painting()
        self.state = self.window.state
        self.state.change_spec(max_length=256, stride=128, shuffle=True)
        self.longest_stall(lambda: None)

    def find(self, name):
        from PySide6.QtWidgets import QWidget

        return self.window.findChild(QWidget, name)

    def longest_stall(self, action):
        """Run `action`, then the event loop until all has been quiet for a while."""
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        from llmexplorer.gui.state.running.jobs import Job

        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        ticks, busy_until, jobs = [time.monotonic()], [0.0], []

        def tick():
            ticks.append(now := time.monotonic())
            if len(ticks) == 2:
                action()
                busy_until[0] = time.monotonic()
            if len(ticks) % 20 == 2:
                jobs[:] = self.window.findChildren(Job)
            if any(job.running for job in jobs):
                busy_until[0] = now
            elif now - busy_until[0] > 0.4:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return max(later - earlier for earlier, later in pairwise(ticks))

    def open(self, path):
        return self.longest_stall(lambda: self.window.open_paths([path]))

    def slow_frame(self, step, pause=lambda count: 0):
        """The 95th percentile of a step and the repainting that it causes."""
        times = []
        for count in range(200):
            start = time.monotonic()
            step(count)
            self.application.processEvents()
            self.application.processEvents()  # a new layout repaints one round later
            times.append(time.monotonic() - start)
            time.sleep(pause(count))
        return sorted(times)[len(times) * 95 // 100]

    def slow_turn(self, name, **pacing):
        box = self.find(name)
        return self.slow_frame(lambda count: box.stepBy(1 if count < 100 else -1), **pacing)


def frames(path):
    session = Session()
    session.open(path)
    view = session.find("token_view")
    session.state.select_token(len(session.state.corpus) // 3)
    session.longest_stall(lambda: None)

    result = {
        "scroll": session.slow_frame(lambda count: view.scroll_rows(3 if count % 80 < 40 else -3)),
        "spin": max(map(session.slow_turn, ["max_length", "stride", "batch_size"])),
    }
    session.window.close()
    return result


def stalls(path, out, stride):
    from PySide6.QtWidgets import QPushButton

    session = Session()
    result = {"loading": session.open(path)}
    session.state.change_spec(stride=int(stride))
    buttons = session.window.findChildren(QPushButton)
    session.longest_stall(next(each for each in buttons if each.text() == "Export…").click)
    session.find("export_path").setText(out)
    result["exporting"] = session.longest_stall(session.find("export_start").click)
    session.window.close()
    Path(out).unlink()
    return result


def tabs(path):
    """For each analysis: the longest stall, and the time until it is whole."""
    from PySide6.QtWidgets import QPushButton

    session, result = Session(), {}
    session.open(path)

    def measure(name, *actions):
        start = time.monotonic()
        stall = max(map(session.longest_stall, actions))
        result[name] = stall, time.monotonic() - start - 0.4 * len(actions)

    def show(title):
        return lambda: session.window.bench.show_tab(title)

    def click(text):
        buttons = session.window.findChildren(QPushButton)
        next(each for each in buttons if each.text() == text).click()

    def choose(box):
        return lambda: session.find(box).requested.emit("cl100k_base")

    measure(
        "Split words", show("Split words"), lambda: session.find("split_words_filter").setText("e")
    )
    measure("Word-level", show("Word-level"))
    measure("Vocabulary", show("Vocabulary"))
    measure("Statistics", show("Statistics"))
    measure("Train BPE", show("Train BPE"), lambda: click("Train"))
    measure("Compare with cl100k_base", show("Compare"), choose("compare_with"))
    session.window.close()
    return result


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

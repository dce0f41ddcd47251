"""Make the manual's screenshots from the real window. Run it through `make screenshots`."""

import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from llmexplorer.gui.main_window import MainWindow
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.widgets import theme

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def settle(window):
    while True:
        QTimer.singleShot(200, (loop := QEventLoop()).quit)
        loop.exec()
        if not any(job.running for job in window.findChildren(Job)):
            return


def take(name, window, part=None):
    settle(window)
    (part or window).grab().save(str(IMAGES / f"{name}.png"))


def main():
    QApplication([])
    theme.choose_application_font()
    window = MainWindow()
    window.appearance.choose_theme("light")
    window.show()
    state = window.state
    state.select_token(state.corpus.ids(0, 99).index(33901))
    state.go_to_window(2)
    state.set_word("Akwirw ier")
    take("main-window", window)

    window.appearance.choose_theme("dark")
    window.bench.show_tab("Train BPE")
    next(each for each in window.findChildren(QPushButton) if each.text() == "Train").click()
    settle(window)
    window.findChild(QWidget, "train_step").setValue(40)
    state.change_display(split_words=True)
    state.select_token(len(state.corpus) - 150)
    state.set_word(" phosphorescence")
    take("train-bpe", window)

    window.appearance.choose_theme("light")
    state.change_spec(validation=0.1)
    window.dialogs.show_export()
    window.findChild(QWidget, "export_path").setText("sample-batches.pt")
    take("export", window, window.dialogs.export())
    window.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LLMEXPLORER_CONFIG_DIR"] = os.environ["LLMEXPLORER_CACHE_DIR"] = scratch
        main()

"""Make the manual's screenshots from the real app. Run it through `make screenshots`.

The picture of the loss needs the book's story, which is not ours to bundle, and GPT-2. It is made
only when the story is named: `make screenshots ARGS=the-verdict.txt`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from llmexplorer.gui.main_window import MainWindow
from llmexplorer.gui.shell.actions.lessons import bundled_lessons
from llmexplorer.gui.state.running.jobs import Job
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


def messy_dataset(folder):
    """This manual's paragraphs as records, with a cookie notice and some near copies among them."""
    folder.mkdir()
    for page in sorted(IMAGES.parent.glob("*.md")):
        paragraphs = page.read_text("utf-8").split("\n\n")
        texts = [text for text in paragraphs if "|" not in text and text[0] not in "`!"]
        texts += [f"{text} Read more." for text in texts if len(text) > 300][:2]
        texts[3:3] = ["We use cookies to improve your experience. By going on, you accept them."]
        lines = [json.dumps({"text": text, "page": page.stem}) + "\n" for text in texts]
        (folder / f"{page.stem}.jsonl").write_text("".join(lines), "utf-8")
    return folder


def take_loss(window, story):
    state = window.state
    window.open_paths([story])
    settle(window)
    state.change_spec(max_length=32, stride=32)
    window.bench.show_tab("Loss")
    state.model.failed.connect(lambda error: sys.exit(str(error)))
    window.open_model("gpt2", None, with_its_tokenizer=False)
    settle(window)
    if state.model.is_missing:
        state.model.download()
    while not (state.losses and state.losses.board and state.losses.board.losses):
        settle(window)
    state.select_token(71)  # "Rome", which the model does not see coming
    settle(window)
    while state.model.is_running("losses"):
        settle(window)
    take("loss", window)


def main(scratch, story=None):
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

    lessons = {lesson.title: lesson for lesson in bundled_lessons()}
    window.appearance.choose_theme("dark")
    window.lessons.open_lesson(lessons["Learning merges"])
    settle(window)
    window.lessons.step_by(1)
    take("train-bpe", window)

    window.appearance.choose_theme("light")
    window.lessons.open_lesson(lessons["What other languages cost"])
    take("compare", window)

    window.lessons.open_lesson(lessons["Packing short documents"])
    settle(window)
    window.lessons.step_by(1)
    take("packing", window)

    window.files.open_sample()
    window.bench.show_tab("Windows")
    state.change_spec(method="sliding", max_length=8, stride=4, batch_size=4, validation=0.1)
    window.dialogs.show_export()
    window.findChild(QWidget, "export_path").setText("sample-batches.pt")
    take("export", window, window.dialogs.export())
    window.dialogs.export().close()

    window.open_paths([messy_dataset(scratch / "manual")])
    settle(window)
    state.change_spec(max_length=256, stride=256, validation=0.1)
    state.change_recipe(drop_if=("tokens < 12",), dedupe="near", split_by="hash")
    window.bench.show_tab("Documents")
    settle(window)
    near_copy = int(state.outcome.filtered.matched.argmax())
    state.select(state.corpus.document(near_copy))
    settle(window)
    window.findChild(QWidget, "fate_view_pair").click()
    take("recipe", window)

    if story:
        take_loss(window, Path(story).resolve())
    window.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LLMEXPLORER_CONFIG_DIR"] = os.environ["LLMEXPLORER_CACHE_DIR"] = scratch
        main(Path(scratch), *sys.argv[1:])

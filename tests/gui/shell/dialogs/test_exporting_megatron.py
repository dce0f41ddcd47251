"""The dialog writes `megatron` from that format's own plan, as the commands do."""

from PySide6.QtCore import Qt

from llmexplorer import export_corpus, open_corpus
from tests.support import contents


def test_the_dialog_writes_what_python_does(app, write, tmp_path):
    source = write("The ferry left at dawn. " * 9)
    app.open(source)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_megatron")
    app.export(tmp_path / "app")
    export_corpus(open_corpus(source), tmp_path / "python", format="megatron")
    written, expected = contents(tmp_path / "app"), contents(tmp_path / "python")
    assert written["train.bin"].endswith((50256).to_bytes(2, "little"))
    assert all(written[name] == expected[name] for name in ("train.bin", "train.idx"))

import json

from llmexplorer import load_batches
from tests.cluster.machines import Machines
from tests.gui.shell.reading.test_reading import opened_text, previewed, show
from tests.support import gpt2_ids


def test_the_app_reads_sifts_and_exports_on_a_cluster(app, write, tmp_path, monkeypatch):
    for name, text in [("a", "one two"), ("b", "one two"), ("c", "three four")]:
        write(json.dumps({"text": text, "other": text.upper()}) + "\n", f"data/{name}.jsonl")
    app.open(tmp_path / "data")
    with Machines(tmp_path) as machines:
        machines.start("only")
        show(app)
        app.type_into("reading_cluster", machines.address)
        app["reading_field"].setEditText("other")
        app["reading_field"].line.textEdited.emit("other")
        assert "THREE FOUR" in previewed(app)
        monkeypatch.setattr("llmexplorer.core.building.parts.TextStream", None)
        assert opened_text(app) == "ONE TWO|ONE TWO|THREE FOUR|"
        assert app["corpus_facts"].text().endswith(f"on the cluster at {machines.address}")
        app.state.change_recipe(dedupe="exact")
        app.set(max_length=2, stride=2, batch_size=1)
        app.export(tmp_path / "out.pt")
        app.click("Close")
        app.tab("Documents")
        app.state.change_recipe(decontaminate=(str(tmp_path / "gone.jsonl"),))
        app.settle()
        app.click("Cluster…")
        assert app["reading_cluster"].text() == machines.address
    inputs = [token for rows, _ in load_batches(tmp_path / "out.pt") for token in rows[0].tolist()]
    kept = gpt2_ids("ONE TWO<|endoftext|>THREE FOUR<|endoftext|>")
    assert inputs == kept[: (len(kept) - 1) // 2 * 2]


def test_a_wrong_address_leaves_the_preview_and_the_corpus_alone(app, write):
    app.open(write("one two"))
    show(app)
    app.type_into("reading_cluster", "my laptop")
    assert "one two" in previewed(app)
    assert opened_text(app) == "one two"
    assert "'my laptop' is not the address of a Dask scheduler" in app.labels()
    assert app.state.corpus.cluster is None

"""What becomes of the recipe when the app opens something."""

from PySide6.QtWidgets import QFileDialog

from llmexplorer.cli.arguments import parse, request_of
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.shell.actions.saving import Saving


def test_the_recipe_belongs_to_its_files(app, write, tmp_path, monkeypatch):
    state, opener = app.window.state, app.window.opener

    def settle():
        app.wait(lambda: not opener.job.running and not state.recipe_runner.job.running)

    source = write("one\none\ntwo\nthree\n", "a.txt")
    flags = ["--document-per", "line", "--dedupe", "exact", "--validation", "0.5"]
    app.window.files.open(request_of(parse([str(source), *flags])))
    settle()
    assert (state.recipe, state.spec.validation) == (Recipe(dedupe="exact"), 0.5)

    state.change_recipe(validation_from=(str(write("two\n", "b.txt")),))
    settle()
    recipe = state.recipe
    assert (state.outcome.fates.tolist(), state.spec.validation) == ([0, 2, 2, 0, 1], 0)
    state.undo()
    settle()
    assert state.corpus.document_count == 4
    state.set_recipe(recipe)
    settle()

    for keeps_it in [
        opener.reopen,
        lambda: opener.switch_tokenizer("gpt2"),
        lambda: state.change_recipe(validation_from=(str(tmp_path / "gone"),)),
        lambda: app.window.open_paths([tmp_path / "gone"]),
    ]:
        keeps_it()
        settle()
        assert (state.recipe, state.corpus.document_count) == (recipe, 5)

    saved = tmp_path / "saved.llmx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(saved), ""))
    app.window.findChild(Saving).save_workspace()
    app.open(write("other", "c.txt"))
    assert state.recipe == Recipe()
    app.open(saved)
    settle()
    assert (state.recipe, state.outcome.fates.tolist()) == (recipe, [0, 2, 2, 0, 1])

    # This fails only once its first screen has replaced the corpus.
    broken = write(b"fine words\n" * 300_000 + b"\xff", "d.txt")
    replaced = []
    state.corpus_replaced.connect(lambda: replaced.append(state.corpus.name))
    app.window.files.open(request_of(parse([str(broken), "--strict", "--encoding", "utf-8"])))
    settle()
    assert (replaced, state.recipe) == (["d.txt", "a.txt"], recipe)


def test_a_recipe_comes_back_with_its_files(app, write):
    first, other = write("one<|endoftext|>one<|endoftext|>two", "a.txt"), write("other", "b.txt")
    app.open(first)
    app.state.change_recipe(dedupe="exact", validation_from=(str(write("three", "c.txt")),))
    app.settle()
    recipe, fates = app.state.recipe, app.state.outcome.fates.tolist()
    app.open(other)
    assert app.state.recipe == Recipe()
    app.open(first)
    assert (app.state.recipe, app.state.outcome.fates.tolist()) == (recipe, fates)
    app.state.undo()
    app.settle()
    app.open(other)
    app.open(first)
    assert (app.state.recipe, app.state.corpus.document_count) == (Recipe(), 3)

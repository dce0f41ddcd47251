"""Hold whatever the app shows of a corpus of records, once it is at rest, to plain loops."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from llmexplorer.core.recipe.overriding import with_method
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import METHODS
from tests import plain

VALUES = Qt.ItemDataRole.UserRole


def width_of(rows, spec):
    if spec.trim and spec.method == "document":
        # The positions count up through the text, and start again in the padding.
        return max([*row.positions, 0].index(0, 1) for row in rows)
    return spec.max_length


class PlainViews:
    def __init__(self, app, documents):
        self.app, self.state, self.documents = app, app.state, documents
        self.spec, self.recipe = app.state.spec_in_effect, app.state.recipe.in_effect()
        self.kept = plain.kept_by(self.recipe, documents)
        self.sides = plain.sides_of(documents, self.recipe, self.spec)
        self.trained_on = {id(tokens[0].document) for tokens in self.sides[0]}
        used = self.trained_on | {id(tokens[0].document) for tokens in self.sides[1]}
        self.used = [number for number in self.kept if id(documents[number]) in used]

    def rows(self, side):
        return plain.rows_of(self.sides[side is not self.state.plan.training], self.spec)

    def batches(self, side):
        numbered = list(enumerate(self.rows(side)))
        return plain.batches_of(numbered, self.spec, side is self.state.plan.training)

    def check(self):
        plan = self.state.plan
        assert plan.spec == self.spec
        ids = plan.stream.read(range(len(plan.stream))).tolist()
        assert ids == plain.ids_of(self.sides[0] + self.sides[1])
        for name, check in [
            ("summary", self._check_sampling),
            ("methods", self._check_methods),
            ("batch_inputs", self._check_batch),
            ("add_step", self._check_recipe),
            ("documents", self._check_documents),
            ("files", self._check_files),
            ("recipe_status", self._check_status),
        ]:
            if self._visible(name):
                check()

    def _visible(self, name):
        return [each for each in self.app.window.findChildren(QWidget, name) if each.isVisible()]

    def _check_sampling(self):
        app, spec, training = self.app, self.spec, self.state.plan.training
        words = app["summary"].text().replace(",", "").split()
        assert [int(words[0]), int(words[3])] == [
            len(self.rows(training)),
            len(self.batches(training)),
        ]
        assert (app["method"].value, app["loss"].value) == (spec.method, spec.loss)
        assert (app["truncate"].isChecked(), app["bos"].isChecked()) == (spec.truncate, spec.bos)

    def _check_methods(self):
        for method, (_, windows, padding, crossing, _) in zip(
            METHODS, self.app.cells("methods", VALUES), strict=True
        ):
            spec = replace(with_method(self.spec, method), loss="all")
            rows = plain.rows_of(plain.sides_of(self.documents, self.recipe, spec)[0], spec)
            batches = plain.batches_of(rows, replace(spec, drop_last=False))
            cells = sum(len(batch) * width_of(batch, spec) for batch in batches)
            used = sum(target != -100 for row in rows for target in row.targets)
            assert (windows, padding) == (len(rows), cells - used)
            assert method == "sliding" or not crossing

    def _check_batch(self):
        batches, index = self.batches(self.state.side), self.state.batch_index
        assert (index is None) == (not batches)
        if batches:
            rows = [row for _, row in batches[index][:200]]
            width = width_of([row for _, row in batches[index]], self.spec)
            inputs, targets = self.app.batch()
            assert inputs == [row.inputs[:width] for row in rows]
            assert targets == [row.targets[:width] for row in rows]

    def _check_recipe(self):
        expected, so_far, left = [], Recipe(), len(self.documents)
        for step in dict.fromkeys(self.state.recipe.steps()):
            if step in self.state.recipe.switched_off:
                expected.append("off")
                continue
            so_far = so_far.with_step(step)
            before, left = left, len(plain.kept_by(so_far, self.documents))
            expected.append(str(before - left))
        counts = sorted(self._visible("step_count"), key=lambda each: each.parent().y())
        assert [each.text().lstrip("\N{MINUS SIGN}") for each in counts] == expected
        if not self.recipe.is_empty:
            assert self.app["recipe_kept"].text().startswith(f"{len(self.used)} document")
        assert self.app["shuffle_documents"].isChecked() == self.recipe.shuffle_documents

    def _check_documents(self):
        has_fates = "Outcome" in self.app["documents"].model().headings
        assert has_fates or len(self.used) == len(self.documents)
        for row in self.app.cells("documents", most=40):
            number = int(row[0])
            document = self.documents[number]
            assert int(row[2]) == len(plain.tokens_of(document)) - 1  # less its end-of-text
            if has_fates and number in self.used:
                assert row[-1].startswith(
                    "train" if id(document) in self.trained_on else "validation"
                )
            elif has_fates:
                assert not row[-1].startswith(("train", "validation"))

    def _check_files(self):
        if len(self.used) < len(self.documents):
            files = [self.documents[number].file for number in self.used]
            for row in self.app.cells("files"):
                name = next(cell for cell in row if str(cell).endswith(".jsonl"))
                assert int(row[5]) == files.count(name)

    def _check_status(self):
        if len(self.used) < len(self.documents):
            expected = f"Recipe: {len(self.used)} of {len(self.documents)} documents kept"
            assert self.app["recipe_status"].text() == expected

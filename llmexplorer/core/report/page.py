"""Lay the findings out as one page: no script, no link, and nothing to load."""

import html
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote

from llmexplorer.core.analysis.statistics import Statistics
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.edits.mask_emails import MASK
from llmexplorer.core.edits.registry import MASK_EMAILS, Edit
from llmexplorer.core.exports.writing.snippets import repeating_commands
from llmexplorer.core.plan.summary import batch_shape, overlap_line, settings_line
from llmexplorer.core.recipe.mixing.amounts import percent
from llmexplorer.core.report.findings import EXAMPLES, Findings, StepFindings
from llmexplorer.core.report.markup import Html, bar, legible, opening, side_by_side, table, tag

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""
_MOST_SOURCES = 2000


def page_of(findings: Findings) -> bytes:
    return _Page(findings).whole().encode("utf-8", "backslashreplace")


class _Page:
    def __init__(self, findings: Findings) -> None:
        self._found, self._corpus, self._plan = findings, findings.corpus, findings.plan

    def whole(self) -> str:
        sections = {
            "Worth a look": self._warnings(),
            "Sources": self._sources(),
            "Edits": self._edits(),
            "Steps": self._steps(),
            "Before and after": self._before_and_after(),
            "The mix": self._mix(),
            "Sampling": self._sampling(),
            "To repeat it": self._commands(),
            "What the edits change": self._edit_examples(),
            "What the steps drop": self._step_examples(),
        }
        name = self._text(self._corpus.name)
        parts = [
            tag("title", f"{name}: data report"),
            tag("style", Html(resource("report.css").read_text("utf-8"))),
            tag("header", tag("small", "Data report"), tag("h1", name), self._totals()),
        ]
        for title, section in sections.items():
            if content := list(section):
                parts.append(tag("section", tag("h2", title), *content))
        parts.append(tag("footer", f"Made by llmexplorer {version('llmexplorer')}."))
        return _HEAD + "\n".join(parts) + "\n</html>\n"

    def _hidden(self, text: str) -> str:
        """Under `mask-emails`, hides each address, also as a pattern, HTML or a URL spells it."""
        reading = self._corpus.reading
        if MASK_EMAILS not in reading.edit:
            return text
        text = reading.masked(text)
        plain = unquote(html.unescape(text)).replace("\\.", ".").replace("\\@", "@")
        masked = reading.masked(plain)
        return text if masked == plain else masked

    def _text(self, text: str) -> str:
        """All that comes from a user or a corpus passes through here."""
        return legible(self._hidden(text))

    def _totals(self) -> Html:
        before, after, validation = self._found.as_read, self._found.after, self._plan.validation
        tiles = [
            (before.tokens, "tokens as read"),
            (after.documents, f"of {counted(before.documents, 'document')} kept"),
            (self._plan.training.token_count, "training tokens"),
            *([(validation.token_count, "validation tokens")] if validation else []),
        ]
        cells = (tag("div", tag("b", count), " ", meaning) for count, meaning in tiles)
        return tag("div", *cells, kind="tiles")

    def _warnings(self) -> Iterator[Html]:
        for warning in self._found.warnings:
            yield tag("p", self._text(warning), kind="warning")

    def _sources(self) -> Iterator[Html]:
        facts = self._corpus.facts
        about = (
            f"{counted(len(facts.sources), 'file')}, tokenized with {self._corpus.tokenizer.name}."
        )
        if facts.report.templates:
            about += f" Template: {'; '.join(facts.report.templates)}."
        yield tag("p", self._text(about))
        yield self._files("File", facts.sources[:_MOST_SOURCES])
        if len(facts.sources) > _MOST_SOURCES:
            yield _note(f"These are the first {_MOST_SOURCES:,}. An export's meta lists them all.")
        if self._found.test_sets:
            yield self._files("Test set", self._found.test_sets)

    def _files(self, heading: str, files: Sequence[Mapping[str, Any]]) -> Html:
        rows = (
            (
                self._text(each["name"]),
                format_size(each["bytes"]),
                tag("code", each["sha256"], kind="hash"),
            )
            for each in files
        )
        return table((heading, "Size", "SHA-256"), rows, range(1, 3))

    def _edits(self) -> Iterator[Html]:
        if not self._found.edits:
            return
        rows = (
            (self._text(each.edit.label), each.documents, each.emptied, each.tokens)
            for each in self._found.edits
        )
        yield _note("Edits run in this order, before the steps. The sources stay as they are.")
        yield table(("Edit", "Documents changed", "Emptied", "Tokens removed"), rows, range(1, 4))

    def _edit_examples(self) -> Iterator[Html]:
        for effect in self._found.edits:
            if effect.examples:
                count = tag("small", " ", counted(effect.documents, "document"))
                yield tag("h3", self._text(effect.edit.label), count)
            for change in effect.examples[:: max(1, len(effect.examples) // EXAMPLES)][:EXAMPLES]:
                before, after = self._hidden(change.before), self._hidden(change.after)
                if effect.edit == Edit("edit", MASK_EMAILS):
                    before = before.replace(MASK, "‹hidden›")
                caption = tag("figcaption", self._text(str(change.place)))
                yield tag("figure", caption, side_by_side(before, after))

    def _steps(self) -> Iterator[Html]:
        if not self._found.steps:
            return
        left = total = self._found.before.tokens
        start = "After the edits" if self._found.edits else "As read"
        rows: list[Sequence[object]] = [(start, "", "", left, bar(left, total))]
        for step, documents, tokens, _ in (each.removal for each in self._found.steps):
            left -= tokens
            name = tag("span", self._text(str(step)), kind="" if documents else "idle")
            rows.append((name, documents, tokens, left, bar(left, total)))
        yield _note("Each step counts what it drops of what the steps above it have left.")
        headings = "Step", "Documents dropped", "Tokens dropped", "Tokens left", ""
        yield table(headings, rows, range(1, 4))

    def _step_examples(self) -> Iterator[Html]:
        for step in self._found.steps:
            if step.examples:
                yield from self._examples_of(step)

    def _examples_of(self, step: StepFindings) -> Iterator[Html]:
        name = str(step.removal.step)
        count = tag("small", " ", counted(step.removal.documents, "document"))
        yield tag("h3", self._text(name), count)
        for document, place, reason, text in step.examples:
            about = filter(None, [f"Document {document:,}", place, reason])
            caption = tag("figcaption", self._text(" · ".join(about)))
            shown = legible(opening(self._hidden(text).strip("\n")))
            yield tag("figure", caption, tag("pre", shown if shown.strip() else "(blank)"))

    def _before_and_after(self) -> Iterator[Html]:
        stages = {"As read": _figures(self._found.as_read)}
        if self._found.edits:
            stages["Edited"] = _figures(self._found.before)
        stages["Kept"] = _figures(self._found.after)
        yield _note("A kept document counts once, whether it is repeated or held out.")
        rows = ((name, *(each[name] for each in stages.values())) for name in stages["Kept"])
        yield table(("", *stages), rows, range(1, 4))
        if lines := self._found.repeated_lines:
            listed = (
                (tag("code", legible(opening(self._hidden(each.line), 120))), each.documents)
                for each in lines
            )
            yield table(("Lines that still repeat", "Documents"), listed, range(1, 2))

    def _mix(self) -> Iterator[Html]:
        outcome = self._plan.outcome
        if outcome and outcome.recipe.weight:
            weights = ((self._text(rule), f"{times:g}×") for rule, times in outcome.recipe.weight)
            yield table(("Rule", "Weight"), weights, range(1, 2))
        if not outcome or not outcome.mix:
            return
        budget, total = outcome.recipe.budget, sum(each.tokens_after for each in outcome.mix)
        yield _note(
            f"The budget is {budget:,} training tokens."
            if budget
            else "The largest mix that repeats nothing."
        )
        most = max(max(each.tokens_before, each.tokens_after) for each in outcome.mix)
        rows = (
            (
                self._text(each.name),
                percent(each.share),
                _share(each.tokens_after, total),
                each.tokens_before,
                each.tokens_after,
                f"{each.repeats:.2f}×",
                Html(bar(each.tokens_before, most, "before") + bar(each.tokens_after, most)),
            )
            for each in outcome.mix
        )
        headings = "Group", "Asked", "Met", "Tokens before", "Tokens after", "Used", "Before, after"
        yield table(headings, rows, range(1, 6))

    def _sampling(self) -> Iterator[Html]:
        plan, spec = self._plan, self._plan.spec
        shape = f"Batches have the shape {batch_shape(spec)}."
        yield tag("p", tag("code", settings_line(spec)))
        yield _note(f"{shape} {overlap_line(plan.training)}.")
        rows = (
            (name, side.token_count, side.count, side.batch_count)
            for name, side in zip(("Training", "Validation"), plan.sides, strict=False)
        )
        yield table(("Side", "Tokens", "Windows", "Batches"), rows, range(1, 4))

    def _commands(self) -> Iterator[Html]:
        commands = repeating_commands(self._corpus, self._plan)
        if not commands:
            yield _note("This text was typed, and a command needs a file. A workspace holds it.")
            return
        for purpose, command in zip(("The data:", "This report:"), commands, strict=True):
            yield _note(purpose)
            yield tag("pre", self._hidden(command), kind="command")
        if self._hidden(commands[0]) != commands[0]:
            message = (
                "An e-mail address in these commands is hidden. Put it back before you run one."
            )
            yield tag("p", message, kind="warning")


def _figures(found: Statistics) -> dict[str, object]:
    lengths = found.lengths.tolist() or [0]
    middle = int(found.documents_up_to.searchsorted(found.documents / 2))
    return {
        "Documents": found.documents,
        "Tokens": found.tokens,
        "Text": format_size(found.text_bytes),
        "Bytes per token": f"{found.mean_bytes_per_token:.2f}",
        "Distinct tokens": len(found.ranking),
        "Tokens of the shortest document": lengths[0],
        "Tokens of the median document": lengths[middle],
        "Tokens of the longest document": lengths[-1],
        "Exact copies": found.duplicate_documents,
    }


def _note(text: str) -> Html:
    return tag("p", text, kind="note")


def _share(part: int, whole: int) -> str:
    return f"{100 * part / max(1, whole):.1f} %"

"""What each edit changes, found by comparing the corpus as it is before that edit and after it.

Each stage is a corpus of its own in the cache, so whoever adds edits one by one has them all.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, pieces_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Runner, Work, here, relabel
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.building.loading import load_texts
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import Place, place_of, source_of
from llmexplorer.core.edits.editor import Editor
from llmexplorer.core.edits.registry import Edit, settings_for

EXAMPLES = 20
MOST_SHOWN_TOKENS = 50_000
_STAGE = "Counting changes"
_AT_ONCE = 20_000
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Change(NamedTuple):
    """A document's text, or of a long one the stretch around its first change."""

    place: Place
    before: str
    after: str
    document: int | None  # in the corpus as edited; None where nothing is left of it


@dataclass(frozen=True)
class EditEffect:
    edit: Edit
    documents: int  # that it changes, the emptied ones included
    emptied: int
    tokens: int  # how many fewer there are after it; below 0 where it adds some
    examples: list[Change]  # spread over the corpus; each shows this edit alone


def effects_of(corpus: Corpus, run: Runner = here) -> Work[list[EditEffect]]:
    """Returns the exact effect of each of the corpus's edits, in the order in which they run."""
    edits, effects = corpus.reading.edits, []
    if not edits:
        return []
    before, final = (yield from unedited(corpus, run)), _Documents(corpus)
    old = yield from _fingerprints(before)
    for count, edit in enumerate(edits, 1):
        after = yield from _stage(corpus, count, run)
        new = yield from _fingerprints(after)
        changed = np.flatnonzero(~np.isin(old, new))
        earlier, later = _Documents(before), _Documents(after)
        examples = []
        for at in np.unique(np.linspace(0, len(changed) - 1, min(EXAMPLES, len(changed))).round()):
            document = int(changed[int(at)])
            partner = earlier.later_self(document, later, (edit,))
            last = None if partner is None else later.later_self(partner, final, edits[count:])
            examples.append(_change(before, document, after, partner, last))
            yield Progress(_STAGE)
        emptied = after.facts.report.emptied_texts - before.facts.report.emptied_texts
        effects.append(EditEffect(edit, len(changed), emptied, len(before) - len(after), examples))
        before, old = after, new
    return effects


def unedited(corpus: Corpus, run: Runner = here) -> Work[Corpus]:
    """Returns the same sources, read in the same way but for the edits."""
    return _stage(corpus, 0, run)


def before_and_after(corpus: Corpus, document: int, run: Runner = here) -> Work[Change]:
    """Returns a document of the corpus as its source has it, and after all the edits."""
    source = yield from unedited(corpus, run)
    earlier = _Documents(corpus).earlier_self(document, _Documents(source), corpus.reading.edits)
    return _change(source, earlier, corpus, document, document)


def _stage(corpus: Corpus, count: int, run: Runner) -> Work[Corpus]:
    """Returns the corpus after its first edits."""
    if count == len(corpus.reading.edits):
        return corpus
    reading = replace(corpus.reading, **settings_for(corpus.reading.edits[:count]))
    if corpus.request is None or corpus.listing is None:
        work = corpus_of_text(
            corpus.source_text,
            corpus.tokenizer,
            reading.special_as_text,
            corpus.name,
            reading.edits,
        )
    elif corpus.changed_on_disk():
        raise ExplorerError(f"{corpus.name} has changed since it was opened. Open it again.")
    else:
        paths, tokenizer = corpus.listing.paths, corpus.tokenizer
        work = load_texts(
            replace(corpus.request, paths=paths, tokenizer=tokenizer, reading=reading), run
        )
    return (yield from relabel(work, lambda progress: replace(progress, stage=_STAGE)))


def _short_hash(data: bytes | memoryview) -> int:
    return int.from_bytes(hashlib.sha1(data, usedforsecurity=False).digest()[:8])


class _Documents:
    """Finds a document in another stage, by its file, record and line, which no edit changes."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, texts = corpus, corpus.tables.texts
        starts = np.append(0, corpus.tables.document_ends)[: corpus.document_count]
        self.edges: Indices = np.append(starts, len(corpus))
        _, firsts, files = np.unique(texts["name_start"], return_index=True, return_inverse=True)
        held_out = corpus.facts.held_out_token or len(corpus)
        names = [
            _short_hash(f"{start >= held_out} {source_of(corpus, start)}".encode())
            for start in texts["token"][firsts].tolist()
        ]
        origins = np.array(names, np.uint64)[files]
        for column in ("record", "line"):
            origins = (origins * _MIX) ^ texts[column].astype(np.uint64)
        self.origins = origins[
            np.ascontiguousarray(texts["token"]).searchsorted(starts, "right") - 1
        ]

    def _siblings(self, document: int, other: "_Documents") -> tuple[int, int, list[int]]:
        """Returns its rank among the documents of its text, their number, and those of `other`."""
        origin = self.origins[document]
        own = np.flatnonzero(self.origins == origin)
        theirs = np.flatnonzero(other.origins == origin).tolist()
        return int(own.searchsorted(document)), len(own), theirs

    def later_self(self, document: int, later: "_Documents", edits: tuple[Edit, ...]) -> int | None:
        rank, count, theirs = self._siblings(document, later)
        if len(theirs) == count:
            return theirs[rank]
        edited = theirs and Editor(edits).named(self.text(document), self.corpus.name)
        if not edited:
            return None
        nearest_first = theirs[: rank + 1][::-1]
        return next((at for at in nearest_first if later.text(at) == edited), nearest_first[0])

    def earlier_self(self, document: int, earlier: "_Documents", edits: tuple[Edit, ...]) -> int:
        rank, count, theirs = self._siblings(document, earlier)
        if len(theirs) <= count:
            return theirs[min(rank, len(theirs) - 1)] if theirs else 0
        editor, text = Editor(edits), self.text(document)
        found = (
            at for at in theirs[rank:] if editor.named(earlier.text(at), self.corpus.name) == text
        )
        return next(found, theirs[rank])

    def text(self, document: int) -> str:
        tokens = _said(self.corpus, document)
        return self.corpus.text(tokens.start, tokens.stop)


def _fingerprints(corpus: Corpus) -> Work[np.ndarray]:
    """Returns a number for each document, from its origin and its tokens."""
    documents, tokens = _Documents(corpus), np.asarray(corpus.tokens).data
    prints = documents.origins * _MIX
    for block in pieces_of(range(corpus.document_count), _AT_ONCE):
        edges = documents.edges[block.start : block.stop + 1].tolist()
        hashes = [_short_hash(tokens[edges[at] : edges[at + 1]]) for at in range(len(block))]
        prints[block.start : block.stop] ^= np.array(hashes, np.uint64)
        yield Progress(_STAGE, block.stop, corpus.document_count)
    return prints


def _said(corpus: Corpus, document: int) -> range:
    """Returns a document's tokens without its end-of-text token."""
    tokens = corpus.document(document)
    return tokens[:-1] if corpus.tokens[tokens[-1]] == corpus.tokenizer.end_of_text else tokens


def _change(
    before: Corpus, document: int, after: Corpus, partner: int | None, final: int | None
) -> Change:
    old, new = _said(before, document), range(0) if partner is None else _said(after, partner)
    if max(len(old), len(new)) > MOST_SHOWN_TOKENS:
        same = 0
        for block in pieces_of(range(min(len(old), len(new))), 1 << 20):
            ours = before.tokens[old.start + block.start : old.start + block.stop]
            differs = ours != after.tokens[new.start + block.start : new.start + block.stop]
            if differs.any():
                same = block.start + int(differs.argmax())
                break
        first = max(0, same - 200)
        old, new = old[first:][:MOST_SHOWN_TOKENS], new[first:][:MOST_SHOWN_TOKENS]
    texts = before.text(old.start, old.stop), after.text(new.start, new.stop)
    return Change(place_of(before, old.start), *texts, final)

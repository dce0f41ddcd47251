"""What each file brings to a corpus."""

from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices, Records, records
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.columns.built_in import file_names
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts


@dataclass(frozen=True, eq=False)
class Files:
    # In the order of the corpus: the first `token`, the number of `tokens`, the `documents` that
    # start in the file, and its `name_rank`. A file that gave no text has no row.
    rows: Records
    # The first `token` of each run of one file's texts, its `documents`, and the `file`'s row.
    # Only an export, whose documents may be shuffled, has several runs of one file.
    runs: Records

    def position_of(self, token_index: int) -> int:
        run = int(self.runs["token"].searchsorted(token_index, "right")) - 1
        return int(self.runs["file"][run]) if run >= 0 else -1


def kept_of(corpus: Corpus, files: Files, is_kept: Flags) -> Records:
    """Returns for each file the kept `documents` that start in it, and their `tokens`."""
    edges = np.append(0, np.cumsum(files.runs["documents"]))
    documents, tokens = (
        _sums(files.runs["file"], np.diff(np.append(0, np.cumsum(amounts))[edges]))
        for amounts in (is_kept, document_lengths(corpus) * is_kept)
    )
    return records(documents=documents, tokens=tokens)


def count_files(corpus: Corpus) -> Work[Files]:
    yield Progress("Counting")
    texts = corpus.tables.texts
    openers = np.flatnonzero(np.diff(texts["name_start"], prepend=-1))
    openers = openers[np.diff(texts["token"][openers], append=len(corpus)) > 0]
    bounds = np.append(texts["token"][openers], len(corpus))
    _, firsts, by_name = np.unique(
        texts["name_start"][openers], return_index=True, return_inverse=True
    )
    owners, named = firsts.argsort().argsort()[by_name], texts[openers[np.sort(firsts)]]
    documents = np.diff(document_starts(corpus).searchsorted(bounds))
    rows = records(
        token=named["token"],
        tokens=_sums(owners, np.diff(bounds)),
        documents=_sums(owners, documents),
        name_rank=file_names(corpus, named).ranks(),
    )
    return Files(rows, records(token=bounds[:-1], documents=documents, file=owners))


def _sums(owners: Indices, amounts: Indices) -> Indices:
    return np.bincount(owners, amounts).astype(np.int64)

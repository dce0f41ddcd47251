"""What each file brings to a corpus."""

from dataclasses import dataclass

import numpy as np

from llmexplorer.core.analysis.string_ranks import string_ranks
from llmexplorer.core.base.arrays import Flags, Records, records
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, document_starts


@dataclass(frozen=True, eq=False)
class Files:
    # In the order of the corpus: the first `token`, the number of `tokens`, the `documents` that
    # start in the file, and its `name_rank`. A file that gave no text has no row.
    rows: Records

    def position_of(self, token_index: int) -> int:
        return int(self.rows["token"].searchsorted(token_index, "right")) - 1


def kept_of(corpus: Corpus, files: Files, is_kept: Flags) -> Records:
    """Returns for each file the kept `documents` that start in it, and their `tokens`."""
    edges = np.append(0, np.cumsum(files.rows["documents"]))
    documents, tokens = (
        np.diff(np.append(0, np.cumsum(amounts))[edges])
        for amounts in (is_kept, document_lengths(corpus) * is_kept)
    )
    return records(documents=documents, tokens=tokens)


def count_files(corpus: Corpus) -> Work[Files]:
    texts = corpus.tables.texts
    openers = texts[np.diff(texts["name_start"], prepend=-1) != 0]
    openers = openers[np.diff(openers["token"], append=len(corpus)) > 0]
    bounds = np.append(openers["token"], len(corpus))
    names = np.asarray(corpus.tables.names)
    name_ranks = yield from string_ranks(names, openers["name_start"], openers["name_end"])
    rows = records(
        token=bounds[:-1],
        tokens=np.diff(bounds),
        documents=np.diff(document_starts(corpus).searchsorted(bounds)),
        name_rank=name_ranks,
    )
    return Files(rows)

"""The short cut for text files agrees with the formats, which it spares."""

import numpy as np
import pytest

from llmexplorer import open_corpus
from llmexplorer.core.exports.reading.surely_text import TEXT_ENDINGS, is_surely_text
from llmexplorer.core.exports.reading.token_files import token_paths
from tests.support import SAMPLE, SAMPLE_TEXT, SMALL, gpt2_ids


@pytest.mark.parametrize("ending", TEXT_ENDINGS)
def test_no_format_claims_a_text(write, ending):
    path = write(SAMPLE_TEXT, f"story{ending}")
    assert is_surely_text(path)
    assert token_paths([path]) is None


def test_token_files_that_are_named_like_texts_are_known_by_their_headers(cli_json, tmp_path):
    ids = gpt2_ids(SAMPLE_TEXT)
    np.save(tmp_path / "array.npy", np.array(ids, "<u2"))
    cli_json("export", SAMPLE, "-o", tmp_path / "ours.pt", "--format", "tokens", *SMALL)
    for path in (tmp_path / "array.npy", tmp_path / "ours.pt"):
        assert open_corpus(path.rename(path.with_suffix(".txt"))).tokens.tolist() == ids

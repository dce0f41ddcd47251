import random

from llmexplorer import open_corpus
from llmexplorer.core.corpus import places
from llmexplorer.core.words.nearby import word_at
from tests.support import EOT, SAMPLE_TEXT, gpt2_ids, reference_gpt2


def test_lines_and_documents_match_a_plain_count(write):
    texts = {"a.txt": SAMPLE_TEXT * 14, "b.txt": "\n\n\nx\n" + SAMPLE_TEXT * 9}
    corpus = open_corpus([write(text, name) for name, text in texts.items()])
    expected, document = [], 0
    for name, text in texts.items():
        line = 1
        for token_id in [*gpt2_ids(text), EOT]:
            expected.append((name, line, document))
            line += reference_gpt2().decode_single_token_bytes(token_id).count(b"\n")
            document += token_id == EOT
    assert (len(corpus), corpus.document_count) == (len(expected), document)
    for index in [
        0,
        4095,
        4096,
        len(corpus) - 1,
        *random.Random(0).sample(range(len(corpus)), 300),
    ]:
        place = places.place_of(corpus, index)
        assert (place.source, place.line, place.document) == expected[index]
        first_on_line = next(
            at for at, each in enumerate(expected) if each[:2] == expected[index][:2]
        )
        assert places.token_at_line(corpus, place.line, near=index) == first_on_line
        assert places.token_at_bookmark(corpus, places.bookmark(corpus, index)) == index


def test_a_word_is_its_pre_token(write):
    corpus = open_corpus(write('said "Akwirw ier,"<|endoftext|>x'))
    words = {word_at(corpus, index) for index in range(len(corpus))}
    texts = [corpus.text(word.start, word.stop) for word in sorted(words, key=min)]
    assert texts == ["said", ' "', "Akwirw", " ier", ',"', "<|endoftext|>", "x"]

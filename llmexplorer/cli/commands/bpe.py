"""Commands about BPE: `inspect`, `words` and `train`."""

from argparse import Namespace

from llmexplorer.cli.opening import open_only, open_tokenizer
from llmexplorer.cli.terminal import quoted, run, show, show_json, show_table, warn
from llmexplorer.core.base.disk.files import refuse_special
from llmexplorer.core.base.errors import already_exists
from llmexplorer.core.base.parallel.side_by_side import side_by_side
from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe import from_corpus, history
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.core.bpe.trace import Trace, trace_text, variants_of
from llmexplorer.core.bpe.word_level import build_word_level
from llmexplorer.core.corpus.corpus import refuse_sources
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.id_lists import parse_ids
from llmexplorer.core.tokenizers.vocabulary import piece_text
from llmexplorer.core.words import split_words

_ROWS_SHOWN = 30


def inspect(arguments: Namespace) -> None:
    tokenizer = open_tokenizer(arguments)
    specials = frozenset() if arguments.special_as_text else tokenizer.all_specials
    given = tokenizer.known_ids(parse_ids(arguments.word)) if arguments.ids else None
    text = arguments.word if given is None else tokenizer.decode(given)
    traces = trace_text(text, tokenizer, specials)
    ids = [token_id for trace in traces for token_id in trace.ids]
    if given is not None and given != ids:
        warn([f"{tokenizer.name} would not spell this text with these IDs, but with {ids}."])
        ids, traces = given, []
    variants = {each: tokenizer.encode_array(each, specials).tolist() for each in variants_of(text)}
    if not arguments.json:
        _show_inspection(text, ids, traces, variants, tokenizer)
        return
    show_json(
        text=text,
        ids=ids,
        pieces=list(map(tokenizer.vocabulary.spelling, ids)),
        merges=[
            {"left": piece_text(merge.left), "right": piece_text(merge.right), "rank": merge.rank}
            for trace in traces
            for merge in trace.merges
        ],
        pre_tokens=[piece_text(b"".join(trace.start)) for trace in traces],
        variants=[{"word": word, "ids": ids} for word, ids in variants.items()],
    )


def _show_inspection(
    text: str,
    ids: list[int],
    traces: list[Trace],
    variants: dict[str, list[int]],
    tokenizer: Tokenizer,
) -> None:
    vocabulary = tokenizer.vocabulary
    show(f"{quoted(text)} is {counted(len(ids), 'token')}:")
    rows = [
        (str(id_), quoted(vocabulary.spelling(id_)), vocabulary.pieces[id_].hex(" ")) for id_ in ids
    ]
    show_table([("ID", "piece", "bytes"), *rows])
    for trace in traces if tokenizer.lossless else []:
        parts = list(trace.start)
        show()
        show(f"pre-token {quoted(piece_text(b''.join(parts)))}")
        steps = [("rank", "parts"), ("", "|".join(map(piece_text, parts)))]
        for merge in trace.merges:
            parts[merge.position : merge.position + 2] = [merge.left + merge.right]
            steps.append((str(merge.rank), "|".join(map(piece_text, parts))))
        show_table(steps)
    show()
    rows = [(quoted(word), _fragments(ids, tokenizer), str(ids)) for word, ids in variants.items()]
    show_table([("variant", "fragments", "IDs"), *rows])


def _fragments(ids: list[int], tokenizer: Tokenizer) -> str:
    return quoted("|".join(map(tokenizer.vocabulary.spelling, ids)))


def words(arguments: Namespace) -> None:
    corpus = open_only(arguments)
    if arguments.csv and arguments.csv.exists():
        refuse_special(arguments.csv)
        refuse_sources(corpus, arguments.csv)
        if not arguments.force:
            raise already_exists(arguments.csv)
    table, level = run(
        side_by_side(split_words.count_split_words(corpus), build_word_level(corpus))
    )
    warn(note for note in (level.note, table.note) if note)
    rows = table.rows()[: arguments.limit]
    if arguments.csv:
        run(split_words.save_csv(table, rows, corpus.tokenizer, arguments.csv))
    if arguments.json:
        listed = [
            {"word": word, "ids": ids, "count": count} for word, ids, count in table.listed(rows)
        ]
        totals = {"word_tokens": level.word_tokens, "distinct_words": level.distinct_words}
        show_json(**totals, split_words=listed)
        return
    show(f"Word-level: {counted(level.word_tokens, 'token')}, {level.distinct_words:,} distinct.")
    show(f"{corpus.tokenizer.name} splits {counted(len(table.counts), 'distinct word')}.")
    cells: list[tuple[object, ...]] = [("word", "fragments", "count", "tokens")]
    shown = rows[:_ROWS_SHOWN] if arguments.limit is None else rows
    for word, ids, count in table.listed(shown):
        cells.append((quoted(word), _fragments(ids, corpus.tokenizer), count, count * len(ids)))
    show_table(cells)
    if len(cells) <= len(table.counts):
        show("For more, use --limit, --csv or --json.")


def train(arguments: Namespace) -> None:
    from_corpus.require_vocabulary_size(arguments.vocab_size)
    corpus = open_only(arguments)
    history.require_replaceable(arguments.output, corpus, arguments.force)
    result = run(from_corpus.train(corpus, arguments.vocab_size))
    result.save(arguments.output)
    warn(result.notes)
    counts = enumerate(result.merged["times"].tolist(), BYTE_VALUES)
    merges = [(result.vocabulary.spelling(token_id), count) for token_id, count in counts]
    if arguments.json:
        listed = [{"token": token, "count": count} for token, count in merges]
        show_json(merges=listed, vocab_size=len(result.vocabulary), warnings=result.notes)
        return
    show_table([("first merges", "count"), *((quoted(token), n) for token, n in merges[:10])])
    show(f"Saved {counted(len(result.vocabulary), 'token')} to {arguments.output}")

import codecs
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.base.problems import Kind
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report
from llmexplorer.core.sources.unpacking.containers import Member
from llmexplorer.core.sources.unpacking.decoding import decode, is_binary
from tests.support import SAMPLE_TEXT, gpt2_ids

SPANISH = "¿Dónde está el faro? Mañana subirá la marea, y el niño verá llegar los barcos."
FRENCH = "À l'aube, le gardien écrit déjà : « la mer était très forte près du château »."
RUSSIAN = "Смотритель маяка записывал каждый корабль, который проходил мимо острова ночью."
JAPANESE = "灯台守は、通り過ぎる船をすべてノートに書き留めていた。朝には漁船が帰ってくる。"
SIMPLIFIED = "看守灯塔的人把每一条经过的船都记了下来，四十年后，他的本子装满了一个房间。"
TRADITIONAL = "看守燈塔的人把每一條經過的船都記了下來，四十年後，他的本子裝滿了一個房間。"
KOREAN = "등대지기는 지나가는 배를 모두 공책에 적었다. 아침에는 어선이 돌아온다."
POLISH = "Latarnik zapisywał każdy statek, który mijał wyspę. Późną nocą słyszał śpiew żeglarzy."
GREEK = "Ο φαροφύλακας έγραφε κάθε πλοίο που περνούσε από το νησί μέσα στη νύχτα."
ARABIC = "كان حارس المنارة يكتب اسم كل سفينة تمر بالجزيرة في الليل."
UKRAINIAN = "Доглядач маяка записував кожен корабель, що минав острів уночі, і рахував їх."
LEGACY = [
    (POLISH, "cp1250"),
    (POLISH, "iso8859-2"),
    (GREEK, "cp1253"),
    (ARABIC, "cp1256"),
    (UKRAINIAN, "koi8-u"),
    (SPANISH, "latin-1"),
    (FRENCH, "latin-1"),
    ("Größe und Übermaß für 5 € – „schön“", "cp1252"),
    ("the café", "latin-1"),
    ("it’s", "cp1252"),
    *((RUSSIAN, name) for name in ("cp1251", "koi8-r", "cp866", "iso8859-5")),
    *((JAPANESE, name) for name in ("shift_jis", "euc_jp")),
    (SIMPLIFIED, "gbk"),
    (TRADITIONAL, "big5"),
    (KOREAN, "euc_kr"),
]


def read(data, block=1 << 18, **options):
    report, blocks = Report(), (data[at : at + block] for at in range(0, len(data), block))
    member = Member("x", "x", blocks, True, head=data[:65536])
    assert not is_binary(member.head)
    return "".join(decode(member, ReadingOptions(**options), report)), report


def test_notepad_and_windows_files(cli_json, write):
    assert cli_json("tokenize", write(bytes.fromhex("fffe630061006600e900")))["ids"] == [
        66,
        1878,
        2634,
    ]
    path = write("She said “déjà vu” – twice – at the café.".encode("cp1252"))
    assert cli_json("tokenize", path)["ids"] == [
        *[3347, 531, 564, 250, 67, 2634, 73, 24247, 410, 84, 447, 251, 784, 5403, 784, 379, 262],
        *[40304, 13],
    ]
    result = cli_json("info", path)
    assert result["encoding"] == "cp1252"
    assert "Guessed the encoding cp1252" in result["warnings"][0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "utf-8"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "text",
    [SAMPLE_TEXT, "hello", RUSSIAN, f"{JAPANESE}\n" * 3, f"{SIMPLIFIED}\n" * 3],
    ids=range(5),
)
def test_unicode_with_or_without_a_mark(encoding, mark, text):
    assert read((mark + text).replace("\n", "\r\n").encode(encoding), block=7)[0] == text


@pytest.mark.parametrize(("text", "encoding"), [*LEGACY, (JAPANESE, "iso2022_jp")])
@pytest.mark.parametrize("copies", [1, 400])
def test_legacy_encodings(text, encoding, copies):
    found, report = read("\n".join([text] * copies).encode(encoding), block=1001)
    assert found == "\n".join([text] * copies)
    assert [each.facts["encoding"] for each in report.warnings()] == [report.encoding]


@pytest.mark.parametrize(("text", "encoding"), [*LEGACY, (FRENCH, "utf-8")])
def test_the_first_non_ascii_byte_may_come_late(text, encoding):
    text = "plain words\n" * 436_906 + "abc " + text  # it straddles the edge of a block
    assert read(text.encode(encoding))[0] == text


def test_a_little_russian_in_one_long_english_line():
    text = ("The keeper wrote down every ship. " * 100 + RUSSIAN) * 30
    assert read(text.encode("cp1251"))[0] == text


@pytest.mark.parametrize("before", range(995, 1001))
def test_iso_2022_jp_may_start_at_the_edge_of_a_block(before):
    text = "a" * before + JAPANESE
    assert read(text.encode("iso2022_jp"), block=1000)[0] == text


@pytest.mark.parametrize("before", [100_000, *range((1 << 18) - 4, (1 << 18) + 1)])
def test_iso_2022_jp_that_starts_late_is_refused_until_it_is_named(before):
    text = "a" * before + JAPANESE
    with pytest.raises(ExplorerError, match="later looks like iso2022_jp"):
        read(text.encode("iso2022_jp"))
    assert read(text.encode("iso2022_jp"), encoding="iso2022_jp")[0] == text


def test_utf8_long_after_a_stray_accent_is_refused_until_it_is_named(cli, write):
    data = b"ab\xe9cd" + b" plain" * 100_000 + FRENCH.encode()
    outcome = cli("info", write(data))
    assert outcome.status == 1
    assert "later looks like utf-8" in outcome.err
    assert "--encoding" in outcome.err
    assert read(data, encoding="utf-8")[0] == data.decode(errors="replace")


@pytest.mark.parametrize("start", ["", "a"])
@pytest.mark.parametrize(("text", "encoding"), [(JAPANESE, "cp932"), (SIMPLIFIED, "gbk")])
def test_a_cut_through_a_character_does_not_sway_the_guess(start, text, encoding):
    text = start + text * 5000
    assert read(text.encode(encoding)[:-1])[0] == text[:-1] + "\ufffd"


@pytest.mark.parametrize(
    ("text", "encoding"), [(POLISH, "cp1250"), (GREEK, "cp1253"), (ARABIC, "cp1256")]
)
def test_subtitles_are_read_in_their_own_language(write, text, encoding):
    subtitles = f"1\n00:00:01,000 --> 00:00:04,000\n{text}\n\n"
    path = write(subtitles.replace("\n", "\r\n").encode(encoding), "film.srt")
    assert open_corpus(path).tokens.tolist() == gpt2_ids(subtitles)


@pytest.mark.parametrize("text", ["\x1b[1mbold\x1b(B\x1b[m words", "a stray \x1b$ +AGE- ~{ab~}"])
def test_escapes_in_ascii_are_no_encoding(text):
    found, report = read(text.encode())
    assert (found, report.encoding, report.warnings()) == (text, "utf-8", [])


def test_utf8_does_not_import_chardet(write):
    paths = write("plain", "a.txt"), write("café", "b.txt"), write(RUSSIAN, "c.txt")
    code = (
        "import sys, llmexplorer; llmexplorer.open_corpus(sys.argv[1:]);"
        "print({'chardet', 'backports.zstd'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *paths]).strip() == b"set()"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("at", [0, 480, 481])
def test_a_run_of_nul_is_text_with_a_warning(encoding, at):
    text = f"{FRENCH} " * 60
    text = text[:at] + "\0" * 400 + text[at:]
    found, report = read(text.encode(encoding))
    assert (found, report.encoding) == (text, encoding)
    assert [(each.kind, each.facts) for each in report.notes] == [(Kind.NUL_BYTES, {"count": 400})]


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<u4", "<i8", "<f4"])
def test_arrays_of_numbers_are_binary(dtype):
    assert is_binary(np.array(gpt2_ids(SAMPLE_TEXT), dtype).tobytes())


def test_any_bytes_give_text_or_an_error(write):
    chance = random.Random(3)
    samples = [text.encode(encoding) for text, encoding in LEGACY]
    samples += [JAPANESE.encode(name) for name in ("utf-8", "utf-16", "utf-32-be", "iso2022_jp")]
    samples += [b"\0" * 9, b"\x1b$B", b"\x1b$", b"\x1b(", b"\xff\xfe", b"\r", bytes(range(256))]
    read_count = 0
    for number in range(120):
        parts = chance.choices(samples, k=chance.randint(1, 4))
        data = b"".join(part[: chance.randint(1, 2 * len(part))] for part in parts)
        try:
            read_count += len(open_corpus(write(data, f"{number}.txt"))) > 0
        except ExplorerError as error:
            assert f"{number}.txt" in str(error) or "no text" in str(error)
    assert read_count > 40


def test_a_few_bad_bytes_are_replaced_counted_and_placed(cli, cli_json, write):
    data = b"ab\xe9cd" + b" plain" * 20_000 + FRENCH.encode() + b"\xff\xfe"
    path = write(data)
    assert open_corpus(path).tokens.tolist() == gpt2_ids(data.decode(errors="replace"))
    (warning,) = cli_json("info", path)["warnings"]
    assert "3 bad bytes" in warning
    assert "offset 2." in warning
    outcome = cli("info", path, "--strict")
    assert outcome.status == 1
    assert "offset 2." in outcome.err


@pytest.mark.parametrize(
    "data", [b"plain \xff text", b"cut off \xe2\x80", b"caf\xc3\xa9 \x80", b"a" * 999 + b"\0"]
)
def test_damage_is_not_taken_for_a_legacy_encoding(data):
    found, report = read(data)
    assert (found, report.encoding) == (data.decode(errors="replace"), "utf-8")


@given(
    st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\xc3\xa9", b"\xf0\x9f", b"\x99\x82"])),
    st.integers(1, 5),
)
def test_block_edges_change_nothing(parts, block):
    data = b"".join(parts)
    found, report = read(data, block, encoding="utf-8")
    assert found == data.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    try:
        data.decode()
    except UnicodeDecodeError as error:
        assert f"offset {error.start}." in report.notes[0].message
    else:
        assert report.notes == []


def test_a_guess_can_be_overridden(cli, cli_json, write):
    path = write("Καλημέρα".encode("cp1253"))
    assert cli_json("tokenize", path, "--encoding", "Windows-1253")["ids"] == gpt2_ids("Καλημέρα")
    assert read("hello".encode("utf-16-be"), encoding="utf-16")[0] == "hello"
    assert read(codecs.BOM_UTF8 + b"hi", encoding="utf-8")[0] == "hi"
    assert [cli("info", path, "--encoding", name).status for name in ("nope", "base64")] == [2, 2]


def test_mixed_encodings(cli_json, write):
    paths = write(FRENCH, "1"), write(FRENCH.encode("utf-16"), "2")
    assert cli_json("info", *paths)["encoding"] == "mixed"


@given(st.randoms(use_true_random=True), st.integers(600, 9000))
def test_random_bytes_are_binary(chance, size):
    assert is_binary(chance.randbytes(size))


@pytest.mark.parametrize(
    "data", [bytes(100), b"hello\0world!", b"\0\1\2\3" * 99, b"\x7fELF\2\1\1" + bytes(50)]
)
def test_other_binary_files(write, data):
    with pytest.raises(ExplorerError, match="binary"):
        open_corpus(write(data))


def test_bare_token_ids_are_not_taken_for_utf16(write):
    ids = gpt2_ids("The ferry left at dawn. Bees found the clover. " * 40)
    with pytest.raises(ExplorerError, match="binary"):
        open_corpus(write(b"".join(each.to_bytes(2, "little") for each in ids), "ids.dat"))

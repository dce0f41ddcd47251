import pytest

from llmexplorer.core.base.disk.files import replacing


def test_the_old_file_stays_until_the_block_ends(tmp_path):
    path = tmp_path / "result.npz"
    path.write_text("old")
    with replacing(path) as outer, replacing(path) as inner:
        outer.write_text("last")
        inner.write_text("first")
        assert (path.read_text(), outer.suffix) == ("old", ".npz")
    assert path.read_text() == "last"
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyError), replacing(path) as draft:
        draft.write_text("half")
        raise KeyError
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]

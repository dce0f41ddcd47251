import argparse
import inspect
import json
from dataclasses import dataclass
from typing import Annotated

import pytest

from llmexplorer import export_corpus, open_corpus
from llmexplorer.cli.setting_flags import add_flags
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.settings import Schema, Setting, check_settings, settings_of
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.recipe.settings import STORED_RECIPE, Recipe
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import STORED_READING, ReadingOptions


@dataclass(frozen=True)
class Cleaning:
    keep_tags: Annotated[bool, Setting("100% as read", if_missing=True)] = False
    level: Annotated[str | None, Setting(choices=("low", "high"), takes_none=True)] = None
    limit: Annotated[int | None, Setting(parse=parse_size)] = None
    swap: Annotated[
        tuple[tuple[str, str], ...],
        Setting(placeholder=("A", "B"), repeats=True, check=lambda _, v: tuple(map(tuple, v))),
    ] = ()

    __post_init__ = check_settings


def test_flags_follow_from_the_fields():
    parser = argparse.ArgumentParser()
    add_flags(parser, Cleaning)
    line = "--no-keep-tags --level none --limit 5MB --swap a b --swap c d"
    given = Cleaning(**vars(parser.parse_args(line.split())))
    assert given == Cleaning(False, None, 5_000_000, (("a", "b"), ("c", "d")))
    assert set(vars(parser.parse_args([])).values()) == {None}
    assert "100% as read" in parser.format_help()


@pytest.mark.parametrize("settings", [Cleaning(), Cleaning(True, "low", 7, [("a", "b")])])
def test_settings_come_back_from_either_stored_form(settings):
    schema = Schema(Cleaning)
    for stored in (schema.write(settings), schema.write_briefly(settings)):
        assert schema.read(json.loads(json.dumps(stored))) == settings


def test_an_older_file_means_what_the_setting_says_and_not_the_default():
    schema = Schema(Cleaning)
    assert schema.changed(schema.read({})) == {"keep_tags": True}


@pytest.mark.parametrize("bad", [{"keep_tags": "no"}, {"keep_tags": None}, {"level": "mid"}])
def test_a_bad_value_is_refused_by_name(bad):
    with pytest.raises(SettingError, match=f"{min(bad)} must be"):
        Cleaning(**bad)


def test_a_changed_default_does_not_change_what_stored_files_mean():
    assert STORED_SAMPLING.read({}) == SamplingSpec(
        256, 128, 4, True, 123, True, 0.0, False, "sliding", False, False, "all", False
    )
    assert STORED_READING.read({}) == ReadingOptions(keep_markup=True)
    assert STORED_RECIPE.read({}) == Recipe(keep_leaks=True)


def test_keywords_follow_from_the_fields(tmp_path):
    assert settings_of(ReadingOptions).keys() <= inspect.signature(open_corpus).parameters.keys()
    assert settings_of(Recipe).keys() <= inspect.signature(export_corpus).parameters.keys()
    with pytest.raises(TypeError, match=r"open_corpus.*'stride'"):
        open_corpus("a.txt", stride=None)
    with pytest.raises(TypeError, match=r"export_corpus.*'switched_off'"):
        export_corpus("text", tmp_path / "a.pt", switched_off=())

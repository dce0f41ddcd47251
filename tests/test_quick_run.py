"""The lists that choose the tests of `make quick` follow the tests as they move."""

import pytest

from tests.conftest import QUICK, SLOW
from tests.support import ROOT


@pytest.mark.parametrize("entry", SLOW + QUICK)
def test_each_entry_names_tests_that_exist(entry):
    path, _, test = entry.partition("::")
    assert (ROOT / "tests" / path).exists()
    assert not test or f"def {test}" in (ROOT / "tests" / path).read_text("utf-8")

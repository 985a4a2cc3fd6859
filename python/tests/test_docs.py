"""The examples of docs/python.md."""

import doctest
import re
import shutil

import pytest

from support import RECORDINGS, REPOSITORY


@pytest.mark.filterwarnings("ignore::profconv.ProfileWarning")
def test_the_examples_give_what_the_page_shows():
    page = REPOSITORY / "docs/python.md"
    shutil.copytree(RECORDINGS, "examples/recordings")
    text = re.sub(r"(?m)^```.*$", "", page.read_text(encoding="utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert result.attempted > 0
    assert result.failed == 0

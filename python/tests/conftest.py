"""The tests run against the installed wheel, each in a directory of its own."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def fresh_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

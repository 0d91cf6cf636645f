"""The manual and the help say only what the command line understands."""

import re

import pytest

from commands import ROOT
from manual import COMMANDS, parse, shell_lines

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def with_what_they_name(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("stylegan2.pt", "e4e.pt"):
        (tmp_path / name).touch()
    monkeypatch.setenv("KF_PIPELINES_ENDPOINT", "http://127.0.0.1")


@pytest.mark.parametrize("name", COMMANDS, ids=" ".join)
def test_each_command_has_an_example_of_itself(name):
    (example,) = re.findall(r"Example: (.*)", COMMANDS[name].help)
    assert parse(example) == name


def test_the_reference_calls_every_command():
    lines = shell_lines(ROOT / "docs" / "reference.md")
    called = {parse(line) for line in lines if line.startswith("polystyle ")}
    assert called == {name for name, command in COMMANDS.items() if not command.hidden}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for line in (line for line in shell_lines(page) if line.startswith("polystyle ")):
        parse(line)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in titles
            ]

"""The manual and the help say only what the command line understands."""

import re
import shlex

import pytest
from typer.main import get_command

from polystyle.cli import app

from commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group=None, words=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


COMMANDS = dict(commands())


def parse(line):
    words = shlex.split(line.partition(" > ")[0], comments=True)[1:]
    (name,) = (name for name in COMMANDS if tuple(words[: len(name)]) == name)
    COMMANDS[name].make_context(name[-1], words[len(name) :])
    return name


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for block in re.findall(r"```sh\n(.*?)```", text.replace("\\\n", " "), re.DOTALL):
        for line in re.findall(r"^polystyle .*", block, re.MULTILINE):
            parse(line)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in titles
            ]

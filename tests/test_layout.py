"""The layout that docs/architecture.md describes. import-linter holds the order of imports."""

import ast
import re
import tomllib
from dataclasses import fields
from importlib import import_module

from polystyle.model.multistyle.losses.paired import PairedTerm
from polystyle.model.multistyle.losses.table import TERMS
from polystyle.model.multistyle.losses.unpaired import UnpairedTerm
from polystyle.pipelines.steps import PIPELINES
from polystyle.runtime.request import RANGES, DrawingKeywords, DrawingRequest

from commands import ROOT, flag_of

TOPS = ("runtime", "model", "components", "pipelines", "src", "benchmarks")
PACKAGES = sorted(file.parent for top in TOPS for file in (ROOT / top).rglob("__init__.py"))
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_each_folder_is_small_says_what_it_holds_and_is_on_the_page():
    for folder in PACKAGES:
        opening = ast.get_docstring(ast.parse((folder / "__init__.py").read_bytes()))
        assert (len(opening.splitlines()), f"{folder.name}/`" in PAGE) == (1, True), folder
        assert len(list(folder.glob("[!_]*.py"))) <= 15, folder


def test_each_folder_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    names = sorted(name.rpartition(".")[2] for name in listed)
    assert names == sorted(["suites", *(folder.name for folder in PACKAGES)])


def test_the_steps_folder_holds_the_tables_steps_and_nothing_else():
    files = (ROOT / "components" / "steps").rglob("[!_]*.py")
    found = {
        ".".join(("polystyle", *file.relative_to(ROOT).with_suffix("").parts)) for file in files
    }
    assert found == {step.module for steps in PIPELINES.values() for step in steps}


def test_the_files_that_the_page_names_exist():
    named = re.findall(
        r"`((?:runtime|model|components|pipelines|src|benchmarks|tests)/[\w/.]+)`", PAGE
    )
    assert len(named) > 20
    assert [name for name in named if not (ROOT / name).exists() and "NAME" not in name] == []


def test_each_step_loss_and_control_is_in_its_tables():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for step in (step for steps in PIPELINES.values() for step in steps):
        assert f"\n| {step.name} | " in manual, step.name
    for file in (ROOT / "model" / "multistyle" / "losses").glob("[!_]*.py"):
        for kind in vars(import_module(f"polystyle.model.multistyle.losses.{file.stem}")).values():
            if isinstance(kind, type) and {PairedTerm, UnpairedTerm} & {*kind.__bases__}:
                assert kind in [listed for listed, _ in TERMS.values()], kind
    assert DrawingKeywords.__annotations__.keys() == {
        field.name for field in fields(DrawingRequest)
    }
    assert [name for name in RANGES if f"\n| `{flag_of(name)}` " not in manual] == []

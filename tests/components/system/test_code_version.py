"""A step depends on the code that it imports, and on no other."""

import ast
import sys

from polystyle.components.system import code_version
from polystyle.components.system.code_version import PACKAGE, listing
from polystyle.pipelines.steps import PIPELINES, by_name

from commands import call

STEPS = by_name("fusion") | by_name("styles")
OURS = [file for part in PACKAGE.iterdir() for file in (part, *part.rglob("*")) if file.is_file()]


def reached_by(file):
    return {name for name, step in STEPS.items() if file in listing(step.module)}


def test_a_listing_holds_all_that_its_module_really_imports():
    module = STEPS["finetune"].module
    files = "m.__file__ for n, m in sys.modules.items() if n.startswith('polystyle.')"
    script = f"import sys, {module}; print(*({files}))"
    loaded = {
        file.removeprefix(f"{PACKAGE}/") for file in call(sys.executable, "-c", script).split()
    }
    of_the_package = {file for file in loaded if "__init__" in file} | {"runtime/cores.py"}
    assert loaded - of_the_package | {"torch"} <= listing(module).keys()


def test_the_packages_own_files_hold_no_code_that_a_listing_would_miss():
    for part in ("components", "model", "runtime"):
        for file in (PACKAGE / part).rglob("__init__.py"):
            assert len(ast.parse(file.read_bytes()).body) == 1, file


def test_a_change_reaches_only_the_steps_that_use_it():
    assert reached_by("components/evaluation/report.html") == {"report"}
    assert reached_by("components/evaluation/sifid.py") == {"evaluate", "review", "register"}
    assert reached_by("model/export/writing.py") == {"export"}
    assert reached_by("model/multistyle/losses/tone.py") == {"finetune", "intrinsic"}
    assert reached_by("runtime/service/app.py") == {"export"}  # which copies it
    assert reached_by("suites/mixing.json") == {"mix"}
    assert "validate" in reached_by("model/bundled/refiner/refiner.json")
    assert "validate" in reached_by("runtime/faces/proposals.py")  # by relative imports
    assert "finetune" in reached_by("model/bundled/face/face.json")
    used = listing(*(step.module for steps in PIPELINES.values() for step in steps))
    assert not [file for file in used if file.startswith(("cli/", "studio/", "tasks/"))]


def test_every_data_file_is_named_by_a_module():
    names = [".".join(file.relative_to(PACKAGE).with_suffix("").parts) for file in OURS]
    named = listing(*(f"polystyle.{name}" for name in names))
    data = {
        f.relative_to(PACKAGE).as_posix() for f in OURS if f.suffix in code_version.DATA_SUFFIXES
    }
    assert data - named.keys() <= {"studio/web/index.html"}  # served with its folder

"""What a scheduled run makes of a revision's changes."""

import json
import shutil
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import onnxruntime
import pytest
from mlflow.exceptions import MlflowException
from PIL import Image

import polystyle
from polystyle.components.config.plans import Request
from polystyle.components.evaluation.evaluator import Evaluator
from polystyle.components.export import parity
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import lookup, tracking
from polystyle.components.registry.served import Served
from polystyle.components.review import sheet
from polystyle.components.storage.sources import DEMO
from polystyle.model.io import checksums
from polystyle.model.ops.pixels import to_signed
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.planning import bring_earlier, make_plan
from polystyle.pipelines.steps import STEPS
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.faces.framing import Framer
from polystyle.runtime.graphs import open_export
from polystyle.runtime.service.parameters import order_from

from commands import (
    BRIEF,
    FACES,
    as_flags,
    assert_same_drawing,
    call,
    copy_faces,
    copy_styles,
    drawn_by,
)

SETTINGS = BRIEF | {"export.float16": False, "library.grow": True, "review.alarm": True}
SETTINGS |= {"register.name": "nights", "register.experiment": "dusk", "register.promote": True}


def watched(function, telling, calls):
    def watching(*given, **more):
        calls.append(telling(*given))
        return function(*given, **more)

    return watching


def commit():
    for command in ("init", "add --all", "commit --message Paint"):
        call("git", *command.split(), cwd="project")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The first is promoted. The second renames `ink`, removes `oil`, and adds a style that sorts first."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home := tmp_path_factory.mktemp("nights"))
        styles, worked_on = copy_styles(Path("project/data/styles"), "ink", "oil"), []
        copy_faces(Path("project/data/faces"), 3)
        commit()
        first = polystyle.run_revision("project", "first", settings=SETTINGS)

        (styles / "ink.jpg").rename(styles / "pen.jpg")
        (styles / "oil.jpg").unlink()
        copy_styles(styles, "chalk")
        commit()
        for owner, name, telling in (
            (Framer, "frames", lambda _, picture, path, *__: path.stem),
            (Evaluator, "draw", lambda _, model, style: style),
            (parity, "check_parity", lambda model, *given: [model.names[row] for row in given[-1]]),
        ):
            patch.setattr(owner, name, watched(getattr(owner, name), telling, worked_on))
        second = polystyle.run_revision("project", "second", settings=SETTINGS)
    return home, first, second, worked_on


@pytest.fixture(autouse=True)
def at_home(nights, monkeypatch):
    monkeypatch.chdir(nights[0])


def test_a_night_trains_scores_and_checks_only_what_changed(nights):
    log = json.loads(Path("second/steps/finetune/training.json").read_bytes())
    assert (log["kept"], log["parent"]) == (["pen"], None)
    assert nights[3] == ["chalk", "chalk", "photo", ["chalk"]]  # the photo is the export's own test
    assert nights[2].metrics["styles"]["pen"] == nights[1].metrics["styles"]["ink"]


def test_its_result_is_that_of_training_afresh(cli):
    status, said = cli("reproduce", "models:/nights/2", "--out", "again")
    assert (status, "every weight is identical" in said, "Keeping" in said) == (0, True, False)
    for name in ("model/styles.safetensors", "metrics.json", "sheet.png"):
        assert Path("again", name).read_bytes() == Path("second", name).read_bytes()


def test_an_index_never_comes_to_mean_another_style():
    assert json.loads(Path("second/onnx/styles.json").read_bytes()) == ["pen", None, "chalk"]
    image = to_signed(read_stack(FACES[:1])).contiguous().numpy()
    graph, served = (
        onnxruntime.InferenceSession("second/onnx/stylize.onnx"),
        Served(Path("second/onnx")),
    )
    for index, (model, name) in {0: ("first", "ink"), 2: ("second", "chalk")}.items():
        wanted, feed = (
            polystyle.load(model).stylize(FACES[0], name, aligned=True),
            {"image": image, "style": np.array([index])},
        )
        assert_same_drawing(graph.run(None, feed)[0][0], wanted)
        assert_same_drawing(served.predict(feed)["stylized"][0], wanted)
    for index in (1, 3, -1):
        with pytest.raises(Exception, match="out of data bounds"):
            graph.run(None, feed := {"image": image, "style": np.array([index])})
        with pytest.raises(MlflowException, match=r"has been removed|from 0 to 2"):
            served.predict(feed)


def test_a_renamed_style_answers_to_its_old_name():
    engine = open_export(Path("second/onnx"))
    old, new, blend = order_from([("styles", "INK,pen,ink:1+chalk:1")], engine).styles
    assert (old.name, old.mixture.shares) == ("ink", new.mixture.shares)
    assert blend.mixture.shares == ((0, 0.5), (1, 0.5))
    assert (
        polystyle.load("second").stylize(FACES[0], "ink", aligned=True).tobytes()
        == drawn_by("first")["ink"]
    )


def test_the_review_says_what_happened(cli):
    said = " ".join(cli("registry", "compare", "--name", "nights")[1].split())
    for words in (
        "renamed, was 'ink'",
        "1 oil removed",
        "Index 1, which is 'oil', would be refused",
    ):
        assert words in said
    page = np.asarray(Image.open("second/steps/review/against-1/side_by_side.png"), float)
    pitch = sheet.CELL + 4
    assert page.shape[1] == 4 * pitch + 4  # the inputs, and a column for each style
    for column, name in enumerate(("oil", "chalk", "ink"), 1):
        reference = Image.open(DEMO / "styles" / f"{name}.jpg").resize((sheet.CELL,) * 2)
        assert (
            np.abs(page[44:, 4 + column * pitch :][: sheet.CELL, : sheet.CELL] - reference).mean()
            < 5
        )


def test_a_night_with_nothing_new_does_nothing(nights, tmp_path, monkeypatch):
    assert (nights[1].address, nights[1].promoted, nights[1].alarm) == (
        "models:/nights/1",
        True,
        "",
    )
    with tracking.connect() as client:
        assert client.search_runs([client.get_experiment_by_name("dusk").experiment_id])
    sha256 = checksums.sha256

    def is_new(edited="nothing", **changes):
        request = Request(repository="project", values=SETTINGS | changes)
        monkeypatch.setattr(checksums, "sha256", lambda f: sha256(f) + "!" * f.match(edited))
        monkeypatch.setattr("polystyle.components.review.alarm.about", lambda _: "")
        return bool(
            make_plan(request, "", Path(mkdtemp(dir=tmp_path)), Path(mkdtemp(dir=tmp_path)))
        )

    assert not any([is_new(), is_new("studio/*.py"), is_new("cli/*.py"), is_new(processes=2)])
    assert all([is_new("report.html"), is_new("losses/tone.py"), is_new(seed=1)])


def test_what_a_run_takes_over_depends_on_what_changed(tmp_path, monkeypatch):
    def taken(changes, force=False):
        folder = Path(mkdtemp(dir=tmp_path))
        request = Request(
            {"styles": ["project/data/styles"]}, values=SETTINGS | changes, force=force
        )
        bring_earlier(request, make_plan(request, "", folder, folder), folder / "earlier", STEPS)
        return folder / "earlier"

    for folder in (taken({"library.grow": False}), taken({}, force=True)):
        assert [file.name for file in folder.iterdir()] == ["earlier.json"]
    assert not (taken({"finetune.recipe": "paper"}) / "model").exists()

    def kept(changes):
        given = {"styles": ["project/data/styles/pen.jpg"], "inputs": [str(FACES[0])]}
        request = Request(given, values=SETTINGS | changes, earlier=str(taken({})))
        run_steps(request, work := Workspace(Path(mkdtemp(dir=tmp_path))), "finetune")
        return json.loads((work.results / "steps/finetune/training.json").read_bytes())["kept"]

    assert (kept({"review.sifid_margin": 1}), kept({"mix.draws": 9})) == (["pen"], [])


def test_a_failed_review_raises_the_alarm_until_someone_decides(nights, cli, tmp_path, monkeypatch):
    assert ("callers, styles_kept" in nights[2].alarm, nights[2].promoted) == (True, False)
    shutil.copytree(".polystyle", tmp_path / ".polystyle")
    monkeypatch.chdir(tmp_path)
    night = ("pipeline", "run", "--repository", nights[0] / "project", *as_flags(SETTINGS))
    status, said = cli(*night)
    assert (status, "Nothing to do" in said, "has not passed its review" in said) == (1, True, True)
    said = cli("registry", "promote", "--name", "nights", "--reason", "oil is withdrawn")[1]
    assert ("styles_kept: fail. 'oil' is in" in said, "callers: fail. Index 1" in said) == (
        True,
        True,
    )
    assert cli(*night)[0] == 0


def test_one_style_is_taken_back_as_a_reviewed_version(cli, tmp_path, monkeypatch):
    first, second = drawn_by("first"), drawn_by("second")
    shutil.copytree(".polystyle", tmp_path / ".polystyle")
    monkeypatch.chdir(tmp_path)
    for style, cause in {"pen": "alike", "chalk": "has no style 'chalk'"}.items():
        status, said = cli("registry", "revert", style, "--name", "nights")
        assert (status, cause in said) == (2, True), said
    status, said = cli("registry", "revert", "oil", "--name", "nights")
    assert status == 0, said
    assert drawn_by("models:/nights@champion") == second | {"oil": first["oil"]}
    assert json.loads(Path("out/reverted/onnx/styles.json").read_bytes()) == ["pen", "oil", "chalk"]
    with tracking.connect() as client:
        tags = lookup.find(client, "3", "nights").tags
    assert (tags["review"], tags["reverted"]) == ("pass", "oil from version 1, in version 2")

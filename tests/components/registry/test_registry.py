"""Reviews, promotions and rollbacks, on small real models in a real store."""

import json
import shutil
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import requests
from PIL import Image

import polystyle
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import entry, locks, lookup, promotion, tracking
from polystyle.model.ops.pixels import to_signed

from commands import BRIEF, FACES, ROOT, copy_styles, drawn_by, gap
from servers import Server, answers, free_port


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Versions 1 and 2 are one draft, 3 is trained longer, and 4 lacks a style. None is promoted."""
    project = tmp_path_factory.mktemp("registry") / "project"
    both, one = copy_styles(project / "both", "chalk", "ink"), copy_styles(project / "one", "ink")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        for number, (styles, steps) in enumerate([(both, 4), (both, 4), (both, 24), (one, 4)], 1):
            settings = BRIEF | {
                "finetune.steps": steps,
                "export.float16": False,
                "library.grow": True,
            }
            result = polystyle.run(styles, f"v{number}", inputs=FACES, settings=settings)
            assert (result.address, result.promoted) == (f"models:/polystyle/{number}", False)
            for graph in Path().rglob(
                "*/onnx/**/[sm]*.onnx"
            ):  # so that copying the project is quick
                graph.unlink()
    return project.rename(project.with_name("moved away"))


@pytest.fixture
def registry(trained, cli, tmp_path, monkeypatch):
    """Each test has its own copy, so every one of them also works on a project that has moved."""
    monkeypatch.chdir(
        shutil.copytree(trained, tmp_path / "a project", ignore=shutil.ignore_patterns("v?"))
    )
    return lambda *arguments: cli("registry", *arguments)


def champion_is(trained, number):
    return drawn_by("models:/polystyle@champion") == drawn_by(trained / f"v{number}")


def version(number):
    with tracking.connect() as client:
        return client.get_model_version("polystyle", str(number))


def test_the_first_version_then_a_tie_then_a_win(registry, trained):
    assert "champion" not in registry("list")[1]
    assert "Standing: first. Review: pass" in registry("compare", 1)[1]
    assert registry("promote", 1)[0] == 0
    assert "Standing: tie. Review: pass" in registry("compare", "v2")[1]
    assert "Standing: win. Review: pass" in registry("compare", "models:/polystyle/3")[1]
    assert champion_is(trained, 1)
    status, said = registry("promote", 3)
    assert status == 0, said
    assert champion_is(trained, 3)
    assert not champion_is(trained, 1)
    assert (version(3).tags["review.against"], version(3).tags["promoted.overridden"]) == (
        "1",
        "none",
    )
    assert "**win** against version 1" in version(3).description


def test_a_loss_is_judged_against_todays_champion_and_needs_a_reason(registry, trained):
    assert registry("promote", 3)[0] == 0
    assert version(2).tags["review"] == "pass"  # when there was no champion
    for excuse in ((), ("--reason", "  "), ("--set", "review.sifid_margin=1000")):
        status, said = registry("promote", 2, *excuse)
        assert (status, "sifid: fail" in said, "against the champion" in said) == (1, True, True), (
            said
        )
    assert version(2).tags["gate.sifid"] == "fail"
    assert "'chalk' is in the champion" in registry("promote", "candidate")[1]
    assert champion_is(trained, 3)

    assert registry("promote", 2, "--reason", "softer \x1b[2J ink", "--by", "the art desk")[0] == 0
    assert champion_is(trained, 2)
    with tracking.connect() as client:
        move = promotion.history(client, "polystyle")[-1]
    assert (move.by, move.previous, move.overridden) == ("the art desk", 3, ["sifid", "likeness"])
    assert (version(2).tags["promoted.at"], version(2).tags["promoted.reason"]) == (
        move.at,
        move.reason,
    )
    assert "softer  [2J ink" in registry("list")[1]


@pytest.mark.long
def test_a_run_that_another_overtakes_does_not_reuse_its_index(registry, monkeypatch):
    def run(style):
        styles = Path(style) if Path(style).exists() else copy_styles(Path(style), "ink", style)
        settings = BRIEF | {"export.float16": False, "library.grow": True}
        result = polystyle.run(styles, f"with-{style}", inputs=FACES, settings=settings)
        return result.address, json.loads((result.folder / "onnx" / "styles.json").read_bytes())

    enter, others = entry.enter, []

    def overtaken(*arguments):
        monkeypatch.setattr(entry, "enter", enter)
        others.append(run("comic"))
        return enter(*arguments)

    monkeypatch.setattr(entry, "enter", overtaken)
    with pytest.raises(polystyle.PolystyleError, match="Version 5 of polystyle was registered"):
        run("oil")
    assert others == [("models:/polystyle/5", [None, "ink", "comic"])]
    assert run("oil") == ("models:/polystyle/6", [None, "ink", None, "oil"])


def test_declaring_commercial_use_or_lacking_faces_closes_a_gate(registry, tmp_path):
    (tmp_path / "p.yaml").write_text("review:\n  commercial: true\n")
    status, said = registry("promote", 3, "--config", tmp_path / "p.yaml")
    assert (status, "mini is not for commercial use" in said, "docs/priors.md" in said) == (
        1,
        True,
        True,
    )
    status, said = registry("promote", 3, "--set", "review.skin_min_faces=5")
    assert (status, "skin_tones: not enough data" in said) == (1, True)


def test_each_rollback_goes_one_champion_further_back(registry, trained):
    assert registry("rollback")[0] == 2
    for number in (1, 3, 4):
        assert registry("promote", number, "--reason", "to try it")[0] == 0
    for number in (3, 1):
        assert registry("rollback")[0] == 0
        assert champion_is(trained, number)
    assert registry("rollback")[0] == 1
    with tracking.connect() as client:
        client.set_registered_model_alias(
            "polystyle", "champion", "3"
        )  # by hand, as in MLflow's pages
    assert registry("rollback")[0] == 0
    assert champion_is(trained, 1)


def test_a_version_whose_files_are_damaged_is_not_promoted(registry):
    (file,) = Path(".polystyle/artifacts", version(3).run_id).rglob("styles.safetensors")
    file.write_bytes(file.read_bytes()[:-1])
    status, said = registry("promote", 3, "--reason", "whatever it takes")
    assert (status, "damaged" in said) == (1, True)


def test_of_two_promotions_at_once_one_wins_and_the_other_is_told(registry, monkeypatch):
    together, locked = Barrier(2), locks.locked
    monkeypatch.setattr(
        locks, "locked", lambda *arguments: (together.wait(), locked(*arguments))[1]
    )

    def promote(number):
        with tracking.connect() as client:
            return promotion.promote(client, version(number), "", None, {})

    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(promote, number) for number in (1, 3)]
    (won,), (lost,) = (
        [one for one in tries if bool(one.exception()) == failed] for failed in (False, True)
    )
    assert "Someone else has just made" in str(lost.exception())
    with tracking.connect() as client:
        assert promotion.history(client, "polystyle") == [won.result().move]
        assert lookup.find(client, "champion", "polystyle").version == won.result().move.version
        assert [model.name for model in client.search_registered_models()] == ["polystyle"]


def test_the_lock_of_a_promotion_that_died_is_broken(registry, monkeypatch):
    monkeypatch.setattr(locks, "STALE_SECONDS", 0.3)
    with tracking.connect() as client:
        abandoned = locks.locked(client, "polystyle")
        abandoned.__enter__()
    assert registry("promote", 1)[0] == 0


@pytest.mark.long
def test_mlflow_serves_the_champion(registry, trained, tmp_path):
    assert registry("promote", 3)[0] == 0
    address = f"http://127.0.0.1:{(port := free_port())}"
    serve = [
        "mlflow",
        "models",
        "serve",
        "-m",
        "models:/polystyle@champion",
        "--env-manager",
        "local",
    ]
    image = to_signed(read_stack(FACES[:1])).tolist()
    with Server(
        [*serve, "-h", "127.0.0.1", "-p", port], tmp_path / "log", lambda: answers(f"{address}/ping"),
        {"MLFLOW_TRACKING_URI": tracking.store_address()},
    ):  # fmt: skip
        good, bad = (
            requests.post(
                f"{address}/invocations", json={"inputs": {"image": image, "style": [style]}}
            )
            for style in (1, -1)
        )
        photo = {
            "photo": b64encode(FACES[0].read_bytes()).decode(),
            "style": "ink",
            "aligned": True,
        }
        sized, unknown = (
            requests.post(f"{address}/invocations", json={"inputs": photo | {name: 200}})
            for name in ("size", "sise")
        )
    picture = Image.open(BytesIO(b64decode(sized.json()["predictions"]["picture"])))
    assert (
        gap(
            picture, polystyle.load(trained / "v3").stylize(FACES[0], "ink", aligned=True, size=200)
        )
        < 0.1
    )
    assert (unknown.status_code, "no parameter 'sise'" in unknown.text) == (400, True)
    drawn = np.array(good.json()["predictions"]["stylized"])[0].transpose(1, 2, 0)
    wanted = np.frombuffer(drawn_by(trained / "v3")["ink"], np.uint8)
    assert np.abs((drawn.ravel() + 1) * 127.5 - wanted).max() < 1
    assert (bad.status_code, "from 0 to 1" in bad.text) == (400, True)


def test_a_version_registered_by_release_0_1_is_still_a_champion(registry):
    """It holds only `version/model` and `version/onnx`, with no review."""
    stored = ROOT / "tests" / "stored" / "format-1"
    with tracking.connect() as client:
        run = client.create_run(tracking.experiment_id(client, "polystyle")).info
        client.log_artifacts(run.run_id, str(stored / "model"), "version/model")
        client.create_model_version("polystyle", f"{run.artifact_uri}/version", run.run_id)
    assert registry("promote", 5)[0] == 1
    assert registry("promote", 5, "--reason", "it is in production")[0] == 0
    assert drawn_by("models:/polystyle@champion") == drawn_by(stored)
    status, said = registry("compare", 3)
    assert (status, "against version 5" in said) == (0, True)


def test_a_deleted_run_does_not_count_as_the_last_finished(registry):
    with tracking.connect() as client:
        client.delete_run(deleted := version(4).run_id)
    last, newer = lookup.last_finished("polystyle")
    assert (last.run_id, newer) == (version(3).run_id, [deleted])

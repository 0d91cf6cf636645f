"""The baselines through the pipeline, and the settings that they cannot honour."""

import json

import pytest
from mlflow import MlflowClient

from polystyle.components.config.methods import with_method
from polystyle.components.config.resolving import parse_assignments, resolve
from polystyle.components.steps import export
from polystyle.runtime.errors import UsageError

from commands import BRIEF, FACES, as_flags, copy_styles, drawn_by


def chosen(method, preset=None, *assignments):
    return resolve(preset, {}, with_method(method, preset, parse_assignments(assignments)))


@pytest.mark.parametrize(
    ("method", "preset", "wanted"),
    [
        ("multistyle", None, ("likeness", 72, "m1", "encoder")),
        ("multistyle", "paper", ("paper", 500, "m1", "encoder")),
        ("jojogan", None, ("jojogan", 300, "jojogan", "encoder")),
        ("jojogan", "paper", ("jojogan-paper", 500, "m1", "encoder")),
        ("jojogan", "quick", ("jojogan", 60, "jojogan", "encoder")),
        ("mind-the-gap", "paper", ("mind-the-gap", 600, "m1", "optimise")),
        ("oneshot-clip", None, ("oneshot-clip", 2000, "m1", "search")),
    ],
)
def test_a_method_brings_its_authors_values(method, preset, wanted):
    found = chosen(method, preset)
    assert (
        found.finetune.recipe,
        found.finetune.steps,
        found.mix.mask,
        found.invert.method,
    ) == wanted
    assert resolve(values=found.flat()) == found


@pytest.mark.parametrize(
    ("method", "assignments"),
    [
        ("multistyle", "finetune.space=w+"),
        ("multistyle", "invert.method=optimise"),
        ("multistyle", "image_encoder=clip"),
        ("multistyle", "mix.mask=s:12-25"),
        ("multistyle", "finetune.recipe=paper finetune.space=w+ mix.mask=m2"),
        ("multistyle", "prior=church-256 finetune.identity_weight=0.002"),
        ("multistyle", "finetune.recipe=jojogan"),
        ("jojogan", "finetune.stn_rate=0.1"),
        ("jojogan", "processes=2"),
        ("mind-the-gap", "mix.mask=m2"),
        ("oneshot-clip", "finetune.contextual_weight=1"),
    ],
)
def test_what_a_method_or_a_prior_cannot_honour_is_refused_by_name(method, assignments):
    with pytest.raises(UsageError, match=assignments.split()[-1].partition("=")[0]):
        chosen(method, None, *assignments.split())


def test_too_many_generators_for_one_graph_are_refused_before_training(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "ONNX_BYTES", 35_000_000)
    styles = copy_styles(tmp_path / "styles", "ink", "oil")
    status, said = cli("run", styles, "--method", "jojogan", "--aligned", "--out", tmp_path / "out")
    assert (status, "has room for 1 " in said, "[2/" in said) == (2, True, False)


@pytest.mark.long
@pytest.mark.parametrize("method", ["jojogan", "mind-the-gap", "oneshot-clip"])
def test_a_baseline_is_scored_exported_registered_and_grown(cli, method, demo, tmp_path):
    settings = BRIEF | {"finetune.steps": 2, "invert.steps": 2, "register.name": method}
    settings |= {} if method == "jojogan" else {"image_encoder": "dinov2"}
    styles, out = copy_styles(tmp_path / "styles", "ink", "oil"), tmp_path / "out"
    status, said = cli(
        "run", styles, "--inputs", *FACES[:2], "--method", method, "--out", out, *as_flags(settings)
    )
    assert status == 0, said
    assert list(json.loads((out / "onnx" / "parity.json").read_bytes())["max_error"]) == [
        "ink",
        "oil",
    ]
    store = said.partition("as the candidate, in ")[2].splitlines()[0]
    version = MlflowClient(store, store).get_model_version_by_alias(method, "candidate")
    label = method + " with DINOv2-small in place of CLIP" * (method != "jojogan")
    assert version.tags["recipe"] == label
    assert label in (out / "report.html").read_text(encoding="utf-8")

    before = drawn_by(f"models:/{method}@candidate")
    assert before["ink"] != before["oil"]
    add = ("styles", "add", demo / "styles" / "chalk.jpg", "--aligned", "--model", out)
    assert cli(*add, "--out", tmp_path / "grown")[0] == 0
    assert drawn_by(tmp_path / "grown").items() > before.items()
    assert cli("explore", "--model", out, "--out", tmp_path / "novel")[0] == 2

"""Strokes as users meet them: sizes, switching them off, and a floor on what the shipped recipe gives."""

import json
from statistics import fmean

import numpy as np
import pytest
import torch
from PIL import Image

import polystyle
from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import resolve
from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.evaluator import Evaluator
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.model import bundled_networks
from polystyle.model.stylizer import Stylizer
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.workspace import Workspace

from commands import BRIEF, FACES, ROOT, as_flags, copy_styles, gap


@pytest.mark.parametrize("size", [128, 333, 1024, 2048])
def test_any_size_shows_the_same_drawing(model, size, caplog):
    usual, sized = (model.stylize(FACES[0], "oil", aligned=True, size=one) for one in (None, size))
    assert (usual.size, sized.size) == ((512, 512), (size, size))
    assert gap(*(one.resize((128, 128), Image.Resampling.LANCZOS) for one in (usual, sized))) < 1
    assert ("'oil' is only" in caplog.text) == (size > 768)


def test_a_whole_picture_takes_the_size_as_its_long_side(model, photo):
    assert model.stylize(photo, "oil", whole=True, size=300).size == (256, 300)


def test_without_strokes_it_is_the_generators_draft(cli, result, tmp_path):
    flags = ("--aligned", "--model", result.folder, "--style", "oil", "--out", tmp_path)
    assert cli("stylize", FACES[0], "--no-strokes", *flags)[0] == 0
    assert Image.open(tmp_path / FACES[0].stem / "oil.png").size == (256, 256)


@pytest.mark.parametrize("number", [2, 4])
def test_a_stored_model_has_no_strokes_but_takes_a_size_and_regions(number):
    old = polystyle.load(ROOT / "tests" / "stored" / f"format-{number}")
    style = old.styles[0]
    with pytest.raises(polystyle.UsageError, match="strokes=true"):
        old.stylize(FACES[0], style, strokes=True)
    assert old.stylize(FACES[0], style, aligned=True, size=600, keep_background=True).size == (
        600,
        600,
    )
    usual, hair = (
        old.stylize(FACES[0], style, aligned=True, regions=r) for r in ({}, {"hair": "none"})
    )
    assert gap(usual, hair) > 1


def test_a_model_draws_as_it_did_after_the_bundled_network_changes(
    result, model, photo, monkeypatch, tmp_path
):
    asked = {"keep_background": True, "regions": {"hair": "none"}}
    before = model.stylize(photo, "oil", **asked)
    monkeypatch.setattr(bundled_networks, "FOLDER", tmp_path)
    monkeypatch.delattr(bundled_networks, "finder")
    assert polystyle.load(result.folder, finder="builtin").stylize(photo, "oil", **asked) == before


@pytest.mark.parametrize(
    ("typed", "meant"), [("off", False), ("true", True), (False, False), ("auto", "auto")]
)
def test_the_setting_reads_as_people_type_it(typed, meant):
    assert resolve(values={"strokes": typed}).strokes == meant


@pytest.mark.parametrize(
    "values", [{"strokes": "sometimes"}, {"strokes": True, "prior": "horse-256"}]
)
def test_a_setting_that_cannot_be_followed_is_refused(values):
    with pytest.raises(polystyle.UsageError, match="strokes"):
        resolve(values=values)


@pytest.mark.long
def test_the_papers_recipe_can_have_strokes(cli, tmp_path):
    settings = BRIEF | {
        "finetune.steps": 1,
        "strokes": True,
        "export.float16": False,
        "register.name": "paper",
    }
    call = (
        "run",
        copy_styles(tmp_path / "styles", "ink"),
        "--inputs",
        FACES[0],
        "--preset",
        "paper",
    )
    assert cli(*call, "--out", tmp_path / "out", *as_flags(settings))[0] == 0
    model = polystyle.load(tmp_path / "out")
    painted, drafted = (
        model.stylize(FACES[0], aligned=True, size=512, strokes=one) for one in (True, False)
    )
    assert (
        np.abs(np.diff(np.asarray(painted, int), axis=0)).mean()
        > 3 * np.abs(np.diff(np.asarray(drafted, int), axis=0)).mean()
    )
    licences = json.loads((tmp_path / "out" / "model" / "model.json").read_bytes())["prior"][
        "licences"
    ]
    assert "face" in {one["subject"] for one in licences}


@pytest.mark.long
def test_the_shipped_recipe_learns_and_its_pictures_reach_a_floor(tmp_path):
    """With every default, beside the same model before it has learned anything."""
    styles, scores = copy_styles(tmp_path / "styles", "chalk", "oil"), {}
    evaluator = Evaluator(FACES, EvaluateSettings(), torch.device("cpu"))
    for name, changes in {"trained": {}, "untrained": {"finetune.steps": 1}}.items():
        model = train(styles, tmp_path / name, changes)
        for kind, one in {
            "finished": model,
            "draft": Stylizer(model.backbone, model.prior, model.names, model.named(model.bank)),
        }.items():
            with torch.inference_mode():
                found = [
                    evaluator.score(
                        n,
                        evaluator.draw(one, n),
                        StyleTargets(tmp_path / name / "results/steps/align/styles" / f"{n}.png"),
                    )
                    for n in model.names
                ]
            scores[name, kind] = {key: fmean(x.means[key] for x in found) for key in found[0].means}
    draft, untrained, finished = (
        scores[key]
        for key in [("trained", "draft"), ("untrained", "draft"), ("trained", "finished")]
    )
    assert draft["sifid_192_at_256px"] < 0.45 * untrained["sifid_192_at_256px"]
    assert draft["medium_dinov2"] > untrained["medium_dinov2"] + 0.06
    assert finished["sifid_192_at_256px"] < min(
        5, scores["untrained", "finished"]["sifid_192_at_256px"]
    )
    assert finished["medium_dinov2"] > 0.7
    assert (
        finished["likeness_dinov2_selfsim"]
        > 0.8
        > 0.65
        > finished["likeness_dinov2_selfsim_stranger"]
    )


def train(styles, out, changes):
    """The pipeline as far as the model."""
    request = Request({"styles": [str(styles)]}, values={"align.aligned": True, **changes})
    run_steps(request, work := Workspace(out), last="finetune")
    return Stylizer.load(work.results / "model")

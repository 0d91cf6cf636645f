"""A new loss or metric takes one class and one row of a table, as docs/architecture.md says."""

import json

import pytest
import torch

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation import evaluator
from polystyle.components.evaluation.metric import Metric, StyleTargets
from polystyle.model.multistyle.loop import train_styles
from polystyle.model.multistyle.losses.paired import PairedTerm
from polystyle.model.multistyle.losses.table import TERMS
from polystyle.model.multistyle.losses.unpaired import UnpairedTerm

from commands import FACES
from tasks import task_for


class Lightness(UnpairedTerm):
    def __call__(self, drawn):
        return drawn.unclamped.mean() + 2


class Pixels(PairedTerm):
    def describe(self, picture):
        return [picture]

    def distance(self, found, wanted):
        return (found[0] - wanted[0]).abs().mean()


class Gap(Metric):
    @property
    def protocols(self):
        return {"gap": "From the photo."}

    def describe(self, pixels):
        return [*pixels.float()]

    def compare(self, found, targets):
        return {"gap": (torch.stack(found) - self.faces).abs().mean((1, 2, 3)).tolist()}


def test_new_losses_are_trained_on_and_logged(references, monkeypatch):
    monkeypatch.setitem(TERMS, "lightness", (Lightness, lambda _: 1000))
    monkeypatch.setitem(TERMS, "pixels", (Pixels, lambda _: 1))
    task = task_for(references[:1], "likeness", "cpu", steps=4)
    copied, *unpaired = train_styles(task, lambda *_: None).history
    assert (copied["pixels"] > 0, "lightness" in copied) == (True, False)
    assert unpaired[-1]["lightness"] < unpaired[0]["lightness"] - 200


@torch.inference_mode()
def test_a_new_metric_is_scored_and_described(monkeypatch):
    monkeypatch.setattr(evaluator, "METRICS", [*evaluator.METRICS, Gap])
    judges = evaluator.Evaluator(FACES[:1], EvaluateSettings(), torch.device("cpu"))
    assert judges.score("", judges.faces ^ 1, StyleTargets(FACES[1])).means["gap"] == pytest.approx(
        1
    )
    assert "From the photo." in json.dumps(judges.description())

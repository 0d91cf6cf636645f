import shutil
from copy import deepcopy
from dataclasses import replace
from multiprocessing import spawn

import pytest
import torch

from polystyle.components.training import finetuning
from polystyle.components.training.job import TrainingJob
from polystyle.model import prior
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.multistyle import loop
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.loop import train_styles
from polystyle.model.ops.pixels import to_bytes, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import records
from polystyle.runtime.errors import UsageError

from tasks import task_for


def model_of(task):
    styles = train_styles(task, lambda *_: None).styles
    names = [f"style {number}" for number in range(task.references.styles)]
    return Stylizer(task.prior.backbone, task.prior.card, names, styles)


def without_head_start(task):
    origin = {k: v for k, v in task.prior.card.origin.items() if k != "head_start"}
    card = replace(task.prior.card, origin=origin)
    return replace(task, prior=replace(task.prior, card=card, head_start={}))


@pytest.fixture(scope="module")
def both(references):
    return model_of(task_for(references, "likeness", steps=3))


def test_a_style_is_the_same_whichever_others_train_with_it(references, both, monkeypatch):
    monkeypatch.setattr(loop, "COHORT", 1)
    task = task_for(references, "likeness", steps=3)
    swapped = replace(task.references, owners=[1, 0])
    assert model_of(replace(task, references=swapped)).bank.flip(0).equal(both.bank)
    assert not both.bank[0].equal(both.bank[1])


def test_a_style_that_is_added_later_is_the_same_too(references, both):
    task = task_for(references, "likeness", steps=3)
    base, later = both.keeping(both.names[:1]), task.references.only(range(1, 2))
    assert model_of(replace(task, references=later, base=base)).bank.equal(both.bank[1:])


def test_a_new_style_starts_from_the_base_style_whose_strokes_it_has():
    mini, wanted = with_face_network(prior.load("mini")), [0, 18]
    base, face = head_start.begin(mini), to_signed(mini.pool[-1:])
    drawn = torch.cat([base(face, torch.tensor([style])) for style in wanted])
    heirs = model_of(task_for(to_bytes(drawn), "likeness", steps=1, adapter_rate=1e-6))
    own, theirs = (model.named(model.bank)["gate.12"] for model in (heirs, base))
    assert torch.cdist(own, theirs).argmin(1).tolist() == wanted


@pytest.mark.long
def test_only_the_base_styles_tune_the_generator_and_they_can_be_a_head_start(
    references, monkeypatch, tmp_path, cli
):
    monkeypatch.setattr(loop, "BASE_STYLES", 1)
    task = without_head_start(task_for(references, "likeness", steps=2, generator_rate=0.015))
    without_head_start(replace(task, prior=prior.load("mini"))).prior.save(tmp_path / "plain")
    first = replace(task, references=task.references.only(range(1)))
    founder = model_of(replace(first, prior=deepcopy(first.prior)))
    two = model_of(task)
    torch.testing.assert_close(
        two.backbone.state_dict(), founder.backbone.state_dict(), rtol=0, atol=0
    )
    assert two.bank[:1].equal(founder.bank)

    two.save(tmp_path / "model", {})
    call = ("prior", "prime", "--prior", tmp_path / "plain", "--model", tmp_path / "model", "--out")
    assert cli(*call, tmp_path / "plain")[0] == 2
    assert cli(*call, tmp_path / "primed")[0] == 0
    primed = prior.load(str(tmp_path / "primed"))
    base = head_start.begin(primed)
    assert base.names == two.names
    face, style = to_signed(primed.pool[:1]), torch.tensor([1])
    drawn = base.draw(*two.encode(face), base.bank[style])
    assert (drawn - two(face, style)).abs().mean() < 0.01

    status, said = cli("settings", "--prior", tmp_path / "plain")
    assert (status, "generator_rate: 0.015" in said) == (0, True)
    status, said = cli(
        "settings", "--prior", tmp_path / "plain", "--set", "finetune.generator_rate=0"
    )
    assert (status, "needs a head start" in said) == (2, True)


def test_a_model_of_another_prior_is_no_head_start(both):
    other = prior.load("mini")
    other.backbone.generator.convs[-1].conv.weight.mul_(1.1)
    with pytest.raises(UsageError, match="not trained on the prior"):
        head_start.primed(other, both)


@pytest.mark.parametrize("helper_works", [True, False])
@pytest.mark.long
def test_styles_trained_by_a_worker_pool_are_those_of_one_process(
    references, threads, tmp_path, monkeypatch, helper_works
):
    task, cpu = task_for(references, "likeness", steps=2), torch.device("cpu")
    job = TrainingJob.make(
        "mini", task.recipe, [records.VGG16], 0, cpu, task.references, torch.empty(0)
    )
    threads(1)
    alone, trained = finetuning.train(job, ["a", "b"], cpu, tmp_path / "alone")
    threads(2)
    here, train = [], TrainingJob.train
    monkeypatch.setattr(
        TrainingJob, "train", lambda own, *rest: here.append(1) or train(own, *rest)
    )
    if not helper_works:
        monkeypatch.setattr(spawn, "_python_exe", shutil.which("false").encode())
    shared, together = finetuning.train(job, ["a", "b"], cpu, tmp_path / "shared")
    assert (len(here), torch.get_num_threads()) == (2 - helper_works, 2)
    torch.testing.assert_close(shared.state_dict(), alone.state_dict(), rtol=0, atol=0)
    assert together.history == [pytest.approx(step) for step in trained.history]

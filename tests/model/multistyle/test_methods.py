"""The paper's variants, and its baselines."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.training import loss_networks
from polystyle.model import prior
from polystyle.model.faces.arcface import ArcFace
from polystyle.model.io.tensor_files import group
from polystyle.model.latent import inversion
from polystyle.model.multistyle import masks
from polystyle.model.multistyle.baselines.nnst import Nnst
from polystyle.model.multistyle.loop import METHODS, train_styles
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.networks.generator import Generator
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.pretraining.prior import rescaling
from polystyle.model.styles import code_styles
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import checkpoints
from polystyle.model.training.perceptual import PerceptualLoss
from polystyle.model.weights import fetch, records

from tasks import task_for

CPU = torch.device("cpu")


def quietly(*_):
    pass


@pytest.mark.parametrize(
    ("mask", "size", "rows"),
    [
        ("m1", 1024, range(12, 26)),
        ("M2", 1024, [4, 6, *range(12, 26)]),
        ("jojogan", 1024, range(10, 26)),
        ("colour", 1024, [13, 14, 16, 17, 22, 23, 24, 25]),
        ("color", 256, [13, 14, 16, 17, 18, 19]),
        ("m1", 32, [9, 10]),
        ("S: 4, 6, 12-", 256, [4, 6, *range(12, 20)]),
        ("w+:8-13", 256, range(12, 20)),
    ],
)
def test_a_mask_names_its_rows(mask, size, rows):
    assert masks.random_rows(mask, size) == list(rows)


@given(
    st.text("sw+:,-0123456789 ", max_size=10).map(lambda text: f"s:{text}") | st.text(max_size=8)
)
def test_any_text_is_a_proper_mask_or_is_refused(text):
    try:
        rows = masks.random_rows(text, 256)
    except ValueError as error:
        rows = str(error)
    assert (
        "invalid literal" not in rows
        if isinstance(rows, str)
        else set() < set(rows) < set(range(20))
    )


def test_a_mixed_code_keeps_the_references_rows_outside_the_mask():
    generator = prior.load("mini").backbone.generator
    mixing = MixingSet.make(generator, codes := generator.random_codes(3), 50, 0, "m2")
    first, second, own = (mixing.code(2, 0)[0], mixing.code(2, 1)[0], Generator.per_layer(codes)[2])
    kept = [0, 1, 2, 3, 5, 7, 8, 9, 10, 11]
    for other in (second, own):
        assert [row for row in range(20) if first[row].equal(other[row])] == kept


def test_in_w_plus_one_matrix_and_the_affine_layers_learn(references):
    task = task_for(references[:1], "paper", draws=1, steps=8, space="w+", contextual_weight=0)
    affine = task.prior.backbone.generator.conv1.conv.modulation.weight
    before, trained = affine.clone(), train_styles(task, quietly)
    assert trained.history[-1]["discriminator"] < 0.7 * trained.history[0]["discriminator"]
    assert {key: value.shape for key, value in trained.styles.items()} == {"stn.w": (1, 128, 128)}
    assert not affine.equal(before)


def first_losses(task):
    method = METHODS[task.recipe.recipe](task)
    torch.manual_seed(0)
    return method, method.losses(0, 1, [0])


def test_a_random_start_is_worse_and_a_stranger_takes_only_the_contextual_loss(references):
    usual, random, stranger = (
        first_losses(task_for(references[:1], "paper", contextual_size=32, **changes))[1]
        for changes in ({}, {"stn_start": "random"}, {"contextual_on": "random"})
    )
    assert random["discriminator"] > 2 * usual["discriminator"]
    assert stranger["discriminator"] == usual["discriminator"]
    assert stranger["contextual"] != usual["contextual"]


def test_the_identity_loss_pulls_a_changed_generator_back(references):
    task = task_for(references[:1], "jojogan", identity_weight=1)
    method, untouched = first_losses(replace(task, arcface=ArcFace().eval().requires_grad_(False)))
    weight = method.generator.conv1.conv.weight
    weight.data += (change := 2 * weight.std() * torch.randn_like(weight))
    torch.manual_seed(0)
    (identity := method.losses(0, 1, [0])["identity"]).backward()
    assert identity > untouched["identity"]
    assert (weight.grad * change).sum() > 0


@pytest.mark.parametrize(
    ("recipe", "term", "affines", "rgb", "first_held"),
    [
        ("jojogan", "discriminator", True, True, None),
        ("jojogan-paper", "discriminator", False, True, None),
        ("mind-the-gap", "pixels", True, False, 10),
        ("oneshot-clip", "pixels", True, False, 16),
    ],
)
def test_a_baseline_tunes_its_own_copy_of_the_right_layers(
    references, recipe, term, affines, rgb, first_held
):
    smaller = {"contextual_size": 32} if recipe == "jojogan-paper" else {}
    task = task_for(references[:1], recipe, draws=1, steps=5, **smaller)
    styles, history, _ = train_styles(task, quietly)
    assert history[-1][term] < history[0][term]
    backbone, own = task.prior.backbone, group(styles, "own")
    torch.testing.assert_close(
        backbone.state_dict(), prior.load("mini").backbone.state_dict(), atol=0, rtol=0
    )
    assert ("conv1.conv.modulation.bias" in own, "to_rgbs.5.bias" in own) == (affines, rgb)
    assert not own["conv1.conv.weight"][0].equal(backbone.generator.conv1.conv.weight)

    model, (face, other) = (
        Stylizer(backbone, task.prior.card, ["a"], styles),
        backbone.generator.random_codes(2),
    )
    mixed = torch.cat(
        [face[: Generator.w_row(first_held or 12)], other[Generator.w_row(first_held or 12) :]]
    )
    assert torch.equal(*(model.draw(code[None], {}, model.bank) for code in (face, mixed))) == bool(
        first_held
    )


@pytest.mark.long
def test_a_baseline_resumes_within_a_later_style(references, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    task, steps = task_for(references, "oneshot-clip", steps=2), []

    def break_off(done, *_):
        steps.append(done)
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_styles(task, break_off, tmp_path / "a.checkpoint")
    resumed, unbroken = (
        train_styles(task, break_off, tmp_path / "a.checkpoint"),
        train_styles(task, quietly),
    )
    assert (steps, resumed.history) == ([1, 2, 3, 4], unbroken.history)
    torch.testing.assert_close(resumed.styles, unbroken.styles, atol=0, rtol=0)


def test_the_exported_form_of_own_generators_draws_what_they_draw():
    generator = prior.load("mini").backbone.generator
    named = [
        (k, p)
        for k, p in generator.named_parameters()
        if k.startswith(("conv", "to_rgbs.5", "input"))
    ]
    weights = {f"own.{k}": p + 0.1 * p.abs().mean() * torch.randn(2, *p.shape) for k, p in named}
    codes = generator.per_layer(generator.random_codes(2))
    s = code_styles.multistyle_rows(generator, weights, codes)
    together = code_styles.draw_side_by_side(generator, group(weights, "own"), s)
    torch.testing.assert_close(
        together, code_styles.draw_codes(generator, weights, codes), atol=2e-4, rtol=0
    )


def test_changing_units_changes_no_picture():
    backbone = (mini := prior.load("mini")).backbone
    face = to_signed(mini.pool[:1])

    def look():
        w_plus, detail = backbone.encode(face)
        row = backbone.generator.to_s(w_plus)[18].abs()
        return torch.cat(
            [backbone.generator(w_plus, d) for d in (detail, None)]
        ), row.max() / row.median()

    pictures, times = look()
    rescaling.without_outliers(backbone.generator)
    evened, no_outlier = look()
    rescaling.suit_the_papers_rates(backbone)
    again, new_outlier = look()
    assert min(times, new_outlier) > 100 > 10 > no_outlier
    torch.testing.assert_close((evened, again), (pictures, pictures), atol=2e-4, rtol=0)


@pytest.mark.parametrize("method", ["optimise", "search"])
def test_an_optimised_code_comes_closer_to_its_picture(references, method):
    generator, vgg = prior.load("mini").backbone.generator, loss_networks.vgg(records.VGG16, CPU)
    picture, more = (
        to_signed(references[1:]),
        [loss_networks.embedder([records.DINOV2], CPU)] * (method == "search"),
    )
    code = getattr(inversion, method)(generator, vgg, *more, picture, 12, quietly)
    distance, average = PerceptualLoss(vgg, picture), generator.usual_codes().mean(0, keepdim=True)
    assert distance(generator(code)) < 0.955 * distance(generator(average))
    assert code[0, 0].equal(code[0, -1]) == (method == "search")


@pytest.mark.long
def test_clip_knows_a_face_from_a_drawing_whichever_way_it_looks(references):
    faces = to_signed(prior.load("mini").pool[:1])
    embed = loss_networks.embedder(loss_networks.image_encoders("clip", both_clips=True), CPU)
    face, mirrored, ink = embed(torch.cat([faces, faces.flip(3), to_signed(references[:1])]))
    assert face.shape == (2, 512)
    assert ((face * mirrored).sum(1) > (face * ink).sum(1) + 0.15).all()


def test_nnst_moves_towards_the_references_colours_and_keeps_the_pictures_layout(references):
    faces, ink = (
        resize(to_signed(prior.load("mini").pool[:6]), 64),
        resize(to_signed(references[:1]), 64),
    )
    drawn = Nnst(fetch.fetch(records.VGG16))(faces[:1], ink, 12, quietly)
    assert (drawn - ink).mean((2, 3)).norm() < 0.95 * (faces[:1] - ink).mean((2, 3)).norm()
    layouts = resize(torch.cat([drawn, faces]), 16).mean(1).flatten(1)
    assert torch.corrcoef(layouts)[0, 1:].argmax() == 0

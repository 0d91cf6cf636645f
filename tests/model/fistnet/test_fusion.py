"""FISTNet's networks and trainings, on a tiny real prior."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.media.stacks import read_stack
from polystyle.components.training import loss_networks
from polystyle.model import prior
from polystyle.model.fistnet import (
    baselines,
    colour_stage,
    detail_stages,
    intrinsic,
    offset,
    paper_stages,
    teacher_cache,
)
from polystyle.model.fistnet.adversary import WholeAdversary
from polystyle.model.fistnet.blending import strokes_in_colours
from polystyle.model.fistnet.identity import IdentityEmbedding
from polystyle.model.fistnet.network import style_names
from polystyle.model.fistnet.recipe import FUSIONS
from polystyle.model.fistnet.stage import TrainingContext
from polystyle.model.ops.pixels import resize, to_bytes, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.loop import backward
from polystyle.model.weights import records
from polystyle.runtime.drawing.colours import lightness

from commands import FACES, ROOT, nearest_photos

TINY = str(ROOT / "tests" / "stored" / "format-3" / "prior")
SHORT = {"batch": 1, "intrinsic_steps": 2, "structure_steps": 2, "style_steps": 3, "photos": 3}
SHORT |= {"precision": "float32"}
TEACHERS = [baselines.pencil, lambda face: face.flip(1), torch.neg]
FIRST = torch.tensor([0])


def quietly(*_):
    pass


def context_for(recipe, name=TINY, **changes):
    own, vgg = prior.load(name), loss_networks.vgg(records.VGG16, torch.device("cpu"))
    style_set = to_bytes(baselines.pencil(to_signed(own.pool[:2])))
    settings = replace(FUSIONS[recipe], **SHORT | {"offset_directions": 0} | changes)
    return TrainingContext(own, style_set, settings, 0, vgg, IdentityEmbedding(vgg))


@pytest.fixture(scope="module", params=["detail", "paper"])
def prepared(request):
    """A context, its intrinsic model, three teachers' drawings, and the module of its stages."""
    context = context_for(request.param)
    model, _ = intrinsic.train(context, quietly, None)
    model.named(model.bank)["offset"].normal_(0, 0.1)
    stages = detail_stages if context.recipe.detail else paper_stages
    return context, model, teacher_cache.prepare(context, TEACHERS, quietly), stages


def last_stage(prepared, **changes):
    context, model, taught, stages = prepared
    context = replace(context, recipe=replace(context.recipe, **changes))
    return stages.StyleStage(
        context, teacher_cache.with_teachers(colour_stage.begin(context, model), taught), taught
    )


def test_weights_of_zero_give_the_intrinsic_model_exactly(prepared, tmp_path):
    context, alone, taught, stages = prepared
    fistnet = colour_stage.begin(context, alone)
    stages.StructureStage(context, fistnet).train(quietly, None)
    stages.StyleStage(
        context, fistnet := teacher_cache.with_teachers(fistnet, taught), taught
    ).train(quietly, None)
    fistnet.model("abc").save(tmp_path, {})
    fused, face = Stylizer.load(tmp_path), context.photo()
    assert fused.names == ["a-b", "a-c", "b-c"]
    plain, encoded = alone(face, FIRST), fused.encode(face)
    assert fused.draw(*encoded, fused.with_rows(fused.bank[:1], fistnet.rows(0, 0))).equal(plain)
    for site in torch.eye(14).split(1):
        assert not fused.draw(*encoded, fused.with_rows(fused.bank[:1], site)).equal(plain)
    together = fused(face.expand(3, -1, -1, -1), torch.arange(3))
    torch.testing.assert_close(together[:1], fused(face, FIRST), atol=2e-3, rtol=0)
    assert not together[0].equal(together[1])


def test_a_stage_that_is_resumed_ends_as_an_unbroken_one(prepared, tmp_path):
    def stop(*_):
        raise KeyboardInterrupt

    history = (whole := last_stage(prepared)).train(quietly, None)
    with pytest.raises(KeyboardInterrupt):
        last_stage(prepared).train(stop, tmp_path / "checkpoint")
    resumed = last_stage(prepared)
    assert resumed.train(quietly, tmp_path / "checkpoint") == history
    found, wanted = (one.fistnet.extrinsic.state_dict() for one in (resumed, whole))
    torch.testing.assert_close(found, wanted, atol=0, rtol=0)


@pytest.mark.long
def test_each_stage_takes_a_step_in_bfloat16(prepared):
    context, model, _, stages = prepared
    low = {"precision": "bfloat16", "intrinsic_steps": 2, "structure_steps": 1, "style_steps": 2}
    context = replace(context, recipe=replace(context.recipe, **low))
    assert len(intrinsic.train(context, quietly, None)[1]) == 2
    assert stages.StructureStage(context, colour_stage.begin(context, model)).train(quietly, None)
    found, exact = (last_stage(prepared, **own).train(quietly, None) for own in (low, {}))
    assert found[0]["perceptual"] == pytest.approx(exact[0]["perceptual"], rel=0.1)


@pytest.mark.parametrize("gate", [True, False])
def test_only_the_extrinsic_path_learns_and_its_gate_only_if_asked(prepared, gate):
    before = {key: value.clone() for key, value in prepared[1].state_dict().items()}
    (stage := last_stage(prepared, gate=gate, style_steps=1)).train(quietly, None)
    torch.testing.assert_close(prepared[1].state_dict(), before, atol=0, rtol=0)
    assert any(branch.bias.any() for branch in stage.fistnet.extrinsic.branches) == gate


def test_a_teachers_code_is_guessed_from_the_faces(prepared):
    context, model, *_ = prepared
    own = torch.randn(300, 14, 16)
    theirs = [0.5 * own + 3, own.flip(2)]
    taught = teacher_cache.TeacherCache(None, torch.stack([own, *theirs]), torch.zeros(2, 14, 16))
    fistnet, new = (
        teacher_cache.with_teachers(colour_stage.begin(context, model), taught),
        torch.randn(1, 14, 16),
    )
    code, split = (
        fistnet.extrinsic.style_code(new, fistnet.gate((0, 1))),
        fistnet.extrinsic.spec.split,
    )
    wanted = torch.cat([0.5 * new[:, :split] + 3, new.flip(2)[:, split:]], 1)
    assert (code - wanted).abs().mean() < 0.1


def test_stage_one_passes_a_pictures_colours_on_with_no_training():
    context = context_for("detail", "mini", intrinsic_steps=0)
    model, _ = intrinsic.train(context, quietly, None)
    fistnet, face = colour_stage.begin(context, model), context.photo()
    for hue in torch.tensor([[0.3, 0, -0.3], [-0.15, 0, 0.15]]):
        code = model.backbone.encoder(0.5 * lightness(face) + hue[:, None, None])
        colours = fistnet.draw(model.encode(face), code, fistnet.rows(0, 1)).mean((0, 2, 3))
        assert (colours[0] - colours[2]) / (hue[0] - hue[2]) > 0.4


def test_the_offset_is_about_half_a_unit_on_the_fine_rows_alone():
    context = context_for("paper")
    generator = context.prior.backbone.generator
    lengths = offset.search(generator, context.identity, generator.usual_codes(1), 1).norm(dim=1)
    assert not lengths[:7].any()
    assert 0.4 < lengths[7:].min() <= lengths.max() < 1.6
    assert lengths[-1] != pytest.approx(1, abs=0.05)


def test_the_structure_loss_sees_only_the_coarse_layers_and_toonify_restores_them():
    plain, tuned = (prior.load(TINY).backbone.generator for _ in range(2))
    codes = plain.usual_codes(2)
    tuned.convs[-1].conv.weight.neg_()
    assert intrinsic.structure_loss(tuned, plain, codes) == 0
    fine_alone = tuned(codes)
    tuned.convs[0].conv.weight.neg_()
    assert intrinsic.structure_loss(tuned, plain, codes) > 0
    assert baselines.swap_layers(plain, tuned)(codes).equal(fine_alone)


def test_neither_side_of_the_contest_trains_the_other():
    adversary, drawn = WholeAdversary(prior.load(TINY).discriminator), torch.randn(2, 3, 256, 256)
    turns = adversary.own_losses(drawn.requires_grad_(), torch.randn_like(drawn), 0)
    assert [[*backward(own, "")] for own in turns] == [["critic"], ["critic", "r1"]]
    assert drawn.grad is None
    adversary.network.zero_grad()
    adversary.fooling(drawn).backward()
    assert drawn.grad.any()
    assert all(weight.grad is None for weight in adversary.network.parameters())


def test_the_papers_schedule_mixes_from_row_7_then_6_then_5():
    rows = [paper_stages.first_mixed_row(step, 2400) for step in range(2400)]
    assert rows == [7] * 200 + [6] * 200 + [5] * 2000


def test_a_blend_has_the_lines_of_one_and_the_colours_of_the_other():
    lines, colours = torch.zeros(1, 3, 256, 256), torch.zeros(1, 3, 256, 256)
    lines[..., 8::32] = -0.6
    colours[..., 8::32, :] = -0.6
    fused = strokes_in_colours(lines + 0.5, colours + torch.tensor([0.4, 0, -0.3])[:, None, None])
    assert fused[0, :, 24, 24].tolist() == pytest.approx([0.4, 0, -0.3], abs=0.02)
    assert fused[0, 1, 24, 40] < -0.3
    assert fused[0, 1, 40, 24] > -0.05


@given(st.integers(2, 6))
def test_each_pair_of_teachers_is_one_style(count):
    assert len(set(style_names("abcdef"[:count]))) == count * (count - 1) // 2


@pytest.mark.long
def test_a_fused_model_has_the_sets_manner_its_teachers_colours_and_the_person():
    def in_blue(face):
        return (lightness(face) + face.new_tensor([-0.4, 0, 0.5])[:, None, None]).clamp(-1, 1)

    steps = {"intrinsic_steps": 24, "structure_steps": 0, "style_steps": 24, "photos": 8}
    context = context_for("detail", "mini", precision="auto", **steps)
    model, _ = intrinsic.train(context, quietly, None)
    taught = teacher_cache.prepare(context, [baselines.pencil, in_blue], quietly)
    fistnet = teacher_cache.with_teachers(colour_stage.begin(context, model), taught)
    faces = to_signed(read_stack(FACES))
    wanted = strokes_in_colours(baselines.pencil(faces), in_blue(faces))

    def drawn_by(stylizer):
        with torch.no_grad():
            return torch.cat([stylizer(face, FIRST) for face in faces.split(1)])

    def miss(pictures, aim):
        return float(resize(pictures - aim, 64).abs().mean())

    untrained = drawn_by(fistnet.model(["pencil", "blue"]))
    detail_stages.StyleStage(context, fistnet, taught).train(quietly, None)
    alone, fused = drawn_by(model), drawn_by(fistnet.model(["pencil", "blue"]))

    assert miss(alone, baselines.pencil(faces)) < 0.25 * miss(faces, baselines.pencil(faces))
    assert miss(fused, wanted) < min(0.65 * miss(faces, wanted), 0.9 * miss(untrained, wanted))
    assert (fused[:, 2] - fused[:, 0]).mean() > 0.6 * (wanted[:, 2] - wanted[:, 0]).mean()
    assert nearest_photos(map(to_pillow, fused), FACES) == list(range(len(FACES)))

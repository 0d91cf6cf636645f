"""The bundled face network, on pictures whose truth is known, and its training."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from polystyle.components.media.stacks import read_stack
from polystyle.model import bundled_networks
from polystyle.model.faces import mesh, proportions, regions
from polystyle.model.faces.parsing import parse, yaw
from polystyle.model.ops.pixels import batch_of, to_signed
from polystyle.model.pretraining.faces import face_samples
from polystyle.runtime.request import REGION_NAMES

from commands import FACES


@pytest.fixture(scope="module")
def network():
    return bundled_networks.face_network()


@pytest.fixture(scope="module")
def faces():
    return to_signed(read_stack(FACES))


@pytest.fixture(scope="module")
def seen(network, faces):
    return parse(network, faces)


def test_it_is_small():
    assert sum(file.stat().st_size for file in bundled_networks.FOLDER.iterdir()) < 10**7


def test_each_points_twin_lies_opposite_it(network):
    assert [mesh.MIRRORED[twin] for twin in mesh.MIRRORED] == list(range(len(mesh.MEDIAPIPE)))
    for name in ("oval", "lips", "mouth", "nose"):  # a wrong twin would fold the mean's outline
        x, y, _ = network.mean_mesh[mesh.POINTS[name]].T
        turns = torch.complex(x - x.mean(), y - y.mean())
        assert ((turns.roll(-1) / turns).angle() > 0).all(), name


def test_parts_lie_where_the_mesh_says(seen):
    for part, point in {"irises": "left iris", "nose": "tip", "face": "right cheek"}.items():
        at = seen.mesh[:, None, mesh.POINTS[point][:1], :2]
        shares = torch.nn.functional.grid_sample(seen.share(part), at, align_corners=False)
        assert shares.min() > 0.7, part


@torch.no_grad()
def test_the_regions_share_a_picture_out(faces, seen):
    for names in (("face", "surround"), ("person", "background")):
        indices = (torch.full((len(faces),), REGION_NAMES.index(name)) for name in names)
        total = sum(regions.by_face_network(seen.parts, faces, one) for one in indices)
        assert (total - 1).abs().mean() < 0.02


def test_it_tells_glasses_teeth_and_the_deepest_skin(seen):
    assert (seen.share("glasses").mean((1, 2, 3)) > 0.02).tolist() == [0, 0, 0, 1, 0]
    assert seen.share("teeth").sum((1, 2, 3)).argmax() == 0
    assert seen.traits[2, 1] > 0.6 > 0.35 > seen.traits[[0, 3, 4], 1].max()


def test_a_dim_light_does_not_make_skin_deep(network, faces, seen):
    dim = parse(network, (faces + 1) * 0.65 - 1)
    assert (dim.traits[:, 1] - seen.traits[:, 1]).abs().max() < 0.04


def test_the_mesh_follows_a_moved_or_mirrored_face(network, faces, seen):
    moved = (
        parse(network, faces.roll((-9, 13), (2, 3))).mesh[..., :2] - torch.tensor([13, -9]) / 128
    )
    mirrored = parse(network, faces.flip(3)).mirrored().mesh[..., :2]
    for found in (moved, mirrored):
        assert (found - seen.mesh[..., :2]).norm(dim=2).mean() * 128 < 1.5
    assert yaw(seen.mesh)[2] > 0.05


def test_it_trusts_faces_and_art_and_nothing_else(network, seen, demo):
    art = [Image.open(file).resize((256, 256)) for file in (demo / "styles").iterdir()]
    nothing = [
        Image.new("RGB", (256, 256), "teal"),
        Image.effect_mandelbrot((256, 256), (-2, -1, 1, 1), 40),
    ]
    trust = parse(
        network, torch.cat([batch_of(one.convert("RGB")) for one in art + nothing])
    ).traits[:, 0]
    assert min(seen.traits[:, 0].min(), trust[:4].min()) > 0.9 > 0.1 > trust[4:].max()


@given(st.floats(-0.6, 0.6), st.floats(0.7, 1.4))
def test_a_turned_and_scaled_mean_face_has_no_proportions_of_its_own(network, turn, scale):
    rotation = torch.linalg.matrix_exp(turn * torch.tensor([[0, 0.2, 1], [-0.2, 0, 0], [-1, 0, 0]]))
    shape = proportions.frontal(scale * network.mean_mesh @ rotation + 0.1, network.mean_mesh)
    assert proportions.moves_towards(shape, network.mean_mesh).abs().max() < 0.01


def test_a_references_smile_is_not_passed_on(network):
    smiling = network.mean_mesh.clone()
    smiling[[mesh.POINTS["lips"][0], mesh.POINTS["lips"][6]], 1] -= 0.06
    moves = proportions.moves_towards(smiling, network.mean_mesh)
    shifts = proportions.shifts(network.mean_mesh[None], moves[None])[0, mesh.POINTS["lips"], 1]
    assert shifts.max() - shifts.min() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_changed_examples_keep_their_labels_in_place(faces, seen, seed):
    torch.manual_seed(seed)
    examples = face_samples.Examples(faces.clone(), seen.parts.clone(), seen.mesh.clone())
    face_samples.varied(examples, torch.ones(5, dtype=torch.bool), faces.flip(2))
    assert not examples.pictures.equal(faces)
    tip = examples.mesh[:, None, mesh.POINTS["tip"], :2]
    assert (
        torch.nn.functional.grid_sample(
            examples.share("nose", "cover"), tip, align_corners=False
        ).min()
        > 0.5
    )
    left, right = (
        examples.mesh[:, mesh.POINTS[f"{side} iris"][0], 0] for side in ("left", "right")
    )
    assert (left < right).all()

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from polystyle.components.media.stacks import read_stack
from polystyle.model.metrics.distances import Gaussian, frechet, kernel_distance
from polystyle.model.metrics.likeness import SelfSimilarity
from polystyle.model.multistyle.losses.contextual import column_maxima, contextual
from polystyle.model.ops.pixels import grey, to_signed
from polystyle.model.pretraining.faces.art_filters import soften
from polystyle.model.weights import fetch, records


@given(st.integers(0, 1000), st.integers(3, 40), st.integers(2, 12))
def test_frechet_agrees_with_the_matrix_root_formula(seed, count, width):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(count, width)), 2 * random.normal(size=(count + 5, width)) + 1
    first, second = np.cov(a.T), np.cov(b.T)
    root_trace = np.sqrt(scipy.linalg.eigvals(first @ second).real.clip(0)).sum()
    wanted = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(first + second) - 2 * root_trace
    found = frechet(Gaussian.fit(torch.tensor(a)), Gaussian.fit(torch.tensor(b)))
    assert found == pytest.approx(wanted, rel=1e-5)


def test_kid_on_a_case_worked_by_hand():
    a, b = torch.tensor([[0.0], [1.0]]), torch.tensor([[1.0], [2.0]])
    assert kernel_distance(a, b) == pytest.approx(1 + 27 - 2 * (1 + 1 + 8 + 27) / 4)


def test_kid_is_near_zero_only_for_one_distribution():
    a, b = torch.randn(2, 400, 16)
    assert abs(kernel_distance(a, b)) < 0.02 < kernel_distance(a, b + 0.5)


def test_the_contextual_loss_ignores_where_features_are():
    features = torch.randn(32, 8, 8)
    assert contextual(features.flip(1).roll(3, 2), features) == pytest.approx(0, abs=1e-3)
    assert contextual(torch.randn(32, 8, 8), features) > 1


@torch.no_grad()
def test_likeness_ranks_the_person_in_another_medium_above_a_strangers_photo(shared):
    faces = to_signed(read_stack(sorted((shared / "data" / "real-faces").iterdir())[:12]))
    pencil = (1 + 10 * (grey(faces) - soften(grey(faces), 6))).clamp(-1, 1)
    embed = SelfSimilarity(fetch.fetch(records.DINOV2), torch.device("cpu"))
    photos, drawings = embed(faces), embed(pencil)
    torch.testing.assert_close(F.normalize(photos), photos)
    assert (drawings @ photos.T).argmax(1).tolist() == list(range(12))
    assert ((drawings * photos).sum(1) > (photos @ photos.T).fill_diagonal_(-1).max(1).values).all()


@pytest.mark.parametrize("rows", [1, 7, 72, 256])
def test_column_maxima_are_pytorchs_own_even_among_ties(rows):
    table = torch.randint(20, (rows, 33)).float()
    torch.testing.assert_close(column_maxima(table), tuple(table.max(0)))


@pytest.mark.parametrize("likeness", [0, 1])
def test_the_contextual_loss_has_the_gradient_of_its_definition(likeness):
    wanted = torch.randn(16, 9, 9)
    found = (likeness * wanted[:, :8] + torch.randn(16, 8, 9)).requires_grad_()
    a, b = (
        torch.nn.functional.normalize(x.flatten(1).T - wanted.mean((1, 2))) for x in (found, wanted)
    )
    distances = 1 - a @ b.T
    affinity = ((1 - distances / (distances.min(1, keepdim=True).values + 1e-5)) / 0.5).softmax(1)
    plain, ours = -(affinity.max(0).values.mean() + 1e-5).log(), contextual(found, wanted)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, found) for loss in (ours, plain)))

"""NVIDIA's pickles give the same networks, and nothing in a pickle is run."""

import io
import os
import pickle
import random

import numpy as np
import pytest
import torch

from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.weights import inert_pickles, published
from polystyle.runtime.errors import PolystyleError

from nvidia_pickles import as_ada, as_tensorflow, dump

FORMS = [as_tensorflow, as_ada]


@pytest.fixture
def small():
    networks = {"g_ema": Generator(GeneratorSpec((8, 6, 4), 8, 2)), "d": Discriminator((8, 6, 4))}
    for parameter in (p for network in networks.values() for p in network.parameters()):
        parameter.data.normal_()
    return {name: network.state_dict() for name, network in networks.items()}


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def assert_gives(path, checkpoint):
    for network, wanted in zip(published.read_stylegan2(path), ("g_ema", "d"), strict=True):
        torch.testing.assert_close(network.state_dict(), checkpoint[wanted], atol=1e-6, rtol=0)


@pytest.mark.parametrize("form", FORMS)
def test_a_pickle_gives_the_networks_that_it_was_made_from(form, small, tmp_path):
    assert_gives(dump(form(small), tmp_path / "small.PKL"), small)


@pytest.mark.parametrize("form", FORMS)
def test_so_does_one_of_the_published_size(form, stand_in, tmp_path):
    checkpoint = torch.load(stand_in("stylegan2-256"), weights_only=True)
    assert_gives(dump(form(checkpoint), tmp_path / "church.pkl"), checkpoint)


def test_a_generator_keeps_the_clamp_that_it_was_trained_with(small, tmp_path):
    generator, _ = published.read_stylegan2(dump(as_ada(small, conv_clamp=0.5), tmp_path / "a.pkl"))
    assert generator.draw(generator.to_s(generator.random_codes(2))).features.abs().max() == 0.5


@pytest.mark.parametrize("form", FORMS)
def test_a_generator_of_another_design_is_refused(form, small, tmp_path):
    with pytest.raises(PolystyleError, match="another resample_filter"):
        published.read_stylegan2(dump(form(small, resample_filter=[1, 2, 1]), tmp_path / "a.pkl"))


def test_a_pickle_that_names_anything_else_is_refused_and_not_run(small, tmp_path):
    trap, hidden = Call(os.mkdir, str(tmp_path / "ran")), io.BytesIO()
    torch.save(trap, hidden)
    with pytest.raises(PolystyleError, match=r"names '\w+\.mkdir'"):
        published.read_stylegan2(dump(as_ada(small) | {"extra": trap}, tmp_path / "a.pkl"))
    inside_a_tensor = Call(torch.storage._load_from_bytes, hidden.getvalue())
    raw_pointers = Call(np.ndarray, (1,), np.dtype(object), b"\1" * 8)
    for content in ({"G_ema": inside_a_tensor}, (raw_pointers,) * 3):
        with pytest.raises(PolystyleError, match="no whole StyleGAN2 pickle"):
            published.read_stylegan2(dump(content, tmp_path / "a.pkl"))
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_from_before_pytorch_1_6_is_read_whole_and_not_run(small, tmp_path):
    file, table = tmp_path / "old.pt", torch.arange(12).view(3, 4)
    others = {"views": [table.T, table[1:, 2]], "half": table.half(), "none": torch.empty(0)}
    others |= {"norm": torch.nn.BatchNorm1d(2).state_dict(), "flags": table > 4, "step": 7}
    torch.save(small | others, file, _use_new_zipfile_serialization=False)
    assert_gives(file, small)
    torch.testing.assert_close(inert_pickles.load_torch(file), small | others, rtol=0, atol=0)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(PolystyleError, match="cut off"):
        published.read_stylegan2(file)
    trap = Call(os.mkdir, str(tmp_path / "ran"))
    torch.save(small | {"extra": trap}, file, _use_new_zipfile_serialization=False)
    with pytest.raises(PolystyleError, match="never run"):
        published.read_stylegan2(file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_off_anywhere_gets_a_message(form, small, tmp_path):
    whole = (file := dump(form(small), tmp_path / "a.pkl")).read_bytes()
    for content in (
        pickle.dumps([]),
        *(whole[:n] for n in random.Random(0).sample(range(len(whole)), 20)),
    ):
        file.write_bytes(content)
        with pytest.raises(PolystyleError, match="download it again"):
            published.read_stylegan2(file)

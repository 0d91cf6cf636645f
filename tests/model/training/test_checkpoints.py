import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from polystyle.model.training import checkpoints
from polystyle.model.training.checkpoints import Checkpointer, checkpoint_in, part_of
from polystyle.model.training.loop import backward, seed_for, train_steps
from polystyle.model.training.optimizers import Optimizers
from polystyle.runtime.errors import LossNotFinite


def train(file, stop=None):
    """Batch statistics and a fused optimiser on weights with their channels last: all must be restored."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
    network.to(memory_format=torch.channels_last)
    optimizer = Optimizers(torch.optim.AdamW(network.parameters(), 0.1, fused=True))

    def take_step(step):
        if step == stop:
            raise InterruptedError
        torch.manual_seed(seed_for(step))
        losses = backward({"loss": (network(torch.randn(2, 3, 8, 8)) - 1).relu().mean()}, "")
        optimizer.step()
        return losses

    checkpointer = Checkpointer(file, {"main": optimizer}, network)
    train_steps(checkpointer, 6, take_step, lambda *_: None)
    return network.state_dict(), checkpointer.history


@settings(max_examples=10)
@given(st.sets(st.integers(0, 5)))
def test_a_training_that_is_broken_anywhere_ends_as_an_unbroken_one(tmp_path_factory, stops):
    file = tmp_path_factory.mktemp("training") / "a.checkpoint"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoints, "WORK_PER_SAVE", 0)
        for stop in sorted(stops):
            with pytest.raises(InterruptedError):
                train(file, stop)
        resumed = train(file, stop=max(stops, default=0) - 1)  # it would stop if it began again
    torch.testing.assert_close(resumed, train(None), rtol=0, atol=0)


def test_old_checkpoints_of_others_go_and_a_diverged_ones_own(tmp_path):
    for name in ("old", "recent", "own-1"):
        (file := tmp_path / f"{name}.checkpoint").touch()
        os.utime(file, None if name == "recent" else (0, 0))
    with pytest.raises(LossNotFinite), checkpoint_in(tmp_path, "own") as own:  # noqa: PT012
        assert part_of(own, 1).exists()
        raise LossNotFinite
    assert [file.stem for file in tmp_path.iterdir()] == ["recent"]

"""Training the detector on ordinary pictures, to say what a teacher said of them."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.detector import Detector
from polystyle.model.pretraining.faces.detector_samples import Labelled, Sampler
from polystyle.model.training.checkpoints import Checkpointer
from polystyle.model.training.loop import Report, backward, seed_for, train_steps
from polystyle.model.training.optimizers import Optimizers, warm_then_fall

STEPS, RATE = 18_000, 2e-3
MOSAICS = (3, 3, 2, 2)  # the crops across each of a batch's


def train_detector(
    pictures: Sequence[Labelled], mobilenet: Mapping[str, Tensor], checkpoint: Path, length: float,
    report: Report,
) -> Detector:  # fmt: skip
    """It starts from ImageNet weights."""
    torch.manual_seed(0)
    detector, sampler, steps = Detector(), Sampler(pictures), max(1, round(length * STEPS))
    detector.trunk.load_state_dict({key: mobilenet[key] for key in detector.trunk.state_dict()})
    assert detector.cells.bias is not None
    detector.cells.bias.data = torch.tensor([-math.log(99), 0, 0, 1, 0])  # few cells hold a face
    detector.to(memory_format=torch.channels_last).stem.eval().requires_grad_(False)
    learned = [one for one in detector.parameters() if one.requires_grad]
    optimizer = Optimizers(
        torch.optim.AdamW(learned, RATE, (0.9, 0.99), weight_decay=0.03, fused=True)
    )

    def take_step(step: int) -> dict[str, float]:
        random = np.random.default_rng(seed_for(0, "detector", step))
        mosaics = [sampler.mosaic(across, random) for across in MOSAICS]
        pixels, targets, weights = (
            torch.from_numpy(np.stack(one)) for one in zip(*mosaics, strict=True)
        )
        values = backward(
            _losses(detector(pixels.permute(0, 3, 1, 2)), targets, weights),
            f"step {step} of the detector",
        )
        optimizer.step(warm_then_fall(step, steps, fall=0.8))
        return values

    train_steps(
        Checkpointer(checkpoint, {"detector": optimizer}, detector), steps, take_step, report
    )
    return detector.eval()


def _losses(cells: Tensor, targets: Tensor, weights: Tensor) -> dict[str, Tensor]:
    logits, faces = cells[:, 0], targets[:, 0]
    count = (weights * faces).sum().clamp(min=1)
    surprise = F.binary_cross_entropy_with_logits(logits, faces, reduction="none")
    misses = F.smooth_l1_loss(cells[:, 1:], targets[:, 1:], reduction="none", beta=0.05).sum(1)
    return {
        "face": (weights * surprise * (logits.sigmoid() - faces).abs()).sum()
        / count,  # a focal loss
        "frame": 0.7 * (weights * faces * misses).sum() / count,
    }

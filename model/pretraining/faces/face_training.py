"""Training the face network on other models' labels."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces import proportions
from polystyle.model.faces.face_network import FaceNetwork, FacePrediction
from polystyle.model.faces.mesh import GLASSES, PARTS, POINTS
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.pretraining.faces.art_filters import clutter
from polystyle.model.pretraining.faces.face_samples import Examples, varied
from polystyle.model.pretraining.faces.pseudo_labels import Labels
from polystyle.model.training.checkpoints import Checkpointer
from polystyle.model.training.loop import Report, backward, seed_for, train_steps
from polystyle.model.training.optimizers import Optimizers, warm_then_fall

STEPS, BATCH, RATE = 6000, 12, 2e-3
# Small parts would otherwise be lost in the mean.
PART_WEIGHTS = {
    "hat": 1.5,
    "beard": 1.5,
    "brows": 3,
    "whites": 6,
    "irises": 6,
    "lips": 3,
    "teeth": 4,
}
_WEIGHTS = torch.tensor([PART_WEIGHTS.get(name, 1.0) for name in PARTS])


def train_face_network(
    pixels: Tensor,
    parts: Tensor,
    labels: Labels,
    resnet18: Mapping[str, Tensor],
    checkpoint: Path,
    *,
    length: float,
    report: Report,
) -> FaceNetwork:
    """Trains on aligned pictures (uint8 [N, 3, 256, 256]), going on from `checkpoint` if it exists."""
    torch.manual_seed(0)
    network = FaceNetwork().to(memory_format=torch.channels_last)
    network.load_state_dict(resnet18, strict=False)
    real = labels.mesh[labels.meshed & ~labels.art]
    network.mean_mesh, network.variations = proportions.of_real_faces(real, len(network.variations))
    groups = [
        {"params": [p for name, p in network.named_parameters() if (name in resnet18) == old], "lr": rate}
        for old, rate in ((True, RATE / 2), (False, RATE))
    ]  # fmt: skip
    optimizer = Optimizers(
        torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.05, fused=True)
    )
    steps = max(1, round(length * STEPS))
    # Art, hats, beards and dark skin are scarce, so they are shown more often.
    odds = (
        1 + 2.5 * labels.art + 2 * (labels.has("hat") | labels.has("beard") | (labels.skin > 0.6))
    )

    def take_step(step: int) -> dict[str, float]:
        torch.manual_seed(seed_for(0, "face network", step))
        chosen, grounds = odds.multinomial(BATCH, True), _grounds(pixels, labels)
        examples = Examples(to_signed(pixels[chosen]), parts[chosen] / 255, labels.mesh[chosen])
        photos = varied(examples, ~labels.art[chosen], grounds)
        if step % 2:  # a picture with no face, and no parts to learn
            examples.pictures[0] = augment.sometimes(0.3, clutter(grounds[-1:]), grounds[-1:])
            examples.parts[0], examples.mesh[0], photos[0] = 0, torch.nan, False
        with hardware.autocast(pixels.device):
            prediction = network(examples.pictures)
        losses = _losses(prediction, examples, labels.skin[chosen].where(photos, torch.nan))
        values = backward(losses, f"step {step} of the face network")
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimizer.step(warm_then_fall(step, steps, fall=0.7))
        return values

    train_steps(Checkpointer(checkpoint, {"face": optimizer}, network), steps, take_step, report)
    with torch.no_grad():  # the weights would otherwise make small parts spread
        assert network.parts.bias is not None
        network.parts.bias[: 4 * GLASSES] -= 0.7 * _WEIGHTS.log().repeat_interleave(4)
    return network.eval()


def _grounds(pixels: Tensor, labels: Labels) -> Tensor:
    """Corners of pictures, enlarged. Synthetic faces stand before a blur, so most are from art."""
    chosen = augment.mirror(to_signed(pixels[(1.0 + 30 * labels.art).multinomial(BATCH, True)]))
    corners = augment.sometimes(0.5, chosen[:, :, :64, :64], chosen[:, :, -64:, :64].flip(2))
    wide = torch.cat([corners, corners.flip(3)], 3)
    return resize(torch.cat([wide, wide.flip(2)], 2), chosen.shape[-1])


def _losses(prediction: FacePrediction, wanted: Examples, skin: Tensor) -> dict[str, Tensor]:
    meshed, has_parts = wanted.mesh[:, 0, 0].isfinite(), wanted.parts[:, :, 0, 0].sum(1) > 0
    # Without a mesh, the teacher has called the eyes and lips skin.
    shares = (
        wanted.parts[:, :GLASSES]
        * _WEIGHTS[:, None, None]
        * torch.where(meshed, 1, 0.2)[:, None, None, None]
    )
    glasses = F.binary_cross_entropy_with_logits(
        prediction.parts[:, GLASSES], wanted.parts[:, GLASSES]
    )
    gaps = prediction.mesh[meshed] - wanted.mesh[meshed]
    misses, care = gaps[..., :2].norm(dim=2), torch.ones(gaps.shape[1])
    care[
        [n for name, own in POINTS.items() if name.endswith(("eye", "iris", "mouth")) for n in own]
    ] = 2
    doubt, rated = prediction.doubt[meshed], skin.isfinite()

    known = 1.0 * (meshed | ~has_parts)  # a face that MediaPipe missed is still a face

    def mean(values: Tensor) -> Tensor:
        return values.sum() / max(1, values.numel())

    return {
        "parts": -(shares * prediction.parts[:, :GLASSES].log_softmax(1)).sum(1).mean()
        + 2 * glasses,
        "mesh": mean(12 * care * misses + 3 * gaps[..., 2].abs()),
        "doubt": 0.03 * mean(misses.detach() / doubt + (doubt / 0.02).log()),
        "face": 0.1 * F.binary_cross_entropy_with_logits(prediction.face, 1.0 * meshed, known),
        "skin": 1.5 * mean((prediction.skin[rated] - skin[rated]).abs()),
    }

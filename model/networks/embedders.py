"""The image encoders that Mind the Gap and OneshotCLIP steer by: CLIP, or DINOv2-small in its place."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

DINO_PATCHES = 7  # as many as CLIP's ViT-B/32 sees


class Clip(nn.Module):
    """OpenAI's ViT-B image tower, from a file in OpenCLIP's layout."""

    def __init__(self, path: Path) -> None:
        import timm
        from timm.models.vision_transformer import checkpoint_filter_fn

        super().__init__()
        with safe_open(path, "pt") as file:
            weights = {k: file.get_tensor(k) for k in file.keys() if k.startswith("visual.")}  # noqa: SIM118
        patch = weights["visual.conv1.weight"].shape[-1]
        self.vit = timm.create_model(
            f"vit_base_patch{patch}_clip_quickgelu_224", num_classes=512, weight_init="skip"
        )
        self.vit.load_state_dict(checkpoint_filter_fn(weights, self.vit))
        self.colours = (timm.data.OPENAI_CLIP_MEAN, timm.data.OPENAI_CLIP_STD)

    def forward(self, pictures: Tensor) -> Tensor:
        mean, spread = pictures.new_tensor(self.colours)[:, :, None, None]
        seen = F.interpolate(pictures, 224, mode="bilinear", antialias=True)
        return self.vit(((seen + 1) / 2 - mean) / spread)


class DinoSummary(nn.Module):
    def __init__(self, path: Path) -> None:
        from polystyle.model.networks.dino import Dino

        super().__init__()
        # A small crop is not enlarged: it holds no more than a few patches' worth.
        self.whole, self.crop = Dino(path, DINO_PATCHES), Dino(path, 2)

    def forward(self, pictures: Tensor) -> Tensor:
        return (self.crop if pictures.shape[-1] <= 32 else self.whole).tokens(pictures)[:, 0]


class Embedder(nn.Module):
    def __init__(self, encoders: Sequence[nn.Module]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.eval().requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures in -1..1 to unit vectors [B, encoders, width]."""
        found = [encoder(pictures.float()).float() for encoder in self.encoders]
        return F.normalize(torch.stack(found, 1), dim=2)

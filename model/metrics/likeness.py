"""Likeness scorers. Each maps aligned faces to unit vectors, whose dot product is the score."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.arcface import ArcFace
from polystyle.model.networks.vgg import imagenet_normalize

# From the keys of the makers' file to timm's.
_RENAMES = {
    r"embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"embeddings\.position_embeddings": "pos_embed",
    r"embeddings\.": "",
    r"encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"attention\.attention": "attn",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"^layernorm": "norm",
}


def read_arcface(path: Path) -> ArcFace:
    network = ArcFace()
    network.load_state_dict(torch.load(path, "cpu", weights_only=True))
    return network.eval()


class SelfSimilarity(nn.Module):
    """Which parts of a picture DINOv2-small finds alike: its structure, whatever its style."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        weights = {}
        for key, value in load_file(path).items():
            for old, new in _RENAMES.items():
                key = re.sub(old, new, key)
            weights[key] = value
        for key in [key for key in weights if ".query." in key]:
            parts = [weights.pop(key.replace("query", part)) for part in ("query", "key", "value")]
            weights[key.replace("query", "qkv")] = torch.cat(parts)
        del weights["mask_token"]
        self.vit = VisionTransformer(
            518, 14, num_classes=0, embed_dim=384, num_heads=6, init_values=1.0, weight_init="skip"
        )
        self.vit.load_state_dict(weights)
        self.vit.set_input_size((224, 224))
        self.eval()

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures in -1..1 to [B, 256 * 256]; a dot product is a Pearson correlation."""
        small = F.interpolate(pictures, size=(224, 224), mode="bilinear", antialias=True)
        patches = self.vit.forward_features(imagenet_normalize(small))[:, 1:]  # [B, 256, 384]
        patches = F.normalize(patches - patches.mean(1, keepdim=True), dim=2)
        similarities = (patches @ patches.mT).flatten(1)
        return F.normalize(similarities - similarities.mean(1, keepdim=True))

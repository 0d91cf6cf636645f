"""DINOv2-small, which knows the parts of a picture whatever its style."""

import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.vgg import imagenet_normalize
from polystyle.model.ops import hardware

PATCH, WIDTH = 14, 384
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


class Dino(nn.Module):
    def __init__(self, path: Path, patches: int) -> None:
        """It looks at a picture as `patches` x `patches` squares."""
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
            518, PATCH, num_classes=0, embed_dim=WIDTH, num_heads=6, init_values=1.0, weight_init="skip"
        )  # fmt: skip
        self.vit.load_state_dict(weights)
        self.patches, self.size = patches, (PATCH * patches,) * 2
        self.vit.set_input_size(self.size)
        self.eval().requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        """Square pictures in -1..1 to [B, WIDTH, patches, patches]."""
        return self._as_maps(self.tokens(pictures))

    def _as_maps(self, tokens: Tensor) -> Tensor:
        return tokens[:, 1:].mT.unflatten(2, (self.patches, self.patches))

    def quickly(self, pictures: Tensor) -> Tensor:
        return self._as_maps(self.quick_tokens(pictures))

    def quick_tokens(self, pictures: Tensor) -> Tensor:
        """As `tokens`, in bfloat16 where that is fast. On a processor, fused attention then is not."""
        slow = pictures.device.type == "cpu" and hardware.has_fast_bfloat16(pictures.device)
        for block in self.vit.blocks:
            block.attn.fused_attn = not slow
        with hardware.autocast(pictures.device):
            return self.tokens(pictures).float()

    def tokens(self, pictures: Tensor) -> Tensor:
        """[B, 1 + patches ** 2, WIDTH]. The first sums the picture up."""
        seen = F.interpolate(pictures, size=self.size, mode="bilinear", antialias=True)
        return self.vit.forward_features(imagenet_normalize(seen))

"""The loss on other faces: each must take on the reference's look and stay itself."""


import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.networks.vgg import Vgg
from polystyle.model.pixels import resize

K = dict(
    pos=0.4,
    gram=1.0,
    swd=1.0,
    rgb=1.0,
    nn=1.0,
    cg=0.5,
    face=2.0,
    lum=0.0,
    npos=0.1,
    keep=0.3,
    warp=0.03,
    blur=4,
)
TAPS = ("relu1_1", "relu2_1", "relu3_1")
CROP, SAMPLES, DIRECTIONS = 128, 1024, 64


def points(maps: Tensor) -> Tensor:
    """[B, C, H, W] to [B * H * W, C]."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def places(side: int, device) -> Tensor:
    line = (torch.arange(side, device=device) + 0.5) * 2 / side - 1
    return torch.stack([line.abs().expand(side, -1), line[:, None].expand(-1, side)], 2)


def gram(x: Tensor) -> Tensor:
    return (x.T @ x).float() / len(x)


class Look:
    @torch.no_grad()
    def __init__(self, reference: Tensor, vgg: Vgg) -> None:
        half = resize(reference, CROP)
        self.far = [points(m) for m in (half, *vgg(half, TAPS))]
        self.far_gram = [gram(x) for x in self.far]
        self.spread = [x.float().var(0).mean().sqrt() + 0.02 for x in self.far]
        near = [points(m) for m in vgg(reference, TAPS)]
        self.near_gram = [gram(x) for x in near]
        self.mean = near[-1].float().mean(0)
        self.strokes = near[-1]
        self.keys = F.normalize(near[-1].float() - self.mean).to(near[-1].dtype)


def structure(features: Tensor) -> Tensor:
    x = points(features).float()
    x = x - x.mean(0)
    return x / (x.var(0) + 0.1 * x.var(0).mean() + 1e-6).sqrt()


def sliced(found: Tensor, wanted: Tensor, spread: Tensor, pos: float) -> Tensor:
    chosen = torch.randperm(len(found))[:SAMPLES]
    where = places(int(len(found) ** 0.5), found.device).flatten(0, 1)[chosen]
    with torch.autocast(found.device.type, enabled=False):
        directions = F.normalize(torch.randn(DIRECTIONS, found.shape[1], device=found.device))
        offset = pos * torch.randn(DIRECTIONS, 2, device=found.device) @ where.T
        a, b = (
            (directions @ x[chosen].float().T / spread + offset).sort().values
            for x in (found, wanted)
        )
        return (a - b).square().mean().add(1e-6).sqrt()


def gram_error(x: Tensor, wanted: Tensor) -> Tensor:
    return (gram(x) - wanted).norm() / wanted.norm()


def unpaired_losses(
    drawn: Tensor, content: Tensor, look: Look, vgg: Vgg, recipe: Recipe
) -> dict[str, Tensor]:
    half = resize(drawn, CROP)
    maps = vgg(half, TAPS)
    far = [points(m) for m in (half, *maps)]
    w = (K["rgb"], 0.5, 1, 1)
    swd = sum(k * sliced(x, y, s, K["pos"]) for k, x, y, s in zip(w, far, look.far, look.spread))
    grams = sum(k * gram_error(x, g) for k, x, g in zip((0.5, 1, 2), far[1:], look.far_gram[1:]))
    weight = points(1 + K["face"] * augment.oval(content, 0.5, 0.6)[None, None])
    losses = {
        "swd": K["swd"] * swd,
        "gram": K["gram"] * grams,
        "content": recipe.content_weight
        * ((structure(maps[-1]) - structure(content)).abs() * weight).mean(),
    }
    top, left = (4 * torch.randint((drawn.shape[-1] - CROP) // 4 + 1, (2,))).tolist()
    near = [points(m) for m in vgg(drawn[:, :, top : top + CROP, left : left + CROP], TAPS)]
    queries = F.normalize(near[-1].float() - look.mean)
    with torch.no_grad():
        all_places = places(drawn.shape[-1] // 4, drawn.device)
        own = all_places[top // 4 : (top + CROP) // 4, left // 4 : (left + CROP) // 4].flatten(0, 1)
        all_places = all_places.flatten(0, 1)
        k = K["npos"]
        q = torch.cat([queries, 2 * k * own, -k * torch.ones_like(own[:, :1])], 1)
        keys = torch.cat(
            [look.keys.float(), all_places, all_places.square().sum(1, keepdim=True)], 1
        )
        best = (q @ keys.T).float().argmax(1)
    losses["strokes"] = K["nn"] * 4 * (1 - (queries * look.keys[best]).sum(1)).mean()
    losses["near"] = K["cg"] * sum(
        k * gram_error(x, g) for k, x, g in zip((0.5, 1, 2), near, look.near_gram)
    )
    return losses

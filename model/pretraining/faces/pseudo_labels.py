"""Parts to learn from: a small head on DINOv2, fitted to the patches that other labels make sure of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.faces.face_network import BROAD_PARTS, PARTS_SIZE, PatchHead
from polystyle.model.faces.mesh import PARTS, POINTS
from polystyle.model.faces.parsing import follow_edges, polygon
from polystyle.model.networks.dino import Dino
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.training.loop import Report

FITTED_ON, STEPS, BATCH = 150, 800, 2048  # pictures of each kind; the head's steps and patches
# For each tag, the odds under which a picture lacks it, and those over which it has it.
TAGS = {
    "hat": (0.5, 0.9),
    "beard": (0.2, 0.7),
    "glasses": (0.35, 0.55),
    "bald": (0.3, 0.9),
    "sculpture": (0.6, 0.92),
}
UNKNOWN = -1


class Labels(NamedTuple):
    """What other models say of N pictures: see `components/training/face_labels.py`. NaN is unknown."""

    mesh: Tensor  # [N, points, 3]
    person: Tensor  # [N, 256, 256], uint8
    tags: Tensor  # [N, TAGS]
    skin: Tensor  # [N]
    art: Tensor  # [N], bool

    @property
    def meshed(self) -> Tensor:
        return self.mesh[..., 0, 0].isfinite()

    def has(self, tag: str) -> Tensor:
        return self.tags[..., list(TAGS).index(tag)] > TAGS[tag][1]

    def lacks(self, tag: str) -> Tensor:
        return self.tags[..., list(TAGS).index(tag)] < TAGS[tag][0]


@torch.no_grad()
def describe(pixels: Tensor, dino: Dino, report: Report) -> Tensor:
    """Aligned pictures, uint8 [N, 3, size, size], to their patches' features [N, C, 32, 32]."""
    features = []
    for done, one in enumerate(pixels, 1):
        features.append(dino.quickly(to_signed(one[None])).half())
        report(done, len(pixels), {})
    return torch.cat(features)


def fit_head(pixels: Tensor, features: Tensor, labels: Labels, length: float = 1) -> PatchHead:
    steps = max(1, round(length * STEPS))
    torch.manual_seed(0)
    kinds = [*map(labels.has, TAGS), labels.art, ~labels.art, labels.skin > 0.6]
    order = torch.randperm(len(features))
    chosen = torch.cat(
        [order[(kind & labels.meshed)[order]][:FITTED_ON] for kind in kinds]
    ).unique()
    head, rows, parts, glasses = PatchHead(), [], [], []
    for n in chosen.tolist():
        own = head.centred(features[n, None].float())[0]
        part, worn = _sure_patches(pixels[n], own.shape[-1], Labels(*(one[n] for one in labels)))
        rows.append(own.flatten(1).T.half())
        parts.append(part.flatten())
        glasses.append(worn.flatten())
    patches, part, worn = torch.cat(rows), torch.cat(parts), torch.cat(glasses)
    # The features also tell where a patch lies. So a part is shown more often where it is rare.
    side = features.shape[-1]
    cell = torch.arange(side) * 8 // side
    kind = (part + 1) * 64 + (8 * cell[:, None] + cell).flatten().repeat(len(chosen))
    order = ((kind.bincount() + 200.0)[kind] ** -0.8).multinomial(steps * BATCH, True)
    optimizer = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.3)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 2e-3 * (1 - step / steps)
        picked = order[step * BATCH :][:BATCH]
        logits, known = head.layers(F.dropout(patches[picked].float(), 0.2)), worn[picked] >= 0
        loss = F.cross_entropy(logits[:, :-1], part[picked], ignore_index=UNKNOWN)
        on = worn[picked][known].float()
        loss = loss + F.binary_cross_entropy_with_logits(logits[known, -1], on, 1 + 2 * on)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    _fit_sculpture(head.sculpture, features.mean((2, 3)).float(), labels)
    return head.eval().requires_grad_(False)


@torch.no_grad()
def _fit_sculpture(layer: nn.Linear, summaries: Tensor, labels: Labels) -> None:
    """By ridge regression, to 1 for a sculpture and 0 for other art."""
    known = labels.art & (labels.has("sculpture") | labels.lacks("sculpture"))
    rows = F.pad(summaries[known], (0, 1), value=10)
    ridge = 100 * torch.eye(rows.shape[1])
    fitted = torch.linalg.solve(
        rows.T @ rows + ridge, rows.T @ labels.has("sculpture")[known].float()
    )
    layer.weight[0], layer.bias[0] = fitted[:-1], 10 * fitted[-1]


def _grown(mask: Tensor, by: int) -> Tensor:
    return F.max_pool2d(mask[None].float(), 2 * by + 1, 1, by)[0] > 0.5


def _places(side: int) -> tuple[Tensor, Tensor]:
    line = (torch.arange(side) + 0.5) * 2 / side - 1
    return line.expand(side, -1), line[:, None].expand(-1, side)


def _sure_patches(pixels: Tensor, side: int, labels: Labels) -> tuple[Tensor, Tensor]:
    """For one picture, each patch's broad part and whether it shows glasses, or else UNKNOWN."""
    mesh, has, lacks, photo = labels.mesh, labels.has, labels.lacks, ~labels.art
    (x, y), person = _places(side), resize(labels.person[None, None] / 255, side)[0, 0]
    oval, lips = (polygon(mesh[POINTS[name]], side) for name in ("oval", "lips"))
    top, chin = mesh[POINTS["oval"][0]], mesh[POINTS["oval"][9]]
    eyes = mesh[[POINTS["left iris"][0], POINTS["right iris"][0]]]
    eye_line, nose = eyes[:, 1].mean(), mesh[POINTS["nose"][4]]
    inside, outside, on_person = oval > 0.95, oval < 0.05, ~_grown(person < 0.6, 1)
    light = (resize(pixels[None] / 255, side)[0] + 0.06).log()
    colours = torch.cat([light.mean(0, keepdim=True), 5 * light.diff(dim=0)])

    def unlike(sample: Tensor, first: int = 0) -> Tensor:
        """How far each patch's colour is from all but the nearest few of these."""
        gaps = torch.cdist(colours[first:].flatten(1).T, colours[first:, sample].T)
        return F.pad(gaps, (0, 4), value=9).kthvalue(4).values.view(side, side)

    jaw = inside & (y > nose[1] + 0.03)
    cheeks = inside & (y > eye_line + 0.08) & ~jaw
    crown = on_person & (y < top[1] - (0.12 if has("hat") else 0.24))
    from_skin, from_skin_hue, from_crown = unlike(cheeks), unlike(cheeks, 1), unlike(crown)
    skin_like = (from_skin < 0.3) & (from_crown > 1.5 * from_skin)
    bare_head, beside = lacks("hat") & lacks("bald"), ~_grown(oval > 0.05, 2)
    # Hair is long on a side where its colour hangs beside the mouth, clear of the jaw.
    level = beside & (person > 0.8) & (y > nose[1]) & (y < nose[1] + 0.25)
    hanging = level & (from_crown < 0.45)
    sides = [x < chin[0], x >= chin[0]]
    long = sum(one & ((hanging & one).sum() >= 7) for one in sides) > 0
    short = sum(one & ((level & one).sum() <= 1) for one in sides) > 0
    from_locks = unlike(crown | hanging & long)
    locks = long & (person > 0.8) & (y > top[1]) & ((x - chin[0]).abs() > 0.42)
    locks &= beside & (y < chin[1] - 0.15) | outside & (from_locks < 0.22) & (from_skin > 0.15)
    locks |= (
        (person > 0.8) & (y < eye_line - 0.2 * inside) & (from_crown < 0.3) & (from_skin > 0.45)
    )
    body = (person > 0.9) & outside & (y > 0.75) & (from_skin_hue > 0.55)
    body &= ((x - chin[0]).abs() > 0.45) | beside & (from_skin_hue > 1.1)
    neck = outside & (person > 0.9) & (y > nose[1] + 0.2) & ((x - chin[0]).abs() < 0.42)
    ears = short & outside & (person > 0.85) & (y > eye_line) & (y < nose[1]) & (from_skin < 0.4)
    forehead = (y < eye_line) & (person > 0.9) & ((x - top[0]).abs() < 0.4) & skin_like
    throat = (y < chin[1] + 0.12) & ((x - chin[0]).abs() < 0.3) & (from_skin_hue < 0.8)
    chin_or_neck = jaw | neck & (throat | photo & (from_skin_hue < 0.45) & (short | skin_like))
    whiskers = (
        (y > nose[1] + 0.34)
        | (from_skin > 0.3)
        | ((x - nose[0]).abs() < 0.14) & (y < nose[1] + 0.13)
    )
    sure = {
        "background": (person < 0.1) & (photo | ~_grown(person > 0.1, 1)) & outside,
        "clothes": body & (short | (from_locks > 0.6)),
        "hair": (crown & (from_skin > 0.2) | locks & photo) & bare_head,
        "hat": crown & has("hat"),
        "skin": cheeks | inside & (lips > 0.6) | chin_or_neck & lacks("beard") | forehead & lacks("hat"),
        "beard": jaw & (lips < 0.3) & whiskers & has("beard"),
    }  # fmt: skip
    sure["skin"] |= ears & photo | crown & has("bald") & (from_skin < 0.4)
    if labels.art:  # the selfie model is often lost in a painting, and then outlines only the face
        sure["background"] &= (x.abs() > 0.75) & (y < 0.3) & lacks("hat")
    part = torch.full((side, side), UNKNOWN)
    for name, where in sure.items():
        part[where] = BROAD_PARTS.index(name)
    to_an_eye = torch.hypot((x[..., None] - eyes[:, 0]) / 1.4, y[..., None] - eyes[:, 1] - 0.02)
    near = to_an_eye.amin(-1)
    worn = torch.where((near > 0.26) | lacks("glasses"), 0, UNKNOWN)
    return part, torch.where((near < 0.15) & has("glasses"), 1, worn)


@torch.no_grad()
def parts_of(pixels: Tensor, features: Tensor, labels: Labels, head: PatchHead) -> Tensor:
    """One picture's parts and glasses, uint8 [parts + 1, PARTS_SIZE, PARTS_SIZE]."""
    side, mesh = PARTS_SIZE, labels.mesh
    logits = F.interpolate(head(features[None].float()), (side, side), mode="bicubic")
    broad, glasses = logits[:, :-1].log_softmax(1).clamp(min=-8), logits[0, -1].sigmoid()
    if not labels.art:  # its outline is four times as fine as the patches
        person = resize(labels.person[None, None] / 255, side)[:, 0]
        broad[:, 0] -= 2 * person.clamp(0.01, 0.99).logit()
    for name in ("hat", "beard"):
        broad[:, BROAD_PARTS.index(name)] -= 1.5 * labels.lacks(name)
    found = follow_edges(broad, resize(to_signed(pixels[None]), side))[0]
    shares = dict(zip(BROAD_PARTS, found, strict=True))
    parts = dict.fromkeys(PARTS, torch.zeros(side, side)) | shares
    skin = parts.pop("skin")
    if not labels.meshed:
        return (255 * torch.stack([*(parts | {"face": skin}).values(), glasses])).round().byte()

    def of(*features: str) -> Tensor:
        return torch.stack([polygon(mesh[POINTS[name]], side) for name in features]).amax(0)

    (x, y), oval = _places(side), of("oval")
    eye_line, mouth_line = mesh[POINTS["nose"][0], 1], mesh[POINTS["lips"][3], 1]
    ears, neck = (y > eye_line - 0.15) & (y < mouth_line - 0.05), y >= mouth_line - 0.05
    parts |= {"ears": skin * (1 - oval) * ears, "neck": skin * (1 - oval) * neck}
    parts["face"] = skin - parts["ears"] - parts["neck"]
    eyes, irises = of("left eye", "right eye"), torch.zeros(side, side)
    for name in ("left iris", "right iris"):
        centre, outer, inner = mesh[POINTS[name], :2]
        inwards = (outer - inner).norm() / 2 - torch.hypot(x - centre[0], y - centre[1])
        irises = irises.maximum((inwards * side / 2 + 0.5).clamp(0, 1))
    in_view = 1 - shares["hair"] - shares["hat"]
    features_in_order = {
        "nose": of("nose"), "brows": of("left brow", "right brow") * in_view, "whites": eyes,
        "irises": eyes * irises, "lips": of("lips"), "teeth": of("mouth"),
    }  # fmt: skip
    for name, share in features_in_order.items():
        parts = {other: one * (1 - share) for other, one in parts.items()}
        parts[name] = parts[name] + share
    glasses = glasses * ~labels.lacks("glasses")
    return (255 * torch.stack([*parts.values(), glasses])).round().clamp(0, 255).byte()

"""The one training loop behind both recipes."""

from collections import defaultdict
from statistics import fmean

import torch

from polystyle.model import augment, hardware
from polystyle.model.finetune.paired import paired_losses
from polystyle.model.finetune.unpaired import CROP, K, Look, unpaired_losses
from polystyle.model.networks.detail_encoder import ROW_32
from polystyle.model.networks.generator import picture_of
from polystyle.model.optimizers import Muon, Optimizers, warm_then_fall
from polystyle.model.pixels import grey, resize, to_signed
from polystyle.model.styles import StyleLayout
from polystyle.model.training import backward, seed_for


def train_styles(prior, references, mixing, pool, vgg, recipe, *, seed, report):
    hardware.keep_freed_memory()
    backbone, generator = prior.backbone, prior.backbone.generator
    device = generator.input.input.device
    layout = StyleLayout(ROW_32 if recipe.detail else 0, adapters=recipe.detail)
    references = to_signed(references)
    styles = [
        {k: v[None].to(device) for k, v in layout.neutral(generator).items()} for _ in references
    ]
    if recipe.detail:
        typical = [r.mean(0) for r in generator.to_s(backbone.encoder(to_signed(pool[:64])))]
        for weights, reference in zip(styles, references):
            own = generator.to_s(backbone.encoder(reference[None]))
            for key in weights:
                kind, n = key.split(".")
                if kind == "stn":
                    weights[key] *= K["keep"]
                if kind == "bias":
                    weights[key] += own[int(n)] - K["keep"] * typical[int(n)]
        with hardware.autocast(device, recipe.precision):
            looks = [Look(r[None], vgg) for r in references]
    shared = [
        p
        for layer in generator.layers[layout.first_row :]
        for n, p in layer.named_parameters()
        if "modulation" not in n
    ]
    if not recipe.detail:
        shared.append(generator.input.input)
    kinds = defaultdict(list)
    for weights in styles:
        for key, v in weights.items():
            kind = key.split(".")[0]
            kinds["rgb" if kind == "mix" and v.shape[1] == 3 else kind].append(v.requires_grad_())
    for p in shared:
        p.requires_grad_()
    if recipe.optimizer == "adam":
        opt = Optimizers(
            torch.optim.Adam(
                [
                    {"params": shared, "lr": recipe.generator_rate},
                    {"params": kinds["stn"], "lr": recipe.stn_rate},
                ],
                betas=(0.0, 0.99),
            )
        )
    else:
        big = [p for p in shared if p.ndim == 5 and p.shape[1] > 3]
        a = recipe.adapter_rate
        opt = Optimizers(
            Muon(
                [
                    {"params": big, "lr": recipe.generator_rate},
                    {"params": kinds["mix"], "lr": a * K.get("mix", 0.3)},
                ],
                1,
                K.get("mom", 0.8),
            ),
            torch.optim.Adam(
                [
                    {"params": kinds["stn"], "lr": recipe.stn_rate},
                    {"params": kinds["bias"], "lr": 2 * a},
                    {"params": kinds["shift"], "lr": a},
                    {"params": kinds["grain"], "lr": a * K.get("grain", 0.3)},
                    {"params": kinds["rgb"], "lr": a},
                ],
                betas=(0.8, 0.99),
                fused=True,
            ),
        )
    for step in range(recipe.steps):
        torch.manual_seed(seed_for(seed, "finetune", step))
        history = defaultdict(list)
        for group in torch.randperm(len(styles)).split(recipe.styles_per_update or len(styles)):
            face = None
            for style in group.tolist():
                with hardware.autocast(device, recipe.precision):
                    reference = references[style, None]
                    if (step + style) % recipe.paired_every == 0:
                        s, detail = mixing.code(style, step // recipe.paired_every), None
                        if recipe.detail:
                            reference = augment.jiggle(augment.mirror(reference), K["warp"])
                            detail = backbone.detail(
                                grey(resize(resize(reference, 256 // int(K["blur"])), 256))
                            )
                        s, adapters = layout.apply(styles[style], s)
                        drawn = picture_of(
                            generator.draw(s, detail=detail, adapters=adapters, fresh_noise=True)
                        ).float()
                        losses = paired_losses(drawn, reference, prior.discriminator, vgg, recipe)
                    else:
                        if face is None:
                            face = augment.mirror(to_signed(pool[torch.randint(len(pool), (1,))]))
                            face = augment.sometimes(
                                0.6, augment.relight(augment.vary_surroundings(face)), face
                            )
                            w_plus, maps = backbone.encode(face)
                            code = generator.to_s(w_plus)
                            start = generator.draw(code, stop=ROW_32)
                            (content,) = vgg(resize(face, CROP), ["relu3_1"])
                        s, adapters = layout.apply(styles[style], code)
                        drawn = picture_of(
                            generator.draw(
                                s, start=start, detail=maps, adapters=adapters, fresh_noise=True
                            )
                        ).float()
                        losses = unpaired_losses(drawn, content, looks[style], vgg, recipe)
                for k, v in backward(losses, f"step {step + 1}", 1 / len(group)).items():
                    history[k].append(v)
            opt.step(warm_then_fall(step, recipe.steps) if recipe.detail else 1)
        report(step + 1, recipe.steps, {k: fmean(v) for k, v in history.items()})
    return layout, {key: torch.cat([w[key].detach() for w in styles]) for key in styles[0]}

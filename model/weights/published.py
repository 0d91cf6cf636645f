"""Loading the published StyleGAN2 and e4e checkpoints, strictly and without running their code."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from polystyle.model.errors import PolystyleError
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.e4e import E4E
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.tensor_files import group


def read_stylegan2(path: Path) -> tuple[Generator, Discriminator]:
    """A checkpoint in rosinality's format, at any size and width."""
    checkpoint = _read(path, "StyleGAN2", "g_ema")
    if "d" not in checkpoint:
        raise PolystyleError(
            f"{path} has no discriminator (key 'd'), which fine-tuning needs. "
            "Use the full checkpoint: for FFHQ that is the 381 MB file."
        )
    g, d = checkpoint["g_ema"], checkpoint["d"]
    try:
        levels = sum(key.endswith(".upsample.kernel") for key in g)
        widths = [len(g["conv1.activate.bias"])]
        widths += [len(g[f"convs.{2 * level}.activate.bias"]) for level in range(levels)]
        mapping = sum(key.startswith("style.") for key in g) // 2
        generator = Generator(GeneratorSpec(tuple(widths), len(g["style.1.bias"]), mapping))
        judged = [len(d[f"convs.{block}.conv2.2.bias"]) for block in range(levels, 0, -1)]
        discriminator = Discriminator((*judged, len(d["convs.0.1.bias"])))
    except KeyError as error:
        raise PolystyleError(
            f"{path} is not in rosinality's StyleGAN2 format: it lacks {error}."
        ) from error
    _load(generator, g, path)
    _load(discriminator, d, path)
    return generator, discriminator


def read_e4e(path: Path) -> E4E:
    checkpoint = _read(path, "e4e", "state_dict")
    options, weights = checkpoint.get("opts", {}), group(checkpoint["state_dict"], "encoder")
    rows = sum(key.endswith(".linear.bias") for key in weights)
    if options.get("encoder_type") != "Encoder4Editing" or "latent_avg" not in checkpoint:
        raise PolystyleError(f"{path} is not an e4e checkpoint (encoder_type Encoder4Editing).")
    encoder = E4E(rows)
    average = checkpoint["latent_avg"] * bool(options.get("start_from_latent_avg"))
    _load(encoder, weights | {"latent_avg": average}, path)
    return encoder


def _read(path: Path, kind: str, key: str) -> dict[str, Any]:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise PolystyleError(
            f"{path} cannot be read as a PyTorch checkpoint of tensors. "
            "It may be cut off, or hold code, which is never run. Download it again."
        ) from error
    if not isinstance(checkpoint, dict) or key not in checkpoint:
        raise PolystyleError(f"{path} is no {kind} checkpoint: it has no '{key}'.")
    return checkpoint


def _load(network: nn.Module, weights: dict[str, Tensor], path: Path) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        detail = " ".join(str(error).split())[:300]
        raise PolystyleError(f"{path} does not fit the published layout. {detail}") from error
    network.eval().requires_grad_(False)

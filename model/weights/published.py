"""Loading published networks, strictly and without running their code."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from polystyle.model.faces.bisenet import BiSeNet
from polystyle.model.io.tensor_files import group, nest
from polystyle.model.networks.animegan import AnimeGan
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.e4e import E4E
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.networks.restyle import ReStyle
from polystyle.model.weights import inert_pickles, nvidia
from polystyle.runtime.errors import PolystyleError

ENCODER_KINDS = {
    "Encoder4Editing": "e4e",
    "BackboneEncoder": "restyle-psp",
    "ProgressiveBackboneEncoder": "restyle-e4e",
}


def read_stylegan2(path: Path) -> tuple[Generator, Discriminator]:
    """One of NVIDIA's `.pkl` files, or else a checkpoint in rosinality's format, at any size and width."""
    if path.suffix.lower() == ".pkl":
        g, d, clamp = nvidia.read(path)
    else:
        checkpoint = _read(path, "StyleGAN2", "g_ema")
        if "d" not in checkpoint:
            raise PolystyleError(
                f"{path} has no discriminator (key 'd'), which fine-tuning needs. "
                "Use the full checkpoint: for FFHQ that is the 381 MB file."
            )
        g, d, clamp = checkpoint["g_ema"], checkpoint["d"], None
    generator = Generator(_spec_of(g, path, clamp))
    try:
        blocks = range(len(generator.spec.widths) - 1, 0, -1)
        judged = [len(d[f"convs.{block}.conv2.2.bias"]) for block in blocks]
        discriminator = Discriminator((*judged, len(d["convs.0.1.bias"])))
    except KeyError as error:
        raise PolystyleError(f"{path} has no StyleGAN2 discriminator: it lacks {error}.") from error
    _load(generator, g, path)
    _load(discriminator, d, path)
    return generator, discriminator


def read_encoder(path: Path) -> tuple[E4E | ReStyle, str]:
    """The encoder, and which of `ENCODER_KINDS` it is."""
    checkpoint = _read(path, "e4e or ReStyle", "state_dict")
    options, weights = checkpoint.get("opts", {}), group(checkpoint["state_dict"], "encoder")
    if options.get("encoder_type") not in ENCODER_KINDS or "latent_avg" not in checkpoint:
        raise PolystyleError(
            f"{path} has the encoder_type {options.get('encoder_type')!a}. "
            f"polystyle reads {', '.join(ENCODER_KINDS)}, with their latent_avg."
        )
    kind, average = ENCODER_KINDS[options["encoder_type"]], checkpoint["latent_avg"]
    rows, letterbox = (
        sum(k.endswith(".linear.bias") for k in weights),
        "car" in options.get("dataset_type", ""),
    )
    encoder: E4E | ReStyle
    if kind == "e4e":
        if letterbox and rows == 18:  # as its authors' inference does, for the 512 px generator
            rows, average = 16, average[:16] if average.ndim == 2 else average
            weights = {
                k: v for k, v in weights.items() if not k.startswith(("styles.16.", "styles.17."))
            }
        encoder, average = (
            E4E(rows, letterbox),
            average * bool(options.get("start_from_latent_avg")),
        )
    else:
        decoder = group(checkpoint["state_dict"], "decoder")
        encoder = ReStyle(_spec_of(decoder, path), kind == "restyle-e4e", letterbox)
        weights |= nest({"decoder": decoder})
    _load(
        encoder,
        weights | {"latent_avg": average.repeat(rows, 1) if average.ndim == 1 else average},
        path,
    )
    return encoder, kind


def _spec_of(g: dict[str, Tensor], path: Path, clamp: float | None = None) -> GeneratorSpec:
    try:
        levels = sum(key.startswith("to_rgbs.") and key.endswith(".conv.weight") for key in g)
        widths = [len(g["conv1.activate.bias"])]
        widths += [len(g[f"convs.{2 * level}.activate.bias"]) for level in range(levels)]
        mapping = sum(key.startswith("style.") for key in g) // 2
        return GeneratorSpec(tuple(widths), len(g["style.1.bias"]), mapping, clamp)
    except KeyError as error:
        raise PolystyleError(
            f"{path} is not in rosinality's StyleGAN2 format: it lacks {error}."
        ) from error


def read_animegan(path: Path) -> AnimeGan:
    _load(network := AnimeGan(), _read(path, "AnimeGANv2", "block_a.0.1.weight"), path)
    return network.to(memory_format=torch.channels_last)


def read_bisenet(path: Path) -> BiSeNet:
    _load(network := BiSeNet(), _read(path, "BiSeNet", "cp.resnet.conv1.weight"), path)
    return network


def _read(path: Path, kind: str, key: str) -> dict[str, Any]:
    try:
        checkpoint = inert_pickles.load_torch(path)
    except Exception as error:  # a damaged pickle can raise anything
        raise PolystyleError(
            f"{path} cannot be read as a PyTorch checkpoint of tensors. It may be cut off, or hold "
            "code, which is never run. Download it again; one of NVIDIA's pickles must end in .pkl."
        ) from error
    if not isinstance(checkpoint, dict) or key not in checkpoint:
        raise PolystyleError(f"{path} is no {kind} checkpoint: it has no '{key}'.")
    return checkpoint


def _load(network: nn.Module, weights: dict[str, Tensor], path: Path) -> None:
    blurs = {key: value for key, value in network.state_dict().items() if key.endswith(".kernel")}
    try:
        network.load_state_dict(blurs | weights)
    except RuntimeError as error:
        detail = " ".join(str(error).split())[:300]
        raise PolystyleError(f"{path} does not fit the published layout. {detail}") from error
    network.eval().requires_grad_(False)

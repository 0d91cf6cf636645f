"""NVIDIA's StyleGAN2 pickles, from TensorFlow or stylegan2-ada-pytorch, under rosinality's keys."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from polystyle.model.weights import inert_pickles
from polystyle.model.weights.inert_pickles import Kept
from polystyle.runtime.errors import PolystyleError

State = dict[str, Tensor]
# What our networks take for granted. Anything else would load, and draw the wrong pictures.
ASSUMED = {
    "nonlinearity": "lrelu", "mapping_nonlinearity": "lrelu", "activation": "lrelu",
    "mapping_lrmul": 0.01, "lr_multiplier": 0.01, "normalize_latents": True,
    "resample_kernel": [1, 3, 3, 1], "resample_filter": [1, 3, 3, 1], "label_size": 0, "c_dim": 0,
}  # fmt: skip
_FROM_TENSORFLOW = {
    r"^mapping/Dense(\d+)": r"mapping.fc\1",
    r"^4x4/Dense0": "b4.fc",
    r"^Output": "b4.out",
    r"Const/const": "const",
    r"^synthesis/4x4/Conv": "synthesis.b4.conv1",
    r"(\d+)x\d+": r"b\1",
    r"_up|_down": "",
    r"mod_": "affine.",
    r"/": ".",
}
_IN_A_LAYER = {
    "weight": "conv.weight",
    "affine.weight": "conv.modulation.weight",
    "affine.bias": "conv.modulation.bias",
    "noise_strength": "noise.weight",
    "bias": "activate.bias",
}
_LAST_OF_THE_DISCRIMINATOR = {
    "b4.conv.weight": "final_conv.0.weight",
    "b4.conv.bias": "final_conv.1.bias",
    "b4.fc.weight": "final_linear.0.weight",
    "b4.fc.bias": "final_linear.0.bias",
    "b4.out.weight": "final_linear.1.weight",
    "b4.out.bias": "final_linear.1.bias",
}


class Networks(NamedTuple):
    generator: State  # without the blur kernels, which are fixed
    discriminator: State
    clamp: float | None


def read(path: Path) -> Networks:
    try:
        content = inert_pickles.load(path)
        if isinstance(content, tuple):
            _, d, g = content
            generator, discriminator = dict(_tensorflow(g)), dict(_tensorflow(d))
            options = dict(_tensorflow_options(g))
        else:
            generator, discriminator = dict(_ada(content["G_ema"])), dict(_ada(content["D"]))
            options = dict(_ada_options(content["G_ema"]))
        for name in (name for name, value in ASSUMED.items() if options.get(name, value) != value):
            raise PolystyleError(
                f"{path} was trained with another {name} than {ASSUMED[name]}, which polystyle cannot draw."
            )
        clamp = options.get("conv_clamp")
        return Networks(
            dict(_generator(generator)), dict(_discriminator(discriminator)), clamp and float(clamp)
        )
    except (PolystyleError, OSError):
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise PolystyleError(
            f"{path} is no whole StyleGAN2 pickle with a skip generator and a residual discriminator "
            f"({repr(error)[:100]}). If it is cut off, download it again."
        ) from error


def _tensorflow(network: Kept) -> Iterator[tuple[str, Tensor]]:
    """Under stylegan2-ada-pytorch's names and in its layout."""
    parts = {"": network, **{f"{k}/": v for k, v in network.state.get("components", {}).items()}}
    for prefix, part in parts.items():
        for variable, array in part.state["variables"]:
            name, tensor = prefix + variable, array.tensor()
            if name.endswith("weight"):
                tensor = tensor.flip(0, 1) if name.endswith("_up/weight") else tensor
                tensor = tensor.permute(3, 2, 0, 1) if tensor.ndim == 4 else tensor.T
            tensor = tensor + 1 if name.endswith("mod_bias") else tensor
            if noise := re.fullmatch(r"synthesis/noise(\d+)", name):
                index = int(noise[1]) + 1
                name = f"synthesis.b{4 << index // 2}.conv{index % 2}.noise_const"
            for old, new in _FROM_TENSORFLOW.items():
                name = re.sub(old, new, name)
            if name.rpartition(".")[2] not in ("lod", "dlatent_avg"):
                yield name.lower(), tensor


def _tensorflow_options(network: Kept) -> Iterator[tuple[str, Any]]:
    for part in (network, *network.state.get("components", {}).values()):
        yield from part.state["static_kwargs"].items()


def _ada(module: Kept, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    state = module.arguments[0]["state"]
    for name, tensor in (*state["_parameters"].items(), *state["_buffers"].items()):
        if tensor is not None and name not in ("resample_filter", "w_avg"):
            yield prefix + name, tensor.float()
    for name, part in state["_modules"].items():
        yield from _ada(part, f"{prefix}{name}.")


def _ada_options(network: Kept) -> Iterator[tuple[str, Any]]:
    given = network.arguments[0]["state"]["_init_kwargs"]
    for options in (given, given.get("mapping_kwargs", {}), given.get("synthesis_kwargs", {})):
        yield from options.items()


def _generator(tensors: State) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in tensors.items():
        part, block, layer, *rest = name.split(".")
        if part == "mapping":
            yield f"style.{int(block.removeprefix('fc')) + 1}.{layer}", tensor
            continue
        level, field = int(block[1:]).bit_length() - 3, ".".join(rest)
        if layer == "const":
            yield "input.input", tensor.reshape(1, -1, 4, 4)
        elif layer == "torgb" and field == "bias":
            yield f"{_rgb_layer(level)}.bias", tensor.reshape(1, 3, 1, 1)
        elif field == "noise_const":
            yield f"noises.noise_{2 * level + int(layer[-1]) - 1}", tensor.squeeze()[None, None]
        else:
            conv = (
                f"convs.{2 * level - 2 + ('conv0', 'conv1', 'torgb').index(layer)}"
                if level
                else "conv1"
            )
            place = _rgb_layer(level) if layer == "torgb" else conv
            yield f"{place}.{_IN_A_LAYER[field]}", tensor[None] if tensor.ndim in (0, 4) else tensor


def _rgb_layer(level: int) -> str:
    return f"to_rgbs.{level - 1}" if level else "to_rgb1"


def _discriminator(tensors: State) -> Iterator[tuple[str, Tensor]]:
    sides = {name: int(name.partition(".")[0][1:]) for name in tensors}
    for name, tensor in tensors.items():
        _, layer, field = name.split(".")
        block = max(sides.values()).bit_length() - sides[name].bit_length() + 1
        if block > 1 and layer == "fromrgb":
            raise ValueError("the discriminator takes the picture at several sizes")
        # Where each layer's weight is stored. Its bias comes next.
        places = {"conv0": ("conv1.", 0), "conv1": ("conv2.", 1), "skip": ("skip.", 1)}
        if sides[name] == 4:
            yield _LAST_OF_THE_DISCRIMINATOR[name], tensor
        elif layer == "fromrgb":
            yield f"convs.0.{int(field == 'bias')}.{field}", tensor
        else:
            place, index = places[layer]
            yield f"convs.{block}.{place}{index + (field == 'bias')}.{field}", tensor

"""A checkpoint in rosinality's format, written again as NVIDIA's two code bases would save it."""

import pickle
import sys
from collections import OrderedDict
from types import ModuleType
from unittest.mock import patch

import numpy as np
import torch

SOURCE = "raise SystemExit('the source in a pickle was run')"


class Network:
    __module__ = "dnnlib.tflib.network"


class EasyDict(dict):
    __module__ = "dnnlib.util"


def _reconstruct_persistent_obj(meta):
    raise AssertionError("never called")


_reconstruct_persistent_obj.__module__ = "torch_utils.persistence"


class Persistent:
    def __init__(self, options=()):
        self.state = {name: OrderedDict() for name in ("_parameters", "_buffers", "_modules")}
        self.state |= {"_init_kwargs": EasyDict(options), "_non_persistent_buffers_set": set()}
        self.state["weight_gain"] = np.float64(0.5)

    def __reduce__(self):
        return _reconstruct_persistent_obj, ({"module_src": SOURCE, "state": self.state},)


def dump(content, path):
    modules = {name: ModuleType(name) for name in ("dnnlib", "dnnlib.tflib", "torch_utils")}
    for thing in (Network, EasyDict, _reconstruct_persistent_obj):
        modules[thing.__module__] = ModuleType(thing.__module__)
        setattr(modules[thing.__module__], thing.__name__, thing)
    with patch.dict(sys.modules, modules):
        path.write_bytes(pickle.dumps(content, 4))
    return path


def _layers(checkpoint):
    """Each of the generator's layers: its key, its side, and its name in TensorFlow and in PyTorch."""
    yield from (("conv1", 4, "Conv", "conv1"), ("to_rgb1", 4, "ToRGB", "torgb"))
    for i in range(sum(key.endswith("upsample.kernel") for key in checkpoint["g_ema"])):
        yield f"convs.{2 * i}", 8 << i, "Conv0_up", "conv0"
        yield f"convs.{2 * i + 1}", 8 << i, "Conv1", "conv1"
        yield f"to_rgbs.{i}", 8 << i, "ToRGB", "torgb"


def _judging(checkpoint):
    """Each of the discriminator's layers: its weight's key, its bias's, and its two other names."""
    size = [side for _, side, _, _ in _layers(checkpoint)][-1]
    yield "convs.0.0", "convs.0.1", f"{size}x{size}/FromRGB", f"b{size}.fromrgb"
    for j in range(1, size.bit_length() - 2):
        r, at = size >> j - 1, f"convs.{j}"
        yield f"{at}.conv1.0", f"{at}.conv1.1", f"{r}x{r}/Conv0", f"b{r}.conv0"
        yield f"{at}.conv2.1", f"{at}.conv2.2", f"{r}x{r}/Conv1_down", f"b{r}.conv1"
        yield f"{at}.skip.1", None, f"{r}x{r}/Skip", f"b{r}.skip"
    yield "final_conv.0", "final_conv.1", "4x4/Conv", "b4.conv"
    yield "final_linear.0", "final_linear.0", "4x4/Dense0", "b4.fc"
    yield "final_linear.1", "final_linear.1", "Output", "b4.out"


def as_tensorflow(checkpoint, **options):
    g, d = checkpoint["g_ema"], checkpoint["d"]

    def turned(weight):
        return weight.permute(2, 3, 1, 0) if weight.ndim == 4 else weight.T

    def network(variables, **components):
        made = Network()
        vars(made).update(
            version=4, static_kwargs=dict(options), components=components, build_module_src=SOURCE,
            variables=[(k, v.numpy() if v.ndim else v.numpy()[()]) for k, v in variables.items()],
        )  # fmt: skip
        return made

    mapping, synthesis, judging = {}, {"4x4/Const/const": g["input.input"]}, {}
    for i in range(sum(key.startswith("style.") for key in g) // 2):
        mapping[f"Dense{i}/weight"] = g[f"style.{i + 1}.weight"].T
        mapping[f"Dense{i}/bias"] = g[f"style.{i + 1}.bias"]
    synthesis |= {f"noise{k.split('_')[1]}": v for k, v in g.items() if k.startswith("noises.")}
    for key, side, name, _ in _layers(checkpoint):
        at, weight = f"{side}x{side}/{name}", turned(g[f"{key}.conv.weight"][0])
        synthesis[f"{at}/weight"] = weight.flip(0, 1) if name == "Conv0_up" else weight
        synthesis[f"{at}/mod_weight"] = g[f"{key}.conv.modulation.weight"].T
        synthesis[f"{at}/mod_bias"] = g[f"{key}.conv.modulation.bias"] - 1
        synthesis[f"{at}/bias"] = g[
            f"{key}.bias" if name == "ToRGB" else f"{key}.activate.bias"
        ].flatten()
        if name != "ToRGB":
            synthesis[f"{at}/noise_strength"] = g[f"{key}.noise.weight"][0]
    for weight, bias, name, _ in _judging(checkpoint):
        judging[f"{name}/weight"] = turned(d[f"{weight}.weight"])
        judging |= {f"{name}/bias": d[f"{bias}.bias"]} if bias else {}
    own = {"lod": torch.tensor(0.0), "dlatent_avg": torch.zeros(4)}
    averaged = network(own, mapping=network(mapping), synthesis=network(synthesis))
    return network({}), network(judging), averaged


def as_ada(checkpoint, **options):
    g, d = checkpoint["g_ema"], checkpoint["d"]

    def network(tensors):
        root = Persistent({"c_dim": 0, "synthesis_kwargs": EasyDict(options)})
        for key, tensor in tensors.items():
            *path, name = key.split(".")
            part = root
            for step in path:
                part = part.state["_modules"].setdefault(step, Persistent())
            part.state["_parameters"][name] = torch.nn.Parameter(
                tensor.clone(), requires_grad=False
            )
        return root

    drawing, judging = (
        {"synthesis.b4.const": g["input.input"][0], "mapping.w_avg": torch.zeros(4)},
        {},
    )
    for key in (key for key in g if key.startswith("style.")):
        _, number, part = key.split(".")
        drawing[f"mapping.fc{int(number) - 1}.{part}"] = g[key]
    noises = iter(range(100))
    for key, side, _, name in _layers(checkpoint):
        at = f"synthesis.b{side}.{name}"
        drawing[f"{at}.weight"] = g[f"{key}.conv.weight"][0]
        drawing |= {f"{at}.affine.{p}": g[f"{key}.conv.modulation.{p}"] for p in ("weight", "bias")}
        drawing[f"{at}.bias"] = g[
            f"{key}.bias" if name == "torgb" else f"{key}.activate.bias"
        ].flatten()
        if name != "torgb":
            drawing[f"{at}.noise_strength"] = g[f"{key}.noise.weight"][0]
            drawing[f"{at}.noise_const"] = g[f"noises.noise_{next(noises)}"][0, 0]
    for weight, bias, _, name in _judging(checkpoint):
        judging[f"{name}.weight"] = d[f"{weight}.weight"]
        judging |= {f"{name}.bias": d[f"{bias}.bias"]} if bias else {}
    return {
        "G": network({}),
        "D": network(judging),
        "G_ema": network(drawing),
        "augment_pipe": None,
    }

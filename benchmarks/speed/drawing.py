"""The time of drawing: through the Python API, with ONNX Runtime, and from a cold start."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from matplotlib.cbook import get_sample_data

from polystyle import api
from polystyle.components.config.settings import ExportSettings
from polystyle.components.export.graphs import export_alone
from polystyle.components.media import pictures
from polystyle.model import prior as priors
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.ops.pixels import to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.speed import baseline
from polystyle.speed.context import BenchContext, finished, learn, model_of
from polystyle.speed.measuring import Figures, Works, apart, in_turn, peak_bytes, timed

STYLES, SETTLED_AFTER = 12, 20
PHOTO = str(get_sample_data("grace_hopper.jpg", asfileobj=False))


def measure(context: BenchContext) -> Figures:
    # Weights do not change the time of a drawing, so one step is enough.
    task, folder = context.task(STYLES, replace(RECIPES["likeness"], steps=1)), context.scratch
    finished(model_of(task, learn(task)), task).save(folder / "twelve", {})
    export_alone(Stylizer.load(folder / "twelve"), folder / "graphs", ExportSettings(float16=False))
    call = [sys.executable, "-m", "polystyle", "stylize", PHOTO, "--model=twelve", "--out=drawn"]
    cold = partial(subprocess.run, call, cwd=folder, check=True, capture_output=True)
    return {
        "twelve_styles": apart(_together_and_apart, context),
        "onnx": apart(_beside_the_baseline, context),
        "many_inputs": apart(_many_inputs, context),
        "cold_start": timed(cold, context.sizes.repeats),
    }


def _together_and_apart(context: BenchContext) -> Figures:
    model = api.load(context.scratch / "twelve", device=str(context.device))
    works: Works = {
        "together": partial(model.stylize_all, PHOTO),
        "separately": lambda: [model.stylize(PHOTO, style) for style in model.styles],
    }
    found = in_turn(works, context.sizes.repeats)
    return found | {"share": found["together"]["median"] / found["separately"]["median"]}


@torch.inference_mode()
def _beside_the_baseline(context: BenchContext) -> Figures:
    face, plain = _face(context), priors.load("mini").backbone
    feed = {"image": face.numpy(), "style": np.zeros(1, np.int64)}
    works: Works = {
        "ours": partial(_session(context.scratch).run, None, feed),
        "baseline": lambda: baseline.draw(plain.generator, plain.encoder(face)),
    }
    found = in_turn(works, 6 * context.sizes.repeats)
    return found | {"times_faster": found["baseline"]["median"] / found["ours"]["median"]}


def _many_inputs(context: BenchContext) -> Figures:
    session, face, early = _session(context.scratch), _face(context).numpy(), 0
    for number in range(context.sizes.inputs):
        session.run(None, {"image": np.roll(face, number), "style": np.array([number % STYLES])})
        early = peak_bytes() if number < SETTLED_AFTER else early
    return {"inputs": context.sizes.inputs, "early_peak_bytes": early}


def _face(context: BenchContext) -> torch.Tensor:
    return to_signed(pictures.read_stack([next(iter(context.sample.inputs.values()))])).contiguous()


def _session(scratch: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # on the baseline's cores
    file = scratch / "graphs" / "stylize.onnx"
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

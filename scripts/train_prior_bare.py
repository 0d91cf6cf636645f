"""Train a prior with only torch, NumPy, Pillow and safetensors, for a GPU machine with no network.

On a machine that has the weights:  python scripts/train_prior_bare.py pack vgg.safetensors
Then, beside the aligned pictures:  python scripts/train_prior_bare.py train FACES vgg.safetensors OUT

Both need `src` on PYTHONPATH, or the package installed. Run `train` again to resume.
"""

import argparse
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from PIL import Image

from polystyle.model.io import tensor_files
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import from_pillow
from polystyle.model.pretraining.prior.assembly import assemble, origin_of
from polystyle.model.pretraining.prior.loop import train_prior
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.prior import PriorCard
from polystyle.model.weights import fetch, records


def pack(call: argparse.Namespace) -> None:
    tensor_files.save(Vgg.read(fetch.fetch(records.VGG16)).state_dict(), call.vgg)


def train(call: argparse.Namespace) -> None:
    schedule, seed = Schedule().scaled(call.length, call.batch), 0
    size, device = (
        schedule.generator.size,
        torch.device("cuda" if torch.cuda.is_available() else "cpu"),
    )
    faces = (Image.open(file).convert("RGB") for file in sorted(call.faces.iterdir()))
    pixels = torch.stack(
        [from_pillow(face.resize((size, size), Image.Resampling.LANCZOS)) for face in faces]
    )
    checkpoint = call.out.with_name(f"{call.out.name}-checkpoint.safetensors")
    networks = train_prior(
        pixels, schedule, Vgg.read(call.vgg), checkpoint, seed=seed, device=device, report=report
    )
    licence = records.Licence(call.out.name, call.licence, commercial=False)
    card = PriorCard(
        call.out.name, size, True, True, (licence,), origin_of(pixels, asdict(schedule), seed)
    )
    call.out.mkdir()
    assemble(networks, pixels, card, schedule, seed, report).save(call.out)


def report(done: int, total: int, losses: Mapping[str, float]) -> None:
    if done % 100 == 0:
        print(
            f"{done}/{total}",
            *(f"{name} {value:.3f}" for name, value in losses.items()),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    packing, training = commands.add_parser("pack"), commands.add_parser("train")
    packing.add_argument("vgg", type=Path)
    for name in ("faces", "vgg", "out"):
        training.add_argument(name, type=Path)
    training.add_argument("--length", type=float, default=1, help="scales the number of steps")
    training.add_argument("--batch", type=int, default=1, help="multiplies the batch sizes")
    training.add_argument("--licence", default="not stated")
    packing.set_defaults(command=pack)
    training.set_defaults(command=train)
    arguments = parser.parse_args()
    arguments.command(arguments)

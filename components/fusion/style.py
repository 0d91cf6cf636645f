"""Stage III: learn from the teachers, and write the model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from polystyle.components.fusion.workshop import LOSSES, Materials, networks_for, read_student
from polystyle.components.support import face_sets, layout, pictures
from polystyle.components.support.progress import reporting
from polystyle.components.support.teachers import Teacher
from polystyle.model import tensor_files
from polystyle.model.files import write_whole
from polystyle.model.fusion import detail_stages, lessons, paper_stages
from polystyle.model.fusion.blending import strokes_in_colours
from polystyle.model.fusion.stage import Workshop
from polystyle.model.fusion.student import pairs
from polystyle.model.manifests import read_json, write_json
from polystyle.model.pixels import to_pillow, to_signed


def style(
    tuned: Path,
    structured: Path,
    model: Path,
    trained: Path,
    exemplars: Path,
    *,
    teachers: list[Teacher],
    **materials: Any,
) -> None:
    """`exemplars` stand for the references that a fused style lacks: what its teachers should give."""
    given = Materials(**materials)

    def work(checkpoint: Path) -> None:
        shop, device = given.open(), given.torch_device
        taught = _lessons(shop, teachers, checkpoint.with_stem(f"{checkpoint.stem}-lessons"))
        student = lessons.enrol(read_student(tuned, structured, device), taught)
        kind = detail_stages.Style if given.fuse.detail else paper_stages.Style
        with reporting("style stage") as report:
            own = kind(shop, student, taught).train(report, checkpoint)
        losses = [*read_json(tuned / LOSSES), *read_json(structured / LOSSES), *own]
        fused, training = student.model([one.name for one in teachers]), _record(given, teachers)
        training["settings"]["steps"] = len(losses)
        fused.save(model, training)
        machine = {"device": device.type, "threads": torch.get_num_threads()}
        log = {**training, **machine, "kept": [], "losses": losses}
        write_json(log, trained / layout.TRAINING_LOG)
        index = [face_sets.Face(name, f"{number}.png") for number, name in enumerate(fused.names)]
        face_sets.save_index(index, exemplars)
        drawings = to_signed(taught.pixels[1:, :1])
        for face, (first, second) in zip(index, pairs(len(teachers)), strict=True):
            wanted = to_pillow(strokes_in_colours(drawings[first], drawings[second])[0])
            write_whole(exemplars / face.file, pictures.png_bytes(wanted))

    identities = [one.identity for one in teachers]
    given.once("style", [tuned, structured, identities], [model, trained, exemplars], work)


def _lessons(shop: Workshop, teachers: list[Teacher], checkpoint: Path) -> lessons.Lessons:
    if checkpoint.exists():
        return lessons.Lessons(**tensor_files.load(checkpoint))
    with reporting("the teachers' drawings") as report:
        found = lessons.prepare(shop, [one.open(shop.device) for one in teachers], report)
    tensor_files.save(found._asdict(), checkpoint)
    return found


def _record(given: Materials, teachers: list[Teacher]) -> dict[str, Any]:
    networks = networks_for(given.prior)
    terms = [asdict(one.licence) for one in networks] + [
        x for one in teachers for x in one.licences
    ]
    return {
        "settings": asdict(given.fuse) | {"recipe": f"fistnet-{given.fuse.recipe}"},
        "seed": given.seed,
        "precision": given.precision,
        "loss_network": networks[0].name,
        "image_encoders": [],
        "licences": list({str(one): one for one in terms}.values()),
        "teachers": {one.name: one.sha256 for one in teachers},
    }

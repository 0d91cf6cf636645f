"""Stage III: learn from the teachers, and write the model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from polystyle.components.media import face_sets
from polystyle.components.storage import earlier as taken_over
from polystyle.components.storage import step_files
from polystyle.components.system.progress import reporting
from polystyle.components.training.fusion import LOSSES, StageInputs, networks_for, read_fistnet
from polystyle.components.training.teachers import Teacher, load_teachers
from polystyle.model.bundled_networks import completed
from polystyle.model.fistnet import detail_stages, paper_stages, teacher_cache
from polystyle.model.fistnet.blending import strokes_in_colours
from polystyle.model.fistnet.network import pairs
from polystyle.model.fistnet.stage import TrainingContext
from polystyle.model.io import tensor_files
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.ops.pixels import to_pillow, to_signed
from polystyle.model.styles import index as indices
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.checkpoints import part_of
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole


def style(
    tuned: Path,
    structured: Path,
    earlier: Path,
    model: Path,
    trained: Path,
    exemplars: Path,
    *,
    teachers: Path,
    **inputs: Any,
) -> None:
    """`exemplars` stand for the references that a fused style lacks: what its teachers should give."""
    given, loaded = StageInputs(**inputs), load_teachers(teachers)

    def work(checkpoint: Path) -> None:
        context, device = given.open(), given.torch_device
        taught = _teacher_cache(context, loaded, part_of(checkpoint, "teachers"))
        fistnet = teacher_cache.with_teachers(read_fistnet(tuned, structured, device), taught)
        kind = detail_stages.StyleStage if given.fuse.detail else paper_stages.StyleStage
        with reporting("style stage") as report:
            own = kind(context, fistnet, taught).train(report, checkpoint)
        losses = [*read_json(tuned / LOSSES), *read_json(structured / LOSSES), *own]
        fused, training = fistnet.model([one.name for one in loaded]), _record(given, loaded)
        training["settings"]["steps"] = len(losses)
        fused.save(model, training)
        machine = {"device": device.type, "threads": torch.get_num_threads()}
        log = {**training, **machine, "kept": [], "parent": None, "losses": losses}
        write_json(log, trained / step_files.TRAINING_LOG)
        index = [face_sets.Face(name, f"{number}.png") for number, name in enumerate(fused.names)]
        face_sets.save_index(index, exemplars)
        drawings = to_signed(taught.pixels[1:, :1])
        for face, (first, second) in zip(index, pairs(len(loaded)), strict=True):
            wanted = to_pillow(strokes_in_colours(drawings[first], drawings[second])[0])
            write_whole(exemplars / face.file, pictures.png_bytes(wanted))

    identities = [one.identity for one in loaded]
    given.once("style", [tuned, structured, identities], [model, trained, exemplars], work)
    fused = Stylizer.load(model)
    index = indices.following(taken_over.index(earlier), fused.index)
    placed = completed(fused.made_of(index, {name: (fused, name) for name in fused.names}))
    placed.save(model, read_json(model / "model.json")["training"])


def _teacher_cache(
    context: TrainingContext, teachers: list[Teacher], checkpoint: Path
) -> teacher_cache.TeacherCache:
    if checkpoint.exists():
        return teacher_cache.TeacherCache(**tensor_files.load(checkpoint))
    with reporting("the teachers' drawings") as report:
        found = teacher_cache.prepare(
            context, [one.open(context.device) for one in teachers], report
        )
    tensor_files.save(found._asdict(), checkpoint)
    return found


def _record(given: StageInputs, teachers: list[Teacher]) -> dict[str, Any]:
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

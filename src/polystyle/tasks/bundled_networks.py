"""Training the bundled face networks. Each returns how many pictures were left out."""

from collections.abc import Sequence
from dataclasses import asdict
from logging import getLogger
from pathlib import Path

import torch
from torch import Tensor, nn

from polystyle.components.storage.datasets import read_all
from polystyle.components.storage.outputs import OutputFolder, output_folder
from polystyle.components.system.progress import reporting, track
from polystyle.model.export.finder import detector_graph, refiner_graph
from polystyle.model.faces import mesh
from polystyle.model.faces.face_network import INPUT_SIZE, PATCHES
from polystyle.model.io import checksums, manifests, tensor_files
from polystyle.model.networks.dino import Dino
from polystyle.model.pretraining.faces import (
    detector_samples,
    detector_training,
    face_training,
    pseudo_labels,
    refiner_training,
)
from polystyle.model.pretraining.faces.pseudo_labels import Labels
from polystyle.model.pretraining.prior.assembly import origin_of
from polystyle.model.training.checkpoints import checkpoint_in
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Licence
from polystyle.runtime.errors import PictureError, PolystyleError, UsageError
from polystyle.runtime.faces.proposals import YuNet
from polystyle.runtime.media import pictures

log = getLogger(__name__)
MEDIAPIPE = Licence("mediapipe", "Apache-2.0; its mesh and outline labelled the faces", True)


def train_frame_refiner(paths: Sequence[Path], out: Path, length: float, terms: str) -> int:
    with output_folder(out, "refiner") as folder:
        pixels, skipped = read_all(paths, 256, folder.staging, square=True)
        key = checksums.of_values(origin_of(pixels, {"length": length}, 0))
        with (
            checkpoint_in(folder.resumable, key) as file,
            reporting("training the refiner") as report,
        ):
            refiner = refiner_training.train_refiner(pixels, _resnet18(), file, length, report)
        (folder.staging / "refiner.onnx").write_bytes(refiner_graph(refiner.cpu().float()))
        _publish(folder, {}, len(pixels), length, terms, [records.RESNET18.licence])
    return skipped


def train_face_detector(paths: Sequence[Path], out: Path, length: float, terms: str) -> int:
    teacher = YuNet(fetch.fetch(records.YUNET).read_bytes(), detector_samples.LOOKALIKE)
    sources, examples = pictures.list_sources(paths), []
    with output_folder(out, "detector") as folder:
        for source in track(sources, "labelling pictures"):
            try:
                examples.append(
                    detector_samples.labelled(pictures.read_picture(source.path), teacher)
                )
            except PictureError as error:
                log.error("%s: %s", source.path, error)
        if not detector_samples.Sampler(examples).faces:
            raise PolystyleError("The pictures show no faces. Training needs thousands to be good.")
        key = checksums.of_values([source.name for source in sources], length)
        with (
            checkpoint_in(folder.resumable, key) as file,
            reporting("training the detector") as report,
        ):
            mobilenet = tensor_files.load(fetch.fetch(records.MOBILENET))
            detector = detector_training.train_detector(examples, mobilenet, file, length, report)
        (folder.staging / "detector.onnx").write_bytes(detector_graph(detector))
        _publish(
            folder,
            {},
            len(examples),
            length,
            terms,
            [records.MOBILENET.licence, records.YUNET.licence],
        )
    return len(sources) - len(examples)


def train_face_network(
    photos: Sequence[Path],
    art: Sequence[Path],
    labelled: Path,
    out: Path,
    length: float,
    terms: str,
) -> None:
    """`labelled` is what scripts/label_faces.py wrote. A broken run resumes."""
    sources = [pictures.list_sources(paths) if paths else [] for paths in (photos, art)]
    files = [source.path for some in sources for source in some]
    labels = _read_labels(labelled, files, len(sources[0]))
    with output_folder(out, "face") as folder:
        pixels, skipped = read_all(files, INPUT_SIZE, folder.staging, square=True)
        if skipped:
            raise PolystyleError("Take those pictures out, and label the rest again.")
        with reporting("describing the pictures") as report:
            features = pseudo_labels.describe(
                pixels, Dino(fetch.fetch(records.DINOV2), PATCHES), report
            )
        head = pseudo_labels.fit_head(pixels, features, labels, min(1, length))
        each = track([*zip(pixels, features, *labels, strict=True)], "finding their parts")
        parts = torch.stack(
            [pseudo_labels.parts_of(a, b, Labels(*own), head) for a, b, *own in each]
        )
        del features
        work = checksums.of_values(
            checksums.of_path(labelled), [file.stem for file in files], length
        )
        with (
            checkpoint_in(folder.resumable, work) as file,
            reporting("training the face network") as report,
        ):
            network = face_training.train_face_network(
                pixels, parts, labels, _resnet18(), file, length=length, report=report
            )
        taught_by = (
            records.RESNET18.licence,
            records.DINOV2.licence,
            records.CLIP_B32.licence,
            MEDIAPIPE,
        )
        _publish(folder, {"face": network, "head": head}, len(pixels), length, terms, taught_by)


def _read_labels(path: Path, files: Sequence[Path], photos: int) -> Labels:
    found, stems = tensor_files.load(path), [file.stem for file in files]
    for file in (file for file in files if f"{file.stem}.tags" not in found):
        raise UsageError(f"{path} has no labels for {file}. Run scripts/label_faces.py on it.")
    if len(set(stems)) < len(stems):
        raise UsageError("Labels go by a file's stem, so no two pictures may share one.")
    unknown = torch.full((max(mesh.MEDIAPIPE) + 1, 3), torch.nan)
    points = torch.stack([found.get(f"{stem}.mesh", unknown)[mesh.MEDIAPIPE] for stem in stems])
    person, tags = (
        torch.stack([found[f"{s}.{kind}"] for s in stems]) for kind in ("person", "tags")
    )
    skin = torch.cat([found.get(f"{stem}.skin", unknown[0, :1]) for stem in stems])
    art = torch.arange(len(stems)) >= photos
    return Labels(2 * points - torch.tensor([1, 1, 0]), person, tags, skin, art)


def _resnet18() -> dict[str, Tensor]:
    return tensor_files.load(fetch.fetch(records.RESNET18))


def _publish(
    folder: OutputFolder,
    networks: dict[str, nn.Module],
    count: int,
    length: float,
    terms: str,
    taught_by: Sequence[Licence],
) -> None:
    for name, network in networks.items():
        tensor_files.save(network.half().state_dict(), folder.staging / f"{name}.safetensors")
    licences = (Licence(folder.kind, terms, False), *taught_by)
    fields = {"pictures": count, "length": length, "licences": [*map(asdict, licences)]}
    manifests.write(folder.staging, folder.kind, fields)
    folder.publish()

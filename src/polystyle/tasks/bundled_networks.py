"""Training the face finder and the face network, each into a folder. A broken run resumes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from logging import getLogger
from pathlib import Path

import torch
from torch import Tensor, nn

from polystyle.components.storage.datasets import MIN_PICTURES, read_all
from polystyle.components.storage.outputs import OutputFolder, output_folder
from polystyle.components.system.progress import reporting, track
from polystyle.components.training import face_labels
from polystyle.model.export.finder import detector_graph, refiner_graph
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
from polystyle.runtime.errors import PictureError, PolystyleError
from polystyle.runtime.faces.proposals import YuNet
from polystyle.runtime.media import pictures

log = getLogger(__name__)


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
    out: Path,
    length: float,
    terms: str,
    ratings: Mapping[str, float],
) -> None:
    """`ratings` of skin, by a file's stem, take the place of CLIP's: 0 is the lightest and 1 the darkest."""
    sources = [pictures.list_sources(paths) if paths else [] for paths in (photos, art)]
    files = [source.path for some in sources for source in some]
    with output_folder(out, "face") as folder:
        pixels, skipped = read_all(files, INPUT_SIZE, folder.staging, square=True)
        if skipped:
            raise PolystyleError("Take those pictures out, and run this again.")
        labels = face_labels.label(pixels, len(sources[0]))
        if (labels.meshed & ~labels.art).sum() < MIN_PICTURES:
            raise PolystyleError(
                f"Fewer than {MIN_PICTURES} photos show a face that can be meshed."
            )
        for number, file in enumerate(files):
            labels.skin[number] = ratings.get(file.stem, labels.skin[number])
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
        work = checksums.of_values(origin_of(pixels, {"length": length}, 0), ratings)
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
            *face_labels.LICENCES,
        )
        _publish(folder, {"face": network, "head": head}, len(pixels), length, terms, taught_by)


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

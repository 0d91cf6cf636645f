"""What one run leaves behind."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from mlflow import MlflowClient
from PIL import Image

import polystyle
from polystyle.components.config.resolving import resolve
from polystyle.components.export import parity
from polystyle.components.media.stacks import read_stack
from polystyle.components.steps import mix
from polystyle.model.ops.pixels import to_signed
from polystyle.model.strokes import search
from polystyle.model.stylizer import Stylizer

from commands import assert_same_drawing


@pytest.fixture(scope="module")
def names(styles):
    return [file.stem for file in sorted(styles.iterdir())]


def test_the_folder_holds_what_is_promised(result):
    assert {"model", "onnx", "metrics.json", "report.html", "sheet.png"} <= {
        p.name for p in result.folder.iterdir()
    }
    assert {file.suffix for file in (result.folder / "model").iterdir()} == {
        ".json",
        ".safetensors",
    }
    assert Image.open(result.folder / "steps" / "mix" / "preview.png").width > 300
    assert result.skipped == []


def test_every_style_has_every_score_under_its_protocols_name(result, names):
    metrics = ["sifid_64_at_256px", "sifid_192_at_256px", "likeness_dinov2_selfsim"]
    metrics += [
        "likeness_dinov2_selfsim_stranger",
        "medium_dinov2",
        "fid_torchvision",
        "kid_torchvision",
    ]
    assert list(result.metrics["styles"]) == names
    assert list(result.metrics["protocols"]) == metrics
    for scores in result.metrics["styles"].values():
        assert list(scores) == metrics
        assert scores["likeness_dinov2_selfsim"] > scores["likeness_dinov2_selfsim_stranger"] + 0.1


def test_each_score_stands_beside_the_photos_and_a_strangers(result):
    own, photo, stranger = (result.metrics[kind] for kind in ("mean", "unstyled", "stranger"))
    likeness = "likeness_dinov2_selfsim"
    assert photo[likeness] == pytest.approx(1, abs=1e-4)
    assert photo[likeness] > own[likeness] > stranger[likeness]
    assert (
        abs(photo["medium_dinov2"]) + abs(stranger["medium_dinov2"])
        < 1e-3
        < 0.6
        < own["medium_dinov2"]
    )
    assert own["sifid_192_at_256px"] < 0.5 * photo["sifid_192_at_256px"]
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert f"{stranger[likeness]:.3f}" in page.partition("A stranger")[2]


def test_results_take_their_own_references_colours(result, faces, names):
    def colours(picture):
        return np.quantile(np.asarray(picture).reshape(-1, 3), [0.1, 0.5, 0.9], axis=0)

    references = [
        colours(Image.open(result.folder / "steps/align/styles" / f"{n}.png")) for n in names
    ]
    drawn = polystyle.load(result.folder / "model").stylize_all(faces[0], aligned=True)
    for index, name in enumerate(names):
        assert np.argmin([np.abs(colours(drawn[name]) - one).sum() for one in references]) == index


def test_the_onnx_graph_draws_what_the_api_draws(result, faces, names):
    session = onnxruntime.InferenceSession(result.folder / "onnx" / "stylize.onnx")
    described = [(i.name, i.type, i.shape) for i in (*session.get_inputs(), *session.get_outputs())]
    assert described == [
        ("image", "tensor(float)", ["batch", 3, 256, 256]),
        ("style", "tensor(int64)", ["batch"]),
        ("stylized", "tensor(float)", ["batch", 3, 512, 512]),
    ]
    assert json.loads((result.folder / "onnx" / "styles.json").read_bytes()) == names
    images = to_signed(read_stack(faces[:2])).contiguous().numpy()
    (drawn,) = session.run(None, {"image": images, "style": np.array([1, 0])})
    model = polystyle.load(result.folder / "model")
    for face, style, pixels in zip(faces, names[::-1], drawn, strict=False):
        assert_same_drawing(pixels, model.stylize(face, style=style, aligned=True))


@pytest.mark.parametrize("fault", ["weights", "search"])
def test_a_graph_that_differs_fails_the_check(result, faces, fault, monkeypatch):
    stylizer = Stylizer.load(result.folder / "model")
    if fault == "weights":
        stylizer.bank[1] *= 1.02
    else:  # it changes only which patches are best
        monkeypatch.setattr(search, "CROWDING", 1.1 * search.CROWDING)
    with pytest.raises(polystyle.PolystyleError, match="differently from PyTorch"):
        parity.check_parity(
            stylizer, result.folder / "onnx", to_signed(read_stack(faces)), 2e-3, [1]
        )


def test_a_service_that_would_draw_another_style_fails_its_gate(result, faces, tmp_path):
    folder = shutil.copytree(
        result.folder / "onnx",
        tmp_path / "onnx",
        ignore=shutil.ignore_patterns("*.fp16.*", "triton*"),
    )
    manifest = json.loads((folder / "runtime.json").read_bytes())
    manifest["model"]["indices"].reverse()
    (folder / "runtime.json").write_text(json.dumps(manifest))
    errors = parity.check_parity(
        Stylizer.load(result.folder / "model"), folder, to_signed(read_stack(faces)), 2e-3, [1]
    )
    sound = json.loads((result.folder / "onnx" / "parity.json").read_bytes())["served_error"]
    assert sound["oil"] < resolve().review.onnx_error < errors.served_error["oil"]


def test_no_stored_model_names_a_path_of_this_machine(result):
    for file in (*(result.folder / "onnx").glob("*.*"), *(result.folder / "model").iterdir()):
        assert b"site-packages" not in file.read_bytes()
        assert str(result.folder.parent).encode() not in file.read_bytes()


def test_mlflow_has_the_run_and_its_candidate(result):
    client = MlflowClient(result.store, result.store)
    version = client.get_model_version_by_alias("polystyle", "candidate")
    run = client.get_run(version.run_id)
    assert result.address == f"models:/polystyle/{version.version}"
    assert run.info.status == "FINISHED"
    assert run.data.params["finetune.steps"] == "24"
    assert run.data.metrics["sifid_64_at_256px"] == result.metrics["mean"]["sifid_64_at_256px"]
    assert (
        run.data.metrics["style/1-oil/fid_torchvision"]
        == result.metrics["styles"]["oil"]["fid_torchvision"]
    )
    terms = (f"loss/{term}" for term in ("content", "discriminator"))
    assert [len(client.get_metric_history(run.info.run_id, term)) for term in terms] == [20, 4]
    assert {
        "code.sha256",
        "data.style",
        "data.input",
        "licence.mini",
        "licence.vgg16",
    } <= run.data.tags.keys()
    assert (version.tags["commercial_use"], version.tags["loss_network"]) == ("false", "vgg16")
    assert {"sheet.png", "report.html", "mix", "version"} <= {
        a.path for a in client.list_artifacts(version.run_id)
    }


def test_the_review_counts_the_terms_of_the_network_that_framed_the_faces(result):
    evidence = json.loads(
        (result.folder / "steps/review/against-none/comparison.json").read_bytes()
    )
    assert {one["subject"]: one["commercial"] for one in evidence["licences"]}["refiner"] is False


def test_the_model_card_says_that_the_model_holds_the_artwork(result):
    client = MlflowClient(result.store, result.store)
    version = client.get_model_version("polystyle", result.address.rpartition("/")[2])
    assert "holds a copy of each artwork" in version.description


def test_the_registered_model_draws_what_the_folder_draws(result, faces):
    folder, alias, number = (
        polystyle.load(address).stylize(faces[0], style="oil", aligned=True)
        for address in (result.folder / "model", "models:/polystyle@candidate", result.address)
    )
    assert folder.tobytes() == alias.tobytes() == number.tobytes()


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_shows_names_as_text(result, names):
    page = Page((result.folder / "report.html").read_text(encoding="utf-8"))
    assert all(address.startswith("data:") for address in page.addresses)
    assert page.tags.count("img") == 4 + 2 * (2 + 4) + 1  # inputs, each style's row, the loss chart
    assert names[0] in page.text
    assert "b" not in page.tags


def test_another_seed_gives_another_mixing_set(result, tmp_path):
    steps, made = result.folder / "steps", []
    for seed in (0, 1):
        mix.mix(
            steps / "align" / "styles", steps / "invert", tmp_path, tmp_path,
            prior="mini", seed=seed, torch_device=resolve().torch_device, mix=resolve().mix,
        )  # fmt: skip
        made.append((tmp_path / "mixing.safetensors").read_bytes())
    assert made[0] == (steps / "mix" / "mixing.safetensors").read_bytes() != made[1]


def test_the_data_docs_cover_every_suite_and_are_logged(result):
    client = MlflowClient(result.store, result.store)
    run_id = client.get_model_version("polystyle", result.address.rpartition("/")[2]).run_id
    logged = Path(client.download_artifacts(run_id, "data-checks"))
    assert len(list(logged.glob("*/docs/index.html"))) == 2
    covered = {page.parents[2].name for page in logged.glob("*/docs/validations/*/*/*/*.html")}
    assert covered == {"pictures", "references", "faces", "mixing"}


def test_the_float16_graph_draws_nearly_the_same(result, faces):
    inputs = {
        "image": to_signed(read_stack(faces[:2])).contiguous().numpy(),
        "style": np.array([1, 0]),
    }
    found = []
    for name in ("stylize.onnx", "stylize.fp16.onnx"):
        graph = onnx.load(result.folder / "onnx" / name)
        graph.graph.output.append(onnx.helper.make_empty_tensor_value_info("drawn"))
        found.append(onnxruntime.InferenceSession(graph.SerializeToString()).run(None, inputs))
    finished, drafts = (np.abs(full - half) for full, half in zip(*found, strict=True))
    assert 0 < drafts.max() < 2 / 255
    assert finished.mean() < 3 / 255  # the rounding breaks some ties between patches the other way


def test_the_profiles_and_triton_describe_the_graphs(result, tmp_path, monkeypatch):
    folder = shutil.copytree(result.folder / "onnx", tmp_path / "onnx")
    (tmp_path / "trtexec").write_text('#!/bin/sh\necho "$@"\n')  # it only repeats what it is asked
    (tmp_path / "trtexec").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    calls = subprocess.check_output(folder / "build_engines.sh", text=True).splitlines()
    assert len(calls) == 3
    for call in calls:
        flags = dict(word[2:].partition("=")[::2] for word in call.split())
        shapes = dict(one.split(":") for one in flags["optShapes"].split(","))
        inputs = {
            name: np.zeros(
                list(map(int, shape.split("x"))), np.int64 if name == "style" else np.float32
            )
            for name, shape in shapes.items()
        }
        assert len(onnxruntime.InferenceSession(folder / flags["onnx"]).run(None, inputs)[0]) == 4
        assert (folder / flags["saveEngine"]).parent.is_dir()
    served = folder / "triton" / "stylize"
    assert (served / "1" / "model.onnx").read_bytes() == (folder / "stylize.onnx").read_bytes()
    assert (
        '"image", data_type: TYPE_FP32, dims: [3, 256, 256]'
        in (served / "config.pbtxt").read_text()
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: (m / "styles.safetensors").unlink(), "styles.safetensors is missing"),
        (
            lambda m: (m / "generator.safetensors").write_bytes(b"x"),
            "generator.safetensors is missing or damaged",
        ),
        (lambda m: (m / "model.json").write_text("{"), "model.json is damaged"),
        (lambda m: (m / "model.json").write_text('{"format": 99}'), "Upgrade polystyle"),
        (lambda m: (m / "model.json").unlink(), "no model folder"),
    ],
)
def test_a_damaged_model_is_refused_by_name(result, tmp_path, spoil, cause):
    spoil(shutil.copytree(result.folder / "model", tmp_path / "model"))
    with pytest.raises(polystyle.PolystyleError, match=cause):
        polystyle.load(tmp_path / "model")

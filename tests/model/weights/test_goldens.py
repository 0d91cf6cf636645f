"""Our networks against what the authors' code computed from the same weights."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F

from polystyle.components.media.stacks import read_stack
from polystyle.model.io import checksums
from polystyle.model.metrics.distances import frechet
from polystyle.model.metrics.inception import FidFeatures, Sifid
from polystyle.model.metrics.likeness import read_arcface
from polystyle.model.multistyle.losses.discriminator import stage_terms, stages_of
from polystyle.model.ops.pixels import to_signed
from polystyle.model.weights import fetch, published, records
from polystyle.runtime.faces.alignment import cut
from polystyle.runtime.faces.frame import Frame

pool = F.adaptive_avg_pool2d


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def assert_matches(shared, name, found):
    golden = load_file(shared / "published" / "goldens" / f"{name}.safetensors")
    assert found.keys() >= golden.keys()
    for key, wanted in golden.items():
        error = (found[key].reshape(wanted.shape) - wanted).abs().max()
        assert error <= 2e-4 * wanted.square().mean().sqrt(), key


@pytest.mark.parametrize("size", [256, 1024])
def test_stylegan2(shared, fill, stand_in, size):
    path = stand_in(f"stylegan2-{size}")
    generator, discriminator = published.read_stylegan2(path)
    average = torch.load(path, weights_only=True, mmap=True)["latent_avg"]
    w = generator.map(fill.draw("z", 0, (4, 512), std=2))
    w_plus = fill.draw("w_plus", 0, (1, generator.spec.w_rows, 512))
    image = generator(w_plus)
    a, b = fill.image("a", 0, size, size), fill.image("b", 0, size, size)
    terms = stage_terms(stages_of(discriminator, a), stages_of(discriminator, b))
    found = {
        "w": w[:, 0],
        "truncated_pooled": pool(generator(average + 0.7 * (w[:1] - average)), 64),
        **{f"s.{row:02d}": s for row, s in enumerate(generator.to_s(w_plus))},
        "image_pooled": pool(image, 64),
        "image_crop": image[..., size // 2 - 24 :, size // 4 + 5 :][..., :64, :64],
        "image_corner": image[..., -16:, -16:],
        "d_logits": discriminator(torch.cat([a, b])),
        **{f"d_feature.{i}": pool(x, 4) for i, x in enumerate(discriminator.stages(a))},
        "jojogan_terms": terms,
        "jojogan_loss": terms.mean(),
    }
    if size == 256:
        batch = [fill.image(f"d{i}", 0, 256, 256) * (i + 1) / 4 for i in range(8)]
        found["d_logits_8"] = discriminator(torch.cat(batch))
    assert_matches(shared, f"stylegan2-{size}", found)


def test_e4e(shared, fill, stand_in):
    w_plus = published.read_encoder(stand_in("e4e-ffhq"))[0](fill.image("face", 0, 256, 256))
    generator, _ = published.read_stylegan2(stand_in("stylegan2-1024"))
    assert_matches(
        shared, "e4e-ffhq", {"w_plus": w_plus, "image_pooled": pool(generator(w_plus), 64)}
    )


def test_an_e4e_for_cars_keeps_sixteen_of_its_eighteen_rows(stand_in, monkeypatch):
    checkpoint = torch.load(path := stand_in("e4e-ffhq"), mmap=True)
    checkpoint["opts"]["dataset_type"] = "cars_encode"
    monkeypatch.setattr(published, "_read", lambda *_: checkpoint)
    assert published.read_encoder(path)[0].latent_avg.equal(checkpoint["latent_avg"][:16])


@pytest.mark.long
@pytest.mark.parametrize("kind", ["restyle-psp", "restyle-e4e"])
def test_restyle(shared, fill, stand_in, kind):
    encoder, read_as = published.read_encoder(path := stand_in(f"{kind}-ffhq"))
    path.unlink()  # a gigabyte that no other test needs
    face, current = (fill.image(key, 0, 256, 256) for key in ("face", "current"))
    found = {
        "delta": encoder.correction(face, current),
        "average_pooled": pool(encoder.decoder(encoder.latent_avg[None]), 64),
        **{f"w_plus_{passes}": encoder(face, passes) for passes in (1, 2)},
    }
    assert read_as == kind
    assert_matches(shared, f"{kind}-ffhq", found)


def test_arcface(shared, fill, stand_in):
    network = read_arcface(stand_in("arcface-ir-se50"))
    embedding = network(torch.cat([fill.image(key, 0, 256, 256) for key in "ab"]))
    found = {"embedding": embedding, "id_loss": 1 - embedding[0] @ embedding[1]}
    assert_matches(shared, "arcface-ir-se50", found)


def test_animegan(shared, fill, stand_in):
    network, picture = published.read_animegan(stand_in("animegan2")), fill.image("a", 0, 64, 96)
    found = {"aligned": network(picture), "unaligned": network(picture, align_corners=False)}
    assert_matches(shared, "animegan2", found)


def test_bisenet(shared, fill, stand_in):
    logits = published.read_bisenet(stand_in("bisenet"))(fill.image("face", 0, 512, 512))
    found = {"logits_pooled": pool(logits, 32), "logits_crop": logits[..., 232:264, 133:165]}
    assert_matches(shared, "bisenet", found)


def test_fid_network(shared, fill, stand_in):
    features = FidFeatures.standard(stand_in("fid-inception"))
    seen = {"pool1": [], "pool2": [], "mixed_6e": []}
    for key, layer in zip(seen, ("Pool1", "Pool2", "Mixed_6e"), strict=True):
        features.network.get_submodule(layer).register_forward_hook(
            lambda _, __, output, key=key: seen[key].append(output.mean((2, 3)))
        )
    seen["pool3"] = [features(fill.image("a", 0, 256, 256)), features(fill.image("b", 0, 400, 360))]
    assert_matches(shared, "fid-inception", {key: torch.cat(rows) for key, rows in seen.items()})


def test_sifid(shared, fill):
    sifid = Sifid(fetch.fetch(records.INCEPTION))

    def statistics(source):
        if "file" in source:
            return sifid(to_signed(read_stack([shared / source["file"]]))[0])
        return sifid(fill.image(*source["picture"])[0])

    def is_as_recorded(source):
        return "file" not in source or checksums.sha256(shared / source["file"]) == source["sha256"]

    # A figure holds only for the very files that it was computed from.
    cases = json.loads((shared / "published/goldens/sifid.json").read_text())
    cases = [case for case in cases if is_as_recorded(case["a"]) and is_as_recorded(case["b"])]
    assert len(cases) >= 5
    for case in cases:
        a, b = statistics(case["a"]), statistics(case["b"])
        for count in (64, 192):
            assert frechet(a[count], b[count]) == pytest.approx(case[f"sifid_{count}"], rel=1e-3)


def test_alignment(shared, fill):
    goldens = shared / "published" / "goldens"
    for case in json.loads((goldens / "ffhq-align.json").read_text()):
        left, right, *corners = (
            complex(*case[key]) for key in ("eye_left", "eye_right", "mouth_left", "mouth_right")
        )
        frame = Frame.from_landmarks(left, right, sum(corners) / 2)
        np.testing.assert_allclose(frame.quad, case["quad"], atol=1e-6)
        assert frame.side == pytest.approx(case["size"], abs=1e-6)
        picture = Image.fromarray(fill.picture(case["name"], 0, case["height"], case["width"]))
        wanted = np.asarray(Image.open(goldens / f"ffhq-align-{case['name']}.png"), int)
        assert np.abs(np.asarray(cut(picture, frame, 64)) - wanted).max() <= 2, case["name"]

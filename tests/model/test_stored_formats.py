"""What a released format stored must draw the same for ever. Never remake these files: add others."""

import pytest
import torch
from safetensors.torch import load_file

from polystyle.model import prior
from polystyle.model.latent import directions
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.styles import face_shape
from polystyle.model.stylizer import Stylizer

from commands import ROOT

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_prior_and_model_draw_what_they_drew(folder):
    old, wanted = prior.load(str(folder / "prior")), load_file(folder / "drawn.safetensors")
    face = to_signed(old.pool[:1])
    model = Stylizer.load(folder / "model")
    found = {
        "prior": old.backbone.generator(*old.backbone.encode(face)),
        "model": model(face, torch.tensor([1])),
    }
    if "reshaped" in wanted:
        found["reshaped"] = face_shape.reshape(found["model"], model.named(model.bank)["shape"][1:])
    if "code-model" in wanted:
        found["code-model"] = Stylizer.load(folder / "code-model")(face, torch.tensor([1]))
        edit = directions.find(model.backbone, "smile")
        found["edited"] = model.backbone.draw_plain(model.backbone.encoder(face) + edit)
    if "paper-fusion" in wanted:
        found["paper-fusion"] = Stylizer.load(folder / "paper-fusion")(face, torch.tensor([1]))
    for key, picture in found.items():
        torch.testing.assert_close(resize(picture, 64), wanted[key].float(), atol=5e-3, rtol=0)

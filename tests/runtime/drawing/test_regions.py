"""Different styles on different parts of one face."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import polystyle
from polystyle.components.media.stacks import read_stack
from polystyle.model.faces import regions
from polystyle.model.ops.pixels import to_signed
from polystyle.model.weights import published
from polystyle.runtime.request import parse_regions

from commands import FACES, gap
from fusing import write_model

# Places in an aligned face.
CORNER, CROWN, CHEEK, EYE = (
    (0, 0, 8, 8),
    (118, 22, 138, 30),
    (92, 150, 102, 160),
    (92, 115, 100, 123),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("regions"))


@pytest.fixture(scope="module")
def model(folder):
    return polystyle.load(folder, finder="builtin")


@pytest.fixture(scope="module")
def plain(model):
    return model.stylize_all(FACES[0], aligned=True) | {"none": Image.open(FACES[0])}


def shows(picture, place, plain):
    (name,) = (name for name, own in plain.items() if gap(picture.crop(place), own.crop(place)) < 1)
    return name


def test_each_region_takes_its_style_in_whatever_order_they_come(cli, folder, plain, tmp_path):
    named = ("Eyes = three", "hair=one", "skin=two", "background=none")
    flags = (
        *(f"--region={one}" for one in named),
        "--model",
        folder,
        "--out",
        tmp_path,
        "--aligned",
    )
    assert cli("stylize", FACES[0], *flags)[0] == 0
    (file,) = tmp_path.glob("*/*.png")
    found = [shows(Image.open(file), place, plain) for place in (CORNER, CROWN, CHEEK, EYE)]
    assert (file.name, found) == ("regions.png", ["none", "one", "two", "three"])


@pytest.mark.parametrize(
    ("region", "place"),
    [("nose", (124, 140, 132, 148)), ("glasses", EYE), ("neck", (120, 244, 136, 250))],
)
def test_every_region_is_built_in(model, region, place):
    face = FACES[3 if region == "glasses" else 0]
    drawn, photo = model.stylize(face, aligned=True, regions={region: "one"}), Image.open(face)
    assert (
        gap(drawn.crop(place), photo.crop(place))
        > 10
        > 0.5
        > gap(drawn.crop(CROWN), photo.crop(CROWN))
    )


def test_the_rest_is_the_style_that_is_asked_for(model, plain):
    drawn = model.stylize_all(FACES[0], aligned=True, regions={"face": "none"})
    assert [shows(one, CORNER, plain) for one in drawn.values()] == model.styles
    assert shows(drawn["two"], CHEEK, plain) == "none"


@pytest.mark.parametrize(
    ("mode", "blank", "paint"),
    [
        ("1", 0, 1),
        ("RGB", "black", "white"),
        ("RGBA", (0, 0, 0, 0), "black"),
        ("LA", (255, 0), (255, 255)),
    ],
)
def test_a_mask_is_what_was_painted_and_its_edge_is_soft(
    model, plain, tmp_path, mode, blank, paint
):
    ImageDraw.Draw(mask := Image.new(mode, (100, 100), blank)).rectangle((0, 0, 99, 49), paint)
    mask.save(file := tmp_path / "a=b.png")
    drawn = model.stylize(FACES[0], "two", aligned=True, regions=parse_regions([f"{file}=one"]))
    assert [shows(drawn, place, plain) for place in (CROWN, CHEEK)] == ["one", "two"]
    edge = (0, 126, 256, 130)
    assert min(gap(drawn.crop(edge), plain[name].crop(edge)) for name in ("one", "two")) > 2


def test_a_mask_lies_on_the_whole_picture(model, photo, tmp_path):
    before = np.asarray(Image.open(photo))
    ImageDraw.Draw(mask := Image.new("L", (256, 300))).rectangle((0, 0, 127, 299), 255)
    mask.save(tmp_path / "left.png")
    drawn = model.stylize(photo, whole=True, regions={str(tmp_path / "left.png"): "one"})
    changed = (np.asarray(drawn) != before).any(2)
    assert (changed[150:250, 200:240].mean() > 0.9, changed[:, 280:].any()) == (True, False)
    mask.resize((300, 100)).save(tmp_path / "wide.png")
    with pytest.raises(polystyle.PictureError, match="the mask 300 x 100"):
        model.stylize(photo, regions={str(tmp_path / "wide.png"): "one"})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--region=tail=one"], "no region 'tail'"),
        (["--region=hair=four"], "no style 'four'"),
        (["--region=hair"], "REGION=STYLE"),
        (["--region=lost.png=one"], "The mask lost.png"),
        (["--region=hair=one", "--region=hair=two"], "two styles"),
        (["--region=background=one", "--whole"], "--scene"),
        (["--colour=0.5"], "polystyle fuse"),
    ],
)
def test_a_wrong_call_is_refused_by_name(cli, folder, tmp_path, flags, cause):
    status, said = cli("stylize", FACES[0], "--model", folder, "--out", tmp_path / "out", *flags)
    assert (status, cause in " ".join(said.split()), (tmp_path / "out").exists()) == (
        2,
        True,
        False,
    )


def test_the_parsers_regions_share_a_picture_out(stand_in):
    with torch.no_grad():
        parser, face = published.read_bisenet(stand_in("bisenet")), to_signed(read_stack(FACES[:1]))
        names = ("face", "surround", "person", "background", "lips", "mouth")
        masks = {name: regions.by_bisenet(parser, face, name) for name in names}
    for parts in (("face", "surround"), ("person", "background")):
        torch.testing.assert_close(sum(masks[name] for name in parts), torch.ones(1, 1, 256, 256))
    assert (masks["lips"] <= masks["mouth"] + 1e-6).all()

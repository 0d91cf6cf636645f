import html
import shutil
from dataclasses import replace

import mistune
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.config.settings import ReviewSettings
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.media.stacks import read_stack
from polystyle.components.review import card, changes, gates, skin
from polystyle.components.review.comparison import Champion, Comparison, Outline, Skin
from polystyle.components.storage.sources import demo_faces
from polystyle.components.validation.skin_labels import labels_of
from polystyle.model import bundled_networks
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.styles.index import Slot, following
from polystyle.model.weights.records import Licence
from polystyle.runtime.errors import UsageError

SKINS = [Skin(group="dark", lightness=30)] * 5 + [Skin(group="light", lightness=70)] * 5
INPUTS = {"stylize": {"image": [1, 3, 256, 256], "style": [1]}}


def style(name, sifid=2.0, likeness=0.8, on_dark=None, stranger=0.5, dark_drawn=55, picture=None):
    """Its scores stand in for its weights, and `key` for its picture."""
    by_face = [likeness if on_dark is None else on_dark] * 5 + [likeness] * 5
    means = {"s": sifid, "l": likeness, "l_stranger": stranger}
    return StyleScores(
        name, means, by_face, {"s": 10}, {}, [dark_drawn] * 5 + [75] * 5, picture or name
    )


def outline(styles, earlier=(), **changed):
    index = following(earlier, [Slot(one.name, one.key) for one in styles])
    weights = {one.name: repr([one.key, one.means, one.lightness_by_face]) for one in styles}
    return Outline(**{"index": index, "weights": weights, "inputs": INPUTS, "size": 512} | changed)


def compared(candidate, champion=None, **changed):
    held = None
    if champion:
        same = [
            replace(old, name=new.name)
            for old in champion
            for new in candidate
            if new.key == old.key
        ]
        held = Champion(version=1, outline=outline(champion), scores=same)
    facts = {"prior": "mini", "size": 256, "recipe": "likeness", "steps": 1, "seed": 0}
    return Comparison(
        settings=ReviewSettings(), sifid="s", likeness="l", faces=list("abcdefghij"), skins=SKINS,
        candidate=candidate, outline=outline(candidate, held.outline.index if held else ()), champion=held,
        onnx_errors={"a": 1e-5}, licences=[Licence("mini", "NC", False)], facts=facts,
    ).model_copy(update=changed)  # fmt: skip


def unpassed(found):
    return {name: one.outcome for name, one in gates.judge(found).items() if one.outcome != "pass"}


CHAMPION = [style("a"), style("b")]


@pytest.mark.parametrize(
    ("candidate", "champion", "standing", "failed"),
    [
        (CHAMPION, None, "first", []),
        ([style("a", sifid=11)], None, "first", ["sifid"]),
        ([style("a", likeness=0.52)], None, "first", ["likeness"]),
        ([style("a", sifid=float("nan"))], None, "first", ["sifid"]),
        (CHAMPION, CHAMPION, "tie", []),
        ([style("a", 2.2, 0.78), style("b", 1.9)], CHAMPION, "tie", []),
        ([style("a", sifid=1), style("b")], CHAMPION, "win", []),
        ([*CHAMPION, style("c")], CHAMPION, "win", []),
        ([style("a", sifid=0.1), style("b", sifid=3)], CHAMPION, "loss", ["sifid"]),
        ([style("a", likeness=0.95), style("b", likeness=0.7)], CHAMPION, "loss", ["likeness"]),
        ([style("a", sifid=0.1)], CHAMPION, "loss", ["styles_kept", "callers"]),
        ([style("z", picture="a"), style("b")], CHAMPION, "tie", []),
        ([style("a", 5, 0.6, picture="z"), style("b")], CHAMPION, "win", []),
        ([style("a", 11, picture="z"), style("b")], CHAMPION, "win", ["sifid"]),
        ([style("a", 11, dark_drawn=75), style("b")], [style("a", 11, dark_drawn=75)], "win", []),
        ([style("a", dark_drawn=72), style("b")], None, "first", ["skin_tones"]),
        ([style("a", on_dark=0.7)], None, "first", ["skin_tones"]),
        ([style("a", on_dark=0.9)], None, "first", []),
    ],
)
def test_verdicts(candidate, champion, standing, failed):
    found = compared(candidate, champion)
    assert (changes.standing(found), unpassed(found)) == (standing, dict.fromkeys(failed, "fail"))


def test_each_style_is_told_by_what_happened_to_it():
    champion = [style(name) for name in "abcde"]
    candidate = [
        style("a"),
        style("x", picture="b"),
        style("c", 1),
        style("d", picture="z"),
        style("f"),
    ]
    found = compared(candidate, champion)
    assert [(row[0], row[1], row[-1]) for row in changes.table(found)] == [
        ("0", "a", "unchanged"), ("1", "x", "renamed, was 'b'"), ("2", "c", "retrained, better"),
        ("3", "d", "new reference"), ("5", "f", "new"), ("4", "e", "removed"),
    ]  # fmt: skip
    assert "- Renamed: x (was b)" in card.description(found, "run", "1")


@pytest.mark.parametrize(
    ("broken", "finding"),
    [
        (outline(CHAMPION[::-1]), "Index 0, which is 'a', would draw 'b'."),
        (outline([style("z", picture="a"), style("b")]), "The name 'a' would be refused."),
        (
            outline([style("b", picture="a"), style("a", picture="b")]),
            "The name 'a' would draw another style.",
        ),
        (outline(CHAMPION, size=256), "Drawings would be 256 px, where they are 512."),
        (
            outline(CHAMPION, inputs={"stylize": {"image": [1, 3, 256, 256]}}),
            "stylize.onnx would lose the input style.",
        ),
        (
            outline(CHAMPION, inputs={"stylize": INPUTS["stylize"] | {"image": [1, 3, 64, 64]}}),
            "stylize.onnx would take image as B x 3 x 64 x 64, where it is B x 3 x 256 x 256.",
        ),
    ],
)
def test_whatever_would_break_a_caller_is_named(broken, finding):
    outcome, findings = gates.callers(compared(CHAMPION, CHAMPION, outline=broken))
    assert (outcome, finding in findings) == ("fail", True), findings


def test_a_review_that_release_0_6_stored_is_judged_as_it_was():
    scores = [
        {key: vars(one)[key] for key in ("name", "means", "likeness_by_face", "unstyled")}
        for one in CHAMPION
    ]
    fields = compared(CHAMPION).model_dump(
        exclude={
            "skins": True,
            "outline": True,
            "sculptures": True,
            "settings": {"alarm", "skin_shift"},
        }
    )
    fields |= {"skin_lightness": [30] * 5 + [70] * 5, "candidate": scores}
    found = Comparison.model_validate(
        fields | {"champion": {"version": 1, "styles": ["a", "b"], "scores": scores}}
    )
    assert (changes.standing(found), unpassed(found)) == ("tie", {})


@given(st.lists(st.sampled_from(["dark", "light", "medium", None]), min_size=10, max_size=10))
def test_skin_never_passes_without_enough_of_both_groups(groups):
    skins = [
        one.model_copy(update={"group": group}) for one, group in zip(SKINS, groups, strict=True)
    ]
    outcome, findings = gates.skin_tones(compared(CHAMPION, skins=skins))
    assert outcome == "not enough data" or groups.count("dark") == groups.count("light") == 5
    dark = ", ".join(
        name for name, group in zip("abcdefghij", groups, strict=True) if group == "dark"
    )
    assert any(line.startswith(f"Dark skin: {dark or 'none'}") for line in findings)


def test_only_stone_and_metal_may_draw_every_skin_alike():
    found = compared([style("a", dark_drawn=75)])
    assert "'a' lightens dark skin by 40 L* more" in gates.skin_tones(found).findings[0]
    assert unpassed(found.model_copy(update={"sculptures": ["a"]})) == {}


def test_the_bundled_faces_are_enough_and_labelled_as_the_face_network_has_them():
    network, labels = bundled_networks.face_network(), labels_of(demo_faces())
    assert labels == {
        face: skin.skin_of(read_stack([face])[0], None, network).group for face in demo_faces()
    }
    assert min(map([*labels.values()].count, ("dark", "light"))) >= ReviewSettings().skin_min_faces


def test_light_skin_in_shadow_or_sunglasses_is_not_dark_and_a_label_wins(shared):
    network = bundled_networks.face_network()
    for number in ("00025", "00045", "00017"):
        (face,) = read_stack((shared / "data" / "real-faces").glob(f"*{number}.*"))
        assert (skin_lightness(face) < 45, skin.skin_of(face, None, network).group != "dark") == (
            True,
            True,
        )
    assert skin.skin_of(face, "dark", network).group == "dark"


def test_labels_are_read_as_people_type_them(tmp_path, caplog):
    faces = [tmp_path / name for name in ("00010.jpg", "No.PNG", "2024-01-02.jpg", "other.jpg")]
    for face in faces:
        shutil.copy(demo_faces()[0], face)
    typed = "00010: Dark\r\nno: light  # in shadow\r\n2024-01-02.JPG: medium\r\ngone.jpg: dark\r\n"
    (tmp_path / "skin.yaml").write_bytes(typed.encode("utf-8-sig"))
    assert labels_of(faces) == dict(zip(faces, ("dark", "light", "medium"), strict=False))
    assert "not beside it: gone.jpg" in caplog.text
    for typed in ("no: drak", "- no", "dark: [no]"):
        (tmp_path / "skin.yaml").write_text(typed)
        with pytest.raises(UsageError, match=r"ada\.jpg: dark"):
            labels_of(faces)


def test_graphs_and_licences_have_their_gates():
    assert unpassed(compared(CHAMPION, onnx_errors={"a": 0.1})) == {"onnx_parity": "fail"}
    commercial = compared(CHAMPION).under({"commercial": True})
    assert unpassed(commercial) == {"licences": "fail"}
    assert (
        unpassed(commercial.model_copy(update={"licences": [Licence("ours", "own", True)]})) == {}
    )


@pytest.mark.parametrize(("colour", "lightness"), [((96, 65, 52), 30.7), ((243, 231, 219), 92.3)])
def test_skin_lightness_is_cielabs_and_ignores_the_surroundings(colour, lightness):
    face = torch.zeros(3, 256, 256, dtype=torch.uint8)
    face[:, 70:200, 70:186] = torch.tensor(colour, dtype=torch.uint8)[:, None, None]
    assert skin_lightness(face) == pytest.approx(lightness, abs=0.5)


def test_the_description_fits_mlflow_and_keeps_names_as_text():
    names = [f"<b>[x](//a.example) `|*{index}*|` www.a.example" for index in range(300)]
    text = card.description(compared([style(name, sifid=11) for name in names]), "run", "1")
    page = mistune.html(text)
    assert len(text) <= 5000
    assert "Non-commercial use only" in page
    assert names[0] in html.unescape(page)
    assert page.count("<a ") == 2  # the sheet and the run
    assert "<b>" not in page


@pytest.mark.parametrize("limit", [key for key in ReviewSettings.model_fields if key != "alarm"])
def test_each_limit_moves_its_gate(limit):
    value, gate = {
        "commercial": (True, "licences"),
        "sifid_margin": (0.05, "sifid"),
        "likeness_margin": (0.01, "likeness"),
        "likeness_over_strangers": (0.3, "likeness"),
        "skin_margin": (0.01, "skin_tones"),
        "skin_shift": (0.4, "skin_tones"),
        "skin_min_faces": (6, "skin_tones"),
        "onnx_error": (1e-6, "onnx_parity"),
    }[limit]
    found = compared([style("a", 2.2, 0.78, on_dark=0.76)], [style("a")])
    assert (unpassed(found), [*unpassed(found.under({limit: value}))]) == ({}, [gate])

import html

import mistune
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.config.settings import ReviewSettings
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.review import card, gates
from polystyle.components.review.comparison import Champion, Comparison
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.weights.records import Licence

SKINS = [30] * 5 + [70] * 5


def style(name, sifid=2.0, likeness=0.8, on_dark=None, stranger=0.5):
    by_face = [likeness if on_dark is None else on_dark] * 5 + [likeness] * 5
    return StyleScores(
        name, {"s": sifid, "l": likeness, "l_stranger": stranger}, by_face, {"s": 10}
    )


def compared(candidate, champion=None, **changes):
    held = champion and Champion(version=1, styles=[one.name for one in champion], scores=champion)
    facts = {"prior": "mini", "size": 256, "recipe": "likeness", "steps": 1, "seed": 0}
    return Comparison(
        settings=ReviewSettings(), sifid="s", likeness="l", faces=list("abcdefghij"), skin_lightness=SKINS,
        candidate=candidate, champion=held, onnx_errors={"a": 1e-5}, licences=[Licence("mini", "NC", False)],
        facts=facts,
    ).model_copy(update=changes)  # fmt: skip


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
        ([style("a", sifid=0.1)], CHAMPION, "loss", ["styles_kept"]),
        ([style("a", on_dark=0.7)], None, "first", ["skin_tones"]),
        ([style("a", on_dark=0.9)], None, "first", []),
    ],
)
def test_verdicts(candidate, champion, standing, failed):
    found = compared(candidate, champion)
    assert (gates.standing(found), unpassed(found)) == (standing, dict.fromkeys(failed, "fail"))


@given(st.lists(st.floats(0, 100), min_size=10, max_size=10))
def test_skin_never_passes_without_enough_of_both_groups(skins):
    enough = sum(one <= 45 for one in skins) >= 5 and sum(one >= 60 for one in skins) >= 5
    verdicts = gates.judge(compared(CHAMPION, skin_lightness=skins))
    assert gates.overall(verdicts) == ("pass" if enough else "not enough data")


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


@pytest.mark.parametrize("limit", ReviewSettings.model_fields)
def test_each_limit_moves_its_gate(limit):
    value, gate = {
        "commercial": (True, "licences"),
        "sifid_margin": (0.05, "sifid"),
        "likeness_margin": (0.01, "likeness"),
        "likeness_over_strangers": (0.3, "likeness"),
        "skin_margin": (0.01, "skin_tones"),
        "skin_min_faces": (6, "skin_tones"),
        "onnx_error": (1e-6, "onnx_parity"),
    }[limit]
    found = compared([style("a", 2.2, 0.78, on_dark=0.76)], [style("a")])
    assert (unpassed(found), [*unpassed(found.under({limit: value}))]) == ({}, [gate])

from dataclasses import asdict

import pytest

from polystyle.components.config.methods import in_effect
from polystyle.components.config.resolving import parse_assignments, read_file, resolve, to_yaml
from polystyle.components.config.settings import Settings
from polystyle.model.errors import UsageError

from commands import ROOT


def test_params_yaml_spells_out_the_defaults():
    assert read_file(ROOT / "params.yaml") == in_effect(resolve())


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [key for key in Settings().flat() if f"`{key}`" not in page] == []


def test_the_paper_preset_is_the_papers_recipe_even_over_a_full_file():
    recipe = asdict(resolve("paper", read_file(ROOT / "params.yaml")).finetune)
    paper = {"steps": 500, "generator_rate": 0.002, "stn_rate": 1e-5, "contextual_weight": 0.005}
    assert recipe.items() >= {**paper, "styles_per_update": 0}.items()
    assert resolve(values={"prior": "ffhq-1024"}).finetune == resolve("paper").finetune


def test_later_layers_win(tmp_path):
    (config := tmp_path / "p.yaml").write_text(
        "seed: 4\nmix:\nfinetune:\n  steps: 7\n  stn_rate: 1e-3\n"
    )
    assert resolve(None, read_file(config)).finetune.steps == 7
    chosen = resolve(
        "quick", read_file(config), parse_assignments(["finetune.steps=9", "register.name=2026"])
    )
    assert (chosen.seed, chosen.finetune.steps, chosen.finetune.stn_rate) == (4, 9, 0.001)
    assert chosen.registration.name == "2026"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_printed_settings_read_back_however_they_are_saved(tmp_path, encoding):
    chosen = resolve("paper", values={"register.name": "größe", "seed": 3})
    (tmp_path / "p.yaml").write_text(to_yaml(chosen), encoding=encoding, newline="\r\n")
    assert resolve(None, read_file(tmp_path / "p.yaml")) == chosen


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("finetune.step=5", "Did you mean finetune.steps"),
        ("finetune.steps=0", "finetune.steps"),
        ("finetune.steps=many", "finetune.steps"),
        ("finetune.generator_rate=nan", "finetune.generator_rate"),
        ("finetune.stn_rate=-1", "finetune.stn_rate"),
        ("finetune.recipe=other", "finetune.recipe"),
        ("validate.min_size=0", "validate.min_size"),
        ("align.finder=dlib", "align.finder"),
        ("device=cuda:99", "device"),
        ("prior=nowhere", "nowhere"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_by_name(assignment, named):
    with pytest.raises(UsageError, match=named):
        resolve(values=parse_assignments([assignment]))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("seed: 1\nseed: 2", "line 2.*given twice"),
        ("mix:\n\tdraws: 2", "line 2"),
        ("- seed", "key: value"),
        ("colour: red", "no setting 'colour'"),
        ("finetune:\n  steps: yes", "finetune.steps"),
        ("prior: ffhq-1024\nfinetune:\n  recipe: likeness", "detail encoder"),
        ("finetune:\n  recipe: paper\n  content_weight: 1", "only the likeness recipe"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, named):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(UsageError, match=named):
        resolve(None, read_file(tmp_path / "p.yaml"))

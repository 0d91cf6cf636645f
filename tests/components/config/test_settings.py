from dataclasses import asdict
from pathlib import Path

import pytest
import torch
import yaml

from polystyle.components.config.methods import in_effect
from polystyle.components.config.resolving import parse_assignments, read_file, resolve, to_yaml
from polystyle.components.config.settings import Settings
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.ops import hardware
from polystyle.runtime.errors import UsageError

from commands import FACES, ROOT


def test_params_yaml_spells_out_the_defaults():
    assert read_file(ROOT / "params.yaml") == in_effect(resolve())


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert [key for key in Settings().flat() if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    ("values", "rate"),
    [({}, 3e-4), ({"prior": "ffhq-1024"}, 1e-5), ({"finetune.stn_rate": 2e-5}, 2e-5)],
)
def test_w_plus_brings_a_higher_rate_only_on_a_narrow_prior(values, rate):
    assert resolve("paper", values={"finetune.space": "w+"} | values).finetune.stn_rate == rate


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


def test_a_file_from_0_6_0_gives_the_defaults_and_is_told_what_does_nothing(cli, tmp_path):
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(Settings().as_dict()))
    status, said = cli("settings", "--config", tmp_path / "p.yaml")
    warning, _, printed = said.partition("\n")
    assert (status, printed) == (0, to_yaml(resolve()))
    assert all(key in warning for key in ("finetune.momentum", "finetune.styles_per_update"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_what_is_left_out_of_the_printed_settings_changes_none_of_them(tmp_path, recipe):
    chosen = resolve(values={"finetune.recipe": recipe})
    (tmp_path / "p.yaml").write_text(to_yaml(chosen))
    assert resolve(None, read_file(tmp_path / "p.yaml")) == chosen


def test_a_value_that_a_command_cannot_use_is_named(cli, tmp_path):
    assert "no effect" in cli("settings", "--set", "finetune.styles_per_update=1")[1]
    tuning = ("--set", "finetune.generator_rate=0.01", "--set", "finetune.styles_per_update=1")
    assert "no effect" not in cli("settings", *tuning)[1]
    status, said = cli("align", FACES[0], "--aligned", "--out", tmp_path, *tuning[:2])
    assert (status, "no effect on this command: finetune.generator_rate" in said) == (0, True)


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        ("seed: 4", 4),
        ("seed: 4\nregister:\n  name: ours", 4),
        ("seed: 4\ntrain:\n  epochs: 3\nevaluate:\n  threshold: 1", 0),
    ],
)
def test_the_folders_file_is_read_unless_it_is_another_tools(
    cli, tmp_path, monkeypatch, text, seed
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(text)
    (tmp_path / "empty.yaml").touch()
    assert f"seed: {seed}" in cli("settings")[1]
    assert "seed: 0" in cli("settings", "--config", "empty.yaml")[1]


def test_another_prior_brings_its_recipes_unless_the_file_has_changed_them():
    file, published = read_file(ROOT / "params.yaml"), {"prior": "ffhq-1024"}
    assert resolve(None, file, published) == resolve(values=published)
    with pytest.raises(UsageError, match="detail encoder"):
        resolve(None, file | {"finetune.steps": 9}, published)


def test_a_slip_in_the_folders_file_stops_a_run(cli, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("finetune:\n  step: 4")
    status, said = cli("run", demo / "styles", "--out", "out")
    assert (status, "Did you mean finetune.steps" in said, Path("out").exists()) == (2, True, False)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no usable GPU")
def test_a_gpu_that_is_counted_but_cannot_be_used_is_named(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    status, said = cli("settings", "--set", "device=cuda")
    assert (status, "cannot use a GPU here" in said) == (2, True)
    assert hardware.best_device.__wrapped__().type == "cpu"


@pytest.mark.parametrize(
    ("file", "values", "pipeline", "name"),
    [
        ({}, {"finetune.recipe": "paper"}, None, "polystyle"),
        ({}, {"finetune.recipe": "jojogan-paper"}, None, "polystyle-jojogan"),
        ({}, {}, "fusion", "polystyle-fusion"),
        ({"finetune.recipe": "likeness", "register.name": "ours"}, {}, "fusion", "ours-fusion"),
        (
            {"finetune.recipe": "likeness", "register.name": "ours"},
            {"finetune.recipe": "jojogan"},
            None,
            "ours-jojogan",
        ),
        ({"finetune.recipe": "jojogan", "register.name": "ours"}, {}, None, "ours"),
        ({"teachers": ["a", "b"], "register.name": "ours"}, {}, "fusion", "ours"),
        ({"register.name": "ours"}, {}, "fusion", "ours"),
        ({}, {"register.name": "polystyle"}, "fusion", "polystyle"),
    ],
)
def test_a_fusion_or_a_baseline_has_a_name_of_its_own_unless_one_was_meant_for_it(
    file, values, pipeline, name
):
    assert resolve(None, file, values, pipeline=pipeline).registration.name == name

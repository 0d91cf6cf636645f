"""Every setting that is shown changes what its step makes. The steps run on a tiny prior."""

from functools import cache
from itertools import count

import huggingface_hub
import pytest

from polystyle.components.config.methods import in_effect
from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import read_file, resolve
from polystyle.components.config.settings import RegisterSettings, ReviewSettings, section_of
from polystyle.components.storage import earlier
from polystyle.model.io import checksums
from polystyle.pipelines import execution, planning
from polystyle.pipelines.steps import by_name
from polystyle.runtime.errors import PolystyleError

from commands import FACES, ROOT, copy_styles
from fusing import write_graph, write_sketches

TINY = str(ROOT / "tests" / "stored" / "format-4" / "prior")
COMMON = {
    "validate.skip_bad": True,
    "prior": TINY,
    "align.aligned": True,
    "align.finder": "builtin",
    "mix.draws": 4,
}
BASES = {
    "likeness": {
        "finetune.steps": 4, "finetune.paired_every": 2, "finetune.precision": "float32", "strokes": False,
        "evaluate.fid_weights": "imagenet", "review.skin_min_faces": 1,
    },
    "mini": {"prior": "mini", "finetune.steps": 1, "strokes": False},  # other tests have traced its graphs
    "paper": {"finetune.recipe": "paper", "finetune.steps": 3, "finetune.vgg": "vgg16"},
    "detail": {
        "fuse.intrinsic_steps": 2, "fuse.structure_steps": 2, "fuse.style_steps": 3, "fuse.photos": 2,
        "fuse.offset_directions": 0, "fuse.precision": "float32",
    },
}  # fmt: skip
# Another value for each, and the step in which it must show.
CHANGES = {
    "prior": ("mini", "invert"), "seed": (1, "mix"), "strokes": (True, "finetune"),
    "validate.min_size": (9000, "validate"), "validate.skip_bad": (False, "validate"),
    "align.aligned": (False, "validate"), "invert.method": ("optimise", "invert"),
    "mix.mask": ("m2", "mix"), "mix.draws": (5, "mix"),
    **{f"finetune.{key}": (value, "finetune") for key, value in {
        "recipe": "jojogan", "steps": 2, "styles_per_update": 1, "space": "w+", "stn_start": "random",
        "generator_rate": 0.1, "stn_rate": 0.1, "adapter_rate": 0.1, "momentum": 0.5, "fall": 0.9,
        "paired_every": 3, "discriminator_weight": 0.1, "contextual_weight": 0.1, "contextual_size": 32,
        "contextual_on": "random", "identity_weight": 0.1, "texture_weight": 0.1, "strokes_weight": 0.1,
        "content_weight": 0.1, "tone_weight": 0.1, "vgg": "vgg19", "precision": "bfloat16", "window": 0.5,
    }.items()},
    "evaluate.likeness": ("arcface", "evaluate"), "evaluate.fid_weights": ("standard", "evaluate"),
    "export.tolerance": (1e-12, "export"), "export.float16": (False, "export"),
    "export.float16_tolerance": (1e-12, "export"),

    "fuse.recipe": ("paper", "intrinsic"), "fuse.batch": (2, "intrinsic"),
    "fuse.intrinsic_steps": (1, "intrinsic"), "fuse.offset_directions": (1, "intrinsic"),
    "fuse.precision": ("bfloat16", "intrinsic"), "fuse.colour_start": (False, "colour"),
    "fuse.structure_steps": (1, "structure"), "fuse.style_steps": (1, "style"), "fuse.photos": (3, "style"),
    "fuse.gate": (False, "style"),
}  # fmt: skip
REFUSALS = {
    "validate.min_size": "No style picture can be used", "validate.skip_bad": "bad.jpg",
    "export.tolerance": "differently from PyTorch", "export.float16_tolerance": "In float16",
    # Those that ask for weights which are not at hand.
    "finetune.identity_weight": "arcface", "finetune.vgg": "vgg19", "evaluate.likeness": "arcface",
    "evaluate.fid_weights": "fid",
}  # fmt: skip
EXTRA = {"finetune.recipe": {"finetune.paired_every": 1}, "invert.method": {"invert.steps": 2}}
# Those that show in other ways than a step's results, and the test that holds each.
ELSEWHERE = {
    "device": "test_a_bad_setting_is_refused_by_name",
    "processes": "test_two_processes_give_what_one_gives",
    "align.finder": "test_styles_are_found",
    "teachers": "test_another_teacher_repeats_only_the_last_stage",
    "library.steps": "test_nights_grow_a_model_whose_generator_was_tuned",
    "library.grow": "test_what_a_run_takes_over_depends_on_what_changed",
    **{
        f"register.{key}": "test_a_night_with_nothing_new_does_nothing"
        for key in RegisterSettings.model_fields
    },
    **{f"review.{key}": "test_each_limit_moves_its_gate" for key in ReviewSettings.model_fields},
    "review.alarm": "test_a_failed_review_raises_the_alarm_until_someone_decides",
}


def shown(base):
    pipeline = "fusion" if base == "detail" else "styles"
    return in_effect(resolve(values=COMMON | BASES[base]), pipeline)


CASES = [
    ("mini" if "export" in key else "likeness", key) for key in shown("likeness") if key in CHANGES
]
CASES += [("paper", key) for key in shown("paper") if section_of(key) in ("finetune", "invert")]
CASES += [("detail", key) for key in shown("detail") if section_of(key) == "fuse"]


def test_each_setting_of_params_yaml_is_held_by_a_test():
    held = {key for _, key in CASES} | ELSEWHERE.keys()
    assert read_file(ROOT / "params.yaml").keys() - held == set()
    tests = "".join(
        file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("test_*.py")
    )
    assert [name for name in ELSEWHERE.values() if f"def {name}(" not in tests] == []


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """What a step makes under some settings, from what the earlier steps made under the base's."""
    home, numbers = tmp_path_factory.mktemp("effects"), count()
    styles = copy_styles(home / "styles", "ink", "oil")
    (styles / "bad.jpg").write_text("no picture")
    given = {"inputs": [str(face) for face in FACES[:2]], "targets": [str(FACES[0].parent)]}
    teachers = [str(write_graph(home / f"{op}.onnx", [1, 3, 64, 64], op)) for op in ("Neg", "Abs")]
    sketches = {"style_set": [str(write_sketches(home / "sketches"))]}

    @cache
    def run(base, name, *changes):
        values = COMMON | BASES[base] | dict(changes)
        request = Request({"styles": [str(styles)], **given}, values=values)
        if base == "detail":
            request = Request(sketches, values=values | {"teachers": teachers}, pipeline="fusion")
        steps, folder = by_name(request.pipeline), home / str(next(numbers))
        paths = execution.paths_in(folder, folder)
        for step in [*steps.values()][: [*steps].index(name)]:
            paths |= {one: run(base, step.name)[one] for one in step.outputs}
        plan = planning.make_plan(request, "", paths["plan"], paths["sources"])
        earlier.begin(paths["earlier"])
        execution.execute(steps[name], paths, plan, folder / "checkpoints")
        return {one: paths[one] for one in steps[name].outputs}

    def made(*case):
        """Without the files that only repeat the settings, or hold the time."""
        files = (file for path in run(*case).values() for file in path.rglob("*"))
        return {
            file.name: checksums.sha256(file)
            for file in files
            if file.suffix in (".safetensors", ".png", ".onnx") or file.match("validate/*.json")
        }

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        yield made


@pytest.mark.parametrize(
    ("base", "key"),
    [
        pytest.param(
            *one, marks=[pytest.mark.long] * (one[0] != "likeness" or "precision" in one[1])
        )
        for one in CASES
    ],
)
def test_a_setting_changes_what_its_step_makes(results, monkeypatch, base, key):
    value, step = CHANGES[key]
    usual = results(base, step)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    if key in REFUSALS:
        with pytest.raises(PolystyleError, match=REFUSALS[key]):
            results(base, step, (key, value), *EXTRA.get(key, {}).items())
    else:
        assert results(base, step, (key, value), *EXTRA.get(key, {}).items()) != usual


def test_the_step_makes_the_same_again_when_nothing_has_changed(results):
    for base, step in (("likeness", "validate"), ("paper", "finetune"), ("detail", "structure")):
        assert results(base, step, ("device", "cpu")) == results(base, step)

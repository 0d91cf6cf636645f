"""The reference's commands, run from top to bottom as a reader would type them."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from commands import FACES, ROOT, as_flags, call, copy_faces, copy_styles
from kubeflow_server import serving
from manual import parse, shell_lines
from servers import Server, answers, free_port

STEPS = as_flags({"finetune.steps": 2, "finetune.contextual_size": 32})
FUSING = as_flags(
    {f"fuse.{stage}_steps": 1 for stage in ("intrinsic", "structure", "style")} | {"fuse.photos": 8}
)
SHORTER = {
    "run": STEPS,
    "init": STEPS,
    "fuse": FUSING,
    "styles add": ["--set=library.steps=2"],
    "prior train": ["--length=0.001"],
    "bench paper": STEPS,
    "bench fusion": [*STEPS, *FUSING, "--set=evaluate.fid_weights=imagenet"],
    "bench speed": ["--only=step", "--size=pixels=128"],
}


@pytest.fixture
def readers_folder(demo, photo, stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_styles(tmp_path / "paintings", "ink", "oil")
    shutil.copy(demo / "styles" / "chalk.jpg", "pastel.jpg")
    shutil.copy(photo, "me.jpg")
    for folder in ("selfies", "yes"):
        copy_faces(Path(folder))
    for folder in ("no", "sketches", "answers"):
        Path(folder).mkdir()
    for file in FACES:
        Image.open(file).convert("L").save(f"no/{file.name}")
    # Blends of two faces, so that no member of the set repeats another, or an input.
    grey = [Image.open(file).convert("L").resize((256, 256)) for file in FACES]
    drawn = [Image.open(file).convert("L").resize((256, 256)) for file in demo.glob("styles/*")]
    for number, (face, drawing) in enumerate((a, b) for a in grey for b in drawn):
        Image.blend(face, drawing, 0.5).save(f"sketches/{number}.png")
    for name, layout in {"stylegan2": "stylegan2-1024", "e4e": "e4e-ffhq"}.items():
        Path(f"{name}.pt").symlink_to(stand_in(layout))
    with serving(monkeypatch):
        yield


def answer_the_study():
    study = json.loads(Path("study/key.json").read_bytes())["study"]
    given = {"study": study, "participant": "one", "choices": [0] * 4}
    Path("answers/one.json").write_text(json.dumps(given))


@pytest.mark.long
@pytest.mark.usefixtures("readers_folder")
def test_every_line_of_the_reference_runs(cli, tmp_path, monkeypatch):
    for line in shell_lines(ROOT / "docs" / "reference.md"):
        words = shlex.split(line, comments=True)
        name = " ".join(parse(line)) if words[0] == "polystyle" else None
        if name == "bench tally":
            answer_the_study()
        if name == "prior train-all":  # it needs YuNet, and has a test of its own
            continue
        if words[0] == "cd":
            monkeypatch.chdir(words[1])
        elif name in ("studio", "serve") or words[0] == "mlflow":
            address = f"http://127.0.0.1:{(port := free_port())}/" + "health" * (name == "serve")
            with Server([*words, "--port", port], tmp_path / "log", lambda a=address: answers(a)):
                assert "Traceback" not in (tmp_path / "log").read_text()
        elif name and ">" not in words:
            status, said = cli(*words[1:], *SHORTER.get(name, ()))
            assert status == 0, f"{line}\n{said}"
        else:
            call("sh", "-c", line)

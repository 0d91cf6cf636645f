"""A team's week, as docs/operations.md tells it, on real MLflow, PostgreSQL and S3 servers."""

import shutil
from pathlib import Path

import pytest

from polystyle.components.registry import lookup, tracking
from polystyle.components.storage.sources import DEMO, demo_faces

from commands import (
    BRIEF,
    ROOT,
    call,
    copy_faces,
    copy_styles,
    drawn_by,
    nearest_reference,
    set_params,
)


def start_project(folder, settings):
    """A working copy with an S3 remote, and the bare repository that it pushes to."""
    origin, project = folder / "origin.git", folder / "project"
    call("git", "init", "--bare", "--initial-branch=main", origin)
    call("git", "clone", origin, project)
    (project / ".dvc").mkdir()
    for name in ("params.yaml", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, project / name)
    set_params(project, settings | {"library.grow": True})
    call("dvc", "remote", "add", "--default", "team", f"s3://dvc/{folder.name}", cwd=project)
    copy_styles(project / "data" / "styles", "ink", "oil")
    copy_faces(project / "data" / "faces", 3)
    return origin, project


def push(project, pictures=True):
    if pictures:
        call("dvc", "add", "data/styles", "data/faces", cwd=project)
        call("dvc", "push", cwd=project)
    call("git", "add", "--all", cwd=project)
    call("git", "commit", "--allow-empty", "--message", "Change the styles", cwd=project)
    call("git", "push", "origin", "HEAD:main", cwd=project)


@pytest.mark.parametrize(
    ("name", "runner", "steps"),
    [("short", "local", 8), pytest.param("whole", "kfp", 60, marks=pytest.mark.long)],
)
def test_a_week(team, cli, tmp_path, monkeypatch, name, runner, steps):
    brief = {"finetune.steps": steps, "register.name": name, "export.float16": name == "whole"}
    origin, project = start_project(tmp_path, BRIEF | brief)
    oil = project / "data" / "styles" / "oil.jpg"
    shutil.copy(DEMO / "styles" / "chalk.jpg", oil)  # a poor oil, which Wednesday replaces
    champion, heard = f"models:/{name}@champion", []

    def polystyle(*arguments, status=0):
        found, said = cli(*arguments)
        assert found == status, said
        heard.append(said)
        return said

    def night():
        """Each night's pod starts with nothing."""
        (pod := tmp_path / f"pod-{len(heard)}").mkdir()
        monkeypatch.chdir(pod)
        flags = ("--revision", "main", "--out", f"s3://results/{name}", "--runner", runner)
        return polystyle("pipeline", "run", "--repository", origin, *flags)

    def registry(*arguments, **expected):
        return polystyle("registry", *arguments, "--name", name, **expected)

    push(project)
    assert f"models:/{name}/1" in night()
    first = drawn_by(f"s3://results/{name}")
    assert {style: nearest_reference(pixels) for style, pixels in first.items()} == {
        "ink": "ink",
        "oil": "chalk",
    }
    registry("promote")
    assert drawn_by(champion) == first

    (project / "README.md").write_text("A commit that changes no picture and no setting.")
    push(project, pictures=False)
    assert "Nothing to do" in night()
    assert drawn_by(champion) == first

    shutil.copy(DEMO / "styles" / "oil.jpg", oil)
    push(project)
    assert f"models:/{name}/2" in night()
    second = drawn_by(f"s3://results/{name}")
    assert nearest_reference(second["oil"]) == "oil"
    assert (second["ink"], "Keeping 1 of the styles" in heard[-1]) == (first["ink"], True)
    assert drawn_by(champion) == first
    said = registry("compare")
    assert all(
        words in said for words in ("unchanged", "new reference", "Standing: win. Review: pass")
    )
    registry("promote")
    assert drawn_by(champion) == second

    registry("rollback", "--reason", "the old oil was liked better")
    assert drawn_by(champion) == first
    assert "Nothing to do" in night()

    call("git", "clone", origin, tmp_path / "clean")
    monkeypatch.chdir(tmp_path / "clean")
    if name == "whole":
        assert "every weight is identical" in polystyle("reproduce", champion, "--out", "again")
        assert drawn_by("again") == first
    assert "the old oil was liked better" in registry("list")

    with tracking.connect() as client:
        versions = list(lookup.versions(client, name))
        assert [version.version for version in versions] == ["2", "1"]
        run = client.get_run(versions[0].run_id)
        logged = Path(client.download_artifacts(run.info.run_id, "", str(tmp_path / "clean")))
    written = [
        file
        for folder in (logged, *tmp_path.glob("pod-*"))
        for file in folder.rglob("*")
        if file.is_file()
    ]
    for secret in team.secrets.values():
        assert secret not in f"{heard} {versions} {run}"
        assert not [file for file in written if secret.encode() in file.read_bytes()]


@pytest.mark.long
@pytest.mark.parametrize("runner", ["local", "kfp"])
def test_nights_grow_a_model_whose_generator_was_tuned(team, cli, tmp_path, runner):
    name, styles = f"growing-{runner}", tmp_path / "project" / "data" / "styles"
    brief = {
        "finetune.steps": 1,
        "finetune.generator_rate": 0.01,
        "library.steps": 2,
        "register.name": name,
        "export.float16": False,
    }
    origin, project = start_project(tmp_path, BRIEF | brief | {"strokes": True})
    for face in sorted((project / "data" / "faces").iterdir())[1:]:
        face.unlink()
    drawn = []
    for change in (lambda: None, lambda: copy_styles(styles, "chalk"), (styles / "ink.jpg").unlink):
        change()
        push(project)
        status, said = cli("pipeline", "run", "--repository", origin, "--runner", runner)
        assert status == 0, said
        drawn.append(drawn_by("out/latest"))
    assert [list(one) for one in drawn] == [
        ["ink", "oil"],
        ["ink", "oil", "chalk"],
        ["oil", "chalk"],
    ]
    assert drawn[1] == drawn[0] | drawn[2]
    assert drawn[0]["oil"] == drawn[1]["oil"]
    with tracking.connect() as client:
        assert [one.tags.get("parent") for one in lookup.versions(client, name)] == ["2", "1", None]
    assert "every weight is identical" in cli("reproduce", f"models:/{name}/3")[1]


def test_pictures_that_were_not_pushed_stop_the_night_by_name(team, cli, tmp_path):
    origin, project = start_project(tmp_path, BRIEF | {"register.name": "unpushed"})
    call("dvc", "add", "data/styles", cwd=project)
    push(project, pictures=False)
    status, said = cli("pipeline", "run", "--repository", origin)
    assert (status, "dvc push" in said, "data/styles" in said) == (1, True, True)
    status, said = cli("pipeline", "run", "--repository", origin, "--revision", "--upload-pack=x")
    assert (status, "has no branch" in said) == (2, True)


@pytest.mark.long
def test_a_teams_own_prior_is_the_way_to_commercial_use_and_may_promote_itself(team, cli, tmp_path):
    own = {
        "prior": "data/prior",
        "review.commercial": True,
        "register.promote": True,
        "register.name": "own",
        "finetune.steps": 30,
        "finetune.generator_rate": 0.015,  # a new prior has no head start
    }
    origin, project = start_project(tmp_path, BRIEF | own | {"review.likeness_over_strangers": 0})
    # With no face network to group the faces, they need labels.
    (project / "data" / "faces" / "skin.yaml").write_text("face-01: light\nface-03: dark")
    pictures = tmp_path / "photographs"
    pictures.mkdir()
    for index, face in enumerate(demo_faces()):
        shutil.copy(face, pictures / f"{index}.jpg")
    terms = ("--licence", "our own photographs", "--commercial")
    assert (
        cli(
            "prior",
            "train",
            pictures,
            "--out",
            project / "data" / "prior",
            "--length",
            0.002,
            *terms,
        )[0]
        == 0
    )
    call("dvc", "add", "data/prior", cwd=project)
    push(project)
    status, said = cli("pipeline", "run", "--repository", origin)
    assert status == 0, said
    with tracking.connect() as client:
        tags = lookup.find(client, "champion", "own").tags
    assert (tags["gate.licences"], tags["promoted.by"]) == ("pass", "the pipeline")
    assert "every weight is identical" in cli("reproduce", "models:/own/1")[1]

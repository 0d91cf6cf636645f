"""What a scheduled run makes of a revision's changes."""

import json
from itertools import count

import polystyle
from polystyle.components.config.plans import Request
from polystyle.components.registry import tracking
from polystyle.model.io import checksums
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.planning import make_plan
from polystyle.pipelines.workspace import Workspace

from commands import BRIEF, call, copy_styles

SETTINGS = BRIEF | {"export.float16": False, "library.steps": 2}
SETTINGS |= {"register.name": "nights", "register.experiment": "dusk", "register.promote": True}


def test_a_night_trains_only_what_its_changes_reach(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders, sha256 = (tmp_path / str(number) for number in count()), checksums.sha256

    def commit(style):
        copy_styles(tmp_path / "project" / "data" / "styles", style)
        for command in ("init", "add --all", "commit --message Paint"):
            call("git", *command.split(), cwd="project")

    def plan(edited="nothing", **changes):
        request, folder = Request(repository="project", values=SETTINGS | changes), next(folders)
        with monkeypatch.context() as patch:
            patch.setattr(checksums, "sha256", lambda f: sha256(f) + "!" * f.match(edited))
            return make_plan(request, "", folder / "plan", folder / "sources")

    commit("ink")
    first = polystyle.run_revision("project", "out", settings=SETTINGS)
    assert (first.address, first.promoted) == ("models:/nights/1", True)
    with tracking.connect() as client:
        assert client.search_runs([client.get_experiment_by_name("dusk").experiment_id])

    assert (plan(), plan("studio/*.py"), plan("cli/*.py"), plan(processes=2)) == (None,) * 4
    assert plan("report.html").origin["parent"] == 1
    assert plan("losses/tone.py").origin["parent"] is None
    assert plan(seed=1).origin["parent"] is None

    fixed = plan(**{"library.grow": False}).origin["base_fingerprint"]
    commit("oil")
    assert plan(**{"library.grow": False}).origin["base_fingerprint"] != fixed
    run_steps(
        Request(repository="project", values=SETTINGS), work := Workspace(tmp_path), "finetune"
    )
    log = json.loads((work.results / "steps" / "finetune" / "training.json").read_bytes())
    assert (log["kept"], len(log["losses"])) == (["ink"], 2)

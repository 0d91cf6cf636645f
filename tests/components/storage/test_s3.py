"""Pictures and results at s3:// addresses."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import polystyle
from polystyle.components.storage import s3, s3_outputs

from commands import BRIEF, FACES, as_flags, call


def put(team, key, content=b"x"):
    team.client.put_object(Bucket="results", Key=key, Body=content)


def objects(team, prefix):
    keys = s3.keys(team.client, "results", prefix)
    return {
        key.removeprefix(prefix): team.client.get_object(Bucket="results", Key=key)["Body"].read()
        for key in keys
        if ".polystyle-output" not in key
    }


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


@pytest.mark.long
def test_a_run_reads_past_the_first_page_and_names_pictures_by_address(team, cli, demo):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: put(team, f"art/a-note-{index}.txt", b""), range(1001)))
    put(team, "art/zinc & 墨 #1+.jpg", (demo / "styles" / "ink.jpg").read_bytes())
    put(team, "art/torn.jpg")
    put(team, "art-drafts/other.jpg")
    settings = BRIEF | {"finetune.steps": 1, "export.float16": False, "register.name": "from-s3"}
    status, said = cli(
        "run",
        "s3://results/art",
        "--inputs",
        FACES[0],
        "--skip-bad",
        "--out",
        "s3://results/a run/",
        *as_flags(settings),
    )
    assert (
        status,
        "s3://results/art/torn.jpg: it is not a picture" in said,
        "other.jpg" in said,
    ) == (1, True, False)
    assert polystyle.load("s3://results/a run").styles == ["zinc & 墨 #1+"]

    put(team, "people/me.jpg", FACES[0].read_bytes())
    draw = (
        "stylize",
        "s3://results/people/me.jpg",
        "--aligned",
        "--model",
        "s3://results/a run/model",
        "--out",
    )
    assert [cli(*draw, "s3://results/drawn")[0] for _ in range(2)] == [0, 0]
    assert list(objects(team, "drawn/")) == ["me/zinc & 墨 #1+.png"]
    put(team, "theirs/me/zinc & 墨 #1+.png")
    assert cli(*draw, "s3://results/theirs")[0] == 1
    assert list(objects(team, "theirs/").values()) == [b"x"]


def test_results_replace_only_our_own(team, tmp_path):
    s3_outputs.publish(
        folder_of(tmp_path / "1", {"model/a": b"1", "old": b"1"}), "s3://results/kept"
    )
    put(team, "kept/notes.txt")
    s3_outputs.publish(folder_of(tmp_path / "2", {"model/b": b"2"}), "s3://results/kept")
    assert objects(team, "kept/") == {"model/b": b"2", "notes.txt": b"x"}
    put(team, "kept/model/mine")
    put(team, "thesis/chapter.txt")
    for address, stranger in {
        "s3://results/kept": "model/mine",
        "s3://results/thesis": "chapter",
    }.items():
        with pytest.raises(polystyle.UsageError, match=stranger):
            s3_outputs.publish(tmp_path / "1", address)
    assert objects(team, "kept/").keys() == {"model/b", "model/mine", "notes.txt"}


def test_two_writers_take_turns_and_outlast_a_dead_ones_lock(team, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_outputs, "STALE_SECONDS", 2)
    monkeypatch.setattr(s3_outputs, "RENEW_SECONDS", 0.1)
    put(team, f"race/{s3_outputs.LOCK}")
    results = [{f"{index + own}": bytes([own]) * 2000 for index in range(30)} for own in (1, 2)]
    folders = [folder_of(tmp_path / str(number), files) for number, files in enumerate(results)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(s3_outputs.publish, folders, ["s3://results/race"] * 2))
    assert objects(team, "race/") in results


def test_the_doctor_tells_an_empty_remote_from_a_missing_bucket(team, cli):
    call("dvc", "init", "--no-scm")
    found = {}
    for bucket in ("dvc", "mistyped"):
        call("dvc", "remote", "add", "--default", bucket, f"s3://{bucket}/nothing-yet")
        found[bucket] = cli("doctor")[0]
    assert found == {"dvc": 0, "mistyped": 1}


def test_wrong_keys_and_addresses_are_explained(team, cli, monkeypatch):
    assert requests.get(f"{team.environment['AWS_ENDPOINT_URL']}/results/ready").status_code == 403
    status, said = cli("run", "s3://results/nothing", "--out", "out")
    assert (status, "s3://results/nothing: there is no such" in said) == (2, True)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-right-secret")
    status, said = cli("run", "s3://results/art", "--out", "out")
    assert (status, "S3 failed" in said, "not-the-right" in said) == (1, True, False)


def test_a_shared_database_is_no_place_for_a_models_files(team, cli, demo, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team.database_address)
    status, said = cli("run", demo / "styles", "--aligned", "--out", "out")
    assert (status, "names a database" in said, "finetune" in said) == (1, True, False)

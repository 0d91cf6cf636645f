"""The compiled spec, and the commands that talk to a Kubeflow server."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from polystyle.components.config.plans import Request
from polystyle.pipelines.kubeflow import cron, parameters
from polystyle.pipelines.steps import STEPS
from polystyle.runtime.errors import UsageError

from kubeflow_server import serving

IMAGE = "registry.example/polystyle:1.2"
PROJECT = ("--repository", "https://git.example/team/styles.git", "--image", IMAGE)


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as running:
        yield running


def test_the_spec_has_each_step_in_one_image_with_its_resources(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-for-the-spec")
    flags = ("--image", IMAGE, "--gpus", 4, "--memory", "12Gi", "--retries", 5, "--shards", 3)
    assert cli("pipeline", "compile", "--out", tmp_path / "spec.yaml", *flags)[0] == 0
    text = (tmp_path / "spec.yaml").read_text()
    spec, platform = yaml.safe_load_all(text)
    assert "pip install" not in text
    assert "not-for-the-spec" not in text

    pods = {name[5:]: one["container"] for name, one in spec["deploymentSpec"]["executors"].items()}
    assert {pod["image"] for pod in pods.values()} == {IMAGE}
    gpus = {
        name: pod["resources"].get("accelerator", {}).get("resourceCount")
        for name, pod in pods.items()
    }
    assert {name: n for name, n in gpus.items() if n} == {
        "finetune": "4",
        "evaluate": "1",
        "review": "1",
    }
    assert {pods[step.name]["resources"]["resourceMemoryLimit"] for step in STEPS} == {"12Gi"}
    assert {pods[step.name]["resources"]["resourceCpuRequest"] for step in STEPS} == {"2"}

    graphs = [one["dag"] for one in (spec["root"], *spec["components"].values()) if "dag" in one]
    tasks = {name: task for graph in graphs for name, task in graph["tasks"].items()}
    assert (tasks["alarm"]["dependentTasks"], "retryPolicy" in tasks["alarm"]) == (
        ["deliver"],
        False,
    )
    for name in pods.keys() - {"alarm", "alarm-2"}:
        assert not tasks[name].get("cachingOptions", {}).get("enableCache")
        retries = tasks[name]["retryPolicy"]
        assert (retries["maxRetryCount"], retries["policy"]) == (5, "POLICY_ALWAYS")
        assert int(retries["backoffMaxDuration"].rstrip("s")) > 24 * 3600  # it limits a retry too
    loops = [task["parameterIterator"] for task in tasks.values() if "parameterIterator" in task]
    assert [json.loads(loop["items"]["raw"]) for loop in loops] == [["1/3", "2/3", "3/3"]] * 3

    outputs = spec["components"]["comp-finetune"]["outputDefinitions"]["artifacts"]
    kinds = {name: one["artifactType"]["schemaTitle"] for name, one in outputs.items()}
    assert kinds == {
        "model": "system.Model",
        "trained": "system.Artifact",
        "figures": "system.Metrics",
    }

    extras = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    keyed = {name[5:]: one["secretAsEnv"] for name, one in extras.items() if "secretAsEnv" in one}
    assert keyed.keys() == {"prepare", "review", "register", "deliver"}
    required = [
        one["keyToEnv"][0]["envVar"] for one in keyed["register"] if not one.get("optional")
    ]
    assert required == ["MLFLOW_TRACKING_URI"]
    assert extras["exec-finetune"]["pvcMount"][0]["mountPath"] == "/work"
    assert extras["exec-export"]["pvcMount"] == extras["exec-finetune"]["pvcMount"]
    assert pods["export"]["env"] == [{"name": "POLYSTYLE_HOME", "value": "/work/home"}]


@pytest.mark.long
def test_a_submitted_run_carries_its_request(cli, server):
    status, said = cli(
        "pipeline", "submit", *PROJECT, "--revision", "v2", "--set", "seed=3", "--wait"
    )
    (run,) = server.stored["runs"].values()
    assert (status, run["run_id"] in said) == (0, True)
    given = run["runtime_config"]["parameters"]
    request = parameters.to_request(
        *(given[name] for name in ("repository", "revision", "force", "options"))
    )
    assert request == Request({}, PROJECT[1], "v2", None, {"seed": "3"})
    server.ending = "FAILED"
    assert cli("pipeline", "submit", "--styles", "s3://art/styles", "--wait")[0] == 1


@pytest.mark.long
def test_schedules_are_created_listed_replaced_and_removed(cli, server):
    def schedule(*arguments):
        return cli("pipeline", "schedule", *arguments)

    def stored():
        found = server.stored["recurringruns"].values()
        return [(one["display_name"], one["trigger"]["cron_schedule"]["cron"]) for one in found]

    for name in ("a", "b", "nightly"):
        assert schedule("create", name, "--cron", "30 3 * * *", *PROJECT)[0] == 0
    assert stored()[2] == ("nightly", "0 30 3 * * *")
    assert all(
        one["no_catchup"] and one["max_concurrency"] == 1
        for one in server.stored["recurringruns"].values()
    )
    assert schedule("create", "nightly", "--cron", "@daily", *PROJECT)[0] == 2
    assert schedule("list")[1].splitlines()[3].split()[:7] == [
        "nightly",
        "30",
        "3",
        "*",
        "*",
        "*",
        "ENABLED",
    ]

    server.refusing.add(("POST", "recurringruns"))
    assert schedule("replace", "nightly", "--cron", "0 4 * * 7", *PROJECT)[0] == 1
    assert stored()[2:] == [("nightly", "0 30 3 * * *")]
    server.refusing.clear()
    assert schedule("replace", "nightly", "--cron", "0 4 * * 7", *PROJECT)[0] == 0
    assert stored()[2:] == [("nightly", "0 0 4 * * 0")]

    assert [schedule("remove", "nightly")[0] for _ in range(2)] == [0, 2]
    assert len(stored()) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--repository", "https://me:hunter2@git.example/a.git"), "holds a credential"),
        (("--repository", "."), "cannot see"),
        (("--styles", "paintings"), "cannot see"),
        (("--styles", "s3://me:hunter2@art/styles"), "should read s3://"),
        ((), "either --repository"),
        ((*PROJECT, "--set", "finetune.steps=0"), "finetune.steps"),
        ((*PROJECT, "--image", "polystyle:latest"), "fixed tag"),
        ((*PROJECT, "--image", "registry.example:5000/polystyle"), "fixed tag"),
        ((*PROJECT, "--memory", "8"), "such as 8Gi"),
    ],
)
def test_what_would_fail_on_the_cluster_is_refused_now(cli, server, flags, cause):
    status, said = cli("pipeline", "submit", *flags)
    assert (status, cause in said, "hunter2" in said, server.stored["runs"]) == (2, True, False, {})


def test_a_server_that_cannot_read_a_retry_policy_is_named_as_the_cause(cli, server):
    server.refusing.add("policy")
    submit = ("pipeline", "submit", "--repository", "https://git.example/avatars.git")
    status, said = cli(*submit)
    assert (status, "--retry-policy ''" in said, "TOKEN" in said) == (1, True, False)


def test_a_refused_token_is_explained_and_not_shown(cli, server, monkeypatch):
    monkeypatch.setenv("KF_PIPELINES_TOKEN", "an-expired-token")
    status, said = cli("pipeline", "schedule", "list")
    assert (status, "401" in said, "an-expired-token" in said) == (1, True, False)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (" */15  9-17 1,15 JAN-mar Mon-Fri ", "0 */15 9-17 1,15 jan-mar mon-fri"),
        ("0 3 * * 5-7", "0 0 3 * * 0,5,6"),
        ("@weekly", "0 0 0 * * 0"),
        ("30 0 3 * * *", "30 0 3 * * *"),
    ],
)
def test_cron_lines_gain_their_seconds(line, wanted):
    assert cron.to_kubeflow(line) == wanted


@pytest.mark.parametrize(
    "line", ["", "0 3 * *", "60 3 * * *", "0 3 0 * *", "*/0 * * * *", "0 5-3 * * *", "0 3 * * fry"]
)
def test_bad_cron_lines_are_refused(line):
    with pytest.raises(UsageError, match="cron line"):
        cron.to_kubeflow(line)


@given(st.lists(st.sampled_from(["{", "{{$}}", "python3", "\\", '"', "é", "}"])).map("".join))
def test_users_text_reaches_a_task_as_it_was(text):
    request = Request({"styles": [text]}, values={"register.experiment": text})
    sent = parameters.to_parameters(request)
    assert "{{" not in sent["options"]
    assert "python3" not in sent["options"]
    assert parameters.to_request(**sent) == request

"""The files in infra/, read by the programs that they are written for."""

import json
import re
import secrets
import shutil
from importlib import metadata

import pytest
import yaml

from polystyle.pipelines.kubeflow.placement import Placement

from commands import ROOT, call
from servers import Server, answers, free_port

INFRA = ROOT / "infra"


def test_compose_has_no_default_password_and_listens_on_the_loopback(tmp_path):
    shutil.copytree(INFRA, tmp_path / "infra", ignore=shutil.ignore_patterns(".env"))
    config = (
        "docker-compose",
        "--file",
        tmp_path / "infra" / "compose.yaml",
        "--profile=serve",
        "config",
        "--format=json",
    )
    assert "run make infra/.env" in call(*config, status=1)
    call("make", "--file", ROOT / "Makefile", "infra/.env", cwd=tmp_path)
    assert (tmp_path / "infra" / ".env").stat().st_mode & 0o077 == 0
    services = json.loads(call(*config))["services"]
    assert [port["host_ip"] for one in services.values() for port in one.get("ports", [])] == [
        "127.0.0.1"
    ] * 3
    assert len(services["serve"]["environment"]["POLYSTYLE_TOKEN"]) == 32
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert len(password) == 32
    assert password not in str(services["mlflow"]["command"])


def test_every_file_names_this_releases_image():
    texts = "".join(
        file.read_text() for file in (*INFRA.rglob("*.yaml"), *INFRA.glob("*Containerfile"))
    )
    assert set(re.findall(r"polystyle(?:-serve)?:(\d\S*)", texts)) == {
        metadata.version("polystyle")
    }


def test_the_workflow_is_valid():
    assert call("actionlint", *(ROOT / ".github" / "workflows").iterdir()) == ""


@pytest.fixture
def kubectl(tmp_path):
    etcd, peer, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    token, key, certificate = secrets.token_hex(), tmp_path / "key", tmp_path / "apiserver.crt"
    (tmp_path / "tokens").write_text(f"{token},admin,1,system:masters\n")
    call("openssl", "genrsa", "-out", key, 2048)
    store = ["etcd", f"--data-dir={tmp_path / 'etcd'}", f"--listen-client-urls={etcd}"]
    store += [f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}"]
    api = [
        "kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1", "--service-account-issuer=local",
        "--endpoint-reconciler-type=none", f"--secure-port={port}", f"--cert-dir={tmp_path}",
        f"--token-auth-file={tmp_path / 'tokens'}", "--authorization-mode=RBAC",
        f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]  # fmt: skip
    address = f"https://127.0.0.1:{port}"
    client = (
        "kubectl",
        "--kubeconfig=/dev/null",
        f"--cache-dir={tmp_path / 'cache'}",
        "--server",
        address,
    )
    with (
        Server(store, tmp_path / "etcd.log", lambda: answers(f"{etcd}/health")),
        Server(api, tmp_path / "api.log", lambda: answers(f"{address}/readyz", verify=certificate)),
    ):
        yield lambda *arguments, **expected: call(
            *client,
            "--certificate-authority",
            certificate,
            "--token",
            token,
            *arguments,
            **expected,
        )


def test_a_real_api_server_accepts_the_manifests_under_its_strictest_policy(kubectl, cli, tmp_path):
    kubectl("create", "namespace", "team")
    kubectl("label", "namespace", "team", "pod-security.kubernetes.io/warn=restricted")
    apply = ("apply", "--namespace=team", "--validate=strict", "--warnings-as-errors")
    for folder in sorted((INFRA / "kubernetes").iterdir()):
        kubectl(*apply, "--kustomize", folder)
    job = yaml.safe_load(
        kubectl("get", "cronjob", "polystyle-nightly", "--namespace=team", "--output=yaml")
    )
    pod = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert pod["volumes"][0]["persistentVolumeClaim"]["claimName"] == Placement.volume
    assert cli(*pod["containers"][0]["command"][1:], "--help")[0] == 0

    job["spec"]["schedule"] = "0 0 3 * * *"
    (tmp_path / "bad.yaml").write_text(yaml.safe_dump(job))
    assert "expected exactly 5 fields" in kubectl(
        *apply, "--filename", tmp_path / "bad.yaml", status=1
    )

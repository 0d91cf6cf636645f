"""`polystyle serve`, as a process with a real registry behind it."""

import json
import shutil
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
import requests
from mlflow import MlflowClient
from PIL import Image

import polystyle
from polystyle.components.registry import tracking

from commands import FACES, ROOT, gap
from servers import Server, answers, free_port

TOKEN, FACE = "a-token-for-the-tests", FACES[0].read_bytes()


def start(folder, *flags, **variables):
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = ["polystyle", "serve", "--port", port, "--finder=builtin", *flags]
    ready = lambda: answers(f"{address}/health")  # noqa: E731
    return address, Server(command, folder / "serve.log", ready, variables, cwd=folder)


@pytest.fixture(scope="module")
def service(result, tmp_path_factory):
    """Version 2 is version 1 with its styles' names exchanged."""
    folder = tmp_path_factory.mktemp("service")
    second = shutil.copytree(result.folder, folder / "second")
    manifest = json.loads((second / "onnx/runtime.json").read_bytes())
    manifest["model"]["styles"].reverse()
    (second / "onnx/runtime.json").write_text(json.dumps(manifest))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with tracking.connect() as client:
            client.create_registered_model("polystyle")
            for source in (result.folder, second):
                client.create_model_version("polystyle", source.as_uri())
            client.set_registered_model_alias("polystyle", "champion", "1")
    limits = ("--poll=0.2", "--workers=2", "--queue=2", "--max-megabytes=1", "--max-megapixels=1")
    (folder / "tmp").mkdir()
    address, server = start(folder, *limits, TMPDIR=str(folder / "tmp"))

    def post(body=FACE, headers=None, **query):
        query = {"style": "oil", "aligned": True} | query
        return requests.post(f"{address}/stylize", body, params=query, headers=headers, timeout=60)

    with server:
        yield SimpleNamespace(address=address, post=post, client=client, folder=folder)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def png(size):
    Image.new("RGB", size).save(stream := BytesIO(), "PNG")
    return stream.getvalue()


def test_it_draws_what_the_model_draws(service, result, photo):
    model = polystyle.load(result.folder, finder="builtin")
    assert requests.get(f"{service.address}/styles").json() == {
        "version": "1",
        "styles": model.styles,
    }
    for style in model.styles:
        answer = service.post(photo.read_bytes(), style=style, aligned=False)
        assert gap(Image.open(BytesIO(answer.content)), model.stylize(photo, style)) < 1
    assert (
        'polystyle_requests_total{status="200"}' in requests.get(f"{service.address}/metrics").text
    )
    assert "image/*" in str(
        requests.get(f"{service.address}/openapi.json").json()["paths"]["/stylize"]
    )


def test_it_takes_the_command_lines_flags_and_tells_of_the_faces(service, result, photo):
    model, first = polystyle.load(result.folder / "onnx", finder="builtin"), service.post().content
    query = {"size": 300, "format": "webp", "transparent": True, "whole": True, "strength": 0.5}
    answer = service.post(photo.read_bytes(), aligned=False, **query)
    wanted, told = model.stylize(photo, "oil", **query), answer.headers
    assert gap(Image.open(BytesIO(answer.content)), wanted) < 0.5
    assert (told["Content-Type"], told["X-Faces-Found"], told["X-Faces-Drawn"]) == (
        "image/webp",
        "1",
        "1",
    )
    assert json.loads(told["X-Faces"]) == wanted.info["faces"]
    changes = [
        {"no_strokes": True},
        {"keep_color": True},
        {"crop": 0.8},
        {"region": ["hair=none", "lips=none"]},
    ]
    changed = [service.post(**one) for one in changes]
    assert len({first, *(answer.content for answer in changed if answer.ok)}) == 5
    as_typed = requests.post(f"{service.address}/stylize?aligned=1&style=oil:1+oil:3", FACE)
    assert as_typed.content == first


def test_one_upload_gives_many_styles(service, result):
    names = polystyle.load(result.folder).styles
    for styles, stems in (("*", names), ('oil, "oil:1+oil:1"', ["oil", "oil-0.5+oil-0.5"])):
        archive = ZipFile(BytesIO(service.post(style=None, styles=styles).content))
        assert archive.namelist() == [*(f"{stem}.png" for stem in stems), "faces.json"]
        assert archive.read("oil.png") == service.post().content


@pytest.mark.long
def test_an_exports_own_service_follows_an_mlflow_servers_champion(service, result, tmp_path):
    mlflow, store = (
        f"http://127.0.0.1:{(port := free_port())}",
        f"sqlite:///{tmp_path / 'mlflow.db'}",
    )
    shutil.copy(service.folder / ".polystyle/mlflow.db", tmp_path)
    command = ["mlflow", "server", "--backend-store-uri", store, "--port", port, "--workers=1"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    address = f"http://127.0.0.1:{(own_port := free_port())}"
    serve = [sys.executable, "-m", "polystyle_runtime", "serve", "--port", own_port, "--poll=0.2"]

    def drawn():
        answer = requests.post(f"{address}/stylize?style=oil&aligned=true", FACE)
        return answer.headers["X-Model-Version"], answer.content == service.post().content

    with (
        Server(command, tmp_path / "mlflow.log", lambda: answers(f"{mlflow}/health"), quiet, cwd=tmp_path),
        Server(
            [*serve, "--model=models:/polystyle@champion"], tmp_path / "log",
            lambda: answers(f"{address}/health"),
            {"MLFLOW_TRACKING_URI": mlflow}, cwd=result.folder / "onnx",
        ),
    ):  # fmt: skip
        assert drawn() == ("1", True)
        MlflowClient(mlflow, mlflow).set_registered_model_alias("polystyle", "champion", "2")
        until(lambda: drawn() == ("2", False))


def test_each_bad_request_is_told_its_cause(service):
    for answer, status, cause in [
        (service.post(b"no picture"), 422, "not a picture"),
        (service.post(FACE[:3000]), 422, "damaged"),
        (service.post(b""), 422, "not a picture"),
        (service.post(png((200, 200)), aligned=False), 422, "No face"),
        (service.post(png((200, 100))), 422, "square"),
        (service.post(png((1100, 1000))), 413, "1 megapixels"),
        (service.post(bytes(1_000_001)), 413, "1 MB"),
        (service.post(iter([bytes(600_000)] * 2)), 413, "1 MB"),
        (service.post(style="watercolour"), 404, "watercolour"),
        (service.post(sise=1024), 422, "no parameter 'sise'"),
        (service.post(size="large"), 422, "size: Input should be a valid integer"),
        (service.post(size=9000), 422, '"size is a whole number from 128'),
        (service.post(strength="nan"), 422, "from 0 to 1"),
        (service.post(keep_color=True, keep_colour=True), 422, "given twice"),
        (service.post(transparent=True, keep_background=True), 422, "scene and keep_background"),
        (service.post(region=f"{FACES[0]}=oil"), 422, "no region"),
        (service.post(styles="*"), 422, "not both"),
        (service.post(style=None, styles=",".join(["oil"] * 65)), 422, "limit of 64"),
        (service.post(style=None, styles=""), 404, "no style"),
        (service.post(face=2), 422, "no face 2"),
        (service.post(rows="1,0"), 422, "polystyle fuse"),
        (service.post(style=["oil", "oil"]), 422, "given twice"),
        (service.post(style=None), 404, "Name a style"),
        (service.post(headers={"Content-Type": "multipart/form-data"}), 415, "--data-binary"),
        (service.post(headers={"Origin": "http://elsewhere.example"}), 403, "this machine"),
        (service.post(headers={"Host": "elsewhere.example"}), 403, "this machine"),
    ]:
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert not any(path.is_file() for path in (service.folder / "tmp").rglob("*"))


def test_overload_is_refused_and_passes(service):
    def held():
        return "polystyle_requests_held 4.0" in requests.get(f"{service.address}/metrics").text

    with ExitStack() as stack:
        for _ in range(4):
            slow = stack.enter_context(socket.create_connection(service.address[7:].split(":")))
            slow.sendall(
                b"POST /stylize?style=oil HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
            )
        until(held)
        assert ((busy := service.post()).status_code, busy.headers["Retry-After"]) == (503, "1")
    until(lambda: service.post().ok)


def test_no_request_fails_on_a_promotion_a_rollback_or_without_the_registry(service, result):
    seen, going = [], True

    def client():
        while going:
            seen.append(service.post())

    def registry_is(state):
        return requests.get(f"{service.address}/health").json()["registry"] == state

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(client) for _ in range(2)]
        try:
            for version in "21":
                service.client.set_registered_model_alias("polystyle", "champion", version)
                until(lambda v=version: seen and seen[-1].headers["X-Model-Version"] == v)
            away = (store := service.folder / ".polystyle/mlflow.db").rename(
                service.folder / "away"
            )
            until(lambda: registry_is("unreachable"))
            assert service.post().ok
            away.rename(store)
            until(lambda: registry_is("ok"))
        finally:
            going = False
    assert [one.result() for one in clients] == [None] * 2
    assert {answer.status_code for answer in seen} == {200}
    assert len({(answer.headers["X-Model-Version"], answer.content) for answer in seen}) == 2
    assert len({answer.content for answer in seen}) == 2


def test_a_version_that_will_not_load_leaves_the_last_in_service(service, tmp_path):
    service.client.create_model_version("polystyle", tmp_path.as_uri())
    service.client.set_registered_model_alias("polystyle", "champion", "3")
    until(lambda: "Version 3 will not load" in (service.folder / "serve.log").read_text())
    assert service.post().headers["X-Model-Version"] == "1"
    assert requests.get(f"{service.address}/health").json()["registry"] == "ok"


def test_a_version_from_before_the_runtime_is_served_by_pytorch(service, tmp_path):
    shutil.copytree(stored := ROOT / "tests/stored/format-4/model", tmp_path / "model")
    number = str(service.client.create_model_version("polystyle", tmp_path.as_uri()).version)
    service.client.set_registered_model_alias("polystyle", "champion", number)
    until(lambda: requests.get(f"{service.address}/styles").json()["version"] == number)
    model = polystyle.load(stored)
    drawn = Image.open(BytesIO(service.post(style=model.styles[0], size=200).content))
    assert gap(drawn, model.stylize(FACES[0], model.styles[0], aligned=True, size=200)) < 0.01


def test_a_token_guards_all_but_health(result, tmp_path):
    address, server = start(tmp_path, "--model", result.folder / "model", POLYSTYLE_TOKEN=TOKEN)
    with server:
        for given, status in (
            ("", 401),
            ("wrong é", 401),
            (TOKEN[:-1], 401),
            (f"{TOKEN}s", 401),
            (TOKEN, 200),
        ):
            headers = {"Authorization": f"Bearer {given}".strip()}
            drawn = requests.post(
                f"{address}/stylize?style=oil&aligned=true", FACE, headers=headers
            )
            others = (
                requests.get(f"{address}/{path}", headers=headers) for path in ("styles", "metrics")
            )
            assert {answer.status_code for answer in (drawn, *others)} == {status}
    assert TOKEN not in (tmp_path / "serve.log").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--host=0.0.0.0"], "POLYSTYLE_TOKEN"), (["--token=short"], "16 or more")]
)
def test_it_is_not_opened_to_others_without_a_good_token(cli, flags, cause):
    status, said = cli("serve", "--model=nowhere", *flags)
    assert (status, cause in said) == (2, True)


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, said = cli("serve", "--port", taken.getsockname()[1])
    assert (status, "Choose another --port" in " ".join(said.split())) == (2, True)

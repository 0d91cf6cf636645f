"""Downloads, against a loopback server that answers as a model hub does."""

import hashlib
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest
import torch

from polystyle.model import prior
from polystyle.model.io import tensor_files
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.weights import excerpts, fetch, published, records
from polystyle.runtime.errors import PolystyleError, WeightsUnavailable

from commands import call

GOOD = tensor_files.serialize({"weight": torch.arange(5000.0)})
PAGE = b"<!DOCTYPE html><html><body>Please sign in</body></html>"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(self.server.promised or len(self.server.content)))
        self.send_header("ETag", f'"{hashlib.sha256(self.server.content).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.ranges and (span := self.headers["Range"]):
            first, last = map(int, span.removeprefix("bytes=").split("-"))
            self.send_response(206)
            self.end_headers()
            self.server.sent += self.wfile.write(self.server.content[first : last + 1])
        else:
            self.do_HEAD()
            with suppress(ConnectionError):
                self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.content, server.promised, server.asked = GOOD, None, []
    server.ranges, server.sent = True, 0
    server.address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", server.address)
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)  # for "never"
    monkeypatch.setenv("POLYSTYLE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's pauses between tries
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(params=["hub", "address"])
def record(request, hub):
    source = "someone/thing" if request.param == "hub" else hub.address
    checksum = hashlib.sha256(GOOD).hexdigest()
    return records.Weights("thing", source, "thing.safetensors", len(GOOD), checksum, "MIT", True)


def test_a_file_is_downloaded_once(hub, record):
    assert fetch.find(record) is None
    assert fetch.fetch(record).read_bytes() == fetch.fetch(record).read_bytes() == GOOD
    assert len(hub.asked) == 1


@pytest.mark.parametrize(
    ("served", "cause"),
    [(GOOD[:900], "cut off at 900"), (PAGE, "web page"), (GOOD[::-1], "sha256")],
    ids=["cut off", "web page", "altered"],
)
def test_a_bad_download_is_named_and_not_kept(hub, record, served, cause):
    hub.content = served
    with pytest.raises(WeightsUnavailable, match=cause):
        fetch.fetch(record)
    hub.content = GOOD
    assert fetch.fetch(record).read_bytes() == GOOD


def test_a_connection_that_drops_leaves_nothing_usable(hub, record):
    hub.content, hub.promised = GOOD[:900], len(GOOD)
    with pytest.raises(WeightsUnavailable):
        fetch.fetch(record)
    assert fetch.find(record) is None


def test_no_network_gives_the_way_out(hub, record):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(WeightsUnavailable, match="POLYSTYLE_WEIGHTS"):
        fetch.fetch(record)


def test_with_no_checksum_on_record_the_first_good_files_is_kept(hub, record):
    record = replace(record, size=None, sha256=None)
    hub.content = GOOD[:900]
    with pytest.raises(WeightsUnavailable, match="no whole safetensors"):
        fetch.fetch(record)
    hub.content = GOOD
    fetch.fetch(record).resolve().unlink()
    assert fetch.expected_sha256(record) == hashlib.sha256(GOOD).hexdigest()
    hub.content = tensor_files.serialize({"weight": torch.zeros(3)})
    with pytest.raises(WeightsUnavailable, match="sha256"):
        fetch.fetch(record)


def test_a_fetched_folder_serves_offline_and_is_checked(hub, record, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(records.ALL, "thing", record)
    assert cli("weights", "fetch", "thing", "--out", tmp_path / "weights")[0] == 0
    monkeypatch.setenv("POLYSTYLE_WEIGHTS", str(tmp_path / "weights"))
    copy = fetch.fetch(record)
    assert copy == tmp_path / "weights" / "thing.safetensors"
    copy.write_bytes(PAGE)
    with pytest.raises(PolystyleError, match="Replace or remove"):
        fetch.fetch(record)
    assert copy.exists()


def test_the_published_prior_is_fetched_by_name_and_verified(hub, cli, photo, tmp_path):
    hub.content = PAGE
    status, said = cli("invert", photo, "--prior", "ffhq-1024", "--out", tmp_path / "out")
    assert (status, "web page" in said) == (1, True)
    assert hub.asked[-1].endswith("/stylegan2-ffhq-config-f.pt")
    assert prior.describe("ffhq-1024").size == 1024


class Payload:
    def __reduce__(self):
        return print, ("the checkpoint ran code",)


def small_checkpoint():
    generator = Generator(GeneratorSpec((16, 16, 8), 16, 2))
    return {"g_ema": generator.state_dict(), "d": Discriminator((16, 12, 8)).state_dict()}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c.pop("d"), "no discriminator"),
        (lambda c: c["g_ema"].pop("convs.1.noise.weight"), "convs.1.noise.weight"),
        (lambda c: c["d"].update(extra=torch.zeros(1)), "extra"),
        (lambda c: c.update(args=Payload()), "never run"),
    ],
)
def test_checkpoints_load_strictly_and_run_nothing(spoil, cause, capsys, tmp_path):
    def read(checkpoint):
        torch.save(checkpoint, tmp_path / "small.pt")
        return published.read_stylegan2(tmp_path / "small.pt")

    checkpoint = small_checkpoint()
    assert read(checkpoint)[1].widths == (16, 12, 8)
    spoil(checkpoint)
    with pytest.raises(PolystyleError, match=cause):
        read(checkpoint)
    assert "ran code" not in capsys.readouterr().out


def test_a_download_needs_nothing_imported_before_it(hub):
    record = records.Weights("thing", hub.address, "thing.safetensors", None, None, "MIT", True)
    script = "from polystyle.model.weights import fetch, records; fetch.fetch(records.%r)"
    call(sys.executable, "-c", script % record)
    assert fetch.find(record).read_bytes() == GOOD


def test_looking_for_a_file_deletes_nothing(hub, record):
    (file := fetch.fetch(record)).write_bytes(PAGE)
    assert (fetch.find(record), file.read_bytes()) == (None, PAGE)
    assert fetch.fetch(record).read_bytes() == GOOD


def test_only_an_excerpt_is_downloaded_and_checked_unless_the_server_has_no_ranges(hub, tmp_path):
    layers = {"a.weight": torch.arange(9.0), "b.weight": torch.ones(9000), "c.bias": torch.ones(2)}
    hub.content = whole = tensor_files.serialize(layers)
    sha256 = lambda content: hashlib.sha256(content).hexdigest()  # noqa: E731
    record = records.Weights(
        "thing", "a/thing", "thing.safetensors", len(whole), sha256(whole), "", True
    )
    record = replace(record, excerpt=records.Excerpt(("a.", "c."), 0, ""))
    part = excerpts.download(record, tmp_path / "part").read_bytes()
    record = replace(record, excerpt=records.Excerpt(("a.", "c."), len(part), sha256(part)))
    assert hub.sent < len(whole) / 10

    hub.content = tensor_files.serialize(layers | {"c.bias": torch.zeros(2)})
    with pytest.raises(WeightsUnavailable, match=f"not {sha256(part)}"):
        fetch.fetch(record)
    hub.content = whole
    del layers["b.weight"]
    torch.testing.assert_close(tensor_files.load(file := fetch.fetch(record)), layers)
    assert fetch.find(record) == file

    file.unlink()
    hub.ranges = False
    assert fetch.fetch(record).read_bytes() == whole

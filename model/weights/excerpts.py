"""Downloading only some layers of a safetensors file from the model hub."""

import json
from pathlib import Path

from polystyle.model.weights.records import Weights
from polystyle.runtime.media.files import write_whole

LONGEST_HEADER = 10**7


class NoRanges(Exception):
    """The server, or a proxy, gives only whole files."""


def download(record: Weights, path: Path) -> Path:
    """Writes a safetensors file of the excerpt's layers. Its bytes depend on theirs alone."""
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    address = hf_hub_url(record.source, record.file, revision=record.revision)

    def read(start: int, stop: int) -> bytes:
        headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}"}
        with get_session().stream(
            "GET", address, headers=headers, follow_redirects=True, timeout=60
        ) as answer:
            if answer.raise_for_status().status_code != 206:
                raise NoRanges
            return answer.read()

    assert record.excerpt is not None
    first = 8 + min(int.from_bytes(read(0, 8), "little"), LONGEST_HEADER)
    stored, header, body = json.loads(read(8, first)), {}, bytearray()
    for key in sorted(key for key in stored if key.startswith(record.excerpt.layers)):
        start, stop = stored[key]["data_offsets"]
        header[key] = stored[key] | {"data_offsets": [len(body), len(body) + stop - start]}
        body += read(first + start, first + stop)
    text = json.dumps(header, sort_keys=True).encode()
    text += b" " * (-len(text) % 8)
    write_whole(path, len(text).to_bytes(8, "little") + text + body)
    return path

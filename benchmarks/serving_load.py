"""`polystyle serve` under load, with bad uploads mixed in and a promotion midway.

python benchmarks/serving_load.py PHOTOS VERSION [SECONDS], in a project that has a champion. PHOTOS is a
folder of photos with faces, and VERSION is made the champion for the second half. With an MLflow server
in MLFLOW_TRACKING_URI it runs the serving image's command, and otherwise `polystyle serve`. Linux only.
"""

import os
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

import requests

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup
from polystyle.runtime import cli
from polystyle.runtime.media.pictures import files_in

CLIENTS, BAD_EVERY = 16, 10
SIZES, FORMATS = (512, 256, 512, 1024, 512, 512, 2048), ("png", "jpg", "webp")
NAME, WORKERS = Settings().registration.name, len(os.sched_getaffinity(0))


def client(
    address: str, photos: list[bytes], styles: list[str], end: float, first: int
) -> Counter[tuple[str, int, str]]:
    seen = Counter[tuple[str, int, str]]()
    with requests.Session() as session:
        for number in takewhile(lambda _: time.monotonic() < end, count(first)):
            bad, photo = number % BAD_EVERY == 0, photos[number % len(photos)]
            body = (
                (photo[: len(photo) // 2], b"no picture")[number // BAD_EVERY % 2] if bad else photo
            )
            choices: dict[str, Sequence[str | int]] = {
                "style": styles,
                "size": SIZES,
                "format": FORMATS,
            }
            query = {name: some[number % len(some)] for name, some in choices.items()}
            answer = session.post(f"{address}/stylize", body, params=query, timeout=60)
            seen[
                "bad" if bad else "good",
                answer.status_code,
                answer.headers.get("X-Model-Version", ""),
            ] += 1
    return seen


def megabytes(address: str) -> int:
    text = requests.get(f"{address}/metrics", timeout=60).text
    return round(float(re.findall(r"^process_resident_memory_bytes (.*)", text, re.M)[0]) / 1e6)


def styles_once_up(address: str, server: subprocess.Popen[bytes]) -> list[str]:
    while server.poll() is None:
        with suppress(requests.ConnectionError):
            return list(requests.get(f"{address}/styles", timeout=120).json()["styles"])
        time.sleep(0.5)
    raise SystemExit("The service did not start.")


def main(folder: Path, version: str, seconds: float) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"
    photos, memory = [file.read_bytes() for file in files_in(folder)], []
    alone = os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")
    call = [
        sys.executable,
        "-m",
        Path(cli.__file__).parent.name if alone else "polystyle",
        "serve",
        f"--port={port}",
    ]
    call += [f"--workers={WORKERS}", f"--model=models:/{NAME}@champion"]
    beside = Path(cli.__file__).resolve().parents[1] if alone else None
    with lookup.existing_store() as store, subprocess.Popen(call, cwd=beside) as server:
        champion = lookup.find(store, lookup.CHAMPION, NAME).version
        try:
            styles, started = styles_once_up(address, server), time.monotonic()
            with ThreadPoolExecutor(CLIENTS) as pool:
                work = (client, address, photos, styles, started + seconds)
                clients = [pool.submit(*work, 101 * number) for number in range(CLIENTS)]
                for tenth in range(1, 11):
                    time.sleep(max(0, started + seconds * tenth / 10 - time.monotonic()))
                    memory.append(megabytes(address))
                    if tenth == 5:
                        store.set_registered_model_alias(NAME, lookup.CHAMPION, version)
            seen, taken = (
                sum((one.result() for one in clients), Counter()),
                time.monotonic() - started,
            )
            peak = Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        finally:
            server.terminate()
            store.set_registered_model_alias(NAME, lookup.CHAMPION, champion)

    rate = sum(number for (_, status, _), number in seen.items() if status == 200) / taken
    print("Requests by kind, status and version:", dict(sorted(seen.items())))
    print(f"{rate:.1f} a second. Megabytes at each tenth of the time: {memory}")
    print(f"At the peak: {int(peak) * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]) if sys.argv[3:] else 300)

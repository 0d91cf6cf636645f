"""`polystyle serve` under load, with bad uploads mixed in and a promotion midway.

python benchmarks/serving_load.py FACE VERSION [SECONDS], in a project that has a champion. FACE is an
aligned face, and VERSION is made the champion for the second half. Linux only.
"""

import os
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import requests
from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup
from polystyle.service.following import AliasWatcher

CLIENTS, BAD_EVERY, BARE_SECONDS = 16, 10, 10
NAME, WORKERS = Settings().registration.name, len(os.sched_getaffinity(0))


def bare_rate(face: Path) -> float:
    """Drawings a second of the ONNX graph alone, on as many threads as the service has."""
    engine = AliasWatcher(f"models:/{NAME}@champion", Settings()).engine
    feed, started = engine.feed(Image.open(face).convert("RGB"), 0), time.monotonic()

    def work(_: int) -> int:
        return next(n for n in count(1) if engine.graph(feed).size and time.monotonic() > end)

    end = started + BARE_SECONDS
    with ThreadPoolExecutor(WORKERS) as pool:
        return sum(pool.map(work, range(WORKERS))) / (time.monotonic() - started)


def client(address: str, face: bytes, style: str, end: float) -> Counter[tuple[str, int, str]]:
    seen, query = Counter[tuple[str, int, str]](), {"style": style, "aligned": "true"}
    with requests.Session() as session:
        for number in count(1):
            if time.monotonic() > end:
                break
            bad = number % BAD_EVERY == 0
            body = (face[: len(face) // 2], b"no picture")[number // BAD_EVERY % 2] if bad else face
            answer = session.post(f"{address}/stylize", body, params=query, timeout=60)
            version = answer.headers.get("X-Model-Version", "")
            seen["bad" if bad else "good", answer.status_code, version] += 1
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


def main(face: Path, version: str, seconds: float) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"http://127.0.0.1:{(port := probe.getsockname()[1])}"
    rates, memory = [bare_rate(face)], []
    call = [sys.executable, "-m", "polystyle", "serve", f"--port={port}", f"--workers={WORKERS}"]
    with lookup.existing_store() as store, subprocess.Popen(call) as server:
        champion = lookup.find(store, lookup.CHAMPION, NAME).version
        try:
            style, started = styles_once_up(address, server)[0], time.monotonic()
            with ThreadPoolExecutor(CLIENTS) as pool:
                work = (client, address, face.read_bytes(), style, started + seconds)
                clients = [pool.submit(*work) for _ in range(CLIENTS)]
                for tenth in range(1, 11):
                    time.sleep(max(0, started + seconds * tenth / 10 - time.monotonic()))
                    memory.append(megabytes(address))
                    if tenth == 5:
                        store.set_registered_model_alias(NAME, lookup.CHAMPION, version)
            seen, taken = (
                sum((one.result() for one in clients), Counter()),
                time.monotonic() - started,
            )
        finally:
            server.terminate()
            store.set_registered_model_alias(NAME, lookup.CHAMPION, champion)
    rates.append(bare_rate(face))
    rate = sum(number for (_, status, _), number in seen.items() if status == 200) / taken
    print("Requests by kind, status and version:", dict(sorted(seen.items())))
    print(f"{rate:.1f} a second. The graph alone, before and after: {rates[0]:.1f}, {rates[1]:.1f}")
    print(f"Share: {2 * rate / sum(rates):.0%}. Megabytes at each tenth of the time: {memory}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]) if sys.argv[3:] else 300)

"""Helper processes, which end with their parent; and making a short process shorter."""

import atexit
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, Self

from polystyle.runtime.errors import PolystyleError

_SPAWN = multiprocessing.get_context("spawn")
_starting = threading.Lock()
_to_parent: list[Connection] = []


class HelperDied(PolystyleError):
    """A helper process ended without an answer: it was killed, or has printed a traceback."""


class Helper:
    """Calls a function in a new process, which is killed on leaving the `with` block."""

    def __init__(
        self, function: Callable[..., object], *arguments: object, threads: int, spin: bool = True
    ) -> None:
        """Without `spin`, its idle threads sleep: they would spin on cores that others need."""
        environment = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
        environment |= {} if spin else {"OMP_WAIT_POLICY": "passive"}
        self.pipe, theirs = _SPAWN.Pipe()
        self.process = _SPAWN.Process(target=_serve, args=(theirs, environment), daemon=True)
        with theirs, _whoever_calls():
            self.process.start()
        with suppress(OSError):  # `messages` reports a death
            _send(self.pipe, (function, arguments))

    def messages(self) -> Iterator[Any]:
        """What the function passes to `tell`, and last its result. Its errors are raised here."""
        kind = "told"
        while kind == "told":
            try:
                kind, value = pickle.loads(self.pipe.recv_bytes())
            except EOFError, OSError:
                raise HelperDied("A helper process stopped unexpectedly.") from None
            if kind == "raised":
                raise value
            yield value

    def result(self) -> Any:
        return [*self.messages()][-1]

    def kill(self) -> None:
        self.process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.process.join()
        self.pipe.close()


def tell(message: object) -> None:
    """In a helper: adds to its parent's `messages`."""
    _send(_to_parent[0], ("told", message))


def collect_less() -> None:
    """Spares a second or two that Python spends walking the libraries' objects, and at its exit."""
    gc.set_threshold(1_000_000)
    # Triton, which PyTorch may load, would list each of its frozen objects as a leak.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())


def exit_quickly(status: int) -> None:
    """A normal exit, but without taking the modules apart, which with PyTorch takes a third of a second."""
    if all(one.daemon or one is threading.current_thread() for one in threading.enumerate()):
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)
    sys.exit(status)


def _send(pipe: Connection, value: object) -> None:
    pipe.send_bytes(pickle.dumps(value))  # `send` would put tensors in /dev/shm, which may be small


@contextmanager
def _whoever_calls() -> Iterator[None]:
    """Spawning would run the caller's script again, import from its folder, and refuse a daemon."""
    own = multiprocessing.current_process()
    with _starting:
        main, daemon, safe = sys.modules["__main__"], own.daemon, os.environ.get("PYTHONSAFEPATH")
        sys.modules["__main__"], own.daemon = ModuleType("__main__"), False
        os.environ["PYTHONSAFEPATH"] = "1"
        try:
            yield
        finally:
            sys.modules["__main__"], own.daemon = main, daemon
            if not safe:
                del os.environ["PYTHONSAFEPATH"]


def _serve(pipe: Connection, environment: Mapping[str, str]) -> None:
    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    os.environ.update(environment)  # before the function's module loads torch
    multiprocessing.set_start_method(None, force=True)  # or a library's lock would outlast a kill
    collect_less()
    _to_parent.append(pipe)
    function, arguments = pickle.loads(pipe.recv_bytes())
    try:
        _send(pipe, ("returned", function(*arguments)))
    except (PolystyleError, OSError) as error:
        _send(pipe, ("raised", error))
